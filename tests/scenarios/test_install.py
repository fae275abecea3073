"""Each way to install, used from outside the checkout."""

import re
import shutil
import sys
import tarfile
from pathlib import Path

import pytest
from harness import BUILD, PROGRAMS, ROOT, SIM, marked, place, run


def check(*command, **options):
    result = run(*command, guard=None, timeout=900, **options)
    assert result.status == 0, result.stdout + result.stderr
    return result.stdout


def pip_install(prefix, *what):
    """Builds with the tests' own scikit-build-core, so that nothing is downloaded."""
    pip = [sys.executable, "-m", "pip"]
    options = ["--no-index", "--no-build-isolation", "--no-cache-dir", "--prefix", prefix]
    return run(*pip, "install", *options, *what, guard=None, timeout=900)


def assert_does_the_main_job(prefix):
    command = prefix / "bin/cudaguard"
    result = run(command, "run", PROGRAMS / "faults", "wild", guard=None, cwd="/", PATH="/absent")
    assert place(result.error["site"]) == marked("programs/faults.cu", "guilty: wild")
    assert re.search(r"watched \d+ launch", result.stderr)
    assert f"{prefix}/lib" in check(command, "env")
    assert (prefix / "share/man/man1/cudaguard.1").exists()
    assert (prefix / "share/bash-completion/completions/cudaguard").exists()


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

    with tarfile.open(next(tmp_path.glob("dist/*.tar.gz"))) as tarball:
        check("tar", "xf", tarball.name, cwd=tmp_path)
        moved = (tmp_path / Path(tarball.getnames()[0]).parts[0]).rename(tmp_path / "my tools")
    assert_does_the_main_job(moved)

    loader = [old_libraries / "ld-linux-x86-64.so.2", "--library-path", old_libraries]
    for prefix in (environment, moved):
        for binary in (prefix / "bin/cudaguard", prefix / "lib/libcudaguard.so"):
            assert "not found" not in check(*loader, "--list", binary, LD_BIND_NOW=1)
        explained = run(
            *loader,
            prefix / "bin/cudaguard",
            "explain",
            ROOT / "tests/logs/torch-47.log",
            guard=None,
        )
        assert "error[assert." in explained.stdout


def test_pip_install_from_a_git_url(repository, tmp_path):
    result = pip_install(tmp_path / "prefix", f"git+file://{repository}")
    assert result.status == 0, result.stderr
    shutil.rmtree(repository)
    assert_does_the_main_job(tmp_path / "prefix")


def test_pip_install_of_a_checkout_names_a_missing_package(repository, tmp_path):
    without_jansson = "--config-settings=cmake.define.JANSSON_LIBRARY=OFF"
    result = pip_install(tmp_path / "prefix", without_jansson, repository)
    assert result.status != 0 and "libjansson-dev" in result.stderr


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
