"""cudaguard run."""

import json
import os
import shutil
import signal
import subprocess

import pytest
from harness import BUILD, COMMAND, PROGRAMS, SHIM, TESTS, cudaguard, read_findings, run

pytestmark = pytest.mark.sanitized


def test_help_and_version():
    assert cudaguard("--version").stdout == "cudaguard 0.1.0\n"
    assert "  run " in cudaguard("--help").stdout
    assert "--sync-after" in cudaguard("run", "--help").stdout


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
    result = cudaguard(*arguments)
    assert result.status == status and message in result.stderr


@pytest.mark.parametrize(
    "flag", ["mode", "wait", "sync-after", "values", "assert-text", "journal", "timeout"]
)
def test_a_bad_flag_stops_the_job_from_starting(flag):
    result = cudaguard("run", f"--{flag}", "tarce", "echo", "started")
    assert (result.status, result.stdout) == (125, "")
    assert result.stderr.startswith(f"cudaguard: --{flag} tarce: it must be ")


def test_a_healthy_job_is_untouched():
    job = (PROGRAMS / "faults", "healthy")
    assert run(*job, guard="run").without_count() == run(*job, guard=None)


@pytest.mark.parametrize(
    ("script", "summary"),
    [
        ("$0 many 30", "watched 30 launches, and found no CUDA error"),
        ("$0 many 1; $0 many 2", "watched 3 launches in 2 processes, and found no CUDA error"),
        ("true", "warning: watched no launches. The job used no GPU"),
    ],
)
@pytest.mark.parametrize("mode", ["sync", "trace"])
def test_the_summary_counts_launches(script, summary, mode):
    result = run("sh", "-c", script, PROGRAMS / "stress", guard="run", CUDAGUARD_MODE=mode)
    assert result.stderr.startswith(f"cudaguard: {summary}") and result.stderr.count("\n") == 1


def test_the_summary_starts_on_a_line_of_its_own():
    assert cudaguard("run", "sh", "-c", "printf 50%% >&2").stderr.startswith("50%\ncudaguard: ")


def test_a_fault_is_reported_once_and_summed_up(tmp_path):
    result = run(PROGRAMS / "faults", "wild", guard="run", CUDAGUARD_OUT="", TMPDIR=tmp_path)
    assert (result.status, result.reports, result.stderr.count("cudaguard: error[")) == (0, 1, 2)
    assert result.without_count().stderr.endswith("// guilty: wild\n")
    assert not list(tmp_path.iterdir())


def test_a_fault_is_reported_once_when_the_folder_cannot_be_written():
    assert cudaguard("run", "--out", "/dev/null/out", PROGRAMS / "faults", "checked").reports == 1


def test_a_report_that_the_job_swallowed_is_printed_whole():
    assert cudaguard("run", "sh", "-c", f"{PROGRAMS}/faults wild 2>/dev/null").reports == 1


@pytest.mark.parametrize(
    "route",
    [
        '"$@" 2>&1 | sed "s/^/[worker] /" >&2',
        '"$@" 2>log; cat log >&2',
        'captured=$("$@" 2>&1)',
        '"$@" 2>/dev/null; echo a kernel used an illegal memory address',
    ],
)
def test_the_report_is_shown_once_whatever_a_launcher_does_with_it(tmp_path, route):
    result = cudaguard("run", "sh", "-c", route, "sh", PROGRAMS / "faults", "wild", cwd=tmp_path)
    assert result.stderr.count("More: cudaguard explain") == 1


@pytest.mark.parametrize("case", ["assert", "wild", "switched-on", "empty-grid"])
def test_the_shim_and_the_command_write_the_same_document(tmp_path, case):
    """A nested run reads the shim's file, and writes it to the outer folder with Jansson."""
    job = (COMMAND, "run", "--out", "inner", PROGRAMS / "faults", case)
    cudaguard("run", "--out", "outer", *job, cwd=tmp_path, RANK=3, LABEL='é"\\\n\udcff\x9b##[x')
    (shims,) = (tmp_path / "inner").glob("*.json")
    texts = [path.read_text() for path in (shims, tmp_path / "outer" / shims.name)]
    first, second = (json.loads(text, object_pairs_hook=list) for text in texts)
    assert first == second and dict(first)["findings"]
    assert not any("##[" in text or "\x9b" in text for text in texts)


def test_strict_when_only_the_output_shows_the_error():
    job = ("sh", "-c", 'CUDAGUARD_OUT=/dev/null/out "$@"; true', "sh", *REFUSED)
    result = cudaguard("run", "--strict", "--journal", "off", *job)
    assert (result.status, result.reports) == (1, 1)
    assert "missing from this summary" in result.stderr


def test_another_runs_unsaved_error_is_not_this_ones(tmp_path):
    old = cudaguard("run", "--out", tmp_path, "sh", "-c", 'ulimit -f 0; "$@"', "sh", *REFUSED)
    assert "cannot write to CUDAGUARD_OUT" in old.stderr
    assert cudaguard("run", "--strict", "--out", tmp_path, "echo", old.stderr).status == 0


def test_strict():
    assert cudaguard("run", "--strict", PROGRAMS / "faults", "wild").status == 1
    assert (
        cudaguard("run", "--strict", PROGRAMS / "faults", "probe", CUDA_VISIBLE_DEVICES="").status
        == 0
    )


REFUSED = (PROGRAMS / "faults", "empty-grid")


def test_strict_with_a_folder_that_cannot_be_written():
    options = ["--strict", "--out", "/dev/null/out"]
    result = cudaguard("run", *options, *REFUSED)
    assert result.status == 1 and "found no CUDA error" not in result.stderr
    assert "the findings will not be kept" in result.stderr
    assert cudaguard("run", *options, PROGRAMS / "stress", "many", 1).status == 0


@pytest.mark.parametrize(
    "script",
    [
        'ulimit -f 0; "$@"',
        'rmdir $CUDAGUARD_OUT; touch $CUDAGUARD_OUT; "$@" 2>/dev/null',
        '"$@"; rm -r $CUDAGUARD_OUT',
        '"$@"; truncate -s 100 $CUDAGUARD_OUT/*.json',
        'CUDAGUARD_OUT=elsewhere "$@"',
    ],
)
@pytest.mark.parametrize("under", [[], [COMMAND, "run"]], ids=["once", "nested"])
def test_strict_when_the_findings_are_lost(tmp_path, script, under):
    job = [*under, "sh", "-c", script + "; true", "sh", *REFUSED]
    result = cudaguard("run", "--strict", "--out", "out", *job, cwd=tmp_path)
    assert result.status == 1 and "found no CUDA error" not in result.stderr
    assert "missing from this summary" in result.stderr


@pytest.mark.parametrize(
    "inner",
    [
        [COMMAND, "run"],
        [COMMAND, "run", "--out", "inner"],
        ["env", "CUDAGUARD_OUT=", COMMAND, "run"],
        [COMMAND, "run", "--out", "inner", COMMAND, "run", COMMAND, "run", "--out", "innermost"],
    ],
)
def test_a_nested_run_hides_nothing(tmp_path, inner):
    result = cudaguard("run", "--strict", *inner, *REFUSED, cwd=tmp_path)
    assert (result.status, result.reports, result.error["cause"]) == (1, 1, "launch.configuration")
    assert "missing" not in result.stderr

    job = (PROGRAMS / "stress", "many", 30)
    result = cudaguard("run", "--strict", "--out", "outer", *inner, *job, cwd=tmp_path)
    counts = "cudaguard: watched 30 launches, and found no CUDA error\n"
    assert (result.status, result.stderr) == (0, counts * (1 + inner.count("run")))
    assert not list(tmp_path.rglob("*.journal"))


@pytest.mark.parametrize("options", [[], ["--out", "inner"]])
def test_what_a_nested_run_finds_itself_is_passed_on_once(tmp_path, options):
    job = (PROGRAMS / "endings", "raise", int(signal.SIGSEGV))
    result = cudaguard("run", COMMAND, "run", *options, *job, cwd=tmp_path)
    assert [note["headline"].split(";")[0] for note in result.findings] == ["crashed with SIGSEGV"]
    assert result.findings[0]["evidence"] == {"signal": "SIGSEGV"}
    assert result.stderr.count("watched 1 launch") == 2


def test_a_nested_run_is_not_blamed_for_an_earlier_one():
    script = f"{COMMAND} run {REFUSED[0]} {REFUSED[1]}; {COMMAND} run --strict true; echo status $?"
    assert cudaguard("run", "sh", "-c", script).stdout.endswith("status 0\n")


def test_flags_become_variables(tmp_path):
    flags = ["--mode=off", "--out", "o", "--wait", "3", "--"]
    show = "echo $CUDAGUARD_MODE $CUDAGUARD_OUT $CUDAGUARD_WAIT"
    result = cudaguard("run", *flags, "sh", "-c", show, cwd=tmp_path)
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
    assert (result.status, result.without_count().stderr, result.errors) == (4, "", [])


def test_the_summary_covers_this_run_only(tmp_path):
    shutil.copy(TESTS / "samples/format-1.json", tmp_path)
    (tmp_path / "torn.json").write_text('{"format": 1, "find')
    result = cudaguard("run", "--strict", "--out", tmp_path, "true")
    assert (result.status, result.without_count().stderr) == (0, "")


def test_a_stored_file_of_format_1_opens_whole(tmp_path):
    """Promoting its note makes `run` read every field of the sample, and write it back."""
    sample = TESTS / "samples/format-1.json"
    plant = f'sed "s/sample-run/$CUDAGUARD_RUN/" {sample} > {tmp_path}/old.json; exit 1'
    assert (
        "error[memory.huge-request]"
        in cudaguard("run", "--out", tmp_path, "sh", "-c", plant).stderr
    )
    expected = json.loads(sample.read_text())["findings"]
    del expected[-1]["if_job_fails"]
    expected[-1]["severity"] = "error"
    expected.sort(key=lambda finding: finding["severity"])
    assert [{**one, "run": "sample-run"} for one in read_findings(tmp_path)] == expected


def test_an_existing_preload_is_kept_and_the_path_is_absolute():
    result = run("sh", "-c", "cd /; echo $LD_PRELOAD", guard="run", preload=["libm.so.6"])
    first, *_, last = result.stdout.strip().split(":")
    assert (first, last, result.without_count().stderr) == (str(SHIM), "libm.so.6", "")


@pytest.mark.parametrize(("options", "status"), [("", 33), ("exitcode=44", 44)])
@pytest.mark.parametrize("script", ['"$0" run "$1"', 'eval "$("$0" env)"; "$1"'])
def test_a_jobs_own_asan_options_are_in_force(script, options, status):
    if "TEST_SANITIZER" in os.environ:
        options += ":detect_leaks=0"  # for the command itself
    job = PROGRAMS / "asan-options"
    result = run("sh", "-c", script, COMMAND, job, guard=None, ASAN_OPTIONS=options)
    assert result.status == status and "heap-buffer-overflow" in result.stderr


def test_an_installation_in_a_path_with_a_space(tmp_path):
    prefix = tmp_path / "my tools"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], check=True)
    assert (prefix / "include/cudaguard.h").exists()
    result = run(prefix / "bin/cudaguard", "run", PROGRAMS / "faults", "wild", guard=None)
    assert result.error["cause"] == "fault.illegal-address"
