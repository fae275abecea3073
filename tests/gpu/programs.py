"""Programs that this machine's nvcc builds, and the commands that look at a machine or a job."""

import json
from functools import partial

from expectations import SCENARIOS, STATIC_SCENARIOS
from harness import COMMAND, await_truth, marked, place, start, suspected

from gpu.case import Case, NotRun

HANG = marked("programs/stuck.cu", "guilty: kernel")


def build_for(machine, scenario):
    if scenario.name == "cluster" and not machine.simulator and machine.facts["architecture"] < 90:
        raise NotRun("this GPU has no clusters")
    if scenario.gpus > machine.facts["gpus"]:
        raise NotRun(f"it needs {scenario.gpus} GPUs")
    if scenario.program != "routes":
        return machine.build(scenario.program)
    machine.build("kernels.fatbin", "-fatbin", "-arch=all-major", source="kernels.cu")
    return machine.build("routes", f"-Xlinker={machine.driver_file()}", source="routes.c")


def meets_expectations(machine, scenario, case):
    build_for(machine, scenario)
    scenario.check(keep=case.keep, timeout=60, **machine.options())


def is_found_in_trace_mode(machine, scenario, case):
    build_for(machine, scenario)
    error = case.keep(scenario.run(timeout=60, CUDAGUARD_MODE="trace", **machine.options())).error
    assert error["cause"] == scenario.cause and scenario.guilty_line() in suspected(error)


def scenarios(machine):
    for scenario in [*STATIC_SCENARIOS, *SCENARIOS]:
        yield Case(str(scenario), partial(meets_expectations, machine, scenario))
    for scenario in STATIC_SCENARIOS:
        if scenario.cause.startswith(("assert.", "fault.")):
            check = partial(is_found_in_trace_mode, machine, scenario)
            yield Case(f"{scenario}, trace", check)


def doctor_finds_the_machine_healthy(machine, case):
    if "cupy" in str(machine.facts["packages"]):
        machine.need_real_gpu()
    command = (COMMAND, "doctor", "--python", machine.python)
    result = case.keep(machine.run(*command, guard=None, **machine.python_options()))
    assert result.status == 0 and machine.facts["gpu"] in result.stdout


def assert_is_the_hang(findings):
    (hang,) = findings
    assert (hang["cause"], place(hang["site"])) == ("launch.hang", HANG), hang


def attach_names_the_stuck_kernel(machine, case):
    def ask(*flags):
        return machine.run(COMMAND, "attach", *flags, job.pid, guard=None)

    program = machine.build("stuck")
    with start(program, "kernel", guard="run", CUDAGUARD_WAIT=0.2, **machine.options()) as job:
        assert_is_the_hang(await_truth(lambda: json.loads(ask("--json").stdout)["findings"], 20))
        assert case.keep(ask()).status == 1


def a_timeout_names_the_stuck_kernel(machine, case):
    job = ("--timeout", 8, "--wait", 0.2, machine.build("stuck"), "kernel")
    result = case.keep(machine.run(*job, guard="run"))
    assert result.status == 124
    assert_is_the_hang(result.findings)


def a_missing_image_is_explained(machine, runtime, loading, case):
    other = 75 if machine.facts["architecture"] >= 80 else 90
    flag = f"-gencode=arch=compute_{other},code=sm_{other}"
    program = machine.build(f"other-gpu{runtime}", flag, source="faults.cu")
    error = case.keep(
        machine.run(program, "checked", guard="run", CUDA_MODULE_LOADING=loading)
    ).error
    assert error["cause"].startswith("image.gpu-too-"), error["cause"]
    assert loading == "EAGER" or place(error["site"]) == marked(
        "programs/faults.cu", "guilty: checked"
    )


def commands(machine):
    yield Case("doctor", partial(doctor_finds_the_machine_healthy, machine))
    yield Case("attach", partial(attach_names_the_stuck_kernel, machine))
    yield Case("run --timeout", partial(a_timeout_names_the_stuck_kernel, machine))
    for runtime in ("", "-static"):
        for loading in ("LAZY", "EAGER"):
            check = partial(a_missing_image_is_explained, machine, runtime, loading)
            yield Case(f"other-gpu{runtime}, {loading}", check)
