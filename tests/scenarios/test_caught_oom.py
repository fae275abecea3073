"""Under `run`, an out-of-memory is the cause only if the script did not go on from it."""

import sys

import pytest
from harness import COMMAND, JOBS, run

SCRIPT = (sys.executable, JOBS / "caught_oom.py")
WRAPPERS = {
    "alone": [],
    "shell": ["sh", "-c", '"$@"; exit $?', "sh"],
    "nested": [COMMAND, "run"],
    "launcher": [
        sys.executable,
        "-c",
        "import subprocess, sys; subprocess.check_call(sys.argv[1:])",
    ],
}


def severities(result):
    return [finding["severity"] for finding in result.findings]


@pytest.mark.sanitized
@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("handling", ["ignore", "print", "retry"])
def test_an_unrelated_exception_is_not_blamed_on_it(handling, wrapper):
    result = run(*WRAPPERS[wrapper], *SCRIPT, handling, "raise", guard="run")
    assert (result.status, severities(result)) == (1, [] if handling == "retry" else ["note"])
    assert "cudaguard: error" not in result.stderr and "missing" not in result.stderr
    assert ("may not be why the job failed" in result.stderr) == (handling != "retry")


@pytest.mark.sanitized
@pytest.mark.parametrize("wrapper", ["alone", "nested"])
@pytest.mark.parametrize("arguments", [("traceback", "raise"), ("ignore", 3)])
def test_the_commands_own_ending_settles_it(arguments, wrapper):
    assert severities(run(*WRAPPERS[wrapper], *SCRIPT, *arguments, guard="run")) == ["note"]


@pytest.mark.sanitized
@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("arguments", [("reraise", 0), ("chain", 0), ("print", 2)])
def test_it_is_an_error_when_the_script_ends_with_it(arguments, wrapper):
    result = run(*WRAPPERS[wrapper], *SCRIPT, *arguments, guard="run")
    assert (result.error["cause"], result.reports) == ("memory.huge-request", 1)
    assert "may have handled" not in result.stderr


@pytest.mark.sanitized
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_it_is_an_error_with_a_doubt_when_the_traceback_went_elsewhere(wrapper):
    quiet = ["sh", "-c", 'exec "$@" 2>/dev/null', "sh"]
    result = run(*WRAPPERS[wrapper], *quiet, *SCRIPT, "reraise", 0, guard="run")
    assert any("may have handled" in note for note in result.error["notes"])


CAUGHT = """import torch
try:
    torch.empty(1 << 40, device="cuda")
except RuntimeError:
    pass
raise ValueError
"""


def test_pytorch(torch, tmp_path):
    (tmp_path / "job.py").write_text(CAUGHT)
    assert severities(torch("job.py", guard="run")) == ["note"]
    (tmp_path / "job.py").write_text(CAUGHT.replace("RuntimeError", "KeyError"))
    assert torch("job.py", guard="run").error["cause"] == "memory.huge-request"


@pytest.mark.parametrize(
    ("expected", "severity"), [("RuntimeError", "note"), ("KeyError", "error")]
)
def test_pytest(torch, tmp_path, expected, severity):
    (tmp_path / "test_it.py").write_text(
        "import pytest, torch\n"
        "def test_first():\n"
        f"    with pytest.raises({expected}):\n"
        "        torch.empty(1 << 40, device='cuda')\n"
        "def test_second():\n"
        "    assert 1 == 2\n"
    )
    assert severities(torch("-m", "pytest", "-q", guard="run")) == [severity]
