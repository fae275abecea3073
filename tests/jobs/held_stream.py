"""A loss is computed while another stream waits for the host, which goes on only afterwards."""

import ctypes
import sys

import torch
import torch.nn.functional as F

scores, labels = torch.zeros(64, 10).cuda(), (torch.arange(64) % 10).cuda()
last = (torch.arange(64) % (10 if "healthy" in sys.argv else 11)).cuda()
F.cross_entropy(scores, labels)  # loading its kernels may wait for the GPU
flag, held = torch.zeros(1, dtype=torch.int32).pin_memory(), torch.cuda.Stream()
wait_for_value = ctypes.CDLL("libcuda.so.1").cuStreamWaitValue32_v2
assert wait_for_value(*map(ctypes.c_void_p, (held.cuda_stream, flag.data_ptr())), 1, 0) == 0
try:
    F.cross_entropy(scores, last)  # guilty
finally:
    flag[0] = 1
torch.cuda.synchronize()
print("released")
