"""A patch embedding, whose jaxtyping annotations declare its input and are proved of its result."""

from jaxtyping import Float
from torch import Tensor, nn


class Patches(nn.Module):
    def __init__(self):
        super().__init__()
        self.project = nn.Conv2d(3, 32, kernel_size=16, stride=16)

    def forward(self, x: Float[Tensor, "batch 3 H W"]) -> Float[Tensor, "batch H*W//256 32"]:
        return self.project(x).flatten(2).transpose(1, 2)
