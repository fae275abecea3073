"""cudaguard explain, on logs as people have them."""

import ast
import gzip
import json
import re
import shutil
import subprocess
import textwrap

import pytest
from harness import COMMAND, ROOT, TESTS, run
from packed import COMPRESSORS, encrypted_zip_of, flipped, tar_of, zip_of

LOGS = TESTS / "logs"
CASES = dict(line.split("\t") for line in (LOGS / "cases.tsv").read_text().splitlines()[1:])
ASSERTION = "Loss.cu:240: f: block: [0,0,0], thread: [1,0,0] Assertion `t < n_classes` failed.\n"

pytestmark = pytest.mark.sanitized


def explain(data):
    data = data.encode() if isinstance(data, str) else data
    result = subprocess.run([COMMAND, "explain", "--json"], input=data, capture_output=True)
    findings = json.loads(result.stdout)["findings"]
    assert result.returncode == any(one["severity"] == "error" for one in findings), result.stderr
    return findings


def cause_of(data):
    errors = [one["cause"] for one in explain(data) if one["severity"] == "error"]
    return " ".join(errors) or "none"


def log(name):
    return (LOGS / f"{name}.log").read_text()


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def notebook(text):
    cell = {"cell_type": "code", "source": ["# CUDA error: misaligned address\n"]}
    cell["outputs"] = [{"output_type": "stream", "text": text.splitlines(keepends=True)}]
    return json.dumps({"cells": [cell], "nbformat": 4}, indent=1)


cut_at_40 = each_line(lambda line: "\n".join(line[i : i + 40] for i in range(0, len(line), 40)))
timestamps = each_line(lambda line: f"2026-01-02T03:04:05.6789012Z {line}")

FORMS = {
    "plain": str,
    "timestamps": timestamps,
    "ranks": each_line(lambda line: f"[rank3]: {line}"),
    "ray": each_line(lambda line: f"\x1b[36m(Worker pid=77, ip=192.0.2.1)\x1b[0m {line}"),
    "colour": lambda text: re.sub(r"(\w{5,})", "\x1b[1;31m\\1\x1b[0m", text),
    "progress": each_line(lambda line: f" 10%|█  | 1/10\r 20%|██ | 2/10\r{line}"),
    "crlf and bom": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 big": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "cut by a terminal": cut_at_40,
    "wrapped at words": each_line(lambda line: textwrap.fill(line, 30)),
    "cut, then stamped": lambda text: timestamps(cut_at_40(text)),
    "japanese and korean": each_line(lambda line: f"学習中です 오류 {line} 終了"),
    "invalid utf-8": lambda text: text.encode().replace(b"\n", b" \xff\xe3\x81\n"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "notebook": notebook,
    "docker's json-file": each_line(
        lambda line: json.dumps(
            {"log": line + "\n", "stream": "stderr", "time": "2026-01-02T03:04Z"}
        )
    ),
    "one json record": lambda text: json.dumps({"host": "gpu", "record": {"message": text}}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_log_in_every_form(form):
    assert {name: cause_of(FORMS[form](log(name))) for name in CASES} == CASES


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("GPUassert: out of memory main.cu 31", "memory.unknown"),
        ("CUDA error 77 at kernel.cu:9", "fault.illegal-address"),
        ("CUDA error 2\n2024-01-01 next line", "memory.unknown"),
        ("CUDA error 4: unspecified launch failure", "fault.launch-failure"),
        ("cudaGetDeviceCount returned 100", "device.none"),
        (
            "OutOfMemoryError: Out of memory allocating 8,000 bytes (allocated so far: 0",
            "memory.unknown",
        ),
        (
            "out of resource: shared memory, Required: 131072, Hardware limit: 101376.",
            "launch.resources",
        ),
        ("AssertionError: Torch not compiled with CUDA enabled", "framework.cpu-only"),
        ("Failed to initialize NVML: Driver/library version mismatch", "driver.mismatch"),
        (
            "CUDA backend failed to initialize: Unable to load cuDNN. Is it installed?",
            "library.missing",
        ),
        (
            "Outdated cuDNN installation found.\nVersion JAX was built against: 8907",
            "library.mismatch",
        ),
        ("Failed to initialize NVML: Unknown Error", "device.container-lost"),
        (
            "unable to execute '/opt/cuda/bin/nvcc': No such file or directory",
            "build.toolkit-missing",
        ),
        ("/bin/sh: 1: nvcc: not found", "build.toolkit-missing"),
        ("code=98(cudaErrorInvalidDeviceFunction)", "image.missing"),
        ("CUDA error: no error\nCUDA error: 0\nstatus CUBLAS_STATUS_SUCCESS", "none"),
        ("    if (status == cudaErrorMemoryAllocation) retry();", "none"),
        ("a.out: a.c:3: main: Assertion `n > 0' failed.", "none"),
        ("Out of memory: Killed process 12 (python)", "none"),
        ("ImportError: libGL.so.1: cannot open shared object file", "none"),
        (
            "failed to allocate 8G from device: CUDA_ERROR_OUT_OF_MEMORY: out of memory\ndone",
            "none",
        ),
    ],
)
def test_other_wordings(line, cause):
    assert cause_of(line) == cause


@pytest.mark.parametrize(
    ("wordings", "cause", "advice"),
    [
        (
            "device kernel image is invalid|cudaErrorInvalidKernelImage|200",
            "image.missing",
            "cache",
        ),
        (
            "a PTX JIT compilation failed|cudaErrorInvalidPtx|CUDA_ERROR_INVALID_PTX|218",
            "image.missing",
            "machine code",
        ),
        (
            "PTX JIT compiler library not found|CUDA_ERROR_JIT_COMPILER_NOT_FOUND|221",
            "library.missing",
            "libnvidia-ptxjitcompiler",
        ),
        (
            "PTX JIT compilation was disabled|cudaErrorJitCompilationDisabled|223",
            "image.missing",
            "unset CUDA_DISABLE_PTX_JIT",
        ),
        (
            "Invalid access of peer GPU memory over nvlink or a hardware error|cudaErrorContained",
            "fault.other",
            "Xid",
        ),
        (
            "named symbol not found|cudaErrorSymbolNotFound|CUDA_ERROR_NOT_FOUND",
            "image.missing",
            "cudaguard inspect",
        ),
        ("too many blocks in cooperative launch", "launch.configuration", ""),
        (
            "a kernel launch error has occurred due to cluster misconfiguration",
            "launch.configuration",
            "",
        ),
    ],
)
def test_an_error_by_message_name_and_number(wordings, cause, advice):
    for wording in wordings.split("|"):
        (finding,) = explain(f"RuntimeError: CUDA error: {wording}\n")
        assert finding["cause"] == cause and advice in " ".join(finding["fixes"])
        assert "failed with" not in finding["headline"]


LOOK_UPS = [
    "[12:00:00.000][1][CUDA][E] Returning 500 (CUDA_ERROR_NOT_FOUND) from cuGetProcAddress_v2",
    "[12:00:00.000][1][CUDA][E] Returning 500 (CUDA_ERROR_NOT_FOUND) from cuModuleGetFunction",
    '========= Program hit CUDA_ERROR_NOT_FOUND (error 500) due to "named symbol not found" on '
    "CUDA API call to cuLibraryGetKernel.",
    'cuGetProcAddress("cuFuncGetName") failed: CUDA_ERROR_NOT_FOUND: named symbol not found',
    "cuModuleGetGlobal(seed) returned CUDA error 500",
    "    if (status == CUDA_ERROR_NOT_FOUND) return NULL;",
]


@pytest.mark.parametrize("look_up", LOOK_UPS)
def test_a_look_up_that_finds_nothing_is_no_error(look_up):
    assert cause_of(look_up) == "none"
    assert cause_of(f"{look_up}\nCUDA error: out of memory") == "memory.unknown"


@pytest.mark.parametrize("look_up", LOOK_UPS[:3])
def test_a_look_up_does_not_hide_a_launchs_error(look_up):
    text = f"{look_up}\nRuntimeError: CUDA error: named symbol not found\n{look_up}"
    (finding,) = explain(text)
    assert (finding["cause"], finding["evidence"]["lines"][0]["line"]) == ("image.missing", 2)


@pytest.mark.parametrize(
    "line",
    [
        "failed call to cuInit: CUDA_ERROR_NOT_FOUND: named symbol not found",
        "Unexpected error from cudaGetDeviceCount(). Did you run some cuda functions before calling"
        " NumCudaDevices() that might have already set an error? Error 500: named symbol not found",
    ],
)
def test_a_missing_symbol_at_the_start_is_the_drivers(line):
    (finding,) = explain(line)
    assert finding["cause"] == "driver.not-ready" and "Docker Desktop" in finding["fixes"][0]


def test_the_root_cause_is_quoted_with_its_line_and_its_repeats_folded():
    text = "start\n" * 100_000 + ASSERTION * 50 + "CUBLAS_STATUS_EXECUTION_FAILED\n"
    (finding,) = explain(text)
    assert finding["evidence"]["lines"] == [
        {"line": 100_001, "count": 50, "text": ASSERTION.strip()}
    ]
    assert "probably innocent" in finding["notes"][0] and "line 100051" in finding["notes"][1]


def test_a_message_is_found_once_wherever_the_blocks_divide_it():
    for boundary in (128 << 10, 120 << 10):
        for shift in range(0, len(ASSERTION), 7):
            (finding,) = explain("x" * (boundary - shift) + ASSERTION + "y " * 100_000)
            assert finding["evidence"]["threads"] == 1


def test_the_rank_that_failed_first_leads():
    (finding,) = explain(log("torch-47"))
    assert (finding["cause"], finding["process"]["rank"]) == ("assert.class-index", 6)


def test_figures_give_the_same_fixes_as_a_live_report():
    (image,) = explain(log("torch-50"))
    assert (image["evidence"]["sass"][-1], image["evidence"]["compute_capability"]) == (
        "sm_90",
        "12.0",
    )
    assert "  export TORCH_CUDA_ARCH_LIST=12.0" in image["fixes"]
    (memory,) = explain(log("torch-14"))
    assert memory["evidence"]["total"] == int(31.74 * 2**30)
    assert "expandable_segments:True" in memory["fixes"][-1]
    assert explain(log("tf-53"))[0]["evidence"]["part_of"] == "CUDA 10.0"


def test_harmless_warnings_are_called_harmless():
    warning = log("torch-53").replace("sm_70.", "sm_70 compute_50.").split("round 1")[0]
    for text in (log("tf-56"), warning):
        findings = explain(text)
        assert findings and all(one["headline"].startswith("harmless: ") for one in findings)


def test_every_rule_compiles():
    """A rule's expressions are compiled when its text first appears, and a bad one aborts."""
    macros = [
        "-DRULE(cause, weight, text, ...)=RULE_TEXT text;;",
        "-DADVICE(...)=",
        "-DWORDING(...)=",
    ]
    rules = subprocess.check_output(
        ["cpp", "-P", *macros, "-I.", "log/rules.def"], cwd=ROOT / "tools/cudaguard", text=True
    )
    texts = [ast.literal_eval(text) for text in re.findall(r"RULE_TEXT (.*?);;", rules)]
    assert len(texts) > 700 and explain("\n".join(texts))


def test_a_file_beats_a_cause_of_its_name(tmp_path):
    (tmp_path / "init.fork").write_text("\x1b]0;title\x07" + ASSERTION)
    result = run(COMMAND, "explain", "init.fork", guard=None, cwd=tmp_path)
    assert result.status == 1 and "  log     line 1: " in result.stdout
    assert not re.search("[\x07\x1b]", result.stdout)


@pytest.mark.parametrize(
    ("name", "message"),
    [("absent.log", "no file and no cause"), (".", "is a folder"), ("cut.gz", "cut off")],
)
def test_what_cannot_be_read(tmp_path, name, message):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(b"fine\n" * 1000)[:-12])
    result = run(COMMAND, "explain", name, guard=None, cwd=tmp_path)
    assert (result.status, result.stdout) == (2, "") and message in result.stderr


def explain_piped(data):
    result = subprocess.run([COMMAND, "explain"], input=data, capture_output=True)
    return result.returncode, result.stdout.decode(), result.stderr.decode()


PACKINGS = {
    **COMPRESSORS,
    "gzip twice": lambda data: gzip.compress(gzip.compress(data)),
    "gzip in parts": lambda data: gzip.compress(data[:30]) + gzip.compress(data[30:]),
    "gzip with padding": lambda data: gzip.compress(data) + bytes(10_000),
    "tar": lambda data: tar_of({"job.log": data}),
    "tar.zst": lambda data: COMPRESSORS["zst"](tar_of({"job.log": data})),
    "zip": lambda data: zip_of({"job.log": data}),
    "gzip in zip": lambda data: zip_of({"job.log.gz": gzip.compress(data)}),
}
HEALTHY = "".join(f"step {n} loss {hash(n / 7)}\n" for n in range(30_000))


@pytest.mark.parametrize("packing", PACKINGS)
def test_a_packed_log(packing):
    pack = PACKINGS[packing]
    for data in (HEALTHY + ASSERTION).encode(), notebook(ASSERTION).encode("utf-16"):
        assert cause_of(pack(data)) == "assert.class-index"
    assert cause_of(pack(HEALTHY.encode())) == "none"
    status, output, message = explain_piped(pack(b""))
    assert (status, output) == (2, "") and "it is empty" in message


@pytest.mark.parametrize("packing", [name for name in PACKINGS if name != "tar"])
def test_a_damaged_log_is_never_called_healthy(packing):
    whole = PACKINGS[packing](HEALTHY.encode())
    middle = len(whole) // 2
    damaged = [whole[:6], whole[:middle], whole[: -10_001 if "padding" in packing else -1]]
    if packing not in ("gzip twice", "gzip in parts"):
        damaged.append(flipped(whole, middle))
    for data in damaged:
        status, output, message = explain_piped(data)
        assert (status, output, message.count("\n")) == (2, "", 1), message
        assert "cut off or corrupt" in message


@pytest.mark.parametrize("packing", COMPRESSORS)
def test_a_short_log_cut_anywhere(packing):
    whole = COMPRESSORS[packing](b"fine\n")
    assert {explain_piped(whole[:size])[0] for size in range(6, len(whole))} == {2}


def test_an_error_before_the_damage_still_counts():
    status, output, message = explain_piped(gzip.compress((ASSERTION + HEALTHY).encode())[:-99])
    assert status == 1 and "assert.class-index" in output and "cut off" in message


def test_the_logs_in_an_archive_have_one_root_cause():
    members = {
        "libcudart.so": b"\x7fELF\2\1\1\0CUDA error: misaligned address\n",
        "rank0.log": b"one\ntwo\nCUBLAS_STATUS_EXECUTION_FAILED\n",
        "rank1.log": b"one\n" + ASSERTION.encode(),
    }
    (finding,) = explain(tar_of(members))
    assert finding["evidence"]["lines"] == [
        {"line": 2, "count": 1, "text": f"rank1.log: {ASSERTION.strip()}"}
    ]


REFUSED = {
    "UTF-16 without a byte order mark": lambda: ASSERTION.encode("utf-16-be"),
    "iconv -f UTF-16LE": lambda: ASSERTION.encode("utf-16-le"),
    "its UTF-16LE text is cut off": lambda: "fine".encode("utf-16")[:-1],
    "text is cut off or corrupt": lambda: "a\ud800b".encode("utf-16", "surrogatepass"),
    "notebook that is cut off": lambda: notebook(ASSERTION)[:-20].encode(),
    "corrupt (line 3": lambda: notebook(ASSERTION).replace("[", "[\n<<<<<<< HEAD", 1).encode(),
    "other text follows": lambda: (notebook("fine") + ASSERTION).encode(),
    "larger than 256 MiB": lambda: b'{"cells": [' + b" " * (257 << 20),
    "job.log: it is encrypted": lambda: encrypted_zip_of("job.log", b"fine"),
    "holds no log": lambda: zip_of({}),
    "7-Zip format": lambda: b"7z\xbc\xaf\x27\x1c" + bytes(100),
}


@pytest.mark.parametrize("expected", REFUSED)
def test_input_that_is_refused(expected):
    status, output, message = explain_piped(REFUSED[expected]())
    assert (status, output) == (2, "") and expected in message


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32"])
def test_a_character_that_the_blocks_divide(encoding):
    for shift in range(4):
        (finding,) = explain(("x" * (65533 + shift) + f"\n🔥 {ASSERTION}").encode(encoding))
        assert finding["evidence"]["lines"][0]["text"] == f"🔥 {ASSERTION.strip()}"


def test_a_notebook_is_quoted_with_the_files_line():
    document = {"metadata": {"widgets": '"\\' * 100_000}, **json.loads(notebook(f"a\n{ASSERTION}"))}
    text = json.dumps(document, indent=1)
    (finding,) = explain(text)
    line = text[: text.index("Loss.cu")].count("\n") + 1
    assert finding["evidence"]["lines"] == [{"line": line, "count": 1, "text": ASSERTION.strip()}]


@pytest.mark.parametrize(
    "first",
    [
        '{"level": "info"}',
        '{"cells": 9}',
        '{"cells": [1], "loss": NaN}',
        '{"metadata": {',
        "{'a': 1}",
    ],
)
def test_json_lines_are_a_log(first):
    (finding,) = explain(f"{first}\n{json.dumps({'message': ASSERTION})}\n{HEALTHY}")
    assert (finding["cause"], finding["evidence"]["lines"][0]["line"]) == ("assert.class-index", 2)


def test_the_reader_survives_fuzzing(tmp_path):
    fuzzer = ROOT / "build-fuzz/tests/fuzz/fuzz_log"
    if not fuzzer.exists():
        pytest.skip("the fuzzer is not built: see tools/test --help")
    seeds = shutil.copytree(LOGS, tmp_path / "seeds")
    (seeds / "notebook").write_text(notebook(ASSERTION))
    (seeds / "utf-16").write_text(ASSERTION, "utf-16")
    for name, pack in PACKINGS.items():
        (seeds / name).write_bytes(pack(ASSERTION.encode()))
    result = run("setarch", "-R", fuzzer, "-seed=1", "-runs=10000", seeds, guard=None, cwd=tmp_path)
    assert result.status == 0 and "Done 10000 runs" in result.stderr, result.stderr[-3000:]
