"""Small modules, each with its inputs and dims, whose valid sizes `torch.export` has to be told."""

import torch
import torch.nn.functional as F
from torch import nn


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.low, self.lowest = nn.Conv2d(1, 2, 3, padding=1), nn.Conv2d(2, 2, 1), nn.Conv2d(2, 2, 1)
        self.up, self.top = nn.ConvTranspose2d(2, 2, 2, 2), nn.ConvTranspose2d(4, 2, 2, 2)

    def forward(self, x):
        a = self.first(x)
        b = self.low(F.max_pool2d(a, 2))
        c = self.lowest(F.max_pool2d(b, 2))
        return torch.cat([self.top(torch.cat([self.up(c), b], 1)), a], 1)


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.positions, self.qkv = nn.Embedding(20, 8), nn.Embedding(24, 8), nn.Linear(8, 24)
        self.norm, self.head = nn.LayerNorm(8), nn.Linear(8, 20)

    def forward(self, ids, causal):
        x = self.words(ids) + self.positions(torch.arange(ids.shape[1]))
        q, k, v = self.qkv(self.norm(x)).unflatten(-1, (3, 2, 4)).permute(2, 0, 3, 1, 4)
        return self.head(x + F.scaled_dot_product_attention(q, k, v, is_causal=causal).transpose(1, 2).flatten(2))


EXPORTED = {
    "unet": (UNet, dict(inputs={"x": ["N", 1, "H", "W"]}, dims={"N": "1..3", "H": "1..50", "W": "10..41"})),
    "transformer": (
        Transformer,
        dict(
            inputs={"ids": {"shape": ["batch", "seq"], "values": "0..19"}},
            dims={"batch": "1..4", "seq": "1..100"},
            constants={"causal": True},
        ),
    ),
}
