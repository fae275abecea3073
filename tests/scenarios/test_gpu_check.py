"""A rehearsal of the packed GPU check, on the simulated GPU, with development libraries hidden."""

import json
import os
import subprocess
import sys
import time

import pytest
from gpu import check
from gpu.case import Case
from harness import CACHE, PROGRAMS, ROOT, SIM, run

HIDDEN = {"LD_AUDIT": PROGRAMS / "libhide_libraries.so"}


def read_results(folder):
    return [json.loads(line) for line in (folder / "gpu-check.jsonl").read_text().splitlines()]


def test_the_libraries_are_really_hidden():
    assert "line" in run(PROGRAMS / "faults", "wild").error["site"]
    assert "line" not in run(PROGRAMS / "faults", "wild", **HIDDEN).error["site"]


def test_the_packed_check_passes_on_the_simulator(download, tmp_path):
    python, packed = download("torch") / "bin/python", tmp_path / "moved"
    subprocess.run([ROOT / "tools/pack-gpu-check", tmp_path / "packed"], check=True)
    (tmp_path / "packed").rename(packed)
    assert sum(file.stat().st_size for file in packed.rglob("*")) < 50 << 20

    nvcc = next((CACHE / "tools").glob("lib/*/site-packages/nvidia/cu13/bin"))
    options = ("--out", tmp_path / "out", "--simulator", SIM, "--python", python, "--seconds", 2000)
    path = f"{nvcc}:{os.environ['PATH']}"
    result = run(packed / "check", *options, guard=None, timeout=2100, PATH=path, **HIDDEN)
    results = read_results(tmp_path / "out")
    assert result.status == 0, [one for one in results if one["outcome"] == "failed"]
    assert results[0]["answer"]["simulated"] is True
    done = {one["part"] for one in results if one["outcome"] in ("passed", "answered")}
    assert done == {"machine", *check.list_parts(None)} - {"sanitizer"}
    reasons = {one["reason"] for one in results if one["outcome"] == "not run"}
    assert "jax is not installed" in reasons and "the check ran out of time" not in reasons


@pytest.mark.parametrize("alone", [False, True])
def test_a_case_that_hangs_or_fails_loses_no_other(alone, tmp_path, monkeypatch):
    monkeypatch.setattr(check, "CASE_SECONDS", 2)
    checks = {
        "hangs": lambda _: run(sys.executable, "-c", "import time; time.sleep(600)", guard=None),
        "fails": lambda _: 1 / 0,
        "passes": lambda _: None,
    }
    cases = [("part", Case(name, checks[name], alone)) for name in checks]
    results = check.Results(tmp_path / "gpu-check.jsonl")
    check.perform_all(cases, 1, time.monotonic() + 60, results)
    outcomes = [(one["case"], one["outcome"]) for one in read_results(tmp_path)]
    assert outcomes == [("hangs", "failed"), ("fails", "failed"), ("passes", "passed")]
