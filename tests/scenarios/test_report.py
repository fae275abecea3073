"""Where reports go, what they look like, and bad settings."""

import json
import os
import pty
import re
import subprocess

import pytest
from harness import PROGRAMS, SHIM, SIM, TESTS, clean_environment, marked, run

WILD = (PROGRAMS / "faults", "wild")


@pytest.mark.sanitized
def test_the_text_quotes_the_line_and_repeats_it_at_exit():
    _, line = marked("programs/faults.cu", "guilty: wild")
    brief = (
        "cudaguard: error[fault.illegal-address]: a kernel used an illegal memory address\n"
        f"  --> programs/faults.cu:{line} in wild_pointer\n"
        f"{line:5} |     store_one<<<1, 1>>>(WILD); // guilty: wild\n"
    )
    stderr = run(*WILD, cwd=TESTS).stderr
    assert stderr.startswith(
        brief + "\n  kernel  store_one, on GPU 0 (Simulated GeForce RTX 3080)\n"
    )
    assert stderr.endswith("  More: cudaguard explain fault.illegal-address\n" + brief)
    assert stderr.count("\n") < 30


@pytest.mark.sanitized
def test_json_has_every_field_of_format_1():
    def shape(value):
        if isinstance(value, dict):
            return {key: shape(member) for key, member in value.items()}
        return "list" if isinstance(value, list) else type(value).__name__

    sample = json.loads((TESTS / "samples/format-1.json").read_text())["findings"][0]
    error = run(PROGRAMS / "faults", "assert", guard="run", RANK=2).error
    assert shape(sample).items() <= shape(error).items()
    assert error["process"]["rank"] == 2
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", error["time"])
    assert all({"module", "offset"} <= frame.keys() for frame in error["stacks"]["native"])


@pytest.mark.sanitized
def test_the_log_takes_the_text(tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    assert run(*WILD, CUDAGUARD_LOG="log", cwd=tmp_path).stderr == ""
    assert (tmp_path / "log").read_text().startswith("earlier\ncudaguard: error[")


@pytest.mark.sanitized
@pytest.mark.parametrize("log", ["absent/log", "/dev/full", ".", "fifo"])
def test_an_unwritable_log_falls_back_to_stderr(tmp_path, log):
    os.mkfifo(tmp_path / "fifo")
    result = run(*WILD, CUDAGUARD_LOG=log, cwd=tmp_path)
    assert result.stderr.startswith("cudaguard: cannot write CUDAGUARD_LOG=")
    assert (result.reports, result.status) == (1, 0)


@pytest.mark.sanitized
def test_an_unwritable_folder_falls_back_to_stderr(tmp_path):
    (tmp_path / "file").touch()
    settings = {"CUDAGUARD_OUT": tmp_path / "file/out", "CUDAGUARD_LOG": tmp_path / "log"}
    result = run(*WILD, **settings)
    assert "cannot write to CUDAGUARD_OUT=" in result.stderr and "Not a directory" in result.stderr
    assert result.reports == 1
    assert run(PROGRAMS / "faults", "probe", CUDA_VISIBLE_DEVICES="", **settings).stderr == ""


def test_a_file_size_limit_does_not_kill_the_job():
    result = run("sh", "-c", f"ulimit -f 0; exec {WILD[0]} wild")
    assert (result.status, result.reports, result.findings) == (0, 1, [])


@pytest.mark.parametrize(
    ("variable", "value", "accepted"),
    [
        ("CUDAGUARD_MODE", "fast", "sync, trace or off"),
        ("CUDAGUARD_WAIT", "0", "seconds above 0"),
        ("CUDAGUARD_SYNC_AFTER", "-5", "a number of launches"),
        ("CUDAGUARD_VALUES", "1G", "whole number of MiB"),
        ("CUDAGUARD_ASSERT_TEXT", "maybe", "on or off"),
    ],
)
@pytest.mark.parametrize("guard", ["preload", "run"])
def test_a_bad_setting_gets_one_line_and_the_default(variable, value, accepted, guard):
    result = run("bash", "-c", f"{WILD[0]} assert; true", guard=guard, **{variable: value})
    complaints = [line for line in result.stderr.splitlines() if variable in line]
    assert len(complaints) == 1 and value in complaints[0] and accepted in complaints[0]
    assert (result.error["cause"], result.error["certainty"]) == ("assert.other", "exact")


@pytest.mark.sanitized
def test_text_from_the_job_stays_text():
    label = 'a\x1b[2J\r\n"\\\udcff\x9b'
    result = run(PROGRAMS / "faults", "switched-on", LABEL=label)
    assert result.error["label"] == label.replace("\udcff", "\ufffd")
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\udc80-\udcff]", result.stderr)


def guarded_with_stderr(descriptor, **variables):
    environment = {**clean_environment(), "LD_LIBRARY_PATH": str(SIM), "LD_PRELOAD": str(SHIM)}
    return subprocess.run(WILD, stderr=descriptor, env={**environment, **variables}, timeout=60)


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal_only(no_color, coloured):
    ours, theirs = pty.openpty()
    guarded_with_stderr(theirs, TERM="xterm", NO_COLOR=no_color)
    assert (b"\x1b[" in os.read(ours, 65536)) == coloured


def test_a_closed_stderr_pipe_does_not_kill_the_job():
    reader, writer = os.pipe()
    os.close(reader)
    assert guarded_with_stderr(writer).returncode == 0
