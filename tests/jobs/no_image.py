import torch

tensor = torch.rand(10).cuda()
print(tensor)  # guilty
