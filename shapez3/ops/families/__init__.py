"""Importing this registers every built-in op."""

from shapez3.ops.families import (  # noqa: F401
    convolution,
    indexing,
    joining,
    movement,
    padding,
    pooling,
    quantisation,
    rearranging,
    resizing,
    sized_by_data,
    sources,
    stablehlo,
)
