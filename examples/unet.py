"""A small U-Net. Its skip connections fit only where pooling rounds nothing away."""

import torch
from torch import nn
from torch.nn import functional as F


def block(channels, out):
    return nn.Sequential(nn.Conv2d(channels, out, 3, padding=1), nn.BatchNorm2d(out), nn.ReLU())


class UNet(nn.Module):
    def __init__(self, width=16, depth=3, classes=2):
        super().__init__()
        widths = [width * 2**level for level in range(depth + 1)]
        self.stem = block(3, width)
        self.down = nn.ModuleList(block(size, 2 * size) for size in widths[:-1])
        self.up = nn.ModuleList(block(3 * size, size) for size in reversed(widths[:-1]))
        self.head = nn.Conv2d(width, classes, 1)

    def forward(self, x):
        x, skips = self.stem(x), []
        for layer in self.down:
            skips.append(x)
            x = layer(F.max_pool2d(x, 2))
        for layer in self.up:
            x = F.interpolate(x, scale_factor=2)
            x = layer(torch.cat([x, skips.pop()], dim=1))
        return self.head(x)
