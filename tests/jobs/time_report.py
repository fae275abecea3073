import time

import torch

logits, labels = torch.randn(8, 10).cuda(), torch.arange(8).cuda()
bad_labels = (torch.arange(8) + 3).cuda()
torch.nn.functional.cross_entropy(logits, labels)
start = time.perf_counter()
try:
    torch.nn.functional.cross_entropy(logits, bad_labels)
except RuntimeError:
    print(time.perf_counter() - start)
