"""The ways in which a process can end, and what `run` and `report` call them."""

import signal
import sys

import pytest
from harness import PROGRAMS, run, start, story

ENDINGS = PROGRAMS / "endings"


@pytest.mark.parametrize("limit", ["unlimited", "0"])
@pytest.mark.parametrize("guard", ["preload", "run"])
def test_exit_fits_a_small_signal_stack(guard, limit):
    """With no room for files, the hook takes its longest path."""
    result = run("sh", "-c", f"ulimit -f {limit}; exec {ENDINGS} small-stack", guard=guard)
    assert (result.status, result.findings) == (42, [])
    assert int(result.stdout) <= 1024


def as_a_child(*arguments):
    return "sh", "-c", '"$@"; exit $?', "sh", ENDINGS, *arguments


@pytest.mark.sanitized
@pytest.mark.parametrize(
    "how", ["execv", "execvp", "execve", "execvpe", "fexecve", "execl", "execlp", "execle"]
)
def test_an_exec_is_no_signal(how, tmp_path):
    result = run(*as_a_child(how), guard="run")
    assert (result.status, result.findings) == (3, [])
    assert result.stdout == run(ENDINGS, how, guard=None).stdout
    assert result.stdout == ("a b given\n" if how.endswith("e") else "a b own\n")
    assert result.stderr == "cudaguard: watched 1 launch, and found no CUDA error\n"
    run(ENDINGS, how, CUDAGUARD_OUT=tmp_path)
    assert story(tmp_path) == []


@pytest.mark.sanitized
@pytest.mark.parametrize(
    "job", [as_a_child("quick_exit", 3), as_a_child("exit", 255), (ENDINGS, "syscall", 3)]
)
def test_an_exit_is_no_signal(job):
    result = run(*job, guard="run")
    assert (result.status, result.findings) == (job[-1], [])
    assert result.stderr == "cudaguard: watched 1 launch, and found no CUDA error\n"


@pytest.mark.parametrize("how", ["failed-exec", "child-exec"])
def test_a_signal_is_still_noted_after_an_exec_that_left_the_process_alone(how):
    result = run(*as_a_child(how, int(signal.SIGKILL)), guard="run")
    assert result.findings[0]["headline"].startswith("stopped by a signal")
    assert ("execl: No such file" in result.stderr) == (how == "failed-exec")


@pytest.mark.sanitized
@pytest.mark.parametrize("name", ["SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT"])
@pytest.mark.parametrize("is_child", [False, True])
def test_a_crash_is_named(name, is_child):
    number = int(signal.Signals[name])
    result = run(*(as_a_child() if is_child else [ENDINGS]), "raise", number, guard="run")
    (note,) = result.findings
    assert note["headline"] == f"crashed with {name}; the last kernel launched was store_one"
    assert result.status == (128 + number if is_child else -number)
    assert result.stderr.count("crashed with") == 1 and "stopped by" not in result.stderr


def headlines_by_rank(result):
    return {one["process"]["rank"]: one["headline"].split(";")[0] for one in result.findings}


def test_only_the_process_that_is_known_to_have_crashed_is_said_to():
    script = f"RANK=1 {ENDINGS} raise 9; RANK=0 {ENDINGS} raise 11; exit $?"
    told = run("bash", "-c", script, guard="run", LC_ALL="C")
    assert headlines_by_rank(told) == {0: "crashed with SIGSEGV", 1: "stopped by a signal"}
    assert "crashed" not in run("bash", "-c", f"exec 2>&-; {script}", guard="run").stderr


def test_a_rank_that_crashes_under_torchrun(torch):
    launcher = ["-m", "torch.distributed.run", "--no-python", "--rdzv-backend", "c10d"]
    launcher += ["--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"]
    result = torch(*launcher, ENDINGS, "raise", 11, guard="run")
    assert headlines_by_rank(result) == {0: "crashed with SIGSEGV"}


def test_a_crash_before_cuda_has_started_is_named():
    result = run(sys.executable, "-c", "import os; os.abort()", guard="run")
    assert result.stderr.startswith("cudaguard: the job crashed with SIGABRT\n")


def test_an_abort_that_was_sent_to_run_is_no_crash():
    with start(PROGRAMS / "stuck", "host", guard="run") as job:
        job.stdout.readline()
        job.send_signal(signal.SIGABRT)
        stderr = job.communicate(timeout=60)[1].decode()
    assert "stopped by a signal" in stderr and "crashed" not in stderr
