"""`run --core` on the driver's own dumps, which are left beside the results."""

import shutil
from functools import partial
from pathlib import Path

from harness import COMMAND, cudaguard, marked, place, read_findings

from gpu.case import Case

PUT = ("programs/device_lines.cuh", "store: put")
# The scenario in dumps.cu, its mode, its cause, its kernel, and its line inside the kernel.
FAULTS = (
    ("inlined", "sync", "fault.illegal-address", "store_one_inlined", PUT),
    ("inlined", "trace", "fault.illegal-address", "store_one_inlined", PUT),
    ("graph", "sync", "fault.illegal-address", "store_one_inlined", PUT),
    (
        "called",
        "sync",
        "fault.illegal-address",
        "store_one_called",
        ("programs/dumps.cu", "store: put_apart"),
    ),
    ("misaligned", "sync", "fault.misaligned-address", "store_one", None),
    ("assertion", "sync", "assert.", "check_positive", None),
)


def run_with_core(machine, case, scenario, mode):
    architecture = machine.facts["architecture"]
    flags = (
        "-lineinfo",
        "-no-compress",
        f"-gencode=arch=compute_{architecture},code=sm_{architecture}",
    )
    program = machine.build("dumps", *flags)
    folder = Path(machine.scratch.name) / f"dump-{scenario}-{mode}"
    options = ("--core", "--mode", mode, "--out", folder)
    result = machine.run(COMMAND, "run", *options, program, scenario, guard=None)
    result.findings = read_findings(folder)
    return case.keep(result), sorted(folder.glob("*.nvcudmp"))


def names_the_line(machine, out, scenario, mode, cause, kernel, mark, case):
    result, dumps = run_with_core(machine, case, scenario, mode)
    assert len(dumps) == 1, f"{len(dumps)} dumps were written"
    origin = "simulated" if machine.simulator else "real"
    shutil.copy(dumps[0], out / f"{origin}-{scenario}-{mode}.nvcudmp")
    error = result.error
    assert error["cause"].startswith(cause) and error["kernel"].startswith(f"{kernel}(")
    assert error["certainty"] == "exact"
    assert place(error["site"]) == marked("programs/dumps.cu", f"guilty: {scenario}")
    assert place(error["device_site"]) == marked(*mark) if mark else "line" in error["device_site"]
    explained = cudaguard("explain", dumps[0])
    assert (
        explained.status == 1 and "{}:{} ".format(*place(error["device_site"])) in explained.stdout
    )
    return [
        f"{dumps[0].stat().st_size} bytes",
        f"exception: {error['evidence']['exception']}",
        f"the thread is known: {'thread' in error['evidence']}",
        f"the program got its error: {'api' in error}",
        f"the assertion was printed: {'Assertion `' in result.stderr}",
    ]


def leaves_a_healthy_job_alone(machine, case):
    result, dumps = run_with_core(machine, case, "healthy", "sync")
    assert (result.status, result.findings, dumps) == (0, [], [])


def core_dumps(machine, out):
    for fault in FAULTS:
        yield Case(
            f"core dump, {fault[0]}, {fault[1]}", partial(names_the_line, machine, out, *fault)
        )
    yield Case("core dump, healthy", partial(leaves_a_healthy_job_alone, machine))
