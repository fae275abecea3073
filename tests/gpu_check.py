"""Checks cudaguard on this machine's GPU, and writes a file to send back. Needs no network.

It runs the scenarios, asks CUDA the questions that its documents leave open, and times a loop of
launches under each tool. Run it through `tools/test --gpu`.
"""

import argparse
import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from expectations import SCENARIOS, STATIC_SCENARIOS
from harness import BUILD, PROGRAMS, ROOT, clean_environment, run

EXPERIMENTS = {
    "What flushes an assertion's text, and by which route?": ["assertion-flush", "assertion-route"],
    "What still answers after a fault?": ["after-assert", "after-illegal-address"],
    "May a thread wait for its stream during another's global capture?": [
        "query-in-capture",
        "query-in-capture-relaxed",
        "sync-in-capture",
        "sync-in-capture-relaxed",
    ],
    "When is CUDA_LAUNCH_BLOCKING read?": ["blocking-set-before-start", "blocking-set-after-start"],
}


def observe(*command, **options):
    try:
        result = run(*command, timeout=120, **options)
    except subprocess.TimeoutExpired:
        return {"status": "timed out"}
    keys = ("cause", "severity", "certainty", "api", "kernel", "evidence")
    return {
        "status": result.status,
        "stdout": result.stdout.splitlines()[:40],
        "stderr": result.stderr.splitlines()[:40],
        "findings": [{key: found.get(key) for key in keys} for found in result.findings],
    }


def run_scenarios(scenarios, libraries):
    outcomes = {}
    for scenario in scenarios:
        try:
            scenario.check(libraries=libraries, timeout=120)
            outcome = "passed"
        except (AssertionError, KeyError, subprocess.TimeoutExpired) as problem:
            outcome = f"failed: {problem!r}"
        print(f"{scenario}: {outcome.split(':')[0]}", flush=True)
        outcomes[str(scenario)] = outcome
    return outcomes


def ask_libraries(libraries, python):
    """In trace mode, a fault makes the shim list the launches that it saw and did not see end."""
    if not python or subprocess.run([python, "-c", "import torch"], capture_output=True).returncode:
        return "not asked: needs --python with PyTorch"
    job = ROOT / "tests/jobs/library_launches.py"
    answers = {}
    for library in ("cublas", "cudnn"):
        result = run(python, job, library, libraries=libraries, CUDAGUARD_MODE="trace")
        seen = [one.get("kernel") for found in result.errors for one in found.get("suspects", [])]
        answers[library] = {"profiler saw": result.stdout.splitlines(), "shim saw": seen}
    return answers


def ask_questions(libraries, simulated, python):
    def unguarded(name, **variables):
        return observe(PROGRAMS / "questions", name, guard=None, libraries=libraries, **variables)

    def static(program, name, **variables):
        if simulated:
            return "not asked: NVIDIA's static runtime cannot run on the simulated GPU"
        return observe(PROGRAMS / program, name, libraries=libraries, **variables)

    answers = {
        question: {name: unguarded(name) for name in names}
        for question, names in EXPERIMENTS.items()
    }
    answers["Does CUDA_LAUNCH_BLOCKING cover copies?"] = {
        f"set to {value}": unguarded("copies", CUDA_LAUNCH_BLOCKING=value) for value in "01"
    }
    answers["Does a hooked cuLaunchKernel's error reach cudaGetLastError?"] = static(
        "faults-static", "checked"
    )
    answers["Does a static runtime launch through the public entry points?"] = static(
        "faults-static", "assert"
    )
    answers["Do cuBLAS and cuDNN?"] = ask_libraries(libraries, python)
    for loading in ("LAZY", "EAGER"):
        answers[f"Which driver call gives 209, under {loading} loading?"] = static(
            "faults-no-image", "checked", CUDA_MODULE_LOADING=loading
        )
        answers[f"Which gives 222, under {loading} loading?"] = observe(
            PROGRAMS / "routes",
            "linked",
            write_future_ptx(),
            libraries=libraries,
            CUDA_MODULE_LOADING=loading,
        )
    return answers


def write_future_ptx():
    path = BUILD / "future.ptx"
    path.write_text(".version 9.9\n.target sm_75\n.address_size 64\n.visible .entry k() { ret; }\n")
    return path


def time_launches(libraries):
    """Microseconds for each launch of a tiny kernel: the median of five runs."""

    def median(*prefix, **options):
        runs = [
            run(*prefix, PROGRAMS / "questions", "time", libraries=libraries, **options)
            for _ in range(5)
        ]
        if any(one.status for one in runs):
            return f"failed: {runs[0].stdout}{runs[0].stderr}"
        lines = [line for one in runs for line in one.stdout.splitlines() if line[:1].isdigit()]
        return statistics.median(map(float, lines))

    sanitizer = shutil.which("compute-sanitizer")
    return {
        "unguarded": median(guard=None),
        "CUDA_LAUNCH_BLOCKING": median(guard=None, CUDA_LAUNCH_BLOCKING=1),
        "cudaguard": median(),
        "compute-sanitizer": median(sanitizer, guard=None) if sanitizer else "not installed",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=ROOT / "cudaguard-gpu-check.json")
    parser.add_argument("--python", help="a Python with PyTorch, to ask about cuBLAS and cuDNN")
    parser.add_argument("--simulated", action="store_true", help="check this script itself")
    options = parser.parse_args()
    own_path = clean_environment().get("LD_LIBRARY_PATH", "").split(os.pathsep)
    libraries = (
        [BUILD / "sim"] if options.simulated else [BUILD / "nvidia", *filter(None, own_path)]
    )

    described = run(PROGRAMS / "questions", "describe", guard=None, libraries=libraries)
    if described.status:
        print(f"{described.stdout}{described.stderr}This needs a GPU and a driver for CUDA 13.")
        return 2
    gpu = dict(
        zip(
            ("name", "capability", "count", "driver", "runtime"),
            described.stdout.splitlines(),
            strict=True,
        )
    )
    scenarios = [one for one in SCENARIOS if one.gpus <= int(gpu["count"])]
    outcomes = run_scenarios(scenarios + ([] if options.simulated else STATIC_SCENARIOS), libraries)
    report = {
        "simulated": options.simulated,
        "gpu": gpu,
        "machine": platform.platform(),
        "scenarios": outcomes,
        "questions": ask_questions(libraries, options.simulated, options.python),
        "microseconds per launch": time_launches(libraries),
    }
    options.output.write_text(json.dumps(report, indent=1) + "\n")
    failed = sum(outcome != "passed" for outcome in outcomes.values())
    print(f"{len(outcomes) - failed} passed, {failed} failed")
    print(f"Please send back {options.output}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
