"""cudaguard inspect and explain, on nvcc's output and PyTorch's libraries."""

import gzip
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest
from harness import BUILD, COMMAND, PROGRAMS, ROOT, TESTS, run
from packed import COMPRESSORS, deb_of, encrypted_zip_of, flipped, tar_of, zip_of

NVCC = re.search(r"^NVCC:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]
TOOLKIT_LIBRARIES = f"-L{os.path.dirname(NVCC)}/../lib"
EXTENSION = PROGRAMS / "libextension.so"  # sm_80 only


def inspect(*arguments, **options):
    result = run(COMMAND, "inspect", "--json", *arguments, guard=None, **options)
    return result, json.loads(result.stdout)


def compile_kernel(output, codes, *options):
    source = output.with_name(output.name + ".cu")
    name = re.sub(r"\W", "_", output.name)
    source.write_text(f"__global__ void k_{name}() {{}}\nint main() {{}}\n")
    targets = [f"-gencode=arch=compute_{code.split('_')[1]},code={code}" for code in codes.split()]
    subprocess.run([NVCC, source, "-o", output, *targets, *options, TOOLKIT_LIBRARIES], check=True)
    return output


def according_to_cuobjdump(download, path):
    """It does not show the suffix "f"."""
    tool = download("cuobjdump") / "bin/cuobjdump"
    listed = subprocess.run([tool, "-lelf", "-lptx", path], capture_output=True, text=True).stdout
    found = set(re.findall(r"\.sm_(\d+a?)f?\.(cubin|ptx)$", listed, re.M))
    return {("sm_" if kind == "cubin" else "compute_") + number for number, kind in found}


def architectures(file):
    return {name.removesuffix("f") for name in file["sass"] + file["ptx"]}


MATRIX = [
    ("a.o", "sm_75 sm_86 compute_86", ["-c"]),
    ("rdc.o", "sm_80 sm_90a", ["-c", "-rdc=true"]),
    ("a.out", "sm_89 sm_120 compute_120", []),
    ("rdc.out", "sm_80", ["-rdc=true"]),
    ("a.so", "sm_100f compute_100f", ["-shared", "-Xcompiler=-fPIC"]),
    ("a.a", "sm_87 compute_90a", ["-lib"]),
    ("a.fatbin", "sm_90 sm_90a sm_103", ["-fatbin", "-Xfatbin=-compress-all"]),
    ("a.cubin", "sm_86", ["-cubin"]),
    ("specific.cubin", "sm_100a", ["-cubin"]),
]


@pytest.mark.parametrize(("name", "codes", "options"), MATRIX, ids=[row[0] for row in MATRIX])
def test_nvcc_builds(download, tmp_path, name, codes, options):
    path = compile_kernel(tmp_path / name, codes, *options)
    (file,) = inspect(path)[1]["files"]
    assert file["sass"] + file["ptx"] == codes.split()
    assert architectures(file) == according_to_cuobjdump(download, path)


@pytest.mark.parametrize("build", ["torch", "torch-conda"])
def test_pytorchs_libraries(download, build):
    libraries = {path.resolve() for path in download(build).rglob("libtorch_[cn]*.so")}
    files = inspect(*libraries)[1]["files"]
    assert sum(file["modules"] for file in files) > 300
    for file in files:
        assert architectures(file) == according_to_cuobjdump(download, file["path"])


def torch_folder(download, build):
    return next(download(build).glob("lib/python3.*/site-packages/torch"))


def test_the_old_wheel_on_an_rtx_3080(download):
    result, report = inspect("--gpu", "RTX 3080", torch_folder(download, "torch-1.10-pypi"))
    (error,) = [
        one for one in report["findings"] if one["evidence"]["file"].endswith("libtorch_cuda.so")
    ]
    assert (result.status, error["cause"], error["severity"]) == (1, "image.gpu-too-new", "error")
    assert error["evidence"]["sass"] == ["sm_37", "sm_50", "sm_60", "sm_70"]
    assert any("torch==1.10.2+cu113" in fix for fix in error["fixes"])


@pytest.mark.parametrize(
    ("build", "gpu"), [("torch-1.6", "8.6"), ("torch-1.10", "12.0"), ("torch-conda", "8.6")]
)
def test_a_build_that_runs_is_never_called_incompatible(download, build, gpu):
    result, report = inspect("--gpu", gpu, torch_folder(download, build) / "lib/libtorch_cuda.so")
    assert result.status == 0 and report["files"][0]["coverage"] in ("runs", "partial")


def test_a_whole_environment(download):
    result, report = inspect("--gpu", "sm_90", torch_folder(download, "torch").parent)
    assert len(report["files"]) > 10 and report["unreadable"] == []
    assert (result.status, [one for one in report["findings"] if one["severity"] == "error"]) == (
        0,
        [],
    )


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("gpu", "status", "cause"),
    [
        ("sm_86", 0, None),
        ("A100", 0, None),
        ("7.5", 1, "image.gpu-too-old"),
        ("GeForce RTX 5090", 1, "image.gpu-too-new"),
    ],
)
def test_the_verdict(gpu, status, cause):
    result, report = inspect("--gpu", gpu, EXTENSION)
    assert (result.status, [one["cause"] for one in report["findings"]]) == (
        status,
        [cause] if cause else [],
    )


def test_the_linkers_empty_module_does_not_count(tmp_path):
    linked = [NVCC, compile_kernel(tmp_path / "a.o", "sm_90", "-c"), TOOLKIT_LIBRARIES]
    subprocess.run(linked, cwd=tmp_path, check=True)
    assert inspect("--gpu", "7.5", tmp_path / "a.out")[0].status == 1
    listing = run(COMMAND, "inspect", "--gpu", "9.0", tmp_path / "a.out", guard=None).stdout
    assert "sm_75 (no kernels) sm_90\n" in listing and "runs: 1 of 1" in listing


def test_partial_coverage(tmp_path):
    objects = [compile_kernel(tmp_path / f"{code}.o", code, "-c") for code in ("sm_80", "sm_90a")]
    subprocess.run(["ar", "rc", tmp_path / "both.a", *objects], check=True)
    result = run(COMMAND, "inspect", "--gpu=8.6", "both.a", guard=None, cwd=tmp_path)
    assert (result.status, result.stdout) == (
        0,
        "both.a\n  sass    sm_80 (1 of 2) sm_90a (1 of 2)\n"
        "  sm_86   partial: 1 of 2 modules can run\n",
    )


@pytest.mark.sanitized
@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("zip64", [False, True])
def test_a_wheel(tmp_path, monkeypatch, method, zip64):
    if zip64:
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)
    with zipfile.ZipFile(tmp_path / "ops.whl", "w", method) as wheel:
        wheel.writestr("ops/__init__.py", "")
        wheel.writestr("ops/data.txt", "text" * 100_000)
        wheel.write(PROGRAMS / "faults-no-lines", "ops/_C.so")
    result, report = inspect("--gpu", "9.0", ".", cwd=tmp_path)
    assert (result.status, report["unreadable"]) == (1, [])
    assert [(file["path"], file["sass"]) for file in report["files"]] == [
        ("./ops.whl/ops/_C.so", ["sm_80"])
    ]


def extension():
    return EXTENSION.read_bytes()


def tarred(compression=None):
    archive = tar_of({"./README": b"text", "./lib/ops.so": extension()})
    return COMPRESSORS[compression](archive) if compression else archive


def nested(layers):
    return zip_of({"a.zip": nested(layers - 1)}) if layers else extension()


# Each package, and the library's path in it.
PACKAGES = {
    "ops.conda": (lambda: zip_of({"pkg.tar.zst": tarred("zst")}), "/pkg.tar.zst/lib/ops.so"),
    "artifact.zip": (lambda: zip_of({"a.whl": zip_of({"é.so": extension()})}), "/a.whl/é.so"),
    "ops.whl": (lambda: zip_of({"ops/k.tar.gz": tarred("gz")}), "/ops/k.tar.gz/lib/ops.so"),
    "ops.tar": (tarred, "/lib/ops.so"),
    "layer": (tarred, "/lib/ops.so"),
    "image.tar": (lambda: tar_of({"blobs/5f70": tarred("gz")}), "/blobs/5f70/lib/ops.so"),
    "ops.tgz": (lambda: tarred("gz"), "/lib/ops.so"),
    "ops.tar.bz2": (lambda: tarred("bz2"), "/lib/ops.so"),
    "ops.tar.xz": (lambda: tarred("xz"), "/lib/ops.so"),
    "misnamed.tar.gz": (lambda: tarred("zst"), "/lib/ops.so"),
    "libops.so.1.xz": (lambda: COMPRESSORS["xz"](extension()), ""),
    "ops.deb": (lambda: deb_of(tarred("xz")), "/data.tar.xz/lib/ops.so"),
    "deep.zip": (lambda: nested(8), "/a.zip" * 8),
}


@pytest.mark.sanitized
@pytest.mark.parametrize("name", PACKAGES)
def test_a_package(tmp_path, name):
    make, inner = PACKAGES[name]
    (tmp_path / name).write_bytes(make())
    for path in (tmp_path / name, tmp_path):
        result, report = inspect("--gpu", "9.0", path)
        assert (result.status, report["unreadable"]) == (1, [])
        assert [(file["path"], file["sass"]) for file in report["files"]] == [
            (f"{tmp_path / name}{inner}", ["sm_80"])
        ]
    piped = subprocess.run([COMMAND, "inspect", "-"], input=make(), capture_output=True)
    assert piped.stdout.decode() == f"standard input{inner}\n  sass    sm_80\n"


@pytest.mark.sanitized
@pytest.mark.parametrize("name", PACKAGES)
def test_a_package_that_is_cut_off_does_not_pass(tmp_path, name):
    whole = PACKAGES[name][0]()
    for size in (600, len(whole) // 2):
        (tmp_path / name).write_bytes(whole[:size])
        for path in (tmp_path / name, tmp_path):
            result, report = inspect(path)
            (unreadable,) = report["unreadable"]
            assert unreadable["path"].startswith(str(tmp_path / name))
            assert result.status == 2 and "cut off or corrupt" in unreadable["problem"]


UNREADABLE = {
    "secret.zip": (lambda: encrypted_zip_of("ops.so", extension()), "encrypted"),
    "flipped.whl": (
        lambda: flipped(zip_of({"ops.so": extension()}, zipfile.ZIP_STORED), 2000),
        "corrupt",
    ),
    "flipped.tgz": (lambda: flipped(gzip.compress(tarred(), 0), 4000), "corrupt"),
    "header.tar": (lambda: flipped(tarred(), 1024), "corrupt"),
    "between-members.tar": (lambda: tarred()[:1024], "cut off"),
    "between-members.deb": (lambda: deb_of(tarred("xz"))[:100], "cut off"),
    "deep.zip": (lambda: nested(9), "more than 8 layers"),
    "ops.rpm": (lambda: b"\xed\xab\xee\xdb" + bytes(100), "unpack it"),
    "ops.tar.lz4": (lambda: b"\x04\x22\x4d\x18" + bytes(100), "unpack it"),
}


@pytest.mark.sanitized
@pytest.mark.parametrize("name", UNREADABLE)
def test_a_package_that_cannot_be_read_does_not_pass(tmp_path, name):
    make, message = UNREADABLE[name]
    (tmp_path / name).write_bytes(make())
    for path in (tmp_path / name, tmp_path):
        result, report = inspect(path)
        (unreadable,) = report["unreadable"]
        assert unreadable["path"].startswith(str(tmp_path / name))
        assert result.status == 2 and message in result.stderr


@pytest.mark.sanitized
def test_a_member_that_cannot_be_unpacked(tmp_path):
    (tmp_path / "ops.tar").write_bytes(tarred())
    result, _ = inspect(tmp_path / "ops.tar", TMPDIR=tmp_path / "absent")
    assert result.status == 2 and "cannot be unpacked into TMPDIR" in result.stderr
    header = tarfile.TarInfo("huge.so")
    header.size = 17 << 30
    (tmp_path / "huge.tar").write_bytes(header.tobuf() + extension() + bytes(1 << 20))
    result, _ = inspect(tmp_path / "huge.tar")
    assert result.status == 2 and "larger than 16 GiB" in result.stderr


@pytest.mark.sanitized
def test_a_zip_in_a_folder_is_read_and_data_is_not(tmp_path):
    (tmp_path / "ops.zip").write_bytes(zip_of({"ops.so": extension()}))
    (tmp_path / "table.csv.gz").write_bytes(gzip.compress(b"1,2"))
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress(b"1,2")[:-9])
    (tmp_path / "model.pth.tar").write_bytes(zip_of({"model/data.pkl": b"."}))
    (tmp_path / "data.whl").write_bytes(zip_of({"arrays.npz": zip_of({"a.npy": b"."})}))
    result, report = inspect("--gpu", "9.0", tmp_path)
    assert (result.status, len(report["files"]), report["unreadable"]) == (1, 1, [])


@pytest.mark.sanitized
def test_bad_files_are_named_and_the_rest_are_read(tmp_path):
    library, fatbin = EXTENSION.read_bytes(), (PROGRAMS / "kernels.fatbin").read_bytes()
    shutil.copy(EXTENSION, tmp_path / "z-good.so")
    (tmp_path / "alias.so").symlink_to("z-good.so")
    (tmp_path / "cut.so").write_bytes(library[: len(library) // 2])
    (tmp_path / "cut.fatbin").write_bytes(fatbin[:-10])
    (tmp_path / "corrupt.so").write_bytes(library.replace(b"\x50\xed\x55\xba", b"oops"))
    (tmp_path / "cut.a").write_bytes(b"!<arch>\nshort")
    (tmp_path / "cut.whl").write_bytes(b"PK\3\4" + bytes(100))
    (tmp_path / "notes.txt").write_text("not a binary")
    (tmp_path / "empty").touch()
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "up").symlink_to(".")
    os.mkfifo(tmp_path / "pipe\033")
    result, report = inspect(".", "absent", "notes.txt", "empty", cwd=tmp_path)
    causes = {
        "./corrupt.so": "corrupt",
        "./cut.a": "cut off",
        "./cut.fatbin": "cut off",
        "./cut.so": "cut off",
        "./cut.whl": "cut off",
        "./loop": "link loop",
        "./pipe\033": "FIFO",
        "./up": "link loop",
        "absent": "No such file",
        "notes.txt": "not a library",
        "empty": "empty",
    }
    assert [one["path"] for one in report["unreadable"]] == list(causes)
    assert all(causes[one["path"]] in one["problem"] for one in report["unreadable"])
    assert result.stderr.count("\n") == len(causes) and "\033" not in result.stderr
    assert (result.status, [file["sass"] for file in report["files"]]) == (2, [["sm_80"]])


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["inspect"], "needs a file"),
        (["inspect", "--gpu", "Voodoo 3", "."], "sm_86, 8.6 or a known card"),
        (["inspect", ".", "--gpu"], "needs a value"),
        (["inspect", "--fast", "."], "no option --fast"),
        (["explain", "assert.typo"], 'no cause "assert.typo"'),
    ],
)
def test_bad_usage(arguments, message):
    result = run(COMMAND, *arguments, guard=None)
    assert result.status == 2 and message in result.stderr


def test_a_program_with_no_gpu_code():
    result = run(COMMAND, "inspect", "--gpu", "8.6", "/bin/sh", guard=None)
    assert (result.status, result.stdout) == (0, "/bin/sh\n  no GPU code\n")


def test_the_reader_survives_fuzzing(tmp_path):
    fuzzer = ROOT / "build-fuzz/tests/fuzz/fuzz_code"
    if not fuzzer.exists():
        pytest.skip("the fuzzer is not built: see tools/test --help")
    seeds = tmp_path / "seeds"
    seeds.mkdir()
    for name, codes, options in MATRIX:
        if name in ("rdc.o", "a.a", "a.fatbin", "specific.cubin"):
            shutil.copy(compile_kernel(tmp_path / name, codes, *options), seeds)
    (seeds / "a.ptx").write_text(".version 8.7\n.target sm_90a\n")
    job = ["setarch", "-R", fuzzer, "-seed=1", "-runs=200000", seeds]
    result = run(*job, guard=None, cwd=tmp_path)
    assert result.status == 0 and "Done 200000 runs" in result.stderr, result.stderr[-3000:]


def catalogue():
    return json.loads(run(COMMAND, "explain", "--json", "--list", guard=None).stdout)["causes"]


@pytest.mark.sanitized
def test_explain_a_cause():
    result = run(COMMAND, "explain", "init.fork", guard=None)
    assert result.status == 0
    assert re.findall(r"^(?:  )?(\S+)", result.stdout, re.M) == [
        "init.fork",
        "means",
        "confirm",
        "fix",
    ]


def test_every_released_cause_is_in_the_catalogue():
    assert [one["cause"] for one in catalogue()] == (
        TESTS / "samples/causes.txt"
    ).read_text().split()


def test_the_source_gives_every_cause_in_the_catalogue_and_no_other():
    files = [*ROOT.glob("shim/**/*.c"), *ROOT.glob("tools/cudaguard/**/*.[cd]*")]
    source = "".join(path.read_text() for path in files)
    used = set(re.findall(r"\bCG_CAUSE_(\w+)", source)) - {"LIMIT"}
    listed = {re.sub(r"[.-]", "_", one["cause"]).upper() for one in catalogue()}
    assert len(used) > 25 and used == listed
    assert "TORCH_USE_CUDA_DSA" not in source + json.dumps(catalogue())


def test_the_docs_page_is_current():
    page = run(sys.executable, ROOT / "tools/write_causes.py", COMMAND, guard=None).stdout
    assert page == (ROOT / "docs/causes.md").read_text(), "run tools/lint --fix"
