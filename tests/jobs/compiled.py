import torch


@torch.compile
def loss_of(logits, labels):
    return torch.nn.functional.cross_entropy(logits, labels)  # guilty


loss = loss_of(torch.randn(8, 10).cuda(), (torch.arange(8) + 3).cuda())
print(loss.item())
