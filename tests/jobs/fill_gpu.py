import torch

kept = []
share = torch.cuda.get_device_properties(0).total_memory // 10
while True:
    kept.append(torch.empty(share, dtype=torch.uint8, device="cuda"))  # guilty
