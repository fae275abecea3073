"""What the driver does where its documents are silent. None of this runs under the shim."""

import re
from functools import partial

from harness import JOBS, PROGRAMS, TESTS

from gpu.case import Case
from gpu.core_dumps import core_dumps

EXPERIMENTS = re.findall(r'^    \{"(.+?)",', (TESTS / "programs/questions.cu").read_text(), re.M)
# They tell a call that waits from one that returns, which other jobs on the GPU would blur.
ALONE = ("beside-kernel", "launch-blocking")


def answer_of(result):
    """Its lines, less the paths and numbers that differ between machines."""
    lines = [re.sub(r"^\S*kernels\.cuh:.* failed\.$", "(the assertion)", one)
             for one in result.stdout.splitlines()]  # fmt: skip
    return lines + ([f"(ended with status {result.status})"] if result.status else [])


def ask(machine, name, case, **variables):
    program = machine.build("questions")
    return answer_of(case.keep(machine.run(program, name, guard=None, timeout=40, **variables)))


def ask_about_image(machine, kind, loading, case):
    other = 75 if machine.facts["architecture"] >= 80 else 90
    code = {"other": f"sm_{other}", "lto": "lto_75"}.get(kind)
    if code:
        flag = f"-gencode=arch=compute_{code.split('_')[1]},code={code}"
        image = machine.build(f"{kind}.fatbin", "-fatbin", "-rdc=true" if kind == "lto" else "-w",
                              flag, source="kernels.cu")  # fmt: skip
    else:
        image = PROGRAMS / f"{kind}-{loading}.ptx"
        machine.build("questions")
        version, body = ("99.9", "ret;") if kind == "future" else ("7.0", "nonsense;")
        image.write_text(
            f".version {version}\n.target sm_75\n.address_size 64\n"
            f".visible .entry _Z9store_onePi(.param .u64 target) {{ {body} }}\n"
        )
    return ask(machine, "image", case, IMAGE=image, CUDA_MODULE_LOADING=loading)


def sees_each_launch_of(machine, library, case):
    """In trace mode, a fault makes the shim list the launches that it saw and did not see end."""
    machine.need_packages("torch")
    machine.need_real_gpu()
    job = (JOBS / "library_launches.py", library)
    result = case.keep(machine.run_python(*job, CUDAGUARD_MODE="trace"))
    profiled = [name for name in result.stdout.splitlines() if not name.startswith("Mem")]
    seen = [one.get("kernel") for one in result.error["suspects"]]
    assert profiled and set(profiled) <= set(seen), f"the profiler: {profiled}; the shim: {seen}"


def questions(machine, out):
    for name in EXPERIMENTS:
        if name not in ("image", "microseconds"):
            variables = {"CUDA_LAUNCH_BLOCKING": 1} if name == "launch-blocking" else {}
            yield Case(name, partial(ask, machine, name, **variables), alone=name in ALONE)
    for value in ("0", "2", "true"):
        check = partial(ask, machine, "launch-blocking", CUDA_LAUNCH_BLOCKING=value)
        yield Case(f"launch-blocking, set to {value}", check, alone=True)
    for kind in ("other", "lto", "future", "broken"):
        for loading in ("LAZY", "EAGER"):
            yield Case(f"{kind} image, {loading}", partial(ask_about_image, machine, kind, loading))
    for library in ("cublas", "cudnn"):
        yield Case(f"launches of {library}", partial(sees_each_launch_of, machine, library))
    yield from core_dumps(machine, out)
