"""What the scenario table cannot say about waiting: hangs, graphs, and skipping a healthy start."""

import subprocess

import pytest
from expectations import Scenario
from harness import PROGRAMS, marked, place, run

pytestmark = pytest.mark.sanitized


def test_kernels_that_wait_for_each_other_hang_under_launch_blocking():
    with pytest.raises(subprocess.TimeoutExpired):
        run(PROGRAMS / "concurrency", "handshake", guard=None, CUDA_LAUNCH_BLOCKING=1, timeout=3)


@pytest.mark.parametrize("rule", ["illegal", "allowed"])
@pytest.mark.parametrize("route", ["unseen", "both layers"])
def test_capture_survives_another_threads_launches(rule, route):
    scenario = Scenario("concurrency", "capture")
    result = scenario.run(SIMGPU_WAIT_DURING_CAPTURE=rule, SIMGPU_RUNTIME_ROUTE=route)
    assert [line.split(": ")[1] for line in result.stdout.splitlines()] == ["cudaSuccess"] * 4


def test_a_replay_names_the_kernel_and_where_it_was_captured():
    error = run(PROGRAMS / "concurrency", "graph").error
    assert (error["api"], error["kernel"]) == ("cudaGraphLaunch", "check_positive(int const*, int)")
    assert place(error["capture_site"]) == marked("programs/concurrency.cu", "captured: graph")


def test_a_replay_names_no_kernel_where_the_assertion_does_not():
    error = run(PROGRAMS / "concurrency", "graph", IN_HELPER=1).error
    assert place(error["site"]) == marked("programs/concurrency.cu", "guilty: graph")
    assert "kernel" not in error and "capture_site" not in error


def test_both_threads_are_suspects():
    result = run(PROGRAMS / "concurrency", "two-threads")
    marks = ("innocent", "guilty: two-threads")
    assert {place(one["site"]) for one in result.error["suspects"]} == {
        marked("programs/concurrency.cu", mark) for mark in marks
    }
    assert "(likely, not certain)" in result.stderr


def late_fault(tmp_path, **settings):
    """The finding for a fault at the 1,001st launch, and how often the GPU was asked meanwhile."""
    waits = tmp_path / "waits"
    simulator = {"SIMGPU_WAITS_FILE": waits, "SIMGPU_KERNEL_MICROSECONDS": 0}
    return run(PROGRAMS / "faults", "late", **simulator, **settings), int(waits.read_text())


@pytest.mark.parametrize(
    ("setting", "fewest", "most"),
    [
        ({}, 1000, 1020),
        ({"CUDAGUARD_SYNC_AFTER": 990}, 10, 30),
        ({"CUDAGUARD_SYNC_AFTER": "0.000001s"}, 1000, 1020),
        ({"CUDAGUARD_KERNELS": "absent,check_positive(int"}, 1, 20),
    ],
)
def test_skipping_launches_keeps_the_answer_exact(tmp_path, setting, fewest, most):
    result, waits = late_fault(tmp_path, **setting)
    assert result.error["certainty"] == "exact"
    assert place(result.error["site"]) == marked("programs/faults.cu", "guilty: late")
    assert fewest <= waits <= most


@pytest.mark.parametrize(
    "setting",
    [
        {"CUDAGUARD_SYNC_AFTER": 1001},
        {"CUDAGUARD_SYNC_AFTER": "3600s"},
        {"CUDAGUARD_KERNELS": "store"},
    ],
)
def test_a_skipped_launch_is_never_pinned_on_another(tmp_path, setting):
    result, _ = late_fault(tmp_path, **setting)
    assert result.error["certainty"] == "noticed"
    assert "Some launches were not recorded" in result.stderr


def test_trace_mode_does_not_wait(tmp_path):
    result, waits = late_fault(tmp_path, CUDAGUARD_MODE="trace")
    assert place(result.error["site"]) == marked("programs/faults.cu", "guilty: late")
    assert waits == late_fault(tmp_path, guard=None)[1]


def test_off_mode_does_nothing(tmp_path):
    assert late_fault(tmp_path, CUDAGUARD_MODE="off") == late_fault(tmp_path, guard=None)


def test_a_program_switches_mode_and_sets_a_label():
    result = run(PROGRAMS / "faults", "switched-on", CUDAGUARD_MODE="off", LABEL="step 1200")
    assert result.stdout.startswith("off -1 0 sync 0.")
    assert (result.error["label"], result.error["certainty"]) == ("step 1200", "exact")
    assert "  label   step 1200\n" in result.stderr


def test_the_header_needs_no_library():
    assert run(PROGRAMS / "faults", "switched-on", guard=None).stdout == "unguarded\n"
