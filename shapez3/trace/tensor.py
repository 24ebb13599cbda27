"""A tensor as a rule sees it: a symbolic shape, a dtype, and what is known of its elements."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, TypeAlias

from shapez3.symbolic import Size, Truth, product, show
from shapez3.trace.dtypes import DType

Shape: TypeAlias = tuple[Size, ...]
Index: TypeAlias = tuple[Size, ...]
Strides: TypeAlias = tuple[Size, ...]  # in elements; that of an axis of size 1 has no effect
Item: TypeAlias = Any  # a Size; in a float tensor, a float, a `Real`, or None where it is not known


@dataclass(slots=True, eq=False)
class Elements:
    """All the elements of a tensor whose shape is plain integers, in row-major order."""

    items: Sequence[Item]
    is_listed: ClassVar[bool] = True


@dataclass(slots=True, eq=False)
class Formula:
    """An element as a function of its index. It reads other tensors through the `Probe` that it is given."""

    at: Callable[[Any, Index], Item]
    depth: int = 0
    ones: Callable[[], Size] | None = None  # of a mask of 0s and 1s that is made from another, how many are 1
    is_listed: ClassVar[bool] = False


Content: TypeAlias = Elements | Formula


class View(Protocol):
    """How a tensor's elements lie among those of another."""

    @property
    def sources(self) -> Sequence[Tensor]:
        """The tensors that it is made from."""

    @property
    def is_row_major(self) -> bool:
        """Whether it plainly lies row by row."""

    def shared(self) -> Sequence[tuple[Truth, Tensor]]:
        """Each tensor whose storage it may share, and where it does. Elsewhere it is a copy."""

    def strides(self) -> Strides | None:
        """None if they are not known."""

    def source_index(self, index: Index) -> Index:
        """Where an element is in the tensor that is shared."""

    def own_index(self, source_index: Index) -> tuple[Truth, Index] | None:
        """Whether an element of the shared tensor is in the view, and where. None if that has no single answer."""


@dataclass(frozen=True, slots=True, eq=False)
class Free:
    """Marks a tensor each of whose elements the data can make zero or not, whatever the others are."""

    source: str  # the input that decides them
    key: Hashable  # equal for tensors that have equally many nonzero elements


class Tensor:
    """Rules make tensors and never change them. The tracer fills in `name`, `from_data` and `view`."""

    __slots__ = ("content", "dtype", "free", "from_data", "layout", "name", "shape", "strides", "view")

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
        self.view: View | None = None  # how it shares the storage of another tensor
        # How it lies in a storage of its own, if not row by row. Most are never asked for, so they are worked out late.
        self.strides: Callable[[], Strides | None] | None = None

    def derive(
        self, shape: Iterable[Size] | None = None, dtype: DType | None = None, content: Content | None = None
    ) -> Tensor:
        """A tensor that is made from this one's elements, so that it has its name, and comes from data if this does."""
        tensor = Tensor(self.shape if shape is None else shape, dtype or self.dtype, content)
        tensor.name, tensor.from_data = self.name, self.from_data
        return tensor

    @property
    def owner(self) -> Tensor:
        """The tensor whose storage it shares; the first, if that depends on the dims."""
        tensor = self
        while tensor.view and (shared := tensor.view.shared()):
            tensor = shared[0][1]
        return tensor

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
