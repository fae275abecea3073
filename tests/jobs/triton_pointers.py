"""Gives a Triton kernel a bad pointer. Usage: triton_pointers.py CASE"""

import ctypes
import sys

import torch
import triton
import triton.language as tl

SIZE = 1 << 24


@triton.jit
def blur(output, image, count):
    offsets = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(
        output + offsets, tl.load(image.to(tl.pointer_type(tl.float32)) + offsets), offsets < count
    )


output = torch.empty(SIZE, device="cuda")
tensor = torch.empty(SIZE, device="cuda")  # made
on_host = (ctypes.c_float * SIZE)()
# The launcher checks a tensor, but passes a number on as it is.
image = {
    "null": torch.empty(0, device="cuda"),
    "host": ctypes.addressof(on_host),
}.get(sys.argv[1], tensor.data_ptr())
if sys.argv[1] == "deleted":
    del tensor  # freed
    torch.cuda.empty_cache()
count = SIZE * 64 if sys.argv[1] == "overrun" else SIZE
blur[(count // 256,)](output, image, count)  # guilty
torch.cuda.synchronize()
