"""Graphs whose backward pass the simulator is told to fail. Usage: forward_lines.py CASE"""

import sys

import torch


class Doubled(torch.autograd.Function):
    @staticmethod
    def forward(context, tensor):
        return tensor * 2

    @staticmethod
    def backward(context, gradient):
        return gradient.cos()


weights = torch.ones(8).cuda().requires_grad_()
plain = torch.ones(8).cuda()
for step in range(3):
    hidden = weights.exp()
    if step == 2 and sys.argv[1] == "op":
        hidden = hidden.tanh()  # op
    if step == 2 and sys.argv[1] == "custom":
        hidden = Doubled.apply(hidden)  # custom
    if step == 2 and sys.argv[1] == "view":
        # The first line makes a node and launches nothing, and the second does the opposite.
        hidden = hidden.expand(4, 8)
        plain.sin()
    hidden.exp().backward(torch.ones(hidden.shape).cuda())  # backward
