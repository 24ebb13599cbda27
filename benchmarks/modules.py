"""`shapez3.check` of PyTorch modules. Each part is a process of its own, as PyTorch would make the parent large.

`python -m benchmarks.modules time RUNS` compares it with `torch.export`; `memory WIDTH SEQ` measures its memory.
"""

import resource
import sys
import time
from itertools import pairwise

import torch
from torch import nn
from torch.export import Dim

import shapez3
from benchmarks.models import Attention


def convolutions(before, after):
    layers = (nn.Conv2d(each, after, 3, padding=1) for each in (before, after))
    return nn.Sequential(*(part for layer in layers for part in (layer, nn.BatchNorm2d(after), nn.ReLU())))


class UNet(nn.Module):
    def __init__(self, widths=(16, 32, 64, 128, 256)):
        super().__init__()
        steps = list(pairwise(widths))
        self.first, self.last = convolutions(3, widths[0]), nn.Conv2d(widths[0], 2, 1)
        self.downs = nn.ModuleList(convolutions(narrow, wide) for narrow, wide in steps)
        self.ups = nn.ModuleList(nn.ConvTranspose2d(wide, narrow, 2, 2) for narrow, wide in steps[::-1])
        self.joins = nn.ModuleList(convolutions(wide, narrow) for narrow, wide in steps[::-1])

    def forward(self, x):
        x, skips = self.first(x), []
        for down in self.downs:
            skips.append(x)
            x = down(nn.functional.max_pool2d(x, 2))
        for up, join in zip(self.ups, self.joins):
            x = join(torch.cat([up(x), skips.pop()], 1))
        return self.last(x)


class Transformer(nn.Module):
    def __init__(self, width, layers=12):
        super().__init__()
        self.layers = nn.Sequential(*(Attention(width) for _ in range(layers)))

    def forward(self, x):
        return self.layers(x)


def prove(model, shape, dims):
    result = shapez3.check(model.eval(), inputs={"x": shape}, dims=dims)
    if result.verdict != "proved":
        raise SystemExit(str(result))


def transformer_tasks(layers=12):
    model, axes = Transformer(256, layers).eval(), {0: Dim("batch", min=1, max=64), 1: Dim("seq", min=1, max=4096)}
    return (
        lambda: prove(model, ["batch", "seq", 256], {"batch": "1..64", "seq": "1..4096"}),
        lambda: torch.export.export(model, (torch.zeros(2, 16, 256),), dynamic_shapes=(axes,)),
    )


def unet_tasks(widths=(16, 32, 64, 128, 256)):
    model, side = UNet(widths).eval(), {"min": 32, "max": 1024, "multiple_of": 16}
    axes = {0: Dim("batch", min=1, max=64), 2: 16 * Dim("h", min=2, max=64), 3: 16 * Dim("w", min=2, max=64)}
    return (
        lambda: prove(model, ["batch", 3, "H", "W"], {"batch": "1..64", "H": side, "W": side}),
        lambda: torch.export.export(model, (torch.zeros(2, 3, 64, 96),), dynamic_shapes=(axes,)),
    )


def seconds(task):
    start = time.process_time()
    task()
    return time.process_time() - start


def compare(runs):
    for task in (*transformer_tasks(1), *unet_tasks((4, 8))):  # both tools import much at their first use
        task()
    for name, tasks in (("12-layer transformer", transformer_tasks), ("U-Net", unet_tasks)):
        own, theirs = map(min, zip(*([*map(seconds, tasks())] for _ in range(runs))))
        print(f"{name}: check {own:.3f} s of CPU, torch.export {theirs:.2f} s, ratio {own / theirs:.3f}")


def memory(width, seq):
    prove(Transformer(8, 1), ["batch", "seq", 8], {})
    model = Transformer(width)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    prove(model, ["batch", "seq", width], {"batch": "1..64", "seq": f"1..{seq}"})
    growth = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
    weights = sum(each.nbytes for each in model.parameters()) / 2**20
    print(f"{weights:.0f} MB of weights, seq up to {seq:,}: check adds {growth:.1f} MB to the peak")


if __name__ == "__main__":
    {"time": compare, "memory": memory}[sys.argv[1]](*map(int, sys.argv[2:]))
