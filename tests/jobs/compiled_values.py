"""A bad index for a compiled kernel. Usage: compiled_values.py CASE"""

import sys

import torch
import torch.nn.functional as F

table = torch.zeros(100, 16).cuda()
indices = torch.arange(24)
indices[2], indices[13] = (-100 if sys.argv[1] in ("loss", "subscript") else 2), 123
functions = {
    "embedding": lambda ids: F.embedding(ids.view(4, 6), table) * 2,
    "dynamic": lambda ids: F.embedding(ids, table) * 2,
    "subscript": lambda ids: table[ids] * 2,
    "loss": lambda ids: F.nll_loss(table.view(16, 100).repeat(2, 1)[:24], ids),
    "computed": lambda ids: F.embedding(ids // 2 + 90, table) * 2,
}
indices = indices.cuda()
if sys.argv[1] == "dynamic":
    torch._dynamo.mark_dynamic(indices, 0)
print(torch.compile(functions[sys.argv[1]])(indices).cpu())
