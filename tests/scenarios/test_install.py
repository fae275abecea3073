"""Each way to install, used from outside the checkout."""

import bz2
import gzip
import lzma
import re
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from harness import BUILD, PROGRAMS, ROOT, SIM, marked, place, run

LOG = ROOT / "tests/logs/torch-47.log"
STATIC_LIBRARIES = [
    "bzip2",
    "expat",
    "jansson",
    "libarchive",
    "libzstd",
    "pcre2",
    "xz-utils",
    "zlib",
]


def check(*command, **options):
    result = run(*command, guard=None, timeout=1800, **options)
    assert result.status == 0, result.stdout + result.stderr
    return result.stdout


def pip_install(prefix, *what):
    pip = [sys.executable, "-m", "pip", "install", "--no-cache-dir", "--prefix", prefix]
    return run(*pip, *what, guard=None, timeout=900)


def assert_does_the_main_job(prefix):
    command = prefix / "bin/cudaguard"
    result = run(command, "run", PROGRAMS / "faults", "wild", guard=None, cwd="/", PATH="/absent")
    assert place(result.error["site"]) == marked("programs/faults.cu", "guilty: wild")
    assert re.search(r"watched \d+ launch", result.stderr)
    assert f"{prefix}/lib" in check(command, "env")
    assert (prefix / "share/man/man1/cudaguard.1").exists()
    assert (prefix / "share/bash-completion/completions/cudaguard").exists()
    assert "Apache License" in (prefix / "share/doc/cudaguard/LICENSE").read_text()
    assert [header.name for header in prefix.glob("include/**/*.h")] == ["cudaguard.h"]


def assert_import_guards(python, **options):
    script = f"import cudaguard, ctypes; ctypes.CDLL('{PROGRAMS}/libclient.so').fault()"
    result = run(python, "-c", script, guard=None, cwd="/", **options)
    assert place(result.error["site"]) == marked("programs/runtime_client.c", "guilty: client")


def assert_pytest_has_the_option(packages, folder):
    (folder / "test_loaded.py").write_text(
        "from pathlib import Path\n"
        "def test_it(): print('loaded', 'libcudaguard' in Path('/proc/self/maps').read_text())"
    )
    command = [sys.executable, "-m", "pytest", "-s", "-W", "error", "test_loaded.py"]
    assert "loaded False" in check(*command, cwd=folder, PYTHONPATH=packages)
    assert "loaded True" in check(*command, "--cudaguard", cwd=folder, PYTHONPATH=packages)
    script = f"import cudaguard, pytest; exit(pytest.main({command[3:]}))"
    assert "warning" not in check(sys.executable, "-c", script, cwd=folder, PYTHONPATH=packages)


def unpack_tarball(folder, destination):
    with tarfile.open(next(folder.glob("*.tar.gz"))) as tarball:
        check("tar", "xf", tarball.name, cwd=destination.parent)
        return (destination.parent / Path(tarball.getnames()[0]).parts[0]).rename(destination)


def assert_needs_only_glibc(prefix):
    glibc = r"lib(c|dl|m|pthread|rt)\.so\.\d|ld-linux.*"
    for binary in (prefix / "bin/cudaguard", prefix / "lib/libcudaguard.so"):
        needed = re.findall(r"NEEDED.*\[(.*)\]", check("readelf", "--dynamic", binary))
        assert needed and all(re.fullmatch(glibc, name) for name in needed), needed
        versions = re.findall(r"GLIBC_2\.(\d+)", check("readelf", "--version-info", binary))
        assert max(map(int, versions)) <= 17
    notices = (prefix / "share/doc/cudaguard/THIRD-PARTY-NOTICES").read_text()
    assert re.findall(r"^==== (\S+) \S+ ====$", notices, re.M) == STATIC_LIBRARIES


def assert_explains_compressed_logs(command, folder):
    """There is no PATH, since libarchive runs a program for any compression that it lacks."""
    text = LOG.read_bytes()
    logs = {"plain": text, "gz": gzip.compress(text), "bz2": bz2.compress(text)}
    logs["xz"] = lzma.compress(text)
    for name, content in logs.items():
        (folder / name).write_bytes(content)
    check("zstd", "--force", LOG, "-o", folder / "zst")
    for name in [*logs, "zst"]:
        explained = run(*command, "explain", folder / name, guard=None, PATH="/absent")
        assert "error[assert." in explained.stdout, (name, explained.stderr)


@pytest.fixture
def repository(tmp_path):
    """The working tree, as a repository of its own."""
    copy = tmp_path / "repository"
    ignored = shutil.ignore_patterns(".git", "build", "build-*", "dist", ".*_cache", "__pycache__")
    shutil.copytree(ROOT, copy, ignore=ignored)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "Copy"]):
        check("git", *arguments, cwd=copy)
    return copy


def test_the_wheel_and_the_tarball(download, tmp_path):
    old_libraries = next(download("glibc-2.17").glob("*/sysroot/lib64"))
    check(ROOT / "tools/package", tmp_path / "dist")
    (wheel,) = tmp_path.glob("dist/cudaguard-*-py3-none-manylinux2014_x86_64*.whl")
    for version in ("3.9", "3.15"):
        environment = tmp_path / f"python-{version}"
        check(download(environment.name) / "bin/python", "-m", "venv", environment)
        check(environment / "bin/pip", "install", "--no-index", wheel)
        assert_does_the_main_job(environment)
        assert_import_guards(environment / "bin/python")

    with zipfile.ZipFile(wheel) as archive:
        assert [name for name in archive.namelist() if name.endswith(".dist-info/licenses/LICENSE")]

    moved = unpack_tarball(tmp_path / "dist", tmp_path / "my tools")
    assert_does_the_main_job(moved)
    assert_import_guards(sys.executable, PYTHONPATH=moved / "lib/cudaguard/python")

    loader = [old_libraries / "ld-linux-x86-64.so.2", "--library-path", old_libraries]
    for prefix in (environment, moved):
        for binary in (prefix / "bin/cudaguard", prefix / "lib/libcudaguard.so"):
            assert "not found" not in check(*loader, "--list", binary, LD_BIND_NOW=1)
        assert_needs_only_glibc(prefix)
        assert_explains_compressed_logs([*loader, prefix / "bin/cudaguard"], tmp_path)


def test_the_wheel_and_the_tarball_for_aarch64(download, tmp_path):
    sysroot = next(download("glibc-2.17-aarch64").glob("*/sysroot"))
    check(ROOT / "tools/package", "--arch", "aarch64", tmp_path / "dist")
    (wheel,) = tmp_path.glob("dist/*.whl")
    # pip takes another platform's wheel only with --target, which leaves out the folder lib.
    foreign = ["--platform", "manylinux2014_aarch64", "--only-binary", ":all:"]
    target = ["--target", tmp_path / "target"]
    check(sys.executable, "-m", "pip", "install", "--no-index", *foreign, *target, wheel)
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "wheel")
    (prefix,) = tmp_path.glob("wheel/*.data/data")
    (prefix.parent / "scripts").rename(prefix / "bin")
    assert_needs_only_glibc(prefix)

    prefix = unpack_tarball(tmp_path / "dist", tmp_path / "unpacked")
    assert_needs_only_glibc(prefix)
    emulator = shutil.which("qemu-aarch64")
    assert_explains_compressed_logs([emulator, "-L", sysroot, prefix / "bin/cudaguard"], tmp_path)

    build = ROOT / "build-aarch64"
    preload = ["-L", "/usr/aarch64-linux-gnu", "-E", f"LD_PRELOAD={prefix}/lib/libcudaguard.so"]
    client = build / "programs/client-12"
    error = run(emulator, *preload, client, guard=None, libraries=[build / "sim"]).error
    assert (error["cause"], error["site"]["function"]) == ("fault.illegal-address", "fault")


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["--arch", "riscv64"], "must be x86_64 or aarch64, not 'riscv64'"),
        (["--arch"], "must be x86_64 or aarch64, not ''"),
        (["--fast"], "unknown option --fast"),
        (["one", "two"], "name one folder"),
    ],
)
def test_package_refuses_bad_arguments(arguments, message, tmp_path):
    result = run(ROOT / "tools/package", *arguments, guard=None, cwd=tmp_path)
    assert result.status == 2 and message in result.stderr


def test_pip_install_from_a_git_url(repository, tmp_path):
    """As a user does it: pip takes the build requirements from its index."""
    result = pip_install(tmp_path / "prefix", "--verbose", f"git+file://{repository}")
    assert result.status == 0, result.stderr
    assert "CUDA headers: " in result.stderr and "Downloading the headers" not in result.stderr
    shutil.rmtree(repository)
    assert_does_the_main_job(tmp_path / "prefix")
    (package,) = tmp_path.glob("prefix/**/cudaguard/py.typed")
    assert_import_guards(sys.executable, PYTHONPATH=package.parent.parent)
    assert_pytest_has_the_option(package.parent.parent, tmp_path)


def test_pip_install_of_a_checkout_names_all_missing_packages_at_once(repository, tmp_path):
    absent = ["LIBDW_INCLUDE_DIR", "ARCHIVE_INCLUDE_DIR", "JANSSON_LIBRARY"]
    options = [f"--config-settings=cmake.define.{name}=OFF" for name in absent]
    offline = ["--no-index", "--no-build-isolation"]
    result = pip_install(tmp_path / "prefix", *offline, *options, repository)
    assert result.status != 0
    assert " sudo apt install libdw-dev libarchive-dev libjansson-dev\n" in result.stderr


def test_cmake_install_makes_the_bare_name_work_where_the_loader_looks(tmp_path):
    """The real ldconfig, on a configuration and a cache of the test's own."""
    ldconfig = shutil.which("ldconfig", path="/sbin:/usr/sbin")
    (tmp_path / "ld.so.conf").write_text(f"{tmp_path}/listed/lib\n")
    wrapper = tmp_path / "ldconfig"
    wrapper.write_text(
        f'#!/bin/sh\nexec {ldconfig} -X -i -f {tmp_path}/ld.so.conf -C {tmp_path}/cache "$@"\n'
    )
    wrapper.chmod(0o755)

    def install(name):
        path = f"{tmp_path}:/usr/bin:/bin"
        return check(
            shutil.which("cmake"), "--install", BUILD, "--prefix", tmp_path / name, PATH=path
        )

    assert "run ldconfig as root" in install("unlisted") and not (tmp_path / "cache").exists()
    assert "ldconfig" not in install("listed").replace(str(tmp_path), "")
    assert f"=> {tmp_path}/listed/lib/libcudaguard.so" in check(wrapper, "-p")
    bare = {"preload": ["libcudaguard.so"], "libraries": [SIM, tmp_path / "listed/lib"]}
    assert run(PROGRAMS / "faults", "wild", guard=None, **bare).reports == 1
