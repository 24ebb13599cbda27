"""The costs of modules, against what PyTorch counts and holds."""

import json
import weakref

import pytest

import shapez3
from shapez3.report.jsonl import as_json

torch = pytest.importorskip("torch")
flop_counter = pytest.importorskip("torch.utils.flop_counter")
nn, F = torch.nn, torch.nn.functional

COUNTED = ("conv", "linear", "matmul", "mm", "addmm", "bmm", "einsum", "scaled_dot_product_attention")


def convolution(before, after, stride=1):
    return nn.Sequential(nn.Conv2d(before, after, 3, stride, 1), nn.BatchNorm2d(after), nn.ReLU(inplace=True))


class ResNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.head = convolution(3, 8, 2), nn.Linear(8, 5)
        self.blocks = nn.ModuleList(convolution(8, 8) for _ in range(3))

    def forward(self, x):
        x = self.stem(x)
        for block in self.blocks:
            x = x + block(x)
        return self.head(x.mean((2, 3)))


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.down, self.join = convolution(3, 4), convolution(4, 8), convolution(8, 4)
        self.up = nn.ConvTranspose2d(8, 4, 2, 2)

    def forward(self, x):
        skip = self.first(x)
        return self.join(torch.cat([self.up(self.down(F.max_pool2d(skip, 2))), skip], 1))


class Block(nn.Module):
    def __init__(self, groups=4):
        super().__init__()
        self.q, self.kv, self.norm = nn.Linear(16, 16), nn.Linear(16, 8 * groups), nn.LayerNorm(16)
        self.mlp = nn.Sequential(nn.Linear(16, 32), nn.GELU(), nn.Linear(32, 16))

    def forward(self, x):
        q, k, v = (each.unflatten(-1, (-1, 4)).transpose(1, 2) for each in (self.q(x), *self.kv(x).chunk(2, -1)))
        x = x + F.scaled_dot_product_attention(q, k, v, enable_gqa=True).transpose(1, 2).flatten(2)
        return x + self.mlp(self.norm(x))


class ViT(nn.Module):
    def __init__(self):
        super().__init__()
        self.patches, self.blocks = nn.Conv2d(3, 16, 4, 4), nn.Sequential(Block(), Block())

    def forward(self, x):
        return self.blocks(self.patches(x).flatten(2).transpose(1, 2))


class Decoder(nn.Module):
    """With tied weights, and angles that are a product of constants where the length is fixed."""

    def __init__(self, groups=4):
        super().__init__()
        self.embed, self.head = nn.Embedding(20, 16), nn.Linear(16, 20, bias=False)
        self.blocks, self.head.weight = nn.Sequential(Block(groups), Block(groups)), self.embed.weight
        self.register_buffer("frequencies", torch.ones(1, 16))

    def forward(self, x):
        angles = torch.arange(x.size(1)).float()[:, None] @ self.frequencies
        return self.head(self.blocks(self.embed(x) * angles.cos()))


IMAGE, IDS = ["batch", 3, "n", "n"], {"shape": ["batch", "n"], "dtype": "i64", "values": "0..19"}
MODELS = [(ResNet, IMAGE), (UNet, IMAGE), (ViT, IMAGE), (Decoder, IDS), (lambda: Decoder(2), IDS)]


def example(declared):
    return torch.zeros(2, 16).long() if declared is IDS else torch.zeros(2, 3, 16, 16)


@pytest.mark.parametrize("sizes", [16, {"in": [8, 16]}])
@pytest.mark.parametrize(("build", "declared"), MODELS)
def test_flops_and_parameters_are_pytorchs(build, declared, sizes):
    model = build().eval()
    # The fused kernel of attention on a CPU is not one that PyTorch counts.
    with flop_counter.FlopCounterMode(display=False) as counter, nn.attention.sdpa_kernel(nn.attention.SDPBackend.MATH):
        model(example(declared))
    result = shapez3.cost(model, inputs={"x": declared}, dims={"batch": 2, "n": sizes}, by="op")
    assert sum(each.flops for each in result.shares if each.name.startswith(COUNTED)) == counter.get_total_flops()
    assert result.parameters.max == sum(each.numel() for each in model.parameters())
    assert not {"buffer", "param"} & {each.name for each in result.shares}


def real_peak(model, x):
    """The most bytes that the weights and the tensors which Python still holds take, after any op."""
    alive, most = {}, 0

    class Watcher(torch.utils._python_dispatch.TorchDispatchMode):
        def __torch_dispatch__(self, op, types, arguments=(), keywords=None):
            nonlocal most
            result = op(*arguments, **(keywords or {}))
            for each in result if isinstance(result, (tuple, list)) else [result]:
                note(each)
            most = max(most, sum(alive.values()))
            return result

    def note(tensor):
        if isinstance(tensor, torch.Tensor) and id(storage := tensor.untyped_storage()) not in alive:
            alive[id(storage)] = storage.nbytes()
            weakref.finalize(storage, alive.pop, id(storage))

    for each in (x, *model.parameters(), *model.buffers()):
        note(each)
    with torch.no_grad(), Watcher():
        model(x)
    return most


@pytest.mark.parametrize(("build", "declared"), MODELS)
def test_the_peak_is_below_that_of_a_real_call_whose_variables_keep_tensors_alive(build, declared):
    model = build().eval()
    peak = shapez3.cost(model, inputs={"x": declared}, dims={"batch": 2, "n": 16}).peak_bytes.max
    assert 0.5 <= peak / real_peak(model, example(declared)) <= 1


def test_buffers_take_memory_and_an_op_in_place_takes_none():
    model = nn.Sequential(nn.BatchNorm1d(4), nn.ReLU(inplace=True), nn.Dropout()).eval()
    result = shapez3.cost(model, inputs={"input": [10, 4]}, by="op")
    assert result.parameters.max == 8
    assert result.peak_bytes.max == 8 * 4 + (8 * 4 + 8) + 2 * 160
    assert ("(the buffers)", 40) in result.peak.alive
    assert {each.name: each.bytes_moved for each in result.shares} == {"batch_norm": 2 * 160 + 64, "relu_": 2 * 160}


def test_by_submodule():
    model = Decoder().eval()
    result = shapez3.cost(model, inputs={"x": IDS}, dims={"batch": 2, "n": "1..16"}, by="module")
    shares = {each["name"]: each for each in json.loads(as_json(result))["shares"]}
    assert list(shares)[:4] == ["embed", "blocks", "blocks.0", "blocks.0.q"]
    assert shares["blocks.1.mlp"]["parameters"] == sum(each.numel() for each in model.blocks[1].mlp.parameters())
    assert shares["blocks"]["flops"] == 2 * shares["blocks.0"]["flops"]
    assert (shares["head"]["flops"], shares["head"]["parameters"]) == (2 * 2 * 16 * 16 * 20, 0)
    names = [line.split()[0] for line in str(result).partition("by submodule")[2].split("\n\n")[0].splitlines()[2:]]
    assert names == ["embed", "blocks", "0-1", "q", "kv", "norm", "mlp", "0", "1", "2", "head"]
