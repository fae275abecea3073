"""Starts a Triton kernel before the import, and lets it fault afterwards, ahead of other work."""

import torch
import triton
import triton.language as tl


@triton.jit
def store_one(address):
    tl.store(address.to(tl.pointer_type(tl.int32)), 1)


target = torch.zeros(1, dtype=torch.int32).cuda()
store_one[(1,)](target.data_ptr())
torch.cuda.synchronize()

import cudaguard  # noqa: E402, F401

store_one[(1,)](0x7000_0000_0000)
(target + 1).item()
