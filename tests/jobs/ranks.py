"""Four ranks that meet after each step. Rank 2 gets a bad label."""

import os
import sys

import torch
import torch.distributed as dist
import torch.nn.functional as F

rank = int(os.environ.get("RANK") or os.environ["OMPI_COMM_WORLD_RANK"])
dist.init_process_group("gloo", f"file://{sys.argv[1]}", rank=rank, world_size=4)
model = torch.nn.Linear(20, 10).cuda()
for number in range(3):
    labels = torch.arange(64) % 10
    if number == 2 and rank == 2:
        labels[3] = 10
    loss = F.cross_entropy(model(torch.randn(64, 20).cuda()), labels.cuda())  # guilty
    dist.all_reduce(loss.detach().cpu())
