"""An allocation fails. The first argument says what the script does then, and the second how it
ends. It prints PyTorch's message, and needs no PyTorch."""

import ctypes
import sys
import traceback

runtime = ctypes.CDLL("libcudart.so.13")
handling, ending = sys.argv[1:]


def allocate(size):
    if runtime.cudaMalloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(size)) != 0:
        raise RuntimeError("CUDA out of memory. Tried to allocate 1024.00 GiB")


try:
    allocate(1 << 40)
except RuntimeError as error:
    if handling == "reraise":
        raise
    if handling == "chain":
        raise ValueError("the batch is too large") from error
    if handling in ("print", "retry"):
        print("skipping a batch:", error, file=sys.stderr)
    if handling == "retry":
        allocate(1 << 20)
    if handling == "traceback":
        traceback.print_exc()

if ending == "raise":
    raise ValueError("another reason")
sys.exit(int(ending))
