"""`run --core`, on the dumps that the simulated driver writes."""

import json
import re
import signal
import sys
from pathlib import Path

import pytest
from harness import COMMAND, JOBS, PROGRAMS, cudaguard, marked, place, run, story, suspected

pytestmark = pytest.mark.sanitized

DUMPS = PROGRAMS / "dumps"
PUT = marked("programs/device_lines.cuh", "store: put")
SHOW_VARIABLES = "import json, os; print(json.dumps(dict(os.environ)))"


def line(mark):
    return marked("programs/dumps.cu", mark)


def with_core(*command, **variables):
    return run("--core", *command, guard="run", **variables)


@pytest.mark.parametrize("mode", ["sync", "trace"])
@pytest.mark.parametrize("scenario", ["inlined", "graph"])
def test_one_report_names_the_launch_and_the_line_inside_the_kernel(scenario, mode):
    result = with_core(DUMPS, scenario, CUDAGUARD_MODE=mode)
    error = result.error
    assert (result.status, result.reports, result.findings) == (-signal.SIGABRT, 1, [error])
    assert (error["cause"], error["certainty"]) == ("fault.illegal-address", "exact")
    assert error["kernel"] == "store_one_inlined(int*)"
    assert place(error["site"]) == line(f"guilty: {scenario}")
    assert place(error["device_site"]) == PUT
    assert [(place(one), one["function"]) for one in error["stacks"]["device"]] == [
        (PUT, "put(int*, int)"),
        (line("call: put"), "put_square(int*, int)"),
        (line("call: put_square"), "store_one_inlined(int*)"),
    ]
    assert "--> " in result.stderr and "in put (inside the kernel)\n" in result.stderr
    assert "*target = value;" in result.stderr
    assert "crashed" not in result.stderr and "Restart" not in result.stderr


def test_the_block_and_the_thread():
    result = with_core(DUMPS, "inlined")
    evidence = result.error["evidence"]
    assert (evidence["block"], evidence["thread"], evidence["warps"]) == ([3, 1, 0], [0, 2, 0], 1)
    assert "block (3,1,0), thread (0,2,0) or another of its warp" in result.stderr
    assert "(4,2,1) blocks of (16,4,1) threads" in result.stderr


@pytest.mark.parametrize(
    ("scenario", "cause", "source"),
    [
        ("called", "fault.illegal-address", "store: put_apart"),
        ("misaligned", "fault.misaligned-address", "*target = 1;"),
        ("assertion", "assert.unknown", "assert(values[i] > 0);"),
    ],
)
def test_the_cause_is_the_dumps_exception(scenario, cause, source):
    error = with_core(DUMPS, scenario).error
    assert (error["cause"], place(error["site"])) == (cause, line(f"guilty: {scenario}"))
    assert source in error["device_site"]["source"] and error["notes"] == []


def test_two_pending_lines_of_one_kernel_are_both_suspects_and_neither_is_named():
    error = with_core(DUMPS, "two_lines", CUDAGUARD_MODE="trace").error
    assert suspected(error) == {line("guilty: two_lines"), line("innocent: two_lines")}
    assert error["certainty"] == "likely" and "site" not in error
    settled = with_core(DUMPS, "two_lines").error
    assert (settled["certainty"], place(settled["site"])) == ("exact", line("guilty: two_lines"))


@pytest.mark.parametrize(
    ("variables", "reason"),
    [
        ({"CUDAGUARD_KERNELS": "other"}, "not in the journal"),
        ({"CUDAGUARD_JOURNAL": "off"}, "journal is off"),
    ],
)
def test_a_launch_without_a_record_still_gets_the_line_inside_the_kernel(variables, reason):
    error = with_core(DUMPS, "inlined", **variables).error
    assert place(error["device_site"]) == PUT and "site" not in error
    assert reason in error["notes"][0]


def test_without_lines_the_function_and_offset_are_given():
    result = with_core(PROGRAMS / "dumps-no-lines", "called")
    site = result.error["device_site"]
    assert set(site) == {"function", "offset"} and site["function"] == "put_apart(int*, int)"
    assert f"--> put_apart+{site['offset']:#x} (inside the kernel)" in result.stderr
    assert "nvcc -lineinfo" in " ".join(result.error["fixes"])


@pytest.mark.parametrize("mode", ["sync", "trace"])
@pytest.mark.parametrize("scenario", ["inlined", "graph", "assertion"])
def test_a_fault_that_the_process_reported_too_is_one_finding(scenario, mode):
    result = with_core(DUMPS, scenario, SIMGPU_DUMP="late-abort", CUDAGUARD_MODE=mode)
    error = result.error
    assert (result.reports, error["certainty"]) == (1, "exact")
    assert place(error["site"]) == line(f"guilty: {scenario}")
    assert "{}:{} in ".format(*place(error["device_site"])) in result.stderr
    assert result.stderr.count("  thread  block (") == 1
    if scenario == "assertion":
        assert error["evidence"]["assertion"] == "values[i] > 0"
    else:
        assert (error["kernel"], place(error["device_site"])) == ("store_one_inlined(int*)", PUT)


def test_a_slow_dump_is_not_a_hang():
    result = with_core(DUMPS, "called", SIMGPU_DUMP="slow", CUDAGUARD_WAIT=0.05)
    assert [one["cause"] for one in result.findings] == ["fault.illegal-address"]
    assert place(result.error["site"]) == line("guilty: called")


def test_a_warp_that_has_exited_leaves_its_line_but_no_thread():
    error = with_core(DUMPS, "inlined", SIMGPU_DUMP="warp-exited").error
    assert (place(error["device_site"]), place(error["site"])) == (PUT, line("guilty: inlined"))
    assert not {"block", "thread"} & set(error["evidence"])


def test_an_imprecise_place_is_said_to_be_so():
    assert "can be later" in with_core(DUMPS, "inlined", SIMGPU_DUMP="imprecise").error["notes"][0]


def test_a_dump_that_is_cut_off_still_gives_the_launch():
    result = with_core(DUMPS, "called", SIMGPU_DUMP="cut-off")
    error = result.error
    assert "cannot be read" in error["headline"] and "it is cut off" in result.stderr
    assert (place(error["site"]), result.findings) == (line("guilty: called"), [error])
    assert "device_site" not in error and "error" not in error


def test_a_fault_without_a_dump_is_reported_as_usual_with_a_warning():
    result = with_core(DUMPS, "called", SIMGPU_DUMP="disabled")
    assert place(result.error["site"]) == line("guilty: called")
    assert "the driver wrote no GPU core dump" in result.stderr


def test_an_abort_without_a_dump_is_not_blamed_on_host_code(tmp_path):
    unwritten = with_core(DUMPS, "called", SIMGPU_DUMP="unwritten")
    by_hand = run(DUMPS, "called", guard="run", cwd=tmp_path, CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1)
    assert "No GPU core dump shows a fault" in unwritten.stderr
    assert "a kernel may have failed" in " ".join(by_hand.stderr.split())
    for claim in ("crash was in host code", "found no CUDA error"):
        assert claim not in unwritten.stderr + by_hand.stderr


def test_each_rank_gets_its_own_dump_and_equal_faults_are_merged(tmp_path):
    ranks = ("called", "inlined", "healthy", "inlined")
    script = "; ".join(f"RANK={rank} {DUMPS} {name}" for rank, name in enumerate(ranks))
    result = with_core("--strict", "sh", "-c", f"{script}; true", CUDAGUARD_OUT=tmp_path)
    assert result.status == 1 and f"3 GPU core dumps are kept in {tmp_path}" in result.stderr
    first, second = story(tmp_path)
    assert (first["process"]["rank"], place(first["site"])) == (0, line("guilty: called"))
    assert [one["rank"] for one in second["processes"]] == [1, 3]
    assert (place(second["site"]), place(second["device_site"])) == (line("guilty: inlined"), PUT)


def test_the_finding_passes_through_report_unchanged(tmp_path):
    result = with_core(DUMPS, "inlined", CUDAGUARD_OUT=tmp_path, cwd=tmp_path)
    (saved,) = tmp_path.glob("*.json")
    assert story(tmp_path) == json.loads(saved.read_text())["findings"]
    assert cudaguard("report", tmp_path, cwd=tmp_path).stdout in result.stderr
    for kind in ("junit", "markdown", "github"):
        assert "{}:{}".format(*PUT) in cudaguard("report", "--format", kind, tmp_path).stdout


def test_report_reads_a_dump_that_run_has_not_read(tmp_path):
    with_core(DUMPS, "inlined", CUDAGUARD_OUT=tmp_path)
    next(tmp_path.glob("*.json")).unlink()
    (finding,) = story(tmp_path)
    assert (finding["cause"], place(finding["device_site"])) == ("fault.illegal-address", PUT)
    next(tmp_path.glob("*.nvcudmp")).write_bytes(b"")
    result = cudaguard("report", tmp_path)
    assert result.status == 2 and "it is cut off" in result.stderr


def test_an_earlier_runs_dump_is_not_read_again(tmp_path):
    with_core(DUMPS, "inlined", CUDAGUARD_OUT=tmp_path)
    result = with_core(DUMPS, "healthy", CUDAGUARD_OUT=tmp_path)
    assert result.status == 0
    assert result.stderr == "cudaguard: watched 1 launch, and found no CUDA error\n"


def test_without_out_only_the_dump_is_kept(tmp_path):
    assert with_core(DUMPS, "healthy", CUDAGUARD_OUT="", TMPDIR=tmp_path).status == 0
    assert list(tmp_path.iterdir()) == []
    result = with_core(DUMPS, "inlined", CUDAGUARD_OUT="", TMPDIR=tmp_path)
    kept = Path(re.search(r"dump is kept in (.*)\n", result.stderr)[1])
    assert list(tmp_path.glob("*/*")) == [kept]


def test_a_nested_run_reads_the_dump_once():
    result = with_core(COMMAND, "run", DUMPS, "inlined")
    assert (result.reports, place(result.error["site"])) == (1, line("guilty: inlined"))
    assert "warning" not in result.stderr and "crashed" not in result.stderr


def test_the_drivers_variables():
    result = with_core(sys.executable, "-c", SHOW_VARIABLES)
    flags = json.loads(result.stdout)["CUDA_COREDUMP_GENERATION_FLAGS"].split(",")
    assert "skip_global_memory" in flags and "skip_abort" not in flags
    plain = run(sys.executable, "-c", SHOW_VARIABLES, guard="run")
    assert not any("COREDUMP" in name for name in json.loads(plain.stdout))


def test_the_users_flags_are_kept_unless_they_hide_the_fault(tmp_path):
    variables = {
        "CUDA_COREDUMP_GENERATION_FLAGS": "skip_abort,skip_local_memory",
        "CUDA_ENABLE_CPU_COREDUMP_ON_EXCEPTION": 0,
        "CUDA_COREDUMP_FILE": tmp_path / "mine",
    }
    shown = json.loads(with_core(sys.executable, "-c", SHOW_VARIABLES, **variables).stdout)
    assert shown["CUDA_COREDUMP_GENERATION_FLAGS"] == "skip_local_memory"
    result = with_core(DUMPS, "inlined", **variables)
    assert result.status == -signal.SIGABRT and place(result.error["device_site"]) == PUT
    for name in variables:
        assert re.search(f"^cudaguard: warning: --core .*{name}", result.stderr, re.M)


def test_a_folder_that_the_driver_would_misread_is_refused(tmp_path):
    result = with_core("--out", tmp_path / "100%p", "echo", "started")
    assert (result.status, result.stdout) == (125, "") and "replaces a %" in result.stderr


def test_the_line_inside_a_triton_kernel(torch):
    job = JOBS / "triton_kernel.py"
    error = torch(job, under=("--core",), guard="run").error
    assert (error["certainty"], error["kernel"]) == ("exact", "store_one")
    assert place(error["site"]) == marked("jobs/triton_kernel.py", "guilty")
    assert (
        error["device_site"]["file"] == str(job) and "tl.store(" in error["device_site"]["source"]
    )
