"""A fault's stack comes from libunwind where that is installed, and otherwise from glibc."""

import platform
import subprocess
import sys

import pytest
from harness import PROGRAMS, TESTS, marked, place, run

HIDDEN = {"LD_AUDIT": PROGRAMS / "libhide_libraries.so", "HIDE_ONLY": "/libunwind."}
pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="it is used on x86-64 only")


def run_traced(*command, **options):
    """Also returns whether the loader started libunwind."""
    result = run(*command, LD_DEBUG="files", **options)
    return result, any(
        "calling init" in line and "libunwind" in line for line in result.stderr.splitlines()
    )


@pytest.mark.parametrize("program", ["faults", "faults-optimised"])
@pytest.mark.parametrize("scenario", ["wild", "assert"])
def test_both_unwinders_give_the_same_line_and_frames(program, scenario):
    job = (PROGRAMS / program, scenario)
    ours, was_loaded = run_traced(*job)
    glibcs, was_not_hidden = run_traced(*job, **HIDDEN)
    assert was_loaded and not was_not_hidden
    assert place(ours.error["site"]) == marked("programs/faults.cu", f"guilty: {scenario}")
    assert ours.error["site"] == glibcs.error["site"]
    assert ours.error["stacks"] == glibcs.error["stacks"]


def test_a_job_with_no_device_fault_never_loads_it():
    result, was_loaded = run_traced(PROGRAMS / "faults", "shared-memory")
    assert result.error["cause"].startswith("launch.") and not was_loaded


def test_it_passes_a_function_that_has_no_unwind_table(tmp_path):
    library = tmp_path / "libbare.so"
    flags = ["-shared", "-fPIC", "-O0", "-fno-asynchronous-unwind-tables"]
    subprocess.run(["gcc", *flags, TESTS / "programs/no_unwind_table.c", "-o", library], check=True)
    script = f"""import ctypes
client = ctypes.CDLL("{PROGRAMS}/libclient.so")
ctypes.CDLL("{library}").call_through(client.launch_wild)"""

    def reaches_ctypes(**options):
        frames = run(sys.executable, "-c", script, **options).error["stacks"]["native"]
        return any("_ctypes" in frame["module"] or "libffi" in frame["module"] for frame in frames)

    assert reaches_ctypes()
    assert not reaches_ctypes(**HIDDEN)
