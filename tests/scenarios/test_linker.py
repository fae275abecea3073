"""Ways in which a preloaded library breaks programs. Each must behave the same with the shim."""

import ctypes.util
import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, PROGRAMS, ROOT, SHIM, TESTS, marked, place, run

ARM = ROOT / "build-aarch64"
OLD = ROOT / "build-glibc-2.17"
LIBRARY = "lib/libcudaguard.so"

# What each case prints, and which copies of the mock libraries the shim must have called.
CASES = {
    "callers_scope": ("1 121 1 0", []),
    "repeated_look_ups": ("8", []),
    "both_dlsyms": ("1 1", [1, 1]),
    "similar_names": ("1 4", []),
    "driver_behind_driver": ("3", [2]),
    "reloaded_libraries": ("1 121 3 122 1 121 3 122", [1, 121, 3, 122] * 2),
    "clean_dlerror": ("1 1 243 1 1", [121, 122]),
    "absent_cuda": ("0 0 0 0 0", []),
    "two_versions": ("121 130 121 130", [121, 130] * 2),
    "two_copies": ("121 122 121 122", [121, 122] * 2),
    "two_copies_bare": ("121 122 121 122", [121, 122] * 2),
    "global_copy_first": ("121 121 121 121", [121] * 4),
    "global_copy_first_bare": ("121 121 121 121", [121] * 4),
    "global_copy_later": ("121 122", [121, 122]),
    "unhooked_signature": ("121 130", []),
    "deep_binding": ("121", []),
    "call_at_load": ("121", [121]),
    "local_runtime": ("122", [122]),
    "fork_and_exec": ("121 121 3", [121, 121]),
}


def built(folder):
    if not (folder / "lib/libcudaguard.so").exists():
        pytest.skip(f"{folder.name} is not built: see tools/test --help")
    return folder


def on_arm(program, *arguments, guard, **options):
    preload = ["-E", f"LD_PRELOAD={ARM}/lib/libcudaguard.so"] if guard else []
    emulator = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", *preload]
    return run(*emulator, built(ARM) / program, *arguments, guard=None, **options)


def on_old_glibc(sysroot, program, *arguments, guard, libraries=(), **options):
    folder = next(sysroot.glob("*/sysroot/lib64"))
    preload = f"{OLD}/lib/libcudaguard.so" if guard else ""
    path = ":".join(map(str, [*libraries, folder]))
    loader = [folder / "ld-linux-x86-64.so.2", "--library-path", path]
    return run(*loader, built(OLD) / program, *arguments, guard=None, preload=[preload], **options)


@pytest.fixture(params=["program", "python", "aarch64", "glibc-2.17"])
def run_case(request, download):
    def in_host(name, guard):
        if request.param == "aarch64":
            return on_arm("linker/cases", name, guard=guard, cwd=ARM / "linker")
        if request.param == "glibc-2.17":
            return on_old_glibc(
                download("glibc-2.17"), "linker/cases", name, guard=guard, cwd=OLD / "linker"
            )
        script = f"import ctypes; ctypes.CDLL('./libcases.so').run_case(b'{name}')"
        job = ["./cases", name] if request.param == "program" else [sys.executable, "-c", script]
        return run(*job, guard=guard, libraries=[], cwd=BUILD / "linker")

    return in_host


def hooked(result):
    return [int(copy) for copy in re.findall(r"hooked (\d+)", result.stderr)]


@pytest.mark.parametrize("name", CASES)
def test_case(run_case, name):
    output, copies = CASES[name]
    assert run_case(name, guard=None).stdout.strip() == output
    result = run_case(name, guard="preload")
    assert (result.stdout.strip(), hooked(result), result.status) == (output, copies, 0)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("host", ["program", "aarch64", "glibc-2.17"])
def test_case_with_a_shim_that_was_not_preloaded(download, host, name):
    if host == "aarch64":
        result = on_arm("linker/cases", name, ARM / LIBRARY, guard=False, cwd=ARM / "linker")
    elif host == "glibc-2.17":
        options = {"guard": False, "cwd": OLD / "linker"}
        result = on_old_glibc(download(host), "linker/cases", name, OLD / LIBRARY, **options)
    else:
        result = run("./cases", name, SHIM, guard=None, libraries=[], cwd=BUILD / "linker")
    output, copies = CASES[name]
    copies = {"deep_binding": [121]}.get(name, copies)  # rebinding reaches what a preload cannot
    assert (result.stdout.strip(), hooked(result), result.status) == (f"0 \n{output}", copies, 0)


def test_a_hook_that_runs_before_the_shims_constructor():
    result = run("./cases-early", "call_at_load", libraries=[], cwd=BUILD / "linker")
    assert (result.stdout, hooked(result)) == ("121 ", [121])


def test_another_interposer_still_gets_its_calls():
    result = run("./cases", "two_copies", cwd=BUILD / "linker", preload=["./libinterposer.so"])
    assert (result.stdout, hooked(result)) == ("99 " * 4, [99] * 4)


def assert_blames_the_client(result):
    assert result.stdout.startswith("launch: 700, last error: 700\n")
    assert (result.error["cause"], result.error["certainty"]) == ("fault.illegal-address", "exact")
    assert result.error["site"]["function"] == "fault"


def test_a_fault_on_aarch64():
    assert_blames_the_client(on_arm("programs/client-12", guard=True, libraries=[ARM / "sim"]))


def test_a_fault_on_glibc_2_17(download):
    result = on_old_glibc(
        download("glibc-2.17"), "programs/client-12", guard=True, libraries=[OLD / "sim"]
    )
    assert result.stdout.startswith("launch: 700, last error: 700\n")
    assert (result.error["cause"], result.error["certainty"]) == ("fault.illegal-address", "exact")


def test_calls_through_a_runtimes_handle_are_seen_in_the_driver():
    script = "import ctypes; ctypes.CDLL('libcudart.so.12').cudaSetDevice(7)"
    (note,) = run(sys.executable, "-c", script).findings
    assert (note["cause"], note["api"]) == ("device.ordinal", "cuDevicePrimaryCtxRetain")


@pytest.mark.parametrize("order", ["before", "after"])
def test_beside_jemalloc(order):
    jemalloc = ctypes.util.find_library("jemalloc")
    assert jemalloc, "tools/test installs jemalloc"
    preload = [jemalloc, SHIM] if order == "before" else [SHIM, jemalloc]
    assert_blames_the_client(run(PROGRAMS / "client-13", guard=None, preload=preload))


def test_an_asan_linked_program():
    result = run(PROGRAMS / "client-asan", ASAN_OPTIONS="detect_leaks=0")
    assert_blames_the_client(result)
    assert place(result.error["site"]) == marked("programs/runtime_client.c", "guilty: client")


def test_cpp_destructors_run_on_pthread_exit_after_a_report():
    script = (
        f"import ctypes; ctypes.CDLL('{PROGRAMS}/libclient.so').fault(); "
        f"ctypes.CDLL('{BUILD}/linker/libdestructors.so').unwind()"
    )
    result = run(sys.executable, "-c", script)
    assert result.error and result.stdout.endswith("destructor ran\nexception caught\n")


def read_elf(*arguments):
    return subprocess.run(["readelf", "-W", *arguments], capture_output=True, text=True).stdout


def test_the_shim_links_libc_only():
    needed = set(re.findall(r"NEEDED.*\[(.*)\]", read_elf("-d", SHIM)))
    assert {"libc.so.6"} <= needed <= {"libc.so.6", "libdl.so.2", "libpthread.so.0"}


def test_the_exports_are_those_listed():
    versions = {}
    for line in read_elf("--dyn-syms", SHIM).splitlines():
        fields = line.split()
        if len(fields) == 8 and fields[4] in ("GLOBAL", "WEAK") and fields[6].isdigit():
            name, _, version = fields[7].partition("@")
            versions.setdefault(name, set()).add(version)
    assert sorted(versions) == Path(TESTS / "samples/exports.txt").read_text().split()
    runtimes = {f"libcudart.so.{one}" for one in ("10.1", "10.2", "11.0", "12", "13")}
    for name, found in versions.items():
        if re.match("_*cuda[A-Z]", name):
            assert found == runtimes, name
        else:
            assert found == {"CUDAGUARD_DRIVER" if re.match("cu[A-Z]", name) else ""}, name
