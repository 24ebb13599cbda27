"""What PyTorch's own samples do not reach: elements that become indices, writes in place, and layouts of models."""

import random

import pytest

pytest.importorskip("torch")
pytest.importorskip("expecttest")

import torch

from tests.dialects.aten.samples import Case, Outcome, compare


def outcome_of(function, *shape):
    """Each size that is a name is a dim from 1 to 4."""
    case = Case(function, (torch.zeros([1] * len(shape)),), {}, random.Random(0))
    case.shapes, case.orders = {0: list(shape)}, {0: list(range(len(shape)))}
    case.dims = {size: (1, 4) for size in shape if isinstance(size, str)}
    return compare(case)


def places(x):
    return torch.arange(x.shape[0])


def square_of_zeros(x):
    return x.new_zeros(x.shape[0], x.shape[0], dtype=torch.long)


def through_diagonal(x):
    table = square_of_zeros(x)
    table.diagonal().copy_(places(x))
    return table


# Each gives indices that fit a table of 3 at some sizes and not at others.
INDICES = {
    "add with alpha": lambda x: torch.add(places(x), 1, alpha=2),
    "rsub": lambda x: 4 - places(x) - x.shape[0],
    "left shift": lambda x: places(x) << 1,
    "right shift": lambda x: (places(x) + 3) >> 1,
    "fmod": lambda x: torch.fmod(places(x) - 6, 7) + x.shape[0],
    "in place": lambda x: places(x).mul_(2).clamp_(max=5),
    "masked_fill_": lambda x: places(x).masked_fill_(places(x) == 1, 7),
    "eye": lambda x: torch.eye(x.shape[0], dtype=torch.long) * x.shape[0],
    "diagonal": through_diagonal,
    "fill_diagonal_": lambda x: square_of_zeros(x).fill_diagonal_(x.shape[0]),
    "select_scatter": lambda x: square_of_zeros(x).select_scatter(places(x), 0, 0),
    "meshgrid": lambda x: sum(torch.meshgrid(places(x), places(x), indexing="xy")),
    "tensor_split": lambda x: torch.arange(2 * x.shape[0]).tensor_split(2)[1],
    "floats": lambda x: (places(x).float() * 1.5).ceil().long(),
    "a float of sizes": lambda x: torch.full_like(places(x), x.shape[0] / 2, dtype=torch.float).mul(2).long(),
    "a range of whole floats": lambda x: torch.arange(x.shape[0], 0, -1.0, dtype=torch.long),
    "a range up to a float of sizes": lambda x: torch.arange(0, x.shape[0] / 2, 0.5).mul(2).long(),
    "two Python numbers": lambda x: torch.div(x.shape[0] + 3, 2, rounding_mode="trunc"),
    "out": lambda x: torch.add(places(x), 1, out=places(x)),
}


@pytest.mark.parametrize("name", INDICES)
def test_indices_are_followed(name):
    assert outcome_of(lambda x: x.new_zeros(3)[INDICES[name](x)], "a") == Outcome("exact")


def add_to_a_part(x):
    x[:, 1:] += 1
    return x


def rotate(x):
    pairs = torch.view_as_complex(x.reshape(*x.shape[:-1], -1, 2))
    return torch.view_as_real(pairs * torch.polar(x[0, ::2], x[0, ::2])).flatten(1)


CALLS = {
    "a permuted tensor, scaled": lambda x: (x.t() * torch.ones(x.shape[0]) + x[:, 0]).view(-1),
    "a vector times a permuted tensor": lambda x: (x[:, 0] * x.t()).view(-1),
    "an overlapping copy": lambda x: x[1:].copy_(x[:-1]),
    "a row taken from all rows": lambda x: x.sub_(x[0]),
    "a part added to": add_to_a_part,
    "a write to an expanded tensor": lambda x: x[:1].expand(x.shape).add_(1),
    "a mask on an expanded tensor": lambda x: x[:1].expand(x.shape).masked_fill_(x > 0, 1),
    "an in-place broadcast": lambda x: x[:1].mul_(x.clone()),
    "a float into integers": lambda x: x.long().div_(2),
    "views in place": lambda x: x.clone().t_().unsqueeze_(0).view(-1),
    "rotary embedding": rotate,
    "a lazy conjugate": lambda x: torch.view_as_real(torch.complex(x, x).conj()),
    "a resolved conjugate": lambda x: torch.view_as_real(torch.complex(x, x).conj().resolve_conj()),
    "a wider dtype": lambda x: x.view(torch.float64),
    "a narrower dtype": lambda x: x.view(torch.uint8),
    "strides of its own": lambda x: x.exp()[0].as_strided((2, 2), (3, 1)),
    "random indices": lambda x: x[torch.randint(x.shape[0], (5,))][:, torch.randperm(x.shape[1])],
    "the indices of a triangle": lambda x: x[tuple(torch.triu_indices(*x.shape, 1))],
    "a probability of sizes": lambda x: torch.dropout(x, x.shape[0] / 2, True),
    "a write in another dtype": lambda x: x.view(torch.int32).add_(1) * 2,
    "ends that are floats of sizes": lambda x: x.uniform_(-(x.shape[0] ** -0.5), x.shape[0] ** -0.5),
    "a spread that is a float of sizes": lambda x: x.normal_(0, x.shape[0] ** -0.5),
    "an end that is a size": lambda x: x.uniform_(2, x.shape[0]),
    "a window": lambda x: x * torch.hann_window(x.shape[0]),
    "a mask that is moved": lambda x: x[x > 0] + x.flatten()[(x > 0).flatten().clone()],
}


@pytest.mark.filterwarnings("ignore:Use of masked_fill_")
@pytest.mark.parametrize("name", CALLS)
def test_a_call_is_decided_at_each_size(name):
    assert outcome_of(CALLS[name], "a", "b") == Outcome("exact")


def test_contiguous_keeps_one_channel_last():
    def joined(x):
        image = x.permute(0, 3, 1, 2).contiguous()
        return torch.cat([image, image], 1).view(2, -1)

    with pytest.raises(RuntimeError, match="view size"):
        joined(torch.zeros(2, 3, 3, 1))
    assert outcome_of(joined, 2, "a", "b", 1).mark != "wrong"


def test_to_goes_on_where_strides_are_not_known():
    def converted(x):
        return x.permute(0, 3, 1, 2).roll(1, 2).to(x.dtype, memory_format=torch.contiguous_format) + 1

    assert outcome_of(converted, 2, "a", "b", 3) == Outcome("exact")


def test_a_write_in_another_dtype_leaves_no_stale_elements():
    def overwritten(x):
        index = torch.zeros(x.shape[0], dtype=torch.int32)
        index.view(torch.float32).fill_(1)
        return x[index]

    assert outcome_of(overwritten, "a").mark != "wrong"
