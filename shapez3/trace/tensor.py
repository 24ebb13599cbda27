"""A tensor as a rule sees it: a symbolic shape, a dtype, and what is known of its elements."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from shapez3.symbolic import Size, product, show
from shapez3.trace.dtypes import DType

if TYPE_CHECKING:
    from shapez3.values.content import Content

Shape: TypeAlias = tuple[Size, ...]


@dataclass(frozen=True, slots=True)
class Free:
    """Marks a tensor each of whose elements the data can make zero or not, whatever the others are."""

    source: str  # the input that decides them
    key: Hashable  # equal for tensors that have equally many nonzero elements


class Tensor:
    """Rules make tensors and never change them. The tracer fills in `name`, `from_data` and `viewed`."""

    __slots__ = ("content", "dtype", "free", "from_data", "layout", "name", "shape", "viewed")

    def __init__(
        self,
        shape: Iterable[Size],
        dtype: DType = DType.F32,
        content: Content | None = None,
        *,
        layout: str | None = None,
        free: Free | None = None,
    ) -> None:
        self.shape: Shape = tuple(shape)
        self.dtype = dtype
        self.content = content
        self.layout = layout
        self.free = free
        self.name = ""
        self.from_data = False  # whether input data that nothing bounds reaches its elements
        self.viewed: Tensor | None = None  # the tensor whose bytes it shares

    @property
    def owner(self) -> Tensor:
        return self.viewed or self

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def numel(self) -> Size:
        return product(self.shape)

    def __repr__(self) -> str:
        return f"{self.dtype}{show_shape(self.shape)}"


def show_shape(shape: Iterable[Size]) -> str:
    return f"[{', '.join(map(show, shape))}]"
