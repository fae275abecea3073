"""Ten tests, of which the third poisons the context."""

import pytest
import torch
import torch.nn.functional as F


def loss(label):
    return F.cross_entropy(torch.ones(1, 3).cuda(), torch.tensor([label]).cuda())  # guilty


def test_first():
    loss(0).item()


def test_second():
    loss(1).item()


def test_third():
    loss(3)  # and never looks at the result


@pytest.mark.parametrize("number", range(4, 11))
def test_later(number):
    loss(number % 3).item()
