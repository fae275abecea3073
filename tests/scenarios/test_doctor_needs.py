"""What `doctor` and `run` say about JAX, Triton's tools, and the limits on a process."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from harness import COMMAND, run
from test_doctor import doctor, new_environment

JAX_WARNING = "An NVIDIA GPU may be present, but a CUDA-enabled jaxlib is not installed."


def linked_environment(source, folder, leaving_out=()):
    python, packages = new_environment(source / "bin/python", folder)
    for entry in next(source.glob("lib/python3.12/site-packages")).iterdir():
        if not entry.name.startswith(leaving_out):
            (packages / entry.name).symlink_to(entry)
    return python


@pytest.mark.usefixtures("without_a_driver")
def test_a_jax_with_its_plug_in_is_not_cpu_only(download, driver):
    result, facts = doctor("--python", download("jax") / "bin/python", libraries=[driver])
    (jax,) = facts["python"]["frameworks"]
    assert (jax["built_with_cuda"], jax["cuda"], jax["sees_gpu"]) == (True, "13", False)
    assert [one["cause"] for one in result.errors] == ["device.none"]


def test_a_jax_without_its_plug_in_is_cpu_only(download, tmp_path):
    python = linked_environment(download("jax"), tmp_path / "env", ("jax_cuda", "jax_plugins"))
    error = doctor("--python", python)[0].error
    assert error["cause"] == "framework.cpu-only"
    assert error["fixes"][1] == '  pip install -U "jax[cuda13]"'


def environment_with(tmp_path, files):
    python, packages = new_environment(sys.executable, tmp_path / "env")
    for name, text in files.items():
        (packages / name).parent.mkdir(exist_ok=True)
        (packages / name).write_text(text)
    return python


def test_a_plug_in_that_fails_is_reported_as_that(tmp_path):
    failure = "Jax plugin configuration error: Exception when calling jax_plugins.xla_cuda12.x()"
    jax = f"print({failure!r}, {JAX_WARNING!r}, sep='\\n')\n__version__ = '1'\ndevices = list"
    files = {"jax/__init__.py": jax, "jax_cuda12_plugin/__init__.py": ""}
    error = doctor("--python", environment_with(tmp_path, files))[0].error
    assert error["headline"] == "JAX's CUDA plug-in is installed, and failed to start"


def test_a_current_tensorflow_can_bring_its_own_cuda(tmp_path):
    missing = "raise ImportError('libcublas.so.12: cannot open shared object file')"
    files = {"tensorflow/__init__.py": missing, "tensorflow-2.22.1.dist-info/METADATA": ""}
    error = doctor("--python", environment_with(tmp_path, files))[0].error
    assert error["fixes"][1:] == ['  pip install "tensorflow[and-cuda]==2.22.*"']


def notes_of(result):
    return {one["cause"]: one for one in result.findings if one["severity"] == "note"}


def test_triton_needs_a_compiler(download, tmp_path):
    python = linked_environment(download("torch"), tmp_path / "env", ("torch", "cupy", "nvidia"))
    result, facts = doctor("--python", python, CC="")
    assert facts["python"]["triton"]["compiler"] == shutil.which("gcc")
    assert facts["python"]["triton"]["has_headers"]
    assert not {"build.jit-toolchain", "build.dev-files-missing"} & notes_of(result).keys()
    for variables, words in (
        ({"PATH": "", "CC": ""}, "no C compiler"),
        ({"CC": "gcc-0"}, "CC names"),
    ):
        note = notes_of(doctor("--python", python, **variables)[0])["build.jit-toolchain"]
        assert words in note["headline"]


def test_triton_needs_pythons_headers(tmp_path):
    elsewhere = "import sysconfig; sysconfig.get_paths = lambda *_: {'include': '/nonexistent'}"
    python = environment_with(tmp_path, {"triton/__init__.py": "", "headers.pth": elsewhere})
    note = notes_of(doctor("--python", python)[0])["build.dev-files-missing"]
    assert "python3-dev" in note["fixes"][0]


def limited(setup, *arguments):
    """Runs the command after a shell's setup, with a mount namespace of its own."""
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("this user cannot make a mount namespace")
    script = f'{setup} && exec "$@"'
    return run("unshare", "-rm", "sh", "-c", script, "sh", COMMAND, *arguments, guard=None)


@pytest.mark.parametrize(
    ("shm_mib", "locked_kib", "causes"),
    [(64, 64, {"distributed.shm", "distributed.memlock"}), (2048, 2048, set())],
)
def test_shared_and_locked_memory(tmp_path, shm_mib, locked_kib, causes):
    setup = f"mount -t tmpfs -o size={shm_mib}m none /dev/shm && ulimit -l {locked_kib}"
    arguments = ("doctor", "--python", environment_with(tmp_path, {}))
    report = json.loads(limited(setup, *arguments, "--json").stdout)
    infiniband = {"distributed.memlock"} if os.path.exists("/dev/infiniband") else set()
    assert {one["cause"] for one in report["findings"]} == causes | infiniband
    assert report["facts"]["shared_memory"]["total"] == shm_mib << 20
    assert report["facts"]["locked_memory"] == locked_kib << 10
    text = limited(setup, *arguments)
    assert text.status == 0 and ("--shm-size" in text.stdout) == bool(causes)


def test_run_adds_this_machines_limit():
    job = "echo 'NCCL WARN Error while creating shared memory segment /dev/shm/nccl-a'; exit 1"
    result = limited("mount -t tmpfs -o size=64m none /dev/shm", "run", "sh", "-c", job)
    assert result.error["cause"] == "distributed.shm"
    assert result.error["evidence"]["limit"] == 64 << 20


REFUSING_CGROUP = """
#include <errno.h>
#include <fcntl.h>
#include <string.h>
int refuse(const char *path, int flags, int mode) __asm__("open");
int refuse64(const char *path, int flags, int mode) __asm__("open64")
    __attribute__((alias("open")));
int refuse(const char *path, int flags, int mode) {
    if (strcmp(path, "/dev/nvidiactl") != 0)
        return openat(AT_FDCWD, path, flags, mode);
    errno = EPERM;
    return -1;
}
"""


def test_a_container_that_lost_its_gpu(tmp_path):
    library = tmp_path / "libcgroup.so"
    build = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(build, input=REFUSING_CGROUP, text=True, check=True)
    machine = {"PATH": "", "container": "docker", "CUDA_VISIBLE_DEVICES": ""}
    assert doctor(**machine)[0].error["cause"] == "device.none"
    assert doctor(**machine, preload=[library])[0].error["cause"] == "device.container-lost"
