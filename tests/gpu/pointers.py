"""Bad pointers, in nvcc's programs, a PyTorch extension and Triton."""

import threading
from functools import partial
from pathlib import Path

from harness import JOBS
from pointer_cases import IN_EXTENSION, IN_PROGRAM, IN_TRITON

from gpu.case import Case, NotRun

# HMM reaches host memory, a pool keeps freed memory, and a neighbour may lie past the end.
MAY_NOT_FAULT = ("host", "pooled", "past-end", "pinned", "no-sizeof", "short")
extension_build = threading.Lock()


def judge(expected, result, *where):
    if expected.name in MAY_NOT_FAULT and not result.errors:
        return ["it does not fault on this GPU"]
    expected.check(result, *where)
    return None


def in_program(machine, program, expected, case):
    if expected.name == "other-gpu" and machine.facts["gpus"] < 2:
        raise NotRun("it needs 2 GPUs")
    result = case.keep(machine.run(machine.build(program), expected.name))
    return judge(expected, result, "programs/pointers.cu")


def in_extension(machine, expected, case):
    machine.need_packages("torch")
    flags = ("-shared", "-Xcompiler=-fPIC", f"-arch=sm_{machine.facts['architecture']}")
    kernels = machine.build("libblur.so", *flags, source="blur_library.cu")
    folder = Path(machine.scratch.name) / "extensions"
    with extension_build:
        job = (JOBS / "extension.py", expected.name, kernels)
        result = case.keep(machine.run_python(*job, TORCH_EXTENSIONS_DIR=folder, timeout=140))
    return judge(expected, result, "jobs/extension.py", "python_site")


def in_triton(machine, expected, case):
    machine.need_packages("torch", "triton")
    result = case.keep(machine.run_python(JOBS / "triton_pointers.py", expected.name))
    return judge(expected, result, "jobs/triton_pointers.py")


def pointers(machine):
    for program in ("pointers-static", "pointers"):
        for one in IN_PROGRAM:
            yield Case(f"{program}:{one.name}", partial(in_program, machine, program, one))
    for one in IN_EXTENSION:
        yield Case(f"extension.py {one.name}", partial(in_extension, machine, one))
    for one in IN_TRITON:
        yield Case(f"triton_pointers.py {one.name}", partial(in_triton, machine, one))
