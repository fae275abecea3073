"""Races, failed allocations, memory use, and programs that never touch CUDA."""

import itertools
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from harness import PROGRAMS, ROOT, run

THREAD_BUILD = ROOT / "build-thread"


def test_32_threads_launch_fault_and_fork():
    result = run(PROGRAMS / "stress", "threads")
    assert result.stdout == "failed children: 0, finish: 700\n"
    assert [one["cause"] for one in result.errors] == [
        "launch.configuration",
        "fault.illegal-address",
    ]


def test_the_same_is_clean_under_tsan():
    shim = THREAD_BUILD / "lib/libcudaguard.so"
    if not shim.exists():
        pytest.skip("the TSan build is missing: see tools/test --help")
    # Older TSans cannot cope with today's address randomisation.
    job = [
        "setarch",
        "-R",
        "env",
        f"LD_PRELOAD={shim}",
        THREAD_BUILD / "programs/stress",
        "threads",
    ]
    result = run(
        *job, guard=None, libraries=[THREAD_BUILD / "sim"], TSAN_OPTIONS="die_after_fork=0"
    )
    assert "ThreadSanitizer" not in result.stderr, result.stderr
    assert (result.stdout, result.status) == ("failed children: 0, finish: 700\n", 0)
    assert len(result.errors) == 2


STRESS = [PROGRAMS / "stress"]
IN_PYTHON = [
    sys.executable,
    "-c",
    f"import ctypes; exit(ctypes.CDLL('{PROGRAMS}/libclient.so').fault())",
]
ASSERTING = [PROGRAMS / "faults", "assert"]


@pytest.mark.parametrize("job", [STRESS, ASSERTING, IN_PYTHON], ids=["c", "assert", "python"])
@pytest.mark.parametrize("failing", ["one", "all the rest"])
def test_each_of_the_shims_allocations_may_fail(job, failing):
    unguarded = run(*job, guard=None)
    preload = [PROGRAMS / "libfail_allocation.so"]
    for number in itertools.count(1):
        until = number if failing == "one" else 10**9
        result = run(*job, preload=preload, FAIL_FROM=number, FAIL_UNTIL=until)
        assert result.status == unguarded.status, f"allocation {number}: {result.stderr}"
        assert job is IN_PYTHON or result.stdout == unguarded.stdout
        if "an allocation failed" not in result.stderr:
            break
    assert number > 10 and result.errors


@pytest.mark.parametrize(("mode", "launches"), [("sync", 10**7), ("off", 10**7), ("trace", 10**6)])
def test_memory_is_flat(mode, launches):
    result = run(*STRESS, "many", launches, CUDAGUARD_MODE=mode, SIMGPU_KERNEL_MICROSECONDS=0)
    early, late = map(int, result.stdout.split())
    assert late - early < 512  # KiB


@pytest.mark.parametrize("module", ["ctypes", "threading", "subprocess", "signal"])
def test_cpythons_own_suite_gives_the_same_results(module, tmp_path):
    python = "/usr/bin/python3"
    if subprocess.run([python, "-c", "import test.test_signal"], capture_output=True).returncode:
        pytest.skip("the system Python's test suite is not installed")
    # These measure timers under load, and fail at random on a busy machine.
    flaky = ["-i", "*StressTest*", "-i", "*ItimerTest*"]

    def outcomes(guard):
        report = tmp_path / f"{guard}.xml"
        job = [python, "-m", "test", f"test_{module}", "--junit-xml", report, *flaky]
        run(*job, guard=guard, libraries=[], cwd=tmp_path, timeout=900)
        cases = ElementTree.parse(report).iter("testcase")
        return sorted((case.get("name", ""), [part.tag for part in case]) for case in cases)

    unguarded = outcomes(None)
    assert len(unguarded) > 30 and outcomes("preload") == unguarded
