"""Common mistakes in real models. Each runs in a fork, since a fault ends the GPU.

Usage: mistakes.py [NAME...]. Each report has its mistake's name as its label.
"""

import contextlib
import ctypes
import os
import sys

import torch
import torch.nn.functional as F
from torch import nn
from transformers import BertConfig, BertForSequenceClassification, GPT2Config, GPT2LMHeadModel

SMALL = {"vocab_size": 100, "attn_implementation": "eager"}


def gpt2():
    return GPT2LMHeadModel(
        GPT2Config(
            n_layer=1, n_head=2, n_embd=64, n_positions=32, bos_token_id=0, eos_token_id=0, **SMALL
        )
    )


def bert():
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 2}
    return BertForSequenceClassification(BertConfig(num_hidden_layers=1, **sizes, **SMALL))


def train(model, good, bad):
    """The bad batch is the third of the second epoch."""
    model.cuda().eval()
    for epoch in range(2):
        for step, batch in enumerate([good, good, bad if epoch else good]):  # noqa: B007
            model(**{key: value.cuda() for key, value in batch.items()})  # guilty
    torch.cuda.synchronize()


def ones(*shape, at=None, value=None):
    tensor = torch.ones(shape, dtype=torch.long)
    if at:
        tensor[at] = value
    return tensor


def long_sequence():
    train(gpt2(), {"input_ids": ones(2, 32)}, {"input_ids": ones(2, 40)})


def added_token():
    train(gpt2(), {"input_ids": ones(4, 8)}, {"input_ids": ones(4, 8, at=(2, 5), value=100)})


def negative_padding():
    train(gpt2(), {"input_ids": ones(4, 8)}, {"input_ids": ones(4, 8, at=(3, 7), value=-1)})


def token_type():
    good = {"input_ids": ones(4, 8)}
    train(bert(), good, {**good, "token_type_ids": ones(4, 8, at=(1, 6), value=2)})


def few_outputs():
    good = {"input_ids": ones(4, 8)}
    train(bert(), good, {**good, "labels": torch.tensor([0, 1, 4, 0])})


class Scored(nn.Module):
    def __init__(self, criterion):
        super().__init__()
        self.head = nn.ModuleDict({"criterion": criterion})

    def forward(self, scores, target):
        return self.head["criterion"](scores, target)


def counted_from_one():
    good = {"scores": torch.zeros(3, 3), "target": ones(3)}
    train(Scored(nn.CrossEntropyLoss()), good, {**good, "target": torch.tensor([1, 2, 3])})


def mask():
    good = {"scores": torch.zeros(2, 21, 8, 8), "target": ones(2, 8, 8)}
    bad = {
        "scores": torch.empty(16, 3, 512, 512),
        "target": ones(16, 512, 512, at=(1, 20, 7), value=255),
    }
    train(Scored(nn.CrossEntropyLoss()), good, bad)


def flattened():
    def loss(scores, target):
        return F.cross_entropy(scores.view(-1, 5), target.view(-1))

    model = Scored(nn.Identity())
    model.forward = loss
    good = {"scores": torch.zeros(4, 8, 5), "target": ones(4, 8)}
    train(model, good, {**good, "target": ones(4, 8, at=(2, 3), value=9)})


def logits_to_bce():
    good = {"scores": torch.zeros(4, 1), "target": torch.zeros(4, 1)}
    train(Scored(nn.BCELoss()), good, {**good, "scores": torch.tensor([[0.5], [2.5], [-1], [0]])})


class Sampler(nn.Module):
    def forward(self, probabilities):
        return torch.multinomial(probabilities, 3, replacement=True)


def nan_in_sampling():
    bad = torch.ones(2, 5)
    bad[1, 3] = float("nan")
    train(Sampler(), {"probabilities": torch.ones(2, 5)}, {"probabilities": bad})


for name in sys.argv[1:]:
    if os.fork() == 0:
        ctypes.CDLL(None).cudaguard_set_label(name.encode())
        with contextlib.suppress(torch.AcceleratorError):
            globals()[name]()
        os._exit(0)
    os.wait()
