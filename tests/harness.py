"""Runs jobs with and without the shim. Uses the standard library only, as gpu_check.py must."""

import json
import os
import re
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

TESTS = Path(__file__).resolve().parent
ROOT = TESTS.parent
BUILD = ROOT / "build"
# The shim under test. The programs and the simulator always come from the plain build.
SHIM_BUILD = Path(os.environ.get("TEST_SHIM_BUILD", BUILD))
SHIM = SHIM_BUILD / "lib/libcudaguard.so"
COMMAND = SHIM_BUILD / "bin/cudaguard"
SIM = BUILD / "sim"
PROGRAMS = BUILD / "programs"
JOBS = TESTS / "jobs"
CACHE = Path(os.environ.get("CUDAGUARD_CACHE", Path.home() / ".cache/cudaguard"))

TWO_GPUS = "Simulated A:8.6:10240,Simulated B:8.6:10240"


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str
    findings: list

    @property
    def errors(self):
        return [finding for finding in self.findings if finding["severity"] == "error"]

    @property
    def error(self):
        """The one error that the job must have had."""
        assert len(self.errors) == 1, f"{len(self.errors)} errors in:\n{self.stderr}"
        return self.errors[0]

    @property
    def reports(self):
        """How many whole reports were printed, not counting the reminder at the end."""
        return len(re.findall(r"^  error +\S", self.stderr, re.M))


def clean_environment():
    ours = ("CUDAGUARD_", "SIMGPU_", "CUDA_LAUNCH", "PYTORCH_", "LD_PRELOAD", "RANK", "NO_COLOR")
    ours += ("PYTEST_", "GITHUB_", "SLURM_")
    return {key: value for key, value in os.environ.items() if not key.startswith(ours)}


def read_findings(folder):
    documents = [json.loads(path.read_bytes()) for path in sorted(Path(folder).glob("*.json"))]
    assert all(document["format"] == 1 for document in documents)
    return [finding for document in documents for finding in document["findings"]]


def run(
    *command, guard="preload", libraries=(SIM,), preload=(), cwd=None, timeout=180, **variables
):
    """`guard` is "preload", "run" or None. Keyword arguments in capitals are variables."""
    with tempfile.TemporaryDirectory() as out:
        preloads = [SHIM, *preload] if guard == "preload" else list(preload)
        if preloads and "TEST_SANITIZER" in os.environ:
            preloads.insert(0, os.environ["TEST_SANITIZER"])
        environment = {
            **clean_environment(),
            "LD_LIBRARY_PATH": ":".join(map(str, libraries)),
            "LD_PRELOAD": ":".join(map(str, preloads)),
            "CUDAGUARD_OUT": out,
            **{key: str(value) for key, value in variables.items()},
        }
        prefix = [COMMAND, "run"] if guard == "run" else []
        with subprocess.Popen(
            [*prefix, *map(str, command)],
            env=environment,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as job:
            try:
                output = job.communicate(timeout=timeout)
            except subprocess.TimeoutExpired:
                os.killpg(job.pid, signal.SIGKILL)
                raise
        stdout, stderr = (text.decode(errors="surrogateescape") for text in output)
        return Result(job.returncode, stdout, stderr, read_findings(out))


def marked(source, mark):
    """The file name and the line that ends in a comment with this mark."""
    path = TESTS / source
    pattern = re.compile(rf"(#|//|/\*) {re.escape(mark)}( \*/)?$")
    lines = [n for n, text in enumerate(path.read_text().splitlines(), 1) if pattern.search(text)]
    assert len(lines) == 1, f"{len(lines)} lines of {source} are marked {mark!r}"
    return path.name, lines[0]


def place(frame):
    return Path(frame["file"]).name, frame["line"]
