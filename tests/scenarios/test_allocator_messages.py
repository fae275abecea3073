"""What `explain` makes of each form of PyTorch's out-of-memory message."""

import json

import pytest
from harness import cudaguard

GIB = 1 << 30
NO_SIZE = "17179869184.00"


def message(request=2, free=0.5, users="", cap="", allocated=3, unused=0.25):
    return (
        f"torch.OutOfMemoryError: CUDA out of memory. Tried to allocate {request:.2f} GiB. GPU 0 "
        f"has a total capacity of 24.00 GiB of which {free:.2f} GiB is free. {users}"
        f"{cap and cap + ' GiB allowed; '}Of the allocated memory {allocated:.2f} GiB is allocated "
        f"by PyTorch, and {unused:.2f} GiB is reserved by PyTorch but unallocated.\n"
    )


def async_message(limit):
    return (
        "Allocation on device 0 would exceed allowed memory. (out of memory)\n"
        "Currently allocated     : 3.00 GiB\nRequested               : 2.00 GiB\n"
        "Device limit            : 24.00 GiB\nFree (according to CUDA): 19.00 GiB\n"
        f"PyTorch limit (set by user-supplied memory fraction)\n           : {limit} GiB\n"
    )


def own(size):
    return f"Including non-PyTorch memory, this process has {size} GiB memory in use. "


def listed(*sizes):
    return "".join(f"Process {i} has {size} GiB memory in use. " for i, size in enumerate(sizes, 7))


@pytest.fixture
def explain(tmp_path):
    def finding(text):
        (tmp_path / "log").write_text(text)
        return json.loads(cudaguard("explain", "--json", tmp_path / "log").stdout)["findings"][0]

    return finding


@pytest.mark.parametrize(
    "text",
    [
        message(free=19, cap="4.00"),
        message(free=5, cap="4.00", users=listed(15) + own(4)),
        async_message("4.00"),
        "CUDA out of memory. Tried to allocate 2.00 GiB (GPU 0; 24.00 GiB total capacity; 3.00 GiB "
        "already allocated; 19.00 GiB free; 4.00 GiB allowed; 3.25 GiB reserved in total",
    ],
)
def test_a_memory_fraction(explain, text):
    finding = explain(text)
    assert (finding["cause"], finding["evidence"]["cap"]) == ("memory.capped", 4 * GIB)
    assert "set_per_process_memory_fraction" in finding["fixes"][0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (message(cap="20.00"), "memory.other-process"),
        (message(cap="23.00", allocated=22), "memory.exhausted"),
        (message(request=30, free=19, cap="4.00"), "memory.huge-request"),
        (async_message(NO_SIZE), "memory.exhausted"),
    ],
)
def test_a_cap_that_is_not_the_cause(explain, text, cause):
    assert explain(text)["cause"] == cause


def test_a_real_memory_fraction(torch):
    script = """import torch
torch.cuda.set_per_process_memory_fraction(0.1)
torch.empty(1 << 30, device="cuda")"""
    assert torch("-c", script, guard="run").error["cause"] == "memory.capped"


@pytest.mark.parametrize("users", [own(NO_SIZE), listed(NO_SIZE, NO_SIZE)])
def test_wsl2_gives_no_size_and_gets_no_expandable_segments(explain, users):
    evidence = explain(message(users=users))["evidence"]
    assert (evidence["held"], evidence["held_by_others"]) == (3.25 * GIB, 20.25 * GIB)
    finding = explain(message(users=users, allocated=15, unused=8))
    assert finding["cause"] == "memory.fragmented"
    assert "expandable" not in " ".join(finding["fixes"])


@pytest.mark.parametrize(
    ("users", "cause", "held", "is_in_doubt"),
    [
        (listed(23.5), "memory.exhausted", 23.5, False),
        (listed(1, 22.5), "memory.exhausted", 22.5, False),
        (listed(19.5, 4), "memory.other-process", 4, True),
        (listed(19.5) + own(4), "memory.other-process", 4, False),
    ],
)
def test_a_process_that_is_listed_under_another_pid(explain, users, cause, held, is_in_doubt):
    finding = explain(message(users=users))
    assert (finding["cause"], finding["evidence"]["held"]) == (cause, held * GIB)
    assert any("which of the processes" in note for note in finding.get("notes", [])) == is_in_doubt


def test_more_than_an_exabyte(explain):
    finding = explain("CUDA out of memory. Tried to allocate more than 1EB memory.\n" + message())
    assert finding["cause"] == "memory.huge-request" and "negative" in finding["headline"]
