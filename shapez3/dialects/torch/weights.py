"""Weights that an op makes for itself, as in `conv2d(x, out=64, kernel=3)`."""

from __future__ import annotations

from collections.abc import Sequence

from shapez3.symbolic import Size
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import run_node
from shapez3.trace.walk import current
from shapez3.values.inputs import require_sizes


def weight(shape: Sequence[Size], dtype: DType, layout: str | None = None) -> Tensor:
    """A tensor whose elements are learned, so that nothing bounds them."""
    require_sizes(shape)
    tensor = Tensor(shape, dtype, layout=layout)
    tensor.from_data = True
    return tensor


def own_weight(role: str, shape: Sequence[Size], dtype: DType) -> Tensor:
    """Record a "param" node, named `<node>.<role>`, as one more input of the node whose rule is running."""
    walk = current()
    owner, tensor = walk.node, weight(shape, dtype)
    node = run_node(f"{owner.name}.{role}", "param", owner.location, (), lambda: [tensor])
    node.flops = int
    owner.inputs += node.outputs
    # A node comes after what it needs.
    walk.path.nodes[-2:] = node, owner
    return node.outputs[0]
