"""The project's speed and memory figures. Run it through tools/bench, with names to pick some."""

import itertools
import statistics
import subprocess
import sys
import tempfile
import time

from harness import CACHE, COMMAND, JOBS, PROGRAMS, SIM, TESTS, run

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
        microseconds = median_output(*job, runs=9, SIMGPU_KERNEL_MICROSECONDS=0, **options)
        print(f"launch, {name}: {microseconds:.2f} µs")


def timed(*job):
    """Seconds, and the peak resident memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen(
        ["/usr/bin/time", "-f%M", *job], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    kibibytes = process.communicate()[1].split()[-1]
    return time.perf_counter() - start, int(kibibytes) * 1024 / 1e6


def inspect():
    """inspect beside cuobjdump's listing, with the file in the page cache."""
    for build in ("torch", "torch-conda"):
        for library in {path.resolve() for path in (CACHE / build).rglob("libtorch_cuda.so")}:
            ours = [timed(COMMAND, "inspect", library) for _ in range(9)]
            theirs = [
                timed(CACHE / "cuobjdump/bin/cuobjdump", "-lelf", "-lptx", library)
                for _ in range(3)
            ]
            ours_time, their_time = (
                statistics.median(one[0] for one in runs) for runs in (ours, theirs)
            )
            print(
                f"inspect, {build} ({library.stat().st_size / 1e6:.0f} MB): "
                f"{ours_time * 1000:.0f} ms in {max(one[1] for one in ours):.0f} MB; "
                f"cuobjdump {their_time:.1f} s; "
                f"{their_time / ours_time:.0f} times faster"
            )


def explain():
    """explain on logs in the page cache: a training log with one failure at its end, the same with
    no line ends, and nothing but assertions."""
    step = (
        "[rank0]: 2026-01-02 03:04:05 INFO epoch {0} step {0}/9000 loss 0.{0} lr 3e-4 on cuda:0\n"
    )
    training = "".join(map(step.format, range(10_000)))
    assertion = (TESTS / "logs/torch-47.log").read_text().split("6: ", 1)[1].split("\n")[0] + "\n"
    kinds = {
        "training": training,
        "one line": training.replace("\n", " "),
        "assertions": assertion * 5000,
    }
    for (kind, text), megabytes in itertools.product(kinds.items(), (100, 1000)):
        with tempfile.NamedTemporaryFile("w") as log:
            log.writelines(itertools.repeat(text, megabytes * 10**6 // len(text)))
            log.write(assertion)
            log.flush()
            seconds, peak = sorted(timed(COMMAND, "explain", log.name) for _ in range(3))[1]
            print(
                f"explain, {kind}, {megabytes} MB: "
                f"{log.tell() / 1e6 / seconds:.0f} MB/s in {peak:.0f} MB"
            )


BENCHMARKS = {function.__name__: function for function in (report, launch, inspect, explain)}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[chosen]()
