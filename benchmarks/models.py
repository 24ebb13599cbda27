"""`python -m benchmarks.models FOLDER` exports small models there, each with its contract."""

import sys
from pathlib import Path

import torch
from torch import nn


class Attention(nn.Module):
    def __init__(self, width=64, heads=4):
        super().__init__()
        self.heads, self.qkv, self.out = heads, nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x):
        q, k, v = (each.unflatten(-1, (self.heads, -1)).transpose(1, 2) for each in self.qkv(x).chunk(3, -1))
        x = x + self.out(((q @ k.transpose(2, 3)).softmax(-1) @ v).transpose(1, 2).flatten(2))
        return x + self.feed(x)


class Residual(nn.Module):
    def __init__(self, width=8):
        super().__init__()
        self.first, self.second = (nn.Conv2d(width, width, 3, padding=1) for _ in range(2))

    def forward(self, x):
        return (x + self.second(self.first(x).relu())).relu()


def transformer():
    model = nn.Sequential(*(Attention() for _ in range(12)))
    return model, torch.zeros(2, 16, 64), {0: ("batch", 1, 64), 1: ("seq", 1, 4096)}


def residual_net():
    stages = [layer for _ in range(4) for layer in (nn.Conv2d(8, 8, 3, 2, 1), *(Residual() for _ in range(4)))]
    return (
        nn.Sequential(*stages),
        torch.zeros(2, 8, 64, 96),
        {0: ("batch", 1, 64), 2: ("H", 32, 1024), 3: ("W", 32, 1024)},
    )


MODELS = {"transformer": transformer, "residual_net": residual_net}


def traced(model, example, dims):
    ranges = {axis: torch.export.Dim(name, min=low, max=high) for axis, (name, low, high) in dims.items()}
    return torch.export.export(model.eval(), (example,), dynamic_shapes=(ranges,))


def export(folder):
    for name, build in MODELS.items():
        model, example, dims = build()
        axes = {"x": {axis: dim[0] for axis, dim in dims.items()}}
        torch.onnx.export(
            model.eval(), (example,), folder / f"{name}.onnx", input_names=["x"], dynamic_axes=axes, dynamo=False
        )
        ranges = ", ".join(f"{dim}: {low}..{high}" for dim, low, high in dims.values())
        (folder / f"{name}.yaml").write_text(f"model: {name}.onnx\ndims: {{{ranges}}}\n")


if __name__ == "__main__":
    export(Path(sys.argv[1]))
