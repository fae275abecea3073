import torch

logits = torch.randn(8, 10).cuda().requires_grad_()
labels = torch.zeros(8, dtype=torch.long).cuda()
loss = torch.nn.functional.nll_loss(logits, labels)
labels.data.copy_(torch.arange(8) + 3)  # unseen by autograd, so only the backward kernel fails
loss.backward()  # guilty
print(logits.grad.cpu())
