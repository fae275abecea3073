"""No kernel image, live, on real builds of PyTorch."""

import sys

import pytest
from harness import JOBS, PROGRAMS, SIM, marked, place, run

PIP = "  pip install torch=={0}+{1} --extra-index-url https://download.pytorch.org/whl/{1}"


def test_a_gpu_too_new_for_the_wheel(torch):
    result = torch(JOBS / "no_image.py", build="torch-1.10-pypi")
    evidence = result.error["evidence"]
    assert result.error["cause"] == "image.gpu-too-new"
    assert place(result.error["site"]) == marked("jobs/no_image.py", "guilty")
    assert evidence["sass"] == ["sm_37", "sm_50", "sm_60", "sm_70"]
    assert (evidence["compute_capability"], evidence["package"]) == ("8.6", "torch")
    assert PIP.format("1.10.2", "cu113") in result.error["fixes"]
    assert "  export TORCH_CUDA_ARCH_LIST=8.6" in result.error["fixes"]


def test_a_gpu_too_old_for_the_wheel(torch):
    error = torch(JOBS / "no_image.py", SIMGPU_GPUS="GTX 1080:6.1:8192").error
    assert error["cause"] == "image.gpu-too-old"
    assert PIP.format("2.14.1", "cu126") in error["fixes"]


def test_a_conda_build_gets_a_conda_command(torch):
    error = torch(JOBS / "no_image.py", build="torch-conda", SIMGPU_GPUS="K80:3.7:8192").error
    assert (error["evidence"]["package"], error["evidence"]["package_version"]) == (
        "torch",
        "2.10.0",
    )
    assert any(fix.startswith("  conda ") for fix in error["fixes"])


@pytest.mark.parametrize("build", ["torch-1.6", "torch-1.10"])
def test_a_build_with_usable_ptx_runs(torch, build):
    result = torch(JOBS / "train.py", "healthy", build=build, SIMGPU_GPUS="RTX 5090:12.0:8192")
    assert (result.status, result.findings) == (0, [])


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("library", "setting"),
    [
        ("libextension.so", "cmake -DCMAKE_CUDA_ARCHITECTURES=120 ..."),
        ("tinycudann_C.so", "export TCNN_CUDA_ARCHITECTURES=120"),
    ],
)
def test_the_package_that_the_kernel_came_from(tmp_path, library, setting):
    packages = tmp_path / "site-packages"
    (packages / "my_ops-1.2.dist-info").mkdir(parents=True)
    (packages / "my_ops-1.2.dist-info/RECORD").write_text(f"{library},sha256=,1\n")
    (packages / library).write_bytes((PROGRAMS / "libextension.so").read_bytes())
    script = f"import ctypes; ctypes.CDLL('{packages / library}').launch()"
    result = run(sys.executable, "-c", script, libraries=[SIM], SIMGPU_GPUS="RTX 5090:12.0:8192")
    assert result.error["cause"] == "image.gpu-too-new"
    assert f"  file    {library}, from my_ops 1.2\n  built   for sm_80\n" in result.stderr
    assert f"  {setting}" in result.error["fixes"]


def test_a_module_file_that_is_not_gpu_code(tmp_path):
    (tmp_path / "kernel.cubin").write_text("not GPU code")
    script = """
import ctypes
driver = ctypes.CDLL('libcuda.so.1')
context, module = ctypes.c_void_p(), ctypes.c_void_p()
driver.cuInit(0), driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
driver.cuCtxSetCurrent(context)
raise SystemExit(f'CUDA error {driver.cuModuleLoad(ctypes.byref(module), b"kernel.cubin")}')
"""
    error = run(sys.executable, "-c", script, guard="run", cwd=tmp_path).error
    assert (error["cause"], error["api"]) == ("image.missing", "cuModuleLoad")
    assert error["headline"].endswith(" is not valid") and "cache" in error["fixes"][0]
