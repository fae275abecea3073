"""cudaguard doctor, and what `run` makes of failures that never reach a launch."""

import json
import shutil
import subprocess
import sys

import pytest
from harness import BUILD, COMMAND, PROGRAMS, SIM, TESTS, run

STAND_INS = [SIM / "libcudart.so.13", SIM / "libcublas-sim.so"]
TURING = {"SIMGPU_GPUS": "NVIDIA GeForce GTX 1660 SUPER:7.5:6144"}
# Whether there are notes on these depends on the machine that runs the tests.
LIMITS = ("distributed.shm", "distributed.memlock")


def doctor(*arguments, **options):
    result = run(COMMAND, "doctor", "--json", *arguments, guard=None, **options)
    report = json.loads(result.stdout)
    result.findings = [one for one in report["findings"] if one["cause"] not in LIMITS]
    assert result.status == bool(result.errors)
    return result, report["facts"]


def new_environment(python, folder):
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    return folder / "bin/python", next(folder.glob("lib/python3*/site-packages"))


@pytest.fixture
def empty(tmp_path):
    return new_environment(sys.executable, tmp_path / "env")


@pytest.fixture
def with_torch(download, tmp_path):
    """Without CuPy, whose static runtime cannot run on the simulated GPU."""
    python, packages = new_environment(download("torch") / "bin/python", tmp_path / "env")
    for entry in next(download("torch").glob("lib/python3.12/site-packages")).iterdir():
        if not entry.name.startswith("cupy"):
            (packages / entry.name).symlink_to(entry)
    return python


def test_pytorch_in_a_container_on_wsl2(with_torch, tmp_path):
    wsl = tmp_path / "usr/lib/wsl/lib"
    wsl.mkdir(parents=True)
    shutil.copy(SIM / "libcuda.so.1", wsl)
    toolkit = tmp_path / "cuda/bin"
    toolkit.mkdir(parents=True)
    (toolkit / "nvcc").write_text("#!/bin/sh\necho 'Cuda compilation tools, release 12.4, V12.4.1'")
    (toolkit / "nvcc").chmod(0o755)
    machine = {"libraries": [wsl], "preload": STAND_INS, "container": "docker", **TURING}
    machine.update(CUDA_HOME=toolkit.parent, CUDA_SECRET_TOKEN="hunter2")

    result, facts = doctor("--python", with_torch, **machine)
    assert [(one["cause"], one["severity"]) for one in result.findings] == [
        ("build.toolkit-mismatch", "note")
    ]
    assert (facts["container"], facts["wsl2"], facts["nvcc"]["version"]) == (True, True, "12.4")
    assert (facts["driver"]["cuda"], facts["driver"]["library"]) == ("13.2", f"{wsl}/libcuda.so.1")
    assert facts["gpus"] == [
        {"name": "NVIDIA GeForce GTX 1660 SUPER", "compute_capability": "7.5", "memory": 6 << 30}
    ]
    (torch,) = facts["python"]["frameworks"]
    wanted = {
        "cuda": "13.2",
        "sees_gpu": True,
        "device_count": 1,
        "current_device": 0,
        "kernel_runs": True,
    }
    assert wanted.items() <= torch.items() and "sm_75" in torch["architectures"]
    assert "hunter2" not in result.stdout and "SECRET" not in result.stdout

    text = run(COMMAND, "doctor", "--python", with_torch, guard=None, **machine).stdout
    for part in (
        "in a container, on WSL2",
        "a tiny kernel runs",
        "export TORCH_CUDA_ARCH_LIST=7.5",
        "Verdict: no error",
    ):
        assert part in text


def test_a_gpu_that_the_build_lacks(with_torch):
    result, facts = doctor(
        "--python", with_torch, preload=STAND_INS, SIMGPU_GPUS="GTX 1080:6.1:8192"
    )
    (torch,) = facts["python"]["frameworks"]
    assert (torch["sees_gpu"], torch["kernel_runs"]) == (True, False)
    assert {one["cause"] for one in result.errors} == {"image.gpu-too-old"}
    assert any("torch==2.14.1+cu126" in fix for fix in result.errors[0]["fixes"])


@pytest.mark.usefixtures("without_a_driver")
def test_three_machines_give_three_causes(driver, stub):
    """With no Python and no nvidia-smi on the PATH."""
    results = [doctor(libraries=folders, PATH="/nonexistent") for folders in ([driver], [stub], [])]
    assert [result.error["cause"] for result, _ in results] == [
        "device.none",
        "driver.stub",
        "driver.missing",
    ]
    assert [facts["driver"].get("kind") for _, facts in results] == ["compat", "stub", None]
    assert results[0][1]["driver"]["version"] == "590.48.01"
    assert (
        "must be set\n  by hand" in run(COMMAND, "doctor", guard=None, libraries=[], PATH="").stdout
    )


@pytest.mark.sanitized
def test_extensions_are_checked_for_code_and_libraries(empty, tmp_path):
    python, packages = empty
    shutil.copy(PROGRAMS / "libextension.so", packages / "ops.abi3.so")
    shutil.copy(PROGRAMS / "client-10.1", packages / "libone_of_several.so")
    shutil.copy(PROGRAMS / "client-10.2", packages / "old.abi3.so")
    result, facts = doctor("--python", python, "--gpu", "RTX 5090", libraries=[BUILD / "nvidia"])
    assert [one["cause"] for one in result.errors] == ["image.gpu-too-new", "library.missing"]
    assert result.errors[1]["evidence"]["library"] == "libcudart.so.10.2"
    assert result.findings[-1]["evidence"]["library"] == "libcudart.so.10.1"  # only a note
    assert facts["build_variables"]["TCNN_CUDA_ARCHITECTURES"] == "120"

    (packages / "nvidia/lib").mkdir(parents=True)
    shutil.copy(SIM / "libcudart.so.10.2", packages / "nvidia/lib")
    assert doctor("--python", python, "--gpu", "8.6", libraries=[BUILD / "nvidia"])[0].errors == []


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("code", "headline"),
    [
        ("import os; os.abort()", "importing torch crashed: Aborted"),
        ("import time; time.sleep(600)", "importing torch did not finish in time"),
        ("raise ValueError('damaged')", "importing torch failed"),
    ],
)
def test_a_failing_import_is_a_finding_and_changes_nothing(empty, code, headline):
    python, packages = empty
    (packages / "torch").mkdir()
    (packages / "torch/__init__.py").write_text(code)
    before = sorted(packages.rglob("*"))
    assert doctor("--python", python, "--timeout", "5")[0].error["headline"] == headline
    assert sorted(packages.rglob("*")) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--python", "/bin/false"], "not a Python"),
        (["--gpu", "x"], "known card"),
        (["-x"], "no option"),
    ],
)
def test_bad_usage(arguments, message):
    result = run(COMMAND, "doctor", *arguments, guard=None)
    assert result.status == 2 and message in result.stderr


@pytest.mark.parametrize(("release", "cuda", "cudnn"), [("1.4", "8.0", "6"), ("1.6", "9.0", "7")])
@pytest.mark.parametrize("command", ["run", "doctor"])
def test_an_old_tensorflow_lacks_its_libraries(download, release, cuda, cudnn, command):
    python = download(f"tensorflow-{release}") / "bin/python"
    cuda_10_1 = download("torch-1.6") / "lib"  # with cuDNN 7
    options = {"libraries": [cuda_10_1, SIM / "cuda-12.2"]}
    if command == "run":
        error = run(python, "-c", "import tensorflow", guard="run", **options).error
    else:
        error = doctor("--python", python, **options)[0].error
    evidence = error["evidence"]
    assert (error["cause"], evidence["needs_cuda"], evidence["needs_cudnn"]) == (
        "library.missing",
        cuda,
        cudnn,
    )
    assert evidence["part_of"] in (f"CUDA {cuda}", f"cuDNN {cudnn}")
    assert "10.1" in evidence["installed_cuda"] and "7" in evidence["installed_cudnn"]
    assert error["fixes"][1].startswith("  pip install tensorflow==2.")


def test_libcudnn_6_is_cudnn_6():
    job = "echo 'ImportError: libcudnn.so.6: cannot open shared object file' >&2; exit 1"
    assert run("sh", "-c", job, guard="run").error["headline"].endswith("it is part of cuDNN 6")


def test_a_cpu_tensorflow_that_shadows_the_gpu_one(download):
    error = doctor("--python", download("tensorflow-shadowed") / "bin/python")[0].error
    assert error["cause"] == "framework.cpu-only"
    assert error["fixes"][-1].endswith("pip install tensorflow-gpu==1.6.0")


TINY_CUDA_NN = f"cat {TESTS}/logs/tcnn-51.log; exit 1"


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("job", "variables", "evidence"),
    [
        (TINY_CUDA_NN, {"TCNN_CUDA_ARCHITCTURES": 86}, {"misspelt": "TCNN_CUDA_ARCHITCTURES"}),
        (
            "TCNN_CUDA_ARCHITECTURES=86; " + TINY_CUDA_NN,
            {},
            {"not_exported": "TCNN_CUDA_ARCHITECTURES"},
        ),
    ],
)
def test_a_variable_that_did_not_reach_the_build(job, variables, evidence):
    result = run("sh", "-c", job, guard="run", **TURING, **variables)
    assert result.error["cause"] == "build.arch-unknown"
    assert (
        evidence.items() <= result.error["evidence"].items() and "A likely reason" in result.stderr
    )
    assert result.error["fixes"][1:3] == [
        "  export TCNN_CUDA_ARCHITECTURES=75",
        "  ENV TCNN_CUDA_ARCHITECTURES=75",
    ]


def test_doctor_names_a_misspelt_variable():
    (note,) = doctor(PATH="", TORCH_CUDA_ARCHLIST="8.6")[0].findings
    assert note["headline"].startswith("TORCH_CUDA_ARCHLIST is set")


@pytest.mark.usefixtures("without_a_driver")
def test_a_real_extension_build_with_no_gpu(download, tmp_path):
    (tmp_path / "op.cu").write_text("__global__ void k() {}")
    build = "from torch.utils.cpp_extension import load; load('op', ['op.cu'], build_directory='.')"
    toolkit = (BUILD / "nvidia").parent  # never reached: the build fails before it calls nvcc
    job = (download("torch") / "bin/python", "-c", build)
    result = run(
        *job, guard="run", libraries=[], cwd=tmp_path, CUDA_HOME=toolkit, TORCH_CUDA_ARCH_LIST=""
    )
    assert result.error["cause"] == "build.arch-unknown"
    assert result.error["fixes"][1:3] == [
        "  export TORCH_CUDA_ARCH_LIST=8.6",
        "  ENV TORCH_CUDA_ARCH_LIST=8.6",
    ]


@pytest.mark.usefixtures("without_a_driver")
def test_a_static_build_with_no_driver_is_read_from_its_output():
    result = run(PROGRAMS / "faults-static", "count", guard="run", libraries=[])
    assert "driver version is insufficient" in result.stdout
    assert result.error["cause"] == "driver.missing"


@pytest.mark.usefixtures("without_a_driver")
def test_a_static_build_that_went_on_without_a_driver_gets_a_note():
    result = run(PROGRAMS / "faults-static", "probe", guard="run", libraries=[])
    assert result.status == 0
    assert "note[driver.missing]" in result.stderr and "ran without a GPU" in result.stderr


def test_a_job_that_went_on_without_a_gpu_gets_a_note():
    result = run(PROGRAMS / "faults", "probe", guard="run", CUDA_VISIBLE_DEVICES="")
    assert (result.status, result.errors) == (0, [])
    assert "note[device.none]" in result.stderr and "ran without a GPU" in result.stderr


def test_the_output_of_a_job_that_succeeds_is_not_judged():
    result = run("cat", TESTS / "logs/torch-03.log", guard="run")
    assert (result.without_count().stderr, result.findings) == ("", [])
