"""What flows along an edge of an ONNX graph, besides tensors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from shapez3.symbolic import Size, Truth
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.walk import Unsupported

_LONGEST_CHAIN = 200


@dataclass(frozen=True, slots=True, eq=False)
class TensorList:
    """ONNX's sequence of tensors."""

    length: Size
    item: Callable[[Size], Tensor]  # for a position in 0..length - 1
    dtype: DType
    depth: int = 0  # of the sequences whose `item` this one's calls in turn

    def __post_init__(self) -> None:
        if self.depth > _LONGEST_CHAIN:
            raise Unsupported(f"a long or dynamic sequence is edited more than the limit of {_LONGEST_CHAIN} times")


@dataclass(frozen=True, slots=True, eq=False)
class Maybe:
    """ONNX's optional."""

    present: Truth
    value: Tensor | TensorList | None  # None only if it is never present


class Opaque:
    """A value of which not even the rank is known. Its maker records a doubt; nodes that read it are skipped."""


OPAQUE = Opaque()
Value: TypeAlias = Tensor | TensorList | Maybe | Opaque
