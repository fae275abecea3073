"""Python stacks, on each real interpreter."""

import json
import shutil
import sys

import pytest
from harness import JOBS, PROGRAMS, PYTHONS, marked, place, run

CLIENT = PROGRAMS / "libclient.so"
CALL = f"import ctypes; ctypes.CDLL({str(CLIENT)!r}).fault()"


@pytest.mark.sanitized
@pytest.mark.parametrize("version", PYTHONS)
@pytest.mark.parametrize("where", ["main", "thread"])
def test_the_stack_is_the_interpreters_own(download, version, where):
    python = download(f"python-{version}") / "bin/python"
    result = run(python, JOBS / "stacks.py", CLIENT, where, LC_ALL="C.UTF-8")
    frames = result.error["stacks"]["python"]
    expected = json.loads(result.stdout.splitlines()[0])
    assert [[frame["file"], frame["line"], frame["function"]] for frame in frames] == expected
    assert place(result.error["python_site"]) == marked("jobs/stacks.py", "guilty")


def test_an_extension_with_lines_is_the_site():
    result = run(sys.executable, "-c", CALL)
    assert place(result.error["site"]) == marked("programs/runtime_client.c", "guilty: client")
    assert "  python  called from <string>:1 in <module>\n" in result.stderr


@pytest.fixture
def packages(tmp_path):
    """Two installed packages that fault: one of the user's, and a trainer library."""
    folder = tmp_path / "lib/site-packages"
    (folder / "torch").mkdir(parents=True)
    shutil.copy(CLIENT, folder / "torch")
    native = f"import ctypes\ndef loss():\n    ctypes.CDLL('{folder}/torch/libclient.so').fault()"
    (folder / "torch/__init__.py").write_text(native)
    for name in ("my_model", "transformers"):
        (folder / name).mkdir()
        (folder / name / "__init__.py").write_text("import torch\ndef train():\n    torch.loss()\n")
        (tmp_path / f"use_{name}.py").write_text(f"import {name}\n{name}.train()\n")
    return {"cwd": tmp_path, "PYTHONPATH": folder}


def test_an_installed_package_is_the_users_code(packages):
    result = run(sys.executable, "use_my_model.py", **packages)
    assert "  --> my_model/__init__.py:3 in train\n    3 |     torch.loss()\n" in result.stderr


def test_a_trainer_library_is_shown_beside_the_users_line(packages):
    result = run(sys.executable, "use_transformers.py", **packages)
    assert place(result.error["site"]) == ("use_transformers.py", 2)
    assert "  inside  transformers/__init__.py:3 in train\n" in result.stderr


def test_the_setting_makes_a_package_a_framework(packages):
    result = run(sys.executable, "use_my_model.py", CUDAGUARD_FRAMEWORKS="my_model", **packages)
    assert place(result.error["site"]) == ("use_my_model.py", 2)


def test_a_label_through_ctypes():
    label = "import ctypes; ctypes.CDLL(None).cudaguard_set_label(b'step 1200'); "
    assert run(sys.executable, "-c", label + CALL).error["label"] == "step 1200"


def test_a_file_that_took_descriptor_2_gets_no_report(tmp_path):
    script = f"import os; os.close(2); data = open('data', 'w'); print(data.fileno()); {CALL}"
    result = run(sys.executable, "-c", script, cwd=tmp_path)
    assert "2" in result.stdout.split() and result.error
    assert (tmp_path / "data").read_text() == ""


PROBE = "import ctypes; ctypes.CDLL('libcuda.so.1').cuInit(0); "


@pytest.mark.parametrize("guard", ["preload", "run"])
def test_a_probe_does_not_become_the_reason_for_another_failure(guard):
    result = run(sys.executable, "-c", PROBE + "1 / 0", guard=guard, CUDA_VISIBLE_DEVICES="")
    assert result.errors == [] and "cudaguard: error" not in result.stderr
    assert "It may not be why the job failed." in result.stderr


def test_run_reports_a_held_error_that_the_output_names():
    script = PROBE + "raise SystemExit('CUDA_ERROR_NO_DEVICE')"
    result = run(sys.executable, "-c", script, guard="run", CUDA_VISIBLE_DEVICES="")
    assert (result.error["cause"], result.reports) == ("device.none", 1)


def test_an_autotuners_refused_launch_is_held():
    script = """
import ctypes
driver = ctypes.CDLL('libcuda.so.1')
context = ctypes.c_void_p()
driver.cuInit(0), driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
driver.cuCtxSetCurrent(context)
def benchmark_all_configs():
    print(driver.cuLaunchKernel(None, 1, 1, 1, 1, 1, 1, 0, None, None, None))
benchmark_all_configs()
"""
    result = run(sys.executable, "-c", script)
    assert (result.stdout, result.stderr) == ("400\n", "")
    assert [one["severity"] for one in result.findings] == ["note"]


WORKER = """\
import multiprocessing.pool, threading, transformers
from concurrent.futures import ThreadPoolExecutor
"""


@pytest.mark.sanitized
@pytest.mark.parametrize(
    "wait",
    [
        "thread = threading.Thread(target=transformers.train); thread.start(); thread.join()",
        "ThreadPoolExecutor().submit(transformers.train).result()",
        "multiprocessing.pool.ThreadPool(2).apply(transformers.train)",
    ],
)
def test_a_worker_with_none_of_the_users_code_names_the_line_that_waits(packages, wait):
    (packages["cwd"] / "job.py").write_text(WORKER + wait)
    error = run(sys.executable, "job.py", **packages).error
    assert (error["certainty"], place(error["site"])) == ("likely", ("job.py", 3))
    assert error["library_site"]["function"] == "train"


def test_a_worker_that_nobody_waits_for_names_the_frameworks_line(packages):
    script = """\
import os, queue, time, torch
from concurrent.futures import ThreadPoolExecutor
pool, gate = ThreadPoolExecutor(1), queue.SimpleQueue()
pool.submit(gate.get), pool.submit(torch.loss), pool.submit(os._exit, 1)
gate.put(None)
time.sleep(100)
"""
    error = run(sys.executable, "-c", script, **packages).error
    assert error["site"]["function"] == "loss" and "worker thread" in error["notes"][-1]
