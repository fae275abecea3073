"""Lines in host code that the compiler has optimised."""

import itertools

import pytest
from harness import PROGRAMS, marked, place, run


def cases(**counts):
    return [(name.replace("_", "-"), i) for name, count in counts.items() for i in range(count)]


MERGED = cases(shapes=2, cases=3, same=2, copy=2, functions=2, last_branches=2, thread_copy=1)
ORDINARY = cases(sequence=3, kernels=2, after=1, last=1, thread=1, task=1)


def fault(level, name, choice, **options):
    error = run(PROGRAMS / f"optimised-{level}", name, choice, **options).error
    return error, marked("programs/optimised.cu", f"{name} {choice}")


@pytest.mark.sanitized
@pytest.mark.parametrize("level", ["O2", "Os"])
@pytest.mark.parametrize(("name", "choice"), MERGED)
def test_a_merged_call_is_right_or_lists_its_line(level, name, choice):
    error, guilty = fault(level, name, choice)
    if error["certainty"] == "exact":
        assert place(error["site"]) == guilty
    else:
        assert guilty in [place(one["site"]) for one in error["suspects"]]
        assert all(f"// {name} " in one["site"]["source"] for one in error["suspects"])
        assert any("-O0" in note for note in error["notes"])


@pytest.mark.sanitized
@pytest.mark.parametrize("level", ["O2", "Os"])
@pytest.mark.parametrize(("name", "choice"), ORDINARY)
def test_an_ordinary_launch_is_exact(level, name, choice):
    error, guilty = fault(level, name, choice)
    assert (error["certainty"], place(error["site"])) == ("exact", guilty)


@pytest.mark.parametrize(("name", "choice"), MERGED + ORDINARY)
def test_without_optimising_every_line_is_exact(name, choice):
    error, guilty = fault("O0", name, choice)
    assert (error["certainty"], place(error["site"])) == ("exact", guilty)


def test_a_merged_call_is_not_put_down_to_other_launches():
    error, _ = fault("O2", "shapes", 0, CUDAGUARD_MODE="trace")
    assert error["certainty"] == "likely" and "sync mode" not in " ".join(error["fixes"])


def test_a_merged_call_is_found_without_the_source(tmp_path):
    program = tmp_path / "optimised"
    binary = (PROGRAMS / "optimised-O2").read_bytes()
    program.write_bytes(binary.replace(b"optimised.cu", b"elsewhere.cu"))
    program.chmod(0o755)
    error = run(program, "shapes", 0).error
    lines = {marked("programs/optimised.cu", f"shapes {choice}")[1] for choice in (0, 1)}
    assert "source" not in error["site"]
    assert {one["site"]["line"] for one in error["suspects"]} == lines


@pytest.mark.parametrize("name", ["shapes", "thread"])
def test_running_out_of_memory_costs_only_detail(name):
    preload = [PROGRAMS / "libfail_allocation.so"]
    for number in itertools.count(1):
        failing = {"FAIL_FROM": number, "FAIL_UNTIL": number}
        result = run(PROGRAMS / "optimised-O2", name, preload=preload, **failing)
        assert result.status == 0, f"allocation {number}: {result.stderr}"
        if "an allocation failed" not in result.stderr:
            break
    assert number > 10 and result.errors
