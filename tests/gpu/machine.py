"""The machine that is checked: its GPU, its nvcc and its Python packages."""

import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import threading
from collections import defaultdict
from pathlib import Path

import harness
from harness import BUILD, PROGRAMS, ROOT, TESTS

from gpu.case import NotRun

DESCRIBE_GPU = """
import ctypes, json
driver, name = ctypes.CDLL("libcuda.so.1"), ctypes.create_string_buffer(128)
def ask(function, *arguments):
    answer = ctypes.c_int()
    assert function(ctypes.byref(answer), *arguments) == 0
    return answer.value
assert driver.cuInit(0) == 0 and driver.cuDeviceGetName(name, 128, 0) == 0, "CUDA does not start"
major, minor = (ask(driver.cuDeviceGetAttribute, attribute, 0) for attribute in (75, 76))
print(json.dumps({"gpu": name.value.decode(), "architecture": major * 10 + minor,
    "gpus": ask(driver.cuDeviceGetCount), "driver": ask(driver.cuDriverGetVersion)}))
"""
LIST_PACKAGES = """
import importlib.metadata, json
found = {one.name.lower(): one.version for one in importlib.metadata.distributions()}
print(json.dumps({name: found[name] for name in found if name.startswith(
    ("cupy", "jax", "lightning", "numba", "nvidia-cudnn", "nvidia-nccl", "torch", "tr"))}))
"""


class Machine:
    def __init__(self, python, simulator):
        self.python, self.simulator = python, simulator
        self.scratch = tempfile.TemporaryDirectory(prefix="cudaguard-check-")
        self.nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
        toolkit = Path(self.nvcc or "/").resolve().parent.parent
        self.runtime_folders = [toolkit / "lib64", toolkit / "lib"]
        own = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
        self.libraries = [*([simulator] if simulator else own), BUILD / "libdw"]
        self.build_locks, self.built = defaultdict(threading.Lock), set()

        described = self.run(sys.executable, "-c", DESCRIBE_GPU, guard=None)
        if described.status:
            raise NotRun(f"No GPU can be used: {described.stderr.splitlines()[-1:]}")
        self.facts = {
            "simulated": bool(simulator),
            **json.loads(described.stdout),
            "system": platform.platform(),
            "nvcc": self.nvcc and subprocess.getoutput(f"'{self.nvcc}' --version").split("\n")[-1],
            "packages": json.loads(subprocess.check_output([python, "-c", LIST_PACKAGES])),
        }

    def need_packages(self, *names):
        for name in names:
            if not any(f"{one}-".startswith(f"{name}-") for one in self.facts["packages"]):
                raise NotRun(f"{name} is not installed")

    def need_real_gpu(self):
        if self.simulator:
            raise NotRun("the simulated GPU cannot run this")

    def options(self):
        """For the harness, to run one of the programs that are built here."""
        return {"libraries": [*self.libraries, *self.runtime_folders]}

    def run(self, *command, **options):
        return harness.run(*command, **{**self.options(), "timeout": 90, **options})

    def python_options(self):
        """The packages bring CUDA libraries of their own, which the toolkit's must not hide."""
        scratch = Path(self.scratch.name)
        return {
            **harness.compiler_caches(scratch),
            **(harness.simulated_torch(scratch, sim=self.simulator) if self.simulator else {}),
            "libraries": self.libraries,
            "cwd": scratch,
            "CUPY_CACHE_DIR": scratch / "cupy",
            "OMP_NUM_THREADS": 1,
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        }

    def run_python(self, *arguments, **options):
        return self.run(self.python, *arguments, **{**self.python_options(), **options})

    def build(self, name, *flags, source=None):
        """Builds a program once. NAME-static has NVIDIA's runtime inside, as by default."""
        if not self.nvcc:
            raise NotRun("nvcc is not installed")
        is_static = name.endswith("-static")
        if is_static:
            self.need_real_gpu()
        source = TESTS / "programs" / (source or name.removesuffix("-static") + ".cu")
        architecture = self.facts["architecture"]
        flags = flags or [f"-gencode=arch=compute_{architecture},code=sm_{architecture}"]
        # By its full name, since NVIDIA's wheels have no libcudart.so.
        runtime = [] if is_static else ["-cudart=none", "-Xlinker=-l:libcudart.so.13"]
        folders = [f"-L{folder}" for folder in self.runtime_folders]
        command = [self.nvcc, "-g", "-w", source, "-o", PROGRAMS / name, f"-I{ROOT}/include"]
        with self.build_locks[name]:
            if name not in self.built:
                PROGRAMS.mkdir(exist_ok=True)
                result = self.run(*command, *flags, *runtime, *folders, "-ldl", guard=None)
                assert result.status == 0, result.stderr
                self.built.add(name)
        return PROGRAMS / name

    def driver_file(self):
        ask = "import ctypes; ctypes.CDLL('libcuda.so.1'); print(open('/proc/self/maps').read())"
        words = self.run(sys.executable, "-c", ask, guard=None).stdout.split()
        return next(word for word in words if "/libcuda.so" in word)
