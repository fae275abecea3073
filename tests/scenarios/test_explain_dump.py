"""`explain DUMP`. The dumps are the simulator's, around real cubins, so NVIDIA's own tools judge
both them and the reader: cuda-gdb the thread and the address, and nvdisasm the lines."""

import gzip
import json
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest
from harness import JOBS, PROGRAMS, ROOT, TESTS, cudaguard, run

CUBINS = {"sm_75": 7.5, "sm_90": 9.0, "sm_100": 10.0, "sm_120": 12.0, "debug": 9.0, "linked": 9.0}
INLINED = "_Z17store_one_inlinedPi"
ILLEGAL_ADDRESS = "fault.illegal-address"

# Section types, and offsets in a section's header.
CUBIN, DEVICES, SMS, BLOCKS, WARPS, THREADS = (0x80000000 + n for n in (7, 9, 11, 13, 14, 15))
OFFSET, SIZE, LINK, ENTRY_SIZE = 24, 32, 40, 56


def write_dump(path, *command, **variables):
    run(
        *command,
        guard=None,
        CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1,
        CUDA_COREDUMP_FILE=path,
        **variables,
    )
    return path


def dump_of_cubin(folder, cubin, kernel, capability):
    command = (PROGRAMS / "launch-cubin", cubin, kernel)
    return write_dump(folder / "dump", *command, SIMGPU_GPUS=f"Simulated:{capability}:1024")


def explain(path):
    result = cudaguard("explain", "--json", path)
    assert result.status == 1, result.stderr
    (finding,) = json.loads(result.stdout)["findings"]
    return finding


class Elf:
    """Edits a file in memory."""

    def __init__(self, content):
        self.bytes = bytearray(content)
        first, count = self.get("Q", 40), self.get("H", 60)
        self.headers = [first + 64 * i for i in range(count)]

    def get(self, kind, at):
        return struct.unpack_from(f"<{kind}", self.bytes, at)[0]

    def set(self, kind, at, value):
        struct.pack_into(f"<{kind}", self.bytes, at, value)

    def of_type(self, kind):
        return [one for one in self.headers if self.get("I", one + 4) == kind]

    def named(self, name):
        names = self.start(self.headers[self.get("H", 62)])
        wanted = name.encode() + b"\0"
        return next(
            one for one in self.headers if self.bytes.startswith(wanted, names + self.get("I", one))
        )

    def start(self, header):
        return self.get("Q", header + OFFSET)

    def entries(self, header):
        start = self.start(header)
        return range(
            start, start + self.get("Q", header + SIZE), self.get("Q", header + ENTRY_SIZE)
        )

    def cubin(self, header=None):
        return Elf(self.bytes[self.start(header or self.of_type(CUBIN)[0]) :])

    def move_fault(self, address):
        self.set("Q", self.start(self.of_type(WARPS)[-1]), address)

    def set_exception(self, number):
        self.set("I", self.entries(self.of_type(SMS)[0])[-1] + 8, number)
        for thread in self.entries(self.of_type(THREADS)[-1]):
            self.set("I", thread + 32, number)

    def save(self, path):
        path.write_bytes(self.bytes)
        return path


@pytest.fixture
def dump(tmp_path):
    return write_dump(tmp_path / "dump", PROGRAMS / "dumps", "inlined")


def lines_by_nvdisasm(nvdisasm, cubin):
    """For each instruction, its section, its offset, and its lines from the innermost on."""
    section, lines, pending = None, [], []
    for text in subprocess.check_output([nvdisasm, "-c", "-gi", cubin], text=True).splitlines():
        if found := re.match(r"\s*\.section\s+(\.text\.[^,]+)", text):
            section, lines = found[1], []
        elif found := re.match(r'\s*//## File "(.+?)", line (\d+)', text):
            pending.append((found[1], int(found[2])))
        elif found := re.match(r"\s*/\*([0-9a-f]{4,})\*/\s+(\S+)", text):
            lines, pending = pending or lines, []
            if found[2] != "NOP;":
                yield section, int(found[1], 16), lines


def check_every_line(download, dump, cubin):
    """Returns how deep the inlined calls went."""
    edited = Elf(dump.read_bytes())
    relocated = edited.cubin()
    depth = 0
    for section, offset, lines in lines_by_nvdisasm(download("nvdisasm") / "bin/nvdisasm", cubin):
        if not re.search("store_one_|put_|second_unit", section):
            continue
        edited.move_fault(relocated.get("Q", relocated.named(section) + 16) + offset)
        frames = explain(edited.save(dump))["stacks"]["device"]
        found = [(one["file"], one["line"]) for one in frames if "line" in one]
        assert found == lines, f"{section}+{offset:#x}"
        depth = max(depth, len(found))
    return depth


@pytest.mark.parametrize("build", CUBINS)
def test_nvdisasm_agrees_on_the_lines_of_every_instruction(build, download, tmp_path):
    cubin = PROGRAMS / f"dumps-{build}.cubin"
    dump = dump_of_cubin(tmp_path, cubin, INLINED, CUBINS[build])
    # With -G, the line table does not record inlined calls.
    assert check_every_line(download, dump, cubin) == (1 if build == "debug" else 3)


def test_nvdisasm_agrees_on_a_triton_kernel(torch, download, tmp_path):
    cubin = tmp_path / "kernel.cubin"
    assert torch(JOBS / "compile_triton.py", cubin, guard=None).status == 0
    dump = dump_of_cubin(tmp_path, cubin, "store_one_total", 8.6)
    assert check_every_line(download, dump, cubin) == 4


def ask_cuda_gdb(download, dump, release="cuda-gdb"):
    command = [download(release) / "bin/cuda-gdb", "-nx", "-batch", "-ex", "set width 0"]
    command += ["-ex", f"target cudacore {dump}", "-ex", "backtrace"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def check_with_cuda_gdb(download, dump, release="cuda-gdb"):
    said, finding = ask_cuda_gdb(download, dump, release), explain(dump)
    evidence, frames = finding["evidence"], finding["stacks"]["device"]
    if "thread" in evidence:
        indexes = (",".join(map(str, evidence[key])) for key in ("block", "thread"))
        assert "block ({}), thread ({}), device 0".format(*indexes) in said
        assert f"{finding['kernel'].split('(')[0]}<<<" in said
    assert f"cuda exception: {evidence['exception']}" in said.lower()
    # It names the function that holds the instruction, and then the innermost line.
    holder = next(one for one in frames if "offset" in one)
    where = re.search(r"triggered at PC (\S+) +(.*)", said)
    assert where[1] == evidence["pc"] and where[2].startswith(holder["function"])
    assert f"({Path(frames[0]['file']).name}:{frames[0]['line']}" in where[2]


@pytest.mark.parametrize("build", CUBINS)
def test_cuda_gdb_reads_the_same_from_each_build(build, download, tmp_path):
    cubin = PROGRAMS / f"dumps-{build}.cubin"
    check_with_cuda_gdb(download, dump_of_cubin(tmp_path, cubin, INLINED, CUBINS[build]))


@pytest.mark.parametrize(
    ("scenario", "kind"),
    [("called", ""), ("misaligned", ""), ("inlined", "driver-525"), ("inlined", "warp-exited")],
)
def test_cuda_gdb_reads_the_same_from_each_kind_of_dump(scenario, kind, download, tmp_path):
    dump = write_dump(tmp_path / "dump", PROGRAMS / "dumps", scenario, SIMGPU_DUMP=kind)
    # Releases 13.1 and 13.2 crash on a fault that has no warp.
    check_with_cuda_gdb(download, dump, "cuda-gdb-12" if kind == "warp-exited" else "cuda-gdb")


@pytest.mark.parametrize("scenario", ["called", "assertion"])
def test_cuda_gdb_finds_the_same_caller(scenario, download, tmp_path):
    dump = write_dump(tmp_path / "dump", PROGRAMS / "dumps", scenario)
    caller = explain(dump)["stacks"]["device"][-1]
    frame = re.search(r"^#1 .* in (\w+)<<<.* at (.*)", ask_cuda_gdb(download, dump), re.M)
    assert frame.groups() == (
        caller["function"].split("(")[0],
        f"{caller['file']}:{caller['line']}",
    )


def test_each_exception_has_the_number_that_nvidias_header_gives_it(download, dump):
    header = next(download("cuda-gdb").rglob("cudadebugger.h")).read_text()
    listed = re.findall(r"CUDBG_EXCEPTION_((?:WARP|DEVICE|CLUSTER)_\w+) = (\d+)", header)
    spelt_out = {
        "tmem": "tensor memory",
        "instr ": "instruction ",
        "const addr ldc": "constant address",
    }
    edited = Elf(dump.read_bytes())
    assert len(listed) > 25
    for name, number in listed:
        words = name.lower().replace("_", " ").replace("warp arrive", "warp barrier arrival")
        for short, long in spelt_out.items():
            words = words.replace(short, long)
        edited.set_exception(int(number))
        found = explain(edited.save(dump))["evidence"]["exception"]
        assert found.lower().replace("-", " ").startswith(words)


def test_a_linked_unit_is_not_given_the_function_names_of_another(tmp_path):
    cubin = PROGRAMS / "dumps-linked.cubin"
    names = {
        INLINED: ["put(int*, int)", "put_square(int*, int)", "store_one_inlined(int*)"],
        "_Z11second_unitPi": [None, "second_unit(int*)"],
    }
    for kernel, expected in names.items():
        launch = (PROGRAMS / "launch-cubin", cubin, kernel)
        variables = {"SIMGPU_GPUS": "Simulated:9.0:1024", "SIMGPU_FAULT": f"{kernel}:700"}
        frames = explain(write_dump(tmp_path / "dump", *launch, **variables))["stacks"]["device"]
        assert [one.get("function") for one in frames] == expected


@pytest.mark.sanitized
def test_the_report_of_a_named_file_and_of_standard_input(dump):
    result = cudaguard("explain", dump, libraries=[])
    assert result.status == 1 and result.stdout.startswith(
        f"cudaguard: error[{ILLEGAL_ADDRESS}]: a kernel used an illegal memory address\n"
        f"  --> {TESTS}/programs/device_lines.cuh:5 in put (inside the kernel)\n"
        "    5 |     *target = value; // store: put\n"
    )
    with dump.open("rb") as file:
        assert cudaguard("explain", stdin=file).stdout == result.stdout


def test_the_toolkits_own_lines_are_passed_over(download, tmp_path):
    cubin = PROGRAMS / "dumps-sm_90.cubin"
    edited = Elf(dump_of_cubin(tmp_path, cubin, INLINED, 9.0).read_bytes())
    relocated = edited.cubin()
    listing = lines_by_nvdisasm(download("nvdisasm") / "bin/nvdisasm", cubin)
    section, offset, lines = next(one for one in listing if "/crt/" in one[2][0][0])
    edited.move_fault(relocated.get("Q", relocated.named(section) + 16) + offset)
    site = explain(edited.save(tmp_path / "dump"))["device_site"]
    assert (site["file"], site["line"]) == lines[1] and "min(" in site["source"]


def test_a_source_file_that_has_changed_is_not_quoted(dump, tmp_path):
    """The dump is given a relative folder, of the same length as its own."""
    folder = str(TESTS / "programs")
    moved = "." + "/" * (len(folder) - 1)
    dump.write_bytes(dump.read_bytes().replace(folder.encode(), moved.encode()))
    source = Path(shutil.copy(TESTS / "programs/device_lines.cuh", tmp_path))
    assert "*target = value;" in cudaguard("explain", dump, cwd=tmp_path).stdout
    source.write_text("\n" + source.read_text())
    said = cudaguard("explain", dump, cwd=tmp_path).stdout
    assert "5 |" not in said and "device_lines.cuh has changed" in said


@pytest.mark.sanitized
@pytest.mark.parametrize("address", [0x7F0000001000, 0x10])
def test_an_address_in_no_function_is_not_given_a_line(address, dump):
    edited = Elf(dump.read_bytes())
    edited.move_fault(address)
    finding = explain(edited.save(dump))
    assert "device_site" not in finding and finding["kernel"] == "store_one_inlined(int*)"
    assert f"no code at the failing address, {address:#x}" in finding["notes"][0]


@pytest.mark.sanitized
def test_a_corrupt_line_table_costs_only_the_line(dump):
    edited = Elf(dump.read_bytes())
    for header in edited.of_type(CUBIN):
        table = edited.cubin(header).named(".debug_line")
        edited.set("I", edited.start(header) + edited.cubin(header).start(table), 0xFFFFFF)
    finding = explain(edited.save(dump))
    assert set(finding["device_site"]) == {"function", "offset"}
    assert "line table is corrupt" in finding["notes"][0] and "lineinfo" not in str(
        finding["fixes"]
    )


@pytest.mark.sanitized
def test_an_unknown_exception_a_trap_and_no_exception(dump):
    edited = Elf(dump.read_bytes())
    edited.set_exception(999)
    finding = explain(edited.save(dump))
    assert (finding["cause"], finding["evidence"]["exception"]) == (
        "fault.launch-failure",
        "number 999",
    )
    edited.set_exception(0)
    result = cudaguard("explain", edited.save(dump))
    assert result.status == 0 and "records no exception" in result.stdout
    edited.set("I", edited.start(edited.of_type(WARPS)[-1]) + 20, 1)
    assert explain(edited.save(dump))["evidence"]["exception"] == "trap or breakpoint"


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("kind", "field", "form", "value", "reason"),
    [
        (CUBIN, SIZE, "Q", 1 << 40, "it is cut off"),
        (THREADS, OFFSET, "Q", 2**64 - 8, "it is cut off"),
        (THREADS, ENTRY_SIZE, "Q", 0, "entries have the wrong size"),
        (WARPS, ENTRY_SIZE, "Q", 8, "entries have the wrong size"),
        (BLOCKS, LINK, "I", 0, "an entry that does not exist"),
        (DEVICES, SIZE, "Q", 0, "an entry that does not exist"),
    ],
)
def test_a_corrupt_dump_gets_a_clear_error(kind, field, form, value, reason, dump):
    edited = Elf(dump.read_bytes())
    edited.set(form, edited.of_type(kind)[-1] + field, value)
    result = cudaguard("explain", edited.save(dump))
    assert (result.status, result.stdout) == (2, "")
    assert (
        f"{dump}: this GPU core dump cannot be read: " in result.stderr and reason in result.stderr
    )


@pytest.mark.sanitized
def test_a_dump_that_is_cut_off_anywhere_gets_a_clear_error(dump):
    whole = dump.read_bytes()
    for size in (20, 64, 1000, len(whole) // 2, len(whole) - 1):
        dump.write_bytes(whole[:size])
        result = cudaguard("explain", dump)
        assert (result.status, result.stdout) == (2, "") and "it is cut off" in result.stderr


def test_a_compressed_dump_is_not_taken_for_a_log(dump):
    dump.write_bytes(gzip.compress(dump.read_bytes()))
    result = cudaguard("explain", dump)
    assert (result.status, result.stdout) == (2, "") and "is a GPU core dump" in result.stderr


def test_the_reader_survives_fuzzing(tmp_path):
    fuzzer = ROOT / "build-fuzz/tests/fuzz/fuzz_dump"
    if not fuzzer.exists():
        pytest.skip("the fuzzer is not built: see tools/test --help")
    seeds = tmp_path / "seeds"
    seeds.mkdir()
    for scenario, kind in (("called", ""), ("assertion", "driver-525"), ("graph", "warp-exited")):
        write_dump(seeds / scenario, PROGRAMS / "dumps", scenario, SIMGPU_DUMP=kind)
    shutil.copy(PROGRAMS / "dumps-linked.cubin", seeds)
    result = run("setarch", "-R", fuzzer, "-seed=1", "-runs=30000", seeds, guard=None, cwd=tmp_path)
    assert result.status == 0 and "Done 30000 runs" in result.stderr, result.stderr[-3000:]
