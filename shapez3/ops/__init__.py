"""The ops of specs, one module for each family, over the shape helpers in `shapes`, which ONNX's ops use too."""

from shapez3.graph.dtypes import DType
from shapez3.graph.tensor import Tensor
from shapez3.graph.tracer import require
from shapez3.ops.registry import Sizes, op
from shapez3.symbolic import Size

# All that a user's own rule needs.
__all__ = ["DType", "Size", "Sizes", "Tensor", "op", "require"]
