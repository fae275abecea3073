"""cudaguard run."""

import hashlib
import json
import os
import pty
import shutil
import signal
import subprocess
import sys

import pytest
from harness import BUILD, COMMAND, PROGRAMS, SHIM, TESTS, read_findings, run

pytestmark = pytest.mark.sanitized


def command(*arguments, **options):
    return run(COMMAND, *arguments, guard=None, **options)


def test_help_and_version():
    assert command("--version").stdout == "cudaguard 0.1.0\n"
    assert "  run " in command("--help").stdout
    assert "--sync-after" in command("run", "--help").stdout


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "Usage"),
        (["python"], 2, "cudaguard run COMMAND"),
        (["run"], 125, "needs a command"),
        (["run", "--loud", "true"], 125, "no option --loud"),
        (["run", "--out"], 125, "--out needs a value"),
        (["run", "--timeout", "soon", "true"], 125, "number of seconds"),
        (["run", "no-such-program"], 127, "command not found"),
        (["run", "/etc/passwd"], 126, "Permission denied"),
    ],
)
def test_bad_usage(arguments, status, message):
    result = command(*arguments)
    assert result.status == status and message in result.stderr


def test_a_healthy_job_is_untouched():
    job = (PROGRAMS / "faults", "healthy")
    assert run(*job, guard="run") == run(*job, guard=None)


def test_a_fault_is_reported_once_and_summed_up(tmp_path):
    result = run(PROGRAMS / "faults", "wild", guard="run", CUDAGUARD_OUT="", TMPDIR=tmp_path)
    assert (result.status, result.reports, result.stderr.count("cudaguard: error[")) == (0, 1, 2)
    assert result.stderr.endswith("// guilty: wild\n")
    assert not list(tmp_path.iterdir())


def test_a_fault_is_reported_once_when_the_folder_cannot_be_written():
    assert command("run", "--out", "/dev/null/out", PROGRAMS / "faults", "checked").reports == 1


def test_strict():
    assert command("run", "--strict", PROGRAMS / "faults", "wild").status == 1
    assert (
        command("run", "--strict", PROGRAMS / "faults", "probe", CUDA_VISIBLE_DEVICES="").status
        == 0
    )


def test_flags_become_variables(tmp_path):
    flags = ["--mode=off", "--out", "o", "--wait", "3", "--"]
    show = "echo $CUDAGUARD_MODE $CUDAGUARD_OUT $CUDAGUARD_WAIT"
    result = command("run", *flags, "sh", "-c", show, cwd=tmp_path)
    assert result.stdout == f"off {tmp_path}/o 3\n"


def test_a_held_error_is_reported_when_the_job_dies_by_a_signal():
    result = run(PROGRAMS / "faults", "abort", guard="run")
    assert (result.status, result.reports) == (-signal.SIGABRT, 1)
    assert result.error["cause"] == "memory.huge-request"


def test_a_process_that_ended_well_is_not_blamed_for_the_job():
    result = run(
        "sh",
        "-c",
        f"{PROGRAMS}/faults probe >/dev/null; exit 4",
        guard="run",
        CUDA_VISIBLE_DEVICES="",
    )
    assert (result.status, result.stderr, result.errors) == (4, "", [])


def test_the_summary_covers_this_run_only(tmp_path):
    shutil.copy(TESTS / "samples/format-1.json", tmp_path)
    (tmp_path / "torn.json").write_text('{"format": 1, "find')
    result = command("run", "--strict", "--out", tmp_path, "true")
    assert (result.status, result.stderr) == (0, "")


def test_a_stored_file_of_format_1_opens_whole(tmp_path):
    """Promoting its note makes `run` read every field of the sample, and write it back."""
    sample = TESTS / "samples/format-1.json"
    plant = f'sed "s/sample-run/$CUDAGUARD_RUN/" {sample} > {tmp_path}/old.json; exit 1'
    assert command("run", "--out", tmp_path, "sh", "-c", plant).reports == 1
    expected = json.loads(sample.read_text())["findings"]
    del expected[-1]["if_job_fails"]
    expected[-1]["severity"] = "error"
    assert [{**one, "run": "sample-run"} for one in read_findings(tmp_path)] == expected


def test_an_existing_preload_is_kept_and_the_path_is_absolute():
    result = run("sh", "-c", "cd /; echo $LD_PRELOAD", guard="run", preload=["libm.so.6"])
    first, *_, last = result.stdout.strip().split(":")
    assert (first, last, result.stderr) == (str(SHIM), "libm.so.6", "")


def test_an_installation_in_a_path_with_a_space(tmp_path):
    prefix = tmp_path / "my tools"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], check=True)
    assert (prefix / "include/cudaguard.h").exists()
    result = run(prefix / "bin/cudaguard", "run", PROGRAMS / "faults", "wild", guard=None)
    assert result.error["cause"] == "fault.illegal-address"


def test_timeout():
    assert command("run", "--timeout", "0.2", "sleep", "100").status == 124


def test_signals_are_forwarded():
    script = "trap 'exit 42' TERM; echo ready; while :; do sleep 0.05; done"
    with subprocess.Popen([COMMAND, "run", "sh", "-c", script], stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        job.terminate()
        assert job.wait(30) == 42


def test_output_passes_through_unchanged_and_in_order(tmp_path):
    data = os.urandom(3 << 20)
    script = "for i in 1 2 3; do echo out; echo err >&2; done; cat"
    with open(tmp_path / "both", "wb") as both:
        subprocess.run([COMMAND, "run", "sh", "-c", script], input=data, stdout=both, stderr=both)
    written = (tmp_path / "both").read_bytes()
    assert hashlib.sha256(written).digest() == hashlib.sha256(b"out\nerr\n" * 3 + data).digest()


def test_a_terminal_stays_a_terminal():
    ours, theirs = pty.openpty()
    script = "import os; print(os.isatty(1), os.isatty(2))"
    subprocess.run([COMMAND, "run", sys.executable, "-c", script], stdout=theirs, stderr=theirs)
    assert os.read(ours, 100) == b"True True\r\n"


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
