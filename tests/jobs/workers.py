"""Gives a worker thread one of PyTorch's functions to run, so no line here is on its stack."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import torch

LOSS = torch.nn.functional.cross_entropy
BATCH = torch.randn(8, 10).cuda(), (torch.arange(8) + 3).cuda()


def join(thread):
    thread.start(), thread.join()  # thread


if sys.argv[1] == "thread":
    join(threading.Thread(target=LOSS, args=BATCH))
else:
    ThreadPoolExecutor().submit(LOSS, *BATCH).result()  # pool
