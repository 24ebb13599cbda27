"""Drawn chains of views, copies and elementwise ops, whose strides and verdicts are compared with real runs."""

import random

import pytest

pytest.importorskip("torch")
pytest.importorskip("expecttest")

import torch

from tests.dialects.aten.samples import Case, compare

# Each takes a tensor of rank 4, a second of the first one's shape at the start, and two of its axes.
STEPS = {
    "transpose": lambda x, y, i, j: x.transpose(i, j),
    "to channels last": lambda x, y, i, j: x.contiguous(memory_format=torch.channels_last),
    "from channels last": lambda x, y, i, j: x.permute(0, 3, 1, 2),
    "to": lambda x, y, i, j: x.to(memory_format=torch.channels_last if i % 2 else torch.contiguous_format),
    "contiguous": lambda x, y, i, j: x.contiguous(),
    "reshape": lambda x, y, i, j: x.flatten(2).reshape(x.shape),
    "step": lambda x, y, i, j: x[..., ::2],
    "cut": lambda x, y, i, j: x.narrow(i, 0, 1),
    "expand": lambda x, y, i, j: x.narrow(i, 0, 1).expand(x.shape),
    "clone": lambda x, y, i, j: x.clone(),
    "cast": lambda x, y, i, j: x.double(),
    "exp": lambda x, y, i, j: x.exp(),
    "dropout": lambda x, y, i, j: torch.dropout(x, 0.5, True),
    "flip": lambda x, y, i, j: x.flip(i),
    "roll": lambda x, y, i, j: x.roll(1, i),
    "scale": lambda x, y, i, j: torch.ones(x.shape[1], 1, 1) * x + torch.ones(x.shape[3]),
    "add": lambda x, y, i, j: x + y,
    "add to": lambda x, y, i, j: y + x,
    "stretched": lambda x, y, i, j: x.narrow(i, 0, 1) * x.contiguous(),
    "where": lambda x, y, i, j: torch.where(x.narrow(i, 0, 1).contiguous() > 0, x, 0.0),
    "outer": lambda x, y, i, j: x.narrow(i, 0, 1).contiguous() * x.narrow(j, 0, 1).contiguous(),
    "cat": lambda x, y, i, j: torch.cat([x, x], i),
    "stack": lambda x, y, i, j: torch.stack([x, x], i).flatten(i, i + 1),
    "view": lambda x, y, i, j: x.view(x.shape[0], -1).view(x.shape),
    "add in place": lambda x, y, i, j: x.add_(x.transpose(i, j)),
    "shift in place": lambda x, y, i, j: x.narrow(i, 1, x.shape[i] - 1).copy_(x.narrow(i, 0, x.shape[i] - 1)),
}


def drawn_case(seed):
    draw = random.Random(seed)
    steps = [(draw.choice(list(STEPS)), *draw.sample(range(4), 2)) for _ in range(draw.randint(2, 4))]

    def chain(x, y):
        for name, i, j in steps:
            x = STEPS[name](x, y, i, j)
        return x

    shape = [draw.choice([1, 2, 3, 3]) for _ in range(4)]
    return steps, Case(chain, (torch.zeros(shape), torch.zeros(shape)), {}, draw)


@pytest.mark.parametrize("seed", range(60))
def test_no_run_contradicts_a_chain(seed):
    steps, case = drawn_case(seed)
    outcome = compare(case)
    assert outcome.mark != "wrong", f"{steps} {case} {outcome.detail}"
