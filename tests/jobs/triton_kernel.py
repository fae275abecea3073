import sys

import torch
import triton
import triton.language as tl


@triton.jit
def store_one(address):
    tl.store(address.to(tl.pointer_type(tl.int32)), 1)


target = torch.zeros(1, dtype=torch.int32).cuda()
store_one[(1,)](target.data_ptr())
print(target.item())
store_one[(1,)](target.data_ptr() if "healthy" in sys.argv else 0x7000_0000_0000)  # guilty
print(target.item())
