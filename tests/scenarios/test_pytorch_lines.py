"""Lines that are not on PyTorch's stack: in compiled functions, and behind worker threads."""

import pytest
from harness import JOBS, marked, place


def test_a_compiled_function_of_one_statement(torch):
    error = torch(JOBS / "compiled.py", SIMGPU_FAULT="nll_loss:710").error
    guilty = marked("jobs/compiled.py", "guilty")
    assert (error["certainty"], place(error["site"])) == ("exact", guilty)


@pytest.mark.parametrize(
    ("case", "certainty"),
    [("lines", "likely"), ("break", "likely"), ("module", "exact"), ("pytorch", "exact")],
)
def test_compiled_code(torch, case, certainty):
    error = torch(JOBS / "compiled_model.py", case, SIMGPU_FAULT="embedding:710").error
    guilty = marked("jobs/compiled_model.py", case)
    assert (error["certainty"], place(error["site"])) == (certainty, guilty)


@pytest.mark.parametrize("case", ["thread", "pool"])
def test_a_worker_that_runs_only_pytorch(torch, case):
    result = torch(JOBS / "workers.py", case)
    error = result.error
    assert (error["certainty"], place(error["site"])) == ("likely", marked("jobs/workers.py", case))
    assert error["library_site"]["function"] == "cross_entropy"
    assert "Python stack of the thread that waits, most" in result.stderr
