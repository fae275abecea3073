import sys

import cupy

store_one = cupy.RawKernel('extern "C" __global__ void store_one(int *p) { *p = 1; }', "store_one")
values = cupy.arange(8, dtype=cupy.int32)
target = values.data.ptr if "healthy" in sys.argv else 0x7000
store_one((1,), (1,), (cupy.uint64(target),))  # guilty
print((values * 2).sum())
