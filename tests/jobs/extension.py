"""Gives a C++ extension a bad tensor. Usage: extension.py CASE LIBRARY_WITH_THE_KERNEL"""

import sys
from pathlib import Path

import torch
from torch.utils.cpp_extension import load

SIZE = 1 << 24
case, kernels = sys.argv[1:]
source = Path(__file__).with_name("extension_ops.cpp")
load(
    "example",
    [str(source)],
    extra_cflags=["-Wall", "-Werror"],
    extra_ldflags=[kernels],
    is_python_module=False,
)

output = torch.empty(SIZE, device="cuda")
size = {"null": 0, "short": 1000}.get(case, SIZE)
image = torch.empty(size, device="cpu" if case == "host" else "cuda")  # made
torch.ops.example.remember(image)
if case in ("deleted", "cached", "reused"):
    del image  # freed
if case == "deleted":
    torch.cuda.empty_cache()
if case == "reused":
    other = torch.empty(SIZE, device="cuda")  # reused
torch.ops.example.blur(output)  # guilty
torch.cuda.synchronize()
