"""The Python side of `cudaguard doctor`. Runs on any Python from 3.6, with one argument.

It writes a line of JSON to descriptor 3 after each step, so that a crash keeps what came before.
An exception goes to standard error, where doctor reads it as it would a log.
"""

import glob
import importlib
import importlib.util
import json
import os
import re
import shutil
import sys
import sysconfig
from typing import Any

facts = {}  # type: dict[str, Any]


def report(**more: Any) -> None:
    facts.update(more)
    os.write(3, json.dumps(facts).encode() + b"\n")


def triton_needs() -> Any:
    """Triton compiles a launcher in C when it first runs a kernel. It looks where this does."""
    named = os.environ.get("CC") or None
    compiler = shutil.which(named) if named else shutil.which("gcc") or shutil.which("clang")
    # Debian's own scheme names a folder under /usr/local, which has no headers.
    scheme = getattr(sysconfig, "get_default_scheme", lambda: "posix_prefix")()
    include = sysconfig.get_paths("posix_prefix" if scheme == "posix_local" else scheme)["include"]
    has_headers = os.path.isfile(os.path.join(include, "Python.h"))
    needs = {"compiler": compiler, "cc": named, "include": include, "has_headers": has_headers}
    return {key: value for key, value in needs.items() if value is not None}


def environment() -> None:
    folders = [one for one in sys.path if one.endswith("-packages") and os.path.isdir(one)]
    packages = {}  # type: dict[str, str]
    for folder in reversed(folders):
        for entry in os.listdir(folder):
            record = re.match(r"([^-]+)-([^-]+)\.dist-info$", entry)
            if record:
                packages[record.group(1).lower()] = record.group(2)
    frameworks = [
        name
        for name in ("torch", "tensorflow", "jax", "cupy")
        if any(os.path.isdir(os.path.join(folder, name)) for folder in folders)
    ]
    version = ".".join(map(str, sys.version_info[:3]))
    report(path=sys.executable, version=version, prefix=sys.prefix, folders=folders)
    report(packages=packages, frameworks=frameworks)
    if any(os.path.isdir(os.path.join(folder, "triton")) for folder in folders):
        report(triton=triton_needs())


def torch(torch: Any) -> None:
    report(cuda=torch.version.cuda, built_with_cuda=bool(torch.version.cuda))
    flags = getattr(torch._C, "_cuda_getArchFlags", lambda: "")()
    report(architectures=(flags or "").split(), sees_gpu=torch.cuda.is_available())
    if facts["sees_gpu"]:
        report(device_count=torch.cuda.device_count(), current_device=torch.cuda.current_device())
        report(kernel_runs=False)
        torch.ones(4).cuda().add_(1).cpu()
        report(kernel_runs=True)


def tensorflow(tensorflow: Any) -> None:
    build: Any = getattr(tensorflow.sysconfig, "get_build_info", dict)()
    report(cuda=build.get("cuda_version"), built_with_cuda=tensorflow.test.is_built_with_cuda())
    report(architectures=list(build.get("cuda_compute_capabilities", [])))
    devices = importlib.import_module("tensorflow.python.client.device_lib").list_local_devices()
    count = sum(device.device_type == "GPU" for device in devices)
    report(sees_gpu=count > 0, device_count=count)
    if count:
        report(current_device=0, kernel_runs=False)
        with tensorflow.device("/gpu:0"):
            total = tensorflow.random_uniform([4]) if facts["version"] < "2" else None
            if total is None:
                tensorflow.random.uniform([4]).numpy()
            else:
                tensorflow.Session().run(total)
        report(kernel_runs=True)


def jax_cuda_version() -> str:
    """JAX's own warning calls it CPU-only whenever its plug-in fails, so the files are asked."""
    for major in ("13", "12"):
        if importlib.util.find_spec(f"jax_cuda{major}_plugin"):
            return major
    # Before the plug-ins, jaxlib itself had CUDA.
    folder = importlib.import_module("jaxlib").__path__[0]
    return "11 or 12" if glob.glob(os.path.join(glob.escape(folder), "cuda", "*.so")) else ""


def jax(jax: Any) -> None:
    cuda = jax_cuda_version()
    report(cuda=cuda or None, built_with_cuda=bool(cuda))
    gpus = [device for device in jax.devices() if device.platform in ("gpu", "cuda")]
    report(sees_gpu=bool(gpus), device_count=len(gpus))
    if gpus:
        report(current_device=gpus[0].id, kernel_runs=False)
        (jax.numpy.ones(4) + 1).block_until_ready()
        report(kernel_runs=True)


def cupy(cupy: Any) -> None:
    runtime = cupy.cuda.runtime
    report(built_with_cuda=True, sees_gpu=False)
    count = runtime.getDeviceCount()
    version = runtime.runtimeGetVersion()
    report(cuda=f"{version // 1000}.{version % 1000 // 10}", sees_gpu=count > 0, device_count=count)
    report(current_device=runtime.getDevice(), kernel_runs=False)
    (cupy.ones(4) + 1).get()
    report(kernel_runs=True)


def main(subject: str) -> None:
    # A file in the working folder must not stand in for a framework.
    sys.path[:] = [folder for folder in sys.path if folder]
    if subject == "environment":
        environment()
        return
    # Take no more of a shared GPU than is needed, and leave no files behind.
    os.environ.update(TF_FORCE_GPU_ALLOW_GROWTH="true", XLA_PYTHON_CLIENT_PREALLOCATE="false")
    os.environ.update(CUPY_CACHE_IN_MEMORY="1", CUDA_CACHE_DISABLE="1")
    report(name=subject, imports=False)
    module = importlib.import_module(subject)
    report(imports=True, version=str(module.__version__))
    globals()[subject](module)


main(sys.argv[1])
