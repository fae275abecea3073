"""What each way of finding a fault costs a healthy job."""

import contextlib
import os
import shutil
import statistics
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from harness import JOBS, start

from gpu.case import Case, NotRun

WAYS = {
    "unguarded": {"guard": None},
    "trace": {"guard": "run", "CUDAGUARD_MODE": "trace"},
    "sync": {"guard": "run"},
    "CUDA_LAUNCH_BLOCKING": {"guard": None, "CUDA_LAUNCH_BLOCKING": 1},
}
# Each with the package that it needs, and the steps in one turn.
MODELS = {"perceptron": ("torch", 50), "resnet18": ("torchvision", 4), "gpt2": ("transformers", 3)}
TURNS = 9


def time_calls(machine, case):
    """Microseconds: the median of three processes."""
    job, figures = (machine.build("questions"), "microseconds"), {}
    for way, options in list(WAYS.items()) * 3:
        result = machine.run(*job, **options)
        assert result.status == 0, result.stderr
        for call, time in (line.split(": ") for line in result.stdout.splitlines()):
            figures.setdefault(call, {}).setdefault(way, []).append(float(time))
    return {
        call: {way: statistics.median(times) for way, times in ways.items()}
        for call, ways in figures.items()
    }


def models_of(machine):
    machine.need_packages("torch")
    if machine.simulator:
        return ["perceptron"]
    return [name for name, (needs, _) in MODELS.items() if needs in machine.facts["packages"]]


def request_steps(job, model, count):
    os.write(job.stdin.fileno(), f"{model} {count}\n".encode())


def read_time(job):
    line = job.stdout.readline()
    assert line, job.stderr.read().decode(errors="replace")
    return float(line)


def time_steps(machine, case):
    """Milliseconds: the median of turns that the ways take, with all processes alive."""
    models, figures = models_of(machine), {}
    command = (machine.python, JOBS / "time_steps.py")
    with contextlib.ExitStack() as stack:
        options = {**machine.python_options(), "stdin": subprocess.PIPE}
        jobs = {way: stack.enter_context(start(*command, **options, **WAYS[way])) for way in WAYS}
        for model in models:
            for job in jobs.values():
                request_steps(job, model, 2)
            for job in jobs.values():
                read_time(job)
            times = {way: [] for way in jobs}
            for way, job in list(jobs.items()) * TURNS:
                request_steps(job, model, MODELS[model][1])
                times[way].append(read_time(job))
            figures[model] = {way: round(statistics.median(times[way]), 3) for way in jobs}
    return figures


def time_sanitizer(machine, model, case):
    """Milliseconds: one step, after the first."""
    machine.need_packages("torch", MODELS[model][0])
    machine.need_real_gpu()
    folders = [os.environ.get("PATH", ""), str(Path(machine.nvcc or "").parent)]
    sanitizer = shutil.which("compute-sanitizer", path=os.pathsep.join(folders))
    if not sanitizer:
        raise NotRun("compute-sanitizer is not installed")
    with tempfile.TemporaryFile(buffering=0) as requests:
        requests.write(f"{model} 1\n".encode())
        requests.seek(0)
        command = (sanitizer, machine.python, JOBS / "time_steps.py")
        options = {**machine.python_options(), "guard": None, "stdin": requests, "timeout": 60}
        lines = case.keep(machine.run(*command, **options)).stdout.splitlines()
    return {model: float(next(line for line in lines if line[:1].isdigit()))}


def timing(machine):
    yield Case("training steps", partial(time_steps, machine), alone=True)
    yield Case("calls", partial(time_calls, machine), alone=True)


def sanitizer(machine):
    for model in MODELS:
        yield Case(model, partial(time_sanitizer, machine, model), alone=True)
