"""The layer, step and sample of common mistakes, the forward line, and compiled values."""

from functools import partial

from harness import JOBS, place
from model_cases import MISTAKES

from gpu.case import Case


def explains_the_mistakes(machine, case):
    machine.need_packages("torch", "transformers")
    result = case.keep(
        machine.run_python(JOBS / "mistakes.py", *(one.name for one in MISTAKES), timeout=140)
    )
    for one in MISTAKES:
        one.check(result)


def names_the_forward_line(machine, case):
    machine.need_packages("torch")
    error = case.keep(machine.run_python(JOBS / "backward.py")).error
    assert "nll_loss(" in error["forward_site"]["source"], place(error["forward_site"])


def shows_the_compiled_value(machine, case):
    machine.need_packages("torch", "triton")
    simulation = {"SIMGPU_FAULT": "triton_:710"} if machine.simulator else {}
    result = case.keep(machine.run_python(JOBS / "compiled_values.py", "embedding", **simulation))
    assert result.error["evidence"]["value"] == 123


def models(machine):
    for check in (explains_the_mistakes, names_the_forward_line, shows_the_compiled_value):
        yield Case(check.__name__.replace("_", " "), partial(check, machine))
