"""The layers of `torch.nn` against real calls."""

import random
from functools import partial

import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("expecttest")

import torch.nn.functional as F  # noqa: E402
from torch import nn  # noqa: E402
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence  # noqa: E402
from torch.utils.flop_counter import FlopCounterMode  # noqa: E402

from shapez3.analysis.replay import at_point  # noqa: E402
from shapez3.analysis.session import Session  # noqa: E402
from shapez3.trace.clock import Clock  # noqa: E402
from tests.dialects.aten import layer_samples  # noqa: E402
from tests.dialects.aten.samples import Case, Outcome, compare  # noqa: E402
from tests.programs import FunctionProgram  # noqa: E402

PARTS = 2
LAST = [0, 2, 3, 1]


def case_of(function, *shapes, order=None, **dims):
    """A call on float tensors whose shapes name the dims `a` and `b`, and whose axes lie in this order."""
    case = Case(function, [torch.ones([1] * len(shape)) for shape in shapes], {}, random.Random(0))
    case.shapes, case.dims = dict(enumerate(shapes)), dims
    case.orders = {n: order or list(range(len(shape))) for n, shape in enumerate(shapes)}
    return case


@pytest.mark.parametrize("part", range(PARTS))
def test_no_call_contradicts_a_layer(part):
    layers = layer_samples.module_db[part::PARTS]
    found = [
        each for info in layers for mode in (False, True) for each in layer_samples.outcomes(info, mode, 1, seed=0)
    ]
    assert [f"{case} {outcome.detail}" for case, outcome in found if outcome.mark == "wrong"] == []
    assert sum(outcome.mark == "exact" for _, outcome in found) >= 0.9 * len(found)


def heads_joined(q, k, **options):
    return F.scaled_dot_product_attention(q, k, k, **options).transpose(1, 2).view(q.shape[0], q.shape[2], -1)


def unpooled(x):
    return F.max_unpool2d(*F.max_pool2d(x, 2, return_indices=True), 2, output_size=x.shape)


def packed(layer, x, total_length=None):
    sequence = pack_padded_sequence(x, torch.tensor([3, 2, 1]), batch_first=True)
    outputs, state = layer(sequence)
    return pad_packed_sequence(outputs, batch_first=True, total_length=total_length), state


def fused(layer, x, mask):
    with torch.no_grad():
        if isinstance(layer, nn.MultiheadAttention):
            return layer(x, x, x, key_padding_mask=mask > 2)
        return layer(x, src_key_padding_mask=mask > 2)


def aligned(x):
    return F.ctc_loss(x, torch.ones(2, 3, dtype=torch.long), (4, x.shape[0]), (3, 2), reduction="none")


LSTM = nn.LSTM(4, 5, 2, batch_first=True, bidirectional=True)
ATTENTION = nn.MultiheadAttention(8, 2, batch_first=True).eval()
ENCODER = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()
SPLIT = {"order": [0, 2, 1, 3], "a": (1, 3), "b": (1, 3)}
CASES = {
    "flash attention": case_of(heads_joined, [2, 2, "a", 4], [2, 2, "b", 4], **SPLIT),
    "attention with dropout": case_of(partial(heads_joined, dropout_p=0.5), [2, 2, "a", 4], [2, 2, "b", 4], **SPLIT),
    "attention that broadcasts": case_of(heads_joined, [2, 2, "a", 4], ["b", 2, 3, 4], **SPLIT),
    "grouped attention": case_of(partial(heads_joined, enable_gqa=True), [2, 4, "a", 4], [2, "b", 3, 4], **SPLIT),
    "unbatched attention": case_of(
        lambda q: F.scaled_dot_product_attention(q, q, q), ["a", "b", 4], order=[1, 0, 2], a=(1, 3), b=(1, 3)
    ),
    "fused attention": case_of(partial(fused, ATTENTION), [2, "a", 8], [2, "b"], a=(1, 3), b=(1, 3)),
    "fused encoder": case_of(partial(fused, ENCODER), [2, "a", 8], ["b", "a"], a=(1, 3), b=(1, 3)),
    "one position": case_of(nn.ConvTranspose1d(4, 5, 3), [2, 4, "a"], order=[0, 2, 1], a=(1, 3)),
    "an unbatched volume": case_of(nn.MaxPool3d(2), [2, 3, "a", 4], order=LAST, a=(2, 3)),
    "no channels": case_of(lambda x, w: F.batch_norm(x, w, w, w), [2, "a"], ["b"], a=(0, 2), b=(0, 2)),
    "unpooling": case_of(unpooled, [1, 2, "a", "b"], a=(1, 5), b=(1, 5)),
    "steps outermost": case_of(lambda x: LSTM(x)[0].view(-1, 10), ["a", "b", 4], a=(1, 3), b=(0, 3)),
    "packed": case_of(partial(packed, LSTM), ["a", "b", 4], a=(2, 4), b=(3, 4)),
    "padded again": case_of(lambda x: packed(LSTM, x, x.shape[1] - 1), [3, "b", 4], b=(3, 5)),
    "ctc": case_of(aligned, ["a", "b", 3], a=(2, 5), b=(1, 3)),
    "a scale that rounds": case_of(partial(F.interpolate, scale_factor=0.7), [1, 1, "a"], a=(85, 95)),
    "a scale from sizes": case_of(
        lambda x: F.interpolate(x, scale_factor=1 / x.shape[2], mode="linear"), [1, 1, "a"], a=(45, 52)
    ),
    **{
        f"channels last {name}": case_of(function, [2, 4, "a", "b"], order=LAST, a=(2, 4), b=(2, 4))
        for name, function in {
            "rms": lambda x: F.rms_norm(x, x.shape[-1:]),
            "group": nn.GroupNorm(2, 4),
            "batch": nn.BatchNorm2d(4),
            "instance": nn.InstanceNorm2d(4, track_running_stats=True),
            "transposed": nn.ConvTranspose2d(4, 6, 2, groups=2),
            "shuffle": nn.PixelShuffle(2),
            "unshuffle": nn.PixelUnshuffle(2),
            "channels": nn.ChannelShuffle(2),
            **{mode: partial(F.pad, pad=(1, 2, 0, 1), mode=mode) for mode in ("reflect", "replicate", "circular")},
            **{mode: nn.Upsample(scale_factor=2, mode=mode) for mode in ("nearest", "bilinear", "bicubic")},
        }.items()
    },
}


@pytest.mark.parametrize("name", CASES)
def test_every_point_agrees_with_a_real_call(name):
    assert compare(CASES[name]) == Outcome("exact")


@pytest.mark.parametrize("layer", [nn.Conv2d(4, 6, 3, 2, groups=2), nn.ConvTranspose2d(4, 6, 3, 2)], ids=repr)
def test_flops_are_those_that_pytorch_counts(layer):
    case = case_of(layer, [2, 4, "a", 5], a=(3, 9))
    graph = Session(FunctionProgram(case.walk, **case.dims), Clock()).graph
    with FlopCounterMode(display=False) as counter:
        layer(torch.ones(2, 4, 7, 5))
    ours = sum(node.flops() for node in graph.paths[0].nodes if node.flops)
    assert at_point(graph, {"a": 7})(ours) == counter.get_total_flops()
