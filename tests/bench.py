"""The project's speed and memory figures. Run it through tools/bench, with names to pick some."""

import statistics
import sys

from harness import CACHE, JOBS, PROGRAMS, SIM, run

STAND_INS = [SIM / "libcudart.so.13", SIM / "libcublas-sim.so"]


def median_output(*job, runs=5, **options):
    return statistics.median(float(run(*job, **options).stdout) for _ in range(runs))


def report():
    """A report from inside libtorch: the time of the failing call, beside that of the same call
    under CUDA_LAUNCH_BLOCKING."""
    job = (CACHE / "torch/bin/python", JOBS / "time_report.py")
    guarded = median_output(*job, preload=STAND_INS)
    blocking = median_output(*job, preload=STAND_INS, guard=None, CUDA_LAUNCH_BLOCKING=1)
    print(
        f"report from libtorch: {guarded * 1000:.0f} ms (the call alone: {blocking * 1000:.0f} ms)"
    )


def launch():
    """A launch of a kernel that takes no time, through both layers."""
    job = (PROGRAMS / "questions", "time")
    ways = {
        "unguarded": {"guard": None},
        "CUDA_LAUNCH_BLOCKING": {"guard": None, "CUDA_LAUNCH_BLOCKING": 1},
        **{f"mode {mode}": {"CUDAGUARD_MODE": mode} for mode in ("sync", "trace", "off")},
    }
    for name, options in ways.items():
        time = median_output(*job, runs=9, SIMGPU_KERNEL_MICROSECONDS=0, **options)
        print(f"launch, {name}: {time:.2f} µs")


BENCHMARKS = {function.__name__: function for function in (report, launch)}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[chosen]()
