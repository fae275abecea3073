"""`import cudaguard`, `pytest --cudaguard` and a notebook, with nothing preloaded."""

import json
from functools import partial
from pathlib import Path

from harness import JOBS, SHIM_BUILD, marked, place, suspected

from gpu.case import Case, NotRun

PACKAGES = SHIM_BUILD / "lib/cudaguard/python"
NOT_PRELOADED = {"guard": None, "PYTHONPATH": PACKAGES}
MOMENTS = ("first", "after-torch", "after-cuda")

CELLS = [
    "import torch\n\ndef loss(label):\n"
    "    return torch.nn.functional.cross_entropy(torch.ones(1, 3).cuda(), label.cuda())",
    "import cudaguard",
    "loss(torch.tensor([2])).item()",
    "\n%env STEP=4\nloss(torch.tensor([7])).item()",
    "1 + 1",
]


def assert_finds_the_label(result, moment, mode):
    error, guilty = result.error, marked("jobs/import_order.py", "guilty")
    assert result.status != 0 and error["cause"] == "assert.class-index", error["cause"]
    assert guilty in suspected(error), f"{guilty} is not among {suspected(error)}"
    if mode == "sync":
        assert (error["certainty"], place(error["site"])) == ("exact", guilty)
        assert error["evidence"].get("value") == 10
    assert ("CUDA had started before this import" in result.stderr) == (moment == "after-cuda")
    assert moment != "first" or "cudaguard: warning" not in result.stderr


def assert_blames_no_seen_launch(result):
    """Triton keeps the driver's own function, so the kernel that faults is not seen."""
    assert result.error["certainty"] != "exact", result.error["site"]
    assert any("before `import cudaguard`" in note for note in result.error["notes"])


def assert_names_the_test(result):
    summary = result.stdout.partition("= cudaguard =")[2]
    assert result.status == 1 and summary.count("cudaguard: error[") == 1, result.stdout
    assert "label 3 is out of range for 3 classes" in summary
    assert "suite.py::test_third\n  effect  7 later tests" in summary


def assert_shows_the_report_under_its_cell(result):
    shown = json.loads(result.stdout.splitlines()[-1])
    assert [text.count("cudaguard: error[") for text in shown] == [0, 0, 0, 1, 0], shown
    report = shown[3]
    assert "label 7 is out of range for 3 classes\n  --> Cell In[1], line 4 in loss\n" in report
    assert "    4 |     return torch.nn.functional.cross_entropy(" in report
    assert "    Cell In[4], line 2 in <module>\n" in report


def run_python(machine, case, *arguments, modules=(), **options):
    machine.need_packages("torch")
    for module in modules:
        if machine.run_python("-c", f"import {module}", guard=None).status:
            raise NotRun(f"{module} is not installed")
    return case.keep(machine.run_python(*arguments, **NOT_PRELOADED, **options))


def finds_the_label(machine, moment, mode, case):
    result = run_python(machine, case, JOBS / "import_order.py", moment, CUDAGUARD_MODE=mode)
    assert_finds_the_label(result, moment, mode)


def leaves_a_healthy_job_alone(machine, case):
    job = partial(run_python, machine, case, JOBS / "import_order.py")
    unguarded = job("never", "healthy")
    assert unguarded.status == 0 and unguarded.stdout, "it fails unguarded"
    for moment in MOMENTS:
        guarded = job(moment, "healthy")
        assert (guarded.status, guarded.stdout, guarded.errors) == (0, unguarded.stdout, [])


def blames_no_seen_launch(machine, case):
    machine.need_packages("triton")
    assert_blames_no_seen_launch(run_python(machine, case, JOBS / "import_unseen.py"))


def names_the_test(machine, case):
    arguments = ["-m", "pytest", "-p", "pytest_cudaguard", "--cudaguard", "-p", "no:cacheprovider"]
    options = {"modules": ["pytest"], "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}
    assert_names_the_test(run_python(machine, case, *arguments, JOBS / "suite.py", **options))


def shows_the_report_under_its_cell(machine, case):
    home = Path(machine.scratch.name) / "jupyter"
    options = {"modules": ["ipykernel"], "JUPYTER_DATA_DIR": home, "IPYTHONDIR": home}
    result = run_python(machine, case, JOBS / "notebook.py", "python3", *CELLS, **options)
    assert_shows_the_report_under_its_cell(result)


def imports(machine):
    for moment in MOMENTS:
        for mode in ("sync", "trace"):
            yield Case(f"import {moment}, {mode}", partial(finds_the_label, machine, moment, mode))
    yield Case("import, healthy", partial(leaves_a_healthy_job_alone, machine))
    yield Case("a launch that is not seen", partial(blames_no_seen_launch, machine))
    yield Case("pytest --cudaguard", partial(names_the_test, machine))
    yield Case("a notebook", partial(shows_the_report_under_its_cell, machine))
