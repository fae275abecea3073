"""How a build gets NVIDIA's headers, and the error names that it takes from them."""

import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from harness import BUILD, ROOT, run

HEADERS = ["cuda.h", "driver_types.h", "vector_types.h", "crt/host_defines.h"]
PINS = dict(re.findall(r"(nvidia-cuda-\w+)==([\d.]+)", (ROOT / "pyproject.toml").read_text()))
ERROR_NAMES = "generated/core/diagnose/error_names.def"

PROJECT = f"""
cmake_minimum_required(VERSION 3.16)
project(headers NONE)
include("{ROOT}/shim/cuda_headers.cmake")
generate_error_names(${{cuda_headers}} ${{PROJECT_BINARY_DIR}}/{ERROR_NAMES})
"""


@pytest.fixture
def headers():
    """The contents of the headers that the tests' own build used."""
    commands = (BUILD / "compile_commands.json").read_text()
    folder = Path(re.search(r'-isystem (\S+)[^"]*diagnose/errors\.c', commands)[1])
    return {name: (folder / name).read_text() for name in HEADERS}


@pytest.fixture
def configure(tmp_path):
    """Runs only the search for the headers. pip sees no index, only the wheels in tmp_path."""
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)

    def run_cmake(*options, **variables):
        cmake = ["cmake", "-S", ".", "-B", "build", "-G", "Ninja", f"-DPYTHON={sys.executable}"]
        index = {"PIP_NO_INDEX": 1, "PIP_FIND_LINKS": tmp_path}
        result = run(*cmake, *options, guard=None, cwd=tmp_path, **index, **variables)
        result.stderr = " ".join(result.stderr.split())  # CMake wraps its messages
        return result

    return run_cmake


@pytest.fixture
def without_a_new_toolkit(headers):
    if "cuda-headers-" not in (BUILD / "compile_commands.json").read_text():
        pytest.skip("this machine's toolkit is new enough, so nothing is downloaded")


def write_toolkit(folder, headers, version):
    for name, text in headers.items():
        (folder / "include" / name).parent.mkdir(parents=True, exist_ok=True)
        text = re.sub(r"(#define CUDA_VERSION) \d+", rf"\1 {version}", text)
        (folder / "include" / name).write_text(text)
    return folder


def write_wheels(folder, headers):
    for project, version in PINS.items():
        stem = f"{project.replace('-', '_')}-{version}"
        with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as wheel:
            metadata = f"Metadata-Version: 2.1\nName: {project}\nVersion: {version}\n"
            wheel.writestr(f"{stem}.dist-info/METADATA", metadata)
            wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{stem}.dist-info/RECORD", "")
            for name, text in headers.items():
                if name.startswith("crt/") == project.endswith("crt"):
                    wheel.writestr(f"nvidia/cu13/include/{name}", text)


def test_the_error_names_pair_the_runtimes_with_the_drivers():
    rows = (BUILD / "shim" / ERROR_NAMES).read_text().splitlines()[1:]
    assert '{2, "cudaErrorMemoryAllocation", "CUDA_ERROR_OUT_OF_MEMORY"},' in rows
    assert '{35, "cudaErrorInsufficientDriver", NULL},' in rows
    assert '{916, NULL, "CUDA_ERROR_KEY_ROTATION"},' in rows
    assert '{919, "cudaErrorFabricNotReady", "CUDA_ERROR_FABRIC_NOT_READY"},' in rows
    numbers = [int(row[1:].split(",")[0]) for row in rows]
    assert len(set(numbers)) == len(numbers) >= 140 and not {0, 10000} & set(numbers)


def test_a_newer_toolkit_is_used_and_brings_its_own_names(configure, headers, tmp_path):
    last = "CUDA_ERROR_UNKNOWN "
    headers["cuda.h"] = re.sub(f"{last}+=", f"CUDA_ERROR_NEW = 998,\n{last}=", headers["cuda.h"])
    toolkit = write_toolkit(tmp_path / "new toolkit", headers, 14000)
    result = configure(CUDA_HOME=toolkit)
    assert f"CUDA headers: {toolkit}/include\n" in result.stdout, result.stderr
    assert '{998, NULL, "CUDA_ERROR_NEW"},' in (tmp_path / "build" / ERROR_NAMES).read_text()


@pytest.mark.usefixtures("without_a_new_toolkit")
def test_with_an_older_toolkit_the_wheels_are_downloaded_once(configure, headers, tmp_path):
    write_wheels(tmp_path, headers)
    toolkit = write_toolkit(tmp_path / "old", headers, 12080)
    result = configure(f"-DCUDAGUARD_DOWNLOADS={tmp_path}/kept", CUDA_HOME=toolkit)
    assert f"CUDA headers: {tmp_path}/kept/" in result.stdout, result.stderr

    shutil.rmtree(tmp_path / "build")
    for wheel in tmp_path.glob("*.whl"):
        wheel.unlink()
    assert configure(f"-DCUDAGUARD_DOWNLOADS={tmp_path}/kept").status == 0


@pytest.mark.usefixtures("without_a_new_toolkit")
def test_wheels_with_other_contents_are_refused(configure, headers, tmp_path):
    write_wheels(tmp_path, {**headers, "vector_types.h": headers["vector_types.h"] + "\n"})
    result = configure()
    assert result.status == 1 and "which is not the one in pyproject.toml" in result.stderr
    assert not list(tmp_path.rglob("cuda.h"))


@pytest.mark.usefixtures("without_a_new_toolkit")
def test_with_no_index_the_error_gives_a_way_that_works(configure, headers, tmp_path):
    result = configure()
    assert result.status == 1 and "No matching distribution" in result.stderr
    download, option = re.search(r"(pip install .*) Then .* (-D\S+)", result.stderr).groups()

    write_wheels(tmp_path, headers)
    pip = [sys.executable, "-m", *download.split(), "--no-index", "--find-links", tmp_path]
    assert run(*pip, guard=None, cwd=tmp_path).status == 0
    assert f"CUDA headers: {tmp_path}/cuda/" in configure(option).stdout


@pytest.mark.parametrize("missing", [None, "crt/host_defines.h"])
def test_a_named_folder_that_is_old_or_incomplete_is_refused(configure, headers, missing, tmp_path):
    headers.pop(missing, None)
    toolkit = write_toolkit(tmp_path / "toolkit", headers, 14000 if missing else 13020)
    result = configure(f"-DCUDAGUARD_CUDA_HEADERS={toolkit}/include")
    assert result.status == 1 and "does not have the headers of CUDA 13." in result.stderr
