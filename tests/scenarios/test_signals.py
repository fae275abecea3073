"""Signals under `cudaguard run`: each reaches the job once, whoever it was sent to."""

import contextlib
import os
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from harness import COMMAND, JOBS, run, start

pytestmark = pytest.mark.sanitized

# Sent last. Of the signals that are pending, the one with the highest number is taken last.
LAST = signal.SIGRTMAX
# A SIGCONT cancels a pending stop signal, so it is tested by itself.
LEFT_OUT = {signal.SIGKILL, signal.SIGSTOP, signal.SIGCHLD, signal.SIGCONT, LAST}
CATCHABLE = sorted(signal.valid_signals() - LEFT_OUT)


class Job:
    def __init__(self, process):
        self.run = process.pid
        self.output = process.stdout
        self.pid = int(self.output.readline())

    def children_of_run(self):
        children = Path(f"/proc/{self.run}/task/{self.run}/children").read_text()
        return [int(pid) for pid in children.split()]

    def next(self):
        return int(self.output.readline())

    def rest(self):
        """All that the job gets of what has been sent so far."""
        os.kill(self.run, LAST)
        return sorted(iter(self.next, LAST))


@contextlib.contextmanager
def guarded(*arguments, under=()):
    with start(*under, sys.executable, JOBS / "signals.py", *arguments, guard="run") as process:
        yield Job(process)


@pytest.mark.parametrize("numbers", [CATCHABLE, [signal.SIGCONT]], ids=["most", "CONT"])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_every_signal_arrives_once(send, numbers):
    with guarded() as job:
        for number in numbers:
            send(job.run, number)
        assert job.rest() == numbers


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_real_time_signals_keep_their_count(send):
    with guarded() as job:
        for _ in range(600):
            send(job.run, signal.SIGRTMIN)
        assert job.rest() == [signal.SIGRTMIN] * 600


def test_a_signal_to_the_group_does_not_hide_a_later_one_to_run():
    with guarded() as job:
        os.killpg(job.run, signal.SIGTERM)
        assert job.rest() == [signal.SIGTERM]
        os.kill(job.run, signal.SIGTERM)
        assert job.rest() == [signal.SIGTERM]


def like_timeout(job):
    return [job.run, -job.run]


def like_slurm(job):
    return [job.run, *job.children_of_run()]


@pytest.mark.parametrize("targets", [like_timeout, like_slurm])
def test_a_signal_that_is_sent_in_several_calls_arrives_once(targets):
    with guarded() as job:
        # `run` is held, so that it gets all the calls together however slow this machine is.
        os.kill(job.run, signal.SIGSTOP)
        os.waitid(os.P_PID, job.run, os.WSTOPPED)
        for pid in targets(job):
            os.kill(pid, signal.SIGTERM)
        os.kill(job.run, signal.SIGCONT)
        assert job.rest() == [signal.SIGTERM, signal.SIGCONT]


def test_a_signal_to_the_processes_named_cudaguard_is_not_lost():
    with guarded() as job:
        for pid in [job.run, *job.children_of_run()]:
            names = [Path(f"/proc/{pid}/{name}").read_text() for name in ("comm", "cmdline")]
            if "cudaguard" in names[0] or names[1].startswith(str(COMMAND)):
                os.kill(pid, signal.SIGTERM)
        assert job.rest() == [signal.SIGTERM]


def test_a_signal_to_the_processes_that_show_the_jobs_arguments_arrives_once():
    word = uuid.uuid4().hex
    with guarded(word) as job:
        for pid in [*job.children_of_run(), job.run]:
            if word in Path(f"/proc/{pid}/cmdline").read_text():
                os.kill(pid, signal.SIGTERM)
        assert job.rest() == [signal.SIGTERM]


def test_a_job_in_a_group_of_its_own_gets_the_signals_of_runs_group():
    with guarded("leave") as job:
        os.killpg(job.run, signal.SIGTERM)
        assert job.rest() == [signal.SIGTERM]


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_passes_a_nested_run_once(send):
    with guarded(under=[COMMAND, "run"]) as job:
        send(job.run, signal.SIGTERM)
        assert job.rest() == [signal.SIGTERM]


def in_pid_namespace():
    for user in ([], ["--map-root-user"]):
        command = ["unshare", *user, "--pid", "--fork", "--kill-child"]
        if subprocess.run([*command, "true"], capture_output=True).returncode == 0:
            return command
    return None


def test_orphans_are_reaped():
    """As PID 1. Where namespaces are forbidden, a subreaper is given the orphans too."""
    subreaper = "import ctypes, os, sys; ctypes.CDLL(None).prctl(36, 1, 0, 0, 0); "
    subreaper += "os.execv(sys.argv[1], sys.argv[1:])"
    # A zombie can still be signalled.
    script = """orphan=$(sh -c 'sleep 0.1 >/dev/null & echo $!')
        for i in $(seq 400); do kill -0 $orphan 2>/dev/null || exit 7; sleep 0.05; done"""
    under = in_pid_namespace() or [sys.executable, "-c", subreaper]
    assert run(*under, COMMAND, "run", "sh", "-c", script, guard=None).status == 7
