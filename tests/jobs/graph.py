import sys

import torch

torch.manual_seed(0)
logits = torch.randn(8, 10).cuda()
labels = torch.zeros(8, dtype=torch.long).cuda()
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    loss = torch.nn.functional.cross_entropy(logits * 2, labels)  # captured
graph.replay()
print("replayed", loss.item())
labels.copy_(torch.arange(8) + (0 if "healthy" in sys.argv else 3))
graph.replay()  # guilty
print(loss.item())
