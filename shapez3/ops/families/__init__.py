"""Importing this registers every built-in op."""

from shapez3.ops.families import convolution, indexing, joining, movement, padding, pooling, resizing, sized_by_data, sources  # noqa: F401
