"""Looks up a row that is not there, in each shape of compiled code."""

import sys

import torch

TABLE = torch.randn(10, 4).cuda()
IDS = (torch.arange(8) + 3).cuda()


@torch.compile(
    fullgraph=True,
)
def several_lines(ids):
    """rows = nothing(
    in particular"""
    shifted = ids + 1
    rows = torch.nn.functional.embedding(shifted, TABLE)  # lines
    return rows.relu() * 2


@torch.compile
def after_a_break(ids):
    shifted = ids + 1
    torch._dynamo.graph_break()
    scale = shifted.float().sin()
    rows = torch.nn.functional.embedding(shifted, TABLE)  # break
    return rows * scale[:, None]


class Model(torch.nn.Module):
    def forward(self, ids):
        return torch.nn.functional.embedding(ids, TABLE).relu()  # module


def only_pytorchs(ids):
    model = torch.compile(torch.nn.Embedding(10, 4).cuda())
    return model(ids)  # pytorch


CASES = {
    "lines": several_lines,
    "break": after_a_break,
    "module": torch.compile(Model()),
    "pytorch": only_pytorchs,
}
print(CASES[sys.argv[1]](IDS).sum().item())
