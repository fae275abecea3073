"""Prints the kernels that one cuBLAS or cuDNN call runs, then runs it again ahead of a fault."""

import sys

import torch

images = torch.randn(8, 16, 32, 32, device="cuda")
weights = torch.randn(16, 16, 3, 3, device="cuda")
bad_index = torch.tensor([99], device="cuda")


def work():
    return images @ images if sys.argv[1] == "cublas" else torch.conv2d(images, weights)


work()
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
    work()
    torch.cuda.synchronize()
for event in profile.events():
    if event.device_type == torch.autograd.DeviceType.CUDA:
        print(event.name, flush=True)
work()
images[bad_index]  # its assertion names no kernel, so every open launch is listed
torch.cuda.synchronize()
