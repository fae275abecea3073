"""`cudaguard run` as a faithful wrapper: output, signals and the terminal."""

import hashlib
import os
import pty
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import COMMAND, JOBS, await_truth, cudaguard, run, start
from terminal import Terminal

pytestmark = pytest.mark.sanitized


def state_of(pid):
    try:
        return Path(f"/proc/{int(pid)}/stat").read_text().rsplit(") ", 1)[1][0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def peak_kibibytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def test_timeout():
    assert cudaguard("run", "--timeout", "0.2", "sleep", "100").status == 124


def test_signals_are_forwarded():
    script = "trap 'exit 42' TERM; echo ready; while :; do sleep 0.05; done"
    with subprocess.Popen([COMMAND, "run", "sh", "-c", script], stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        job.terminate()
        assert job.wait(30) == 42


def test_output_passes_through_unchanged_and_in_order(tmp_path):
    data = os.urandom(3 << 20) + b"\n"
    script = "for i in 1 2 3; do echo out; echo err >&2; done; cat"
    with open(tmp_path / "both", "wb") as both:
        subprocess.run([COMMAND, "run", "sh", "-c", script], input=data, stdout=both, stderr=both)
    written, _ = (tmp_path / "both").read_bytes().rsplit(b"cudaguard: warning: watched no", 1)
    assert hashlib.sha256(written).digest() == hashlib.sha256(b"out\nerr\n" * 3 + data).digest()


def test_a_terminal_stays_a_terminal():
    ours, theirs = pty.openpty()
    script = "import os; print(os.isatty(1), os.isatty(2))"
    subprocess.run([COMMAND, "run", sys.executable, "-c", script], stdout=theirs, stderr=theirs)
    assert os.read(ours, 100).startswith(b"True True\r\n")


def test_a_closed_pipe_stops_the_job_as_it_would():
    result = run("bash", "-c", f"{COMMAND} run yes | head -1; echo $PIPESTATUS", guard=None)
    assert result.stdout == "y\n141\n"


def test_a_daemon_does_not_hold_run_back_and_keeps_its_output(tmp_path):
    daemon = f"(until [ -e {tmp_path}/go ]; do sleep 0.05; done; echo late) &"
    with subprocess.Popen([COMMAND, "run", "sh", "-c", daemon], stdout=subprocess.PIPE) as job:
        try:
            assert job.wait(30) == 0
        finally:
            (tmp_path / "go").touch()
        assert job.stdout.read() == b"late\n"


def test_a_timeout_stops_descendants_even_in_other_sessions():
    stubborn = "trap '' TERM; echo $$; exec sleep 100"
    result = cudaguard("run", "--timeout", "1", "sh", "-c", 'setsid sh -c "$0"; true', stubborn)
    assert (result.status, state_of(result.stdout)) == (124, "Z")


def test_killing_run_kills_the_job():
    with start("sh", "-c", "echo $$; exec sleep 100", guard="run") as job:
        pid = job.stdout.readline()
        job.kill()
        assert await_truth(lambda: state_of(pid) == "Z")


@pytest.mark.parametrize("number", [signal.SIGABRT, signal.SIGKILL, signal.SIGTERM])
def test_run_dies_by_the_jobs_signal(number):
    assert cudaguard("run", "sh", "-c", f"kill -{int(number)} $$").status == -number


def test_a_gigabyte_passes_unchanged_in_constant_memory():
    script = """if 1:
        import hashlib, os, sys
        block, digest = os.urandom(2**20 + 1), hashlib.sha256()
        for i in range(1024):
            digest.update(block[i:] + block[:i])
            sys.stdout.buffer.write(block[i:] + block[:i])
        sys.stdout.flush()
        print(digest.hexdigest(), file=sys.stderr, flush=True)
        os.system("sleep 100")"""
    with start(sys.executable, "-c", script, guard="run") as job:
        digest = hashlib.sha256()
        peaks = []
        for i in range(1024):
            digest.update(job.stdout.read(2**20 + 1))
            if i in (100, 1023):
                relay, *_ = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
                peaks.append(peak_kibibytes(job.pid) + peak_kibibytes(relay))
        assert job.stderr.readline().decode().strip() == digest.hexdigest()
    assert peaks[1] - peaks[0] < 1024


def test_a_full_disk_does_not_stop_the_job_and_the_loss_is_told():
    result = run("sh", "-c", f"{COMMAND} run sh -c 'echo lost; exit 3' >/dev/full", guard=None)
    assert result.status == 3
    assert "5 bytes of the job's output could not be written: No space left" in result.stderr


def test_a_closed_stderr_does_not_change_the_status():
    script = f"{COMMAND} run sh -c 'sleep 0.2; exit 3' 2>&1 | true; echo $PIPESTATUS"
    assert run("bash", "-c", script, guard=None).stdout == "3\n"


@pytest.fixture
def shell():
    with Terminal() as terminal:
        yield terminal


def python_line(script):
    return f'{COMMAND} run {sys.executable} -c "{script}"\n'


def test_pdb(shell):
    shell.type(python_line("x = 6; (lambda: breakpoint())(); print(x * 100)"), expect=r"\(Pdb\) ")
    shell.type("p x * 7\n", expect=r"42\r\n\(Pdb\) ")
    shell.type("c\n", expect=r"600\r\n")


def test_ctrl_c_arrives_once(shell):
    script = (
        "import signal as s; s.pthread_sigmask(0, [2]); print(6 * 7, flush=True); s.sigwait([2]); "
        "print(s.sigtimedwait([2], 0.5), 'more')"
    )
    shell.type(python_line(script), expect="42\r\n")
    shell.type("\x03", expect="None more")


def test_ctrl_c_stops_the_job(shell):
    shell.type(python_line("import time; print(6 * 7); time.sleep(100)"), expect="42\r\n")
    shell.type("\x03", expect=r"KeyboardInterrupt.*ready> ")
    shell.type("echo status $?\n", expect="status 130")


def test_ctrl_z_and_fg(shell):
    script = "import os; print(os.getpid(), 6 * 7); print(input() * 2)"
    pid = shell.type(python_line(script), expect=r"(\d+) 42\r\n")[1]
    shell.type("\x1a", expect=r"Stopped.*ready> ")
    assert state_of(pid) == "T"
    shell.type("fg\n", expect="getpid")
    shell.type("abc\n", expect=r"abcabc.*ready> ")


def test_a_resize_reaches_the_job(shell):
    script = (
        "import os, signal as s; s.signal(28, lambda *_: print(os.get_terminal_size())); "
        "print(6 * 7); input()"
    )
    shell.type(python_line(script), expect="42\r\n")
    shell.resize(rows=33, columns=111)
    shell.type("", expect="columns=111, lines=33")


def test_curses_gets_keys_at_once_and_unechoed(shell):
    shell.type(f"TERM=xterm {COMMAND} run {sys.executable} {JOBS}/keys.py curses\n", expect="press")
    assert "@" not in shell.type("@", expect=r"(.*)got 64\r\n")[1]
    shell.type("abc\n", expect=r"abc\r\nabcabc\r\n")


@pytest.mark.parametrize("way", ["stderr", "reopened"])
@pytest.mark.parametrize("under", ["", f"{COMMAND} run"], ids=["once", "nested"])
def test_a_pager_reads_keys_from_its_output_terminal(shell, way, under):
    shell.type(f"true | {COMMAND} run {under} {sys.executable} {JOBS}/keys.py {way}\n", "press")
    assert "@" not in shell.type("@", expect=r"(.*)got 64")[1]


@pytest.mark.parametrize("line", ["bash --norc -i", "sh -c 'bash --norc -i; exit 3'"])
def test_an_interactive_shell_has_job_control(shell, line):
    start = shell.type(f"PS1='inner''> ' {COMMAND} run {line}\n", expect="(.*)inner> ")
    assert "no job control" not in start[1]
    shell.type("sh -c 'echo $((6 * 7)); read a; echo $a$a; exec sleep 100'\n", expect="42\r\n")
    shell.type("\x1a", expect=r"Stopped.*inner> ")
    shell.type("fg\n", expect="sleep 100")
    shell.type("abc\n", expect="abcabc")
    shell.type("\x03", expect="inner> ")
    shell.resize(rows=33, columns=111)
    shell.type("until stty size <&2 | grep 111; do sleep 0.05; done\n", expect="33 111.*inner> ")
    shell.type("exit 3\n", expect="ready> ")
    shell.type("echo status $?\n", expect="status 3")


def test_an_interactive_shell_can_suspend_itself(shell):
    shell.type(f"PS1='inner''> ' {COMMAND} run bash --norc -i\n", expect="inner> ")
    shell.type("suspend\n", expect=r"Stopped.*ready> ")
    shell.type("fg\n", expect="inner> ")
    shell.type("echo $((6 * 7)); exit\n", expect=r"42\r\n.*ready> ")


def test_a_job_that_stops_itself_gives_the_terminal_back(shell):
    script = "import os; os.kill(os.getpid(), 19); print(6 * 7)"
    shell.type(python_line(script), expect=r"Stopped.*ready> ")
    shell.type("fg\n", expect=r"42\r\n.*ready> ")


def test_a_job_in_the_background_stops_when_it_reads(shell):
    shell.type("set -b; " + python_line("print(input() * 2)").replace("\n", " &\n"), "Stopped")
    shell.type("fg\n", expect=r"fg\r\n.*input")
    shell.type("abc\n", expect=r"abcabc.*ready> ")


def test_keys_that_the_job_does_not_read_are_left_for_the_shell(shell):
    script = "import select; print(6 * 7); select.select([0], [], [])"
    shell.type(python_line(script), expect="42\r\n")
    shell.type("echo $((7 * 8))\n", expect="56\r\n")


def test_output_on_a_terminal_is_still_read(shell):
    script = "import tty; tty.setcbreak(1); exit('CUDA error: out of ' + 'memory')"
    shell.type(python_line(script), expect=r"cudaguard: error\[memory")


def test_a_later_terminal_with_the_same_number_is_left_alone(shell):
    """A daemon, such as tmux, keeps the variables of a `run` that has ended."""
    show = "import os; print(os.environ['CUDAGUARD_STDOUT_TERMINAL'], 6 * 7)"
    stale = shell.type(python_line(show), expect=r"(\S+:/dev/\S+) 42.*ready> ")[1]
    script = """if 1:
        import os, pty, tty
        for _, device in [pty.openpty() for _ in range(8)]:
            name = os.ttyname(device)
            tty.setraw(device)
            assert os.ttyname(device) == name"""
    assert run(sys.executable, "-c", script, CUDAGUARD_STDOUT_TERMINAL=stale).status == 0
