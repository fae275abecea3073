import sys

import torch

GIB = 1 << 30


def take(gibibytes):
    return torch.empty(int(gibibytes * GIB), dtype=torch.uint8, device="cuda")  # guilty


if sys.argv[1] == "exhausted":
    kept = [take(3), take(3), take(3), take(3)]
elif sys.argv[1] == "cured":
    take(6)  # freed at once, and cached
    kept = take(8)
    print("retries:", torch.cuda.memory_stats()["num_alloc_retries"])
    raise KeyError("another reason")
elif sys.argv[1] == "fragmented":
    take(9)  # cached as one block, which the pieces below split
    pieces = [take(1) for _ in range(8)]
    del pieces[::2]
    take(2.5)
elif sys.argv[1] == "huge":
    take(float(sys.argv[2]))
elif sys.argv[1] == "caught":
    small = take(0.001)
    try:
        take(50)
    except RuntimeError:
        small.zero_()
    raise KeyError("another reason")
