"""Views that read a storage in another way: by strides of their own, in another dtype, or conjugated."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn

from shapez3.dialects.aten.casts import copied
from shapez3.dialects.aten.layouts import is_plain, like_first, row_major
from shapez3.dialects.aten.overlap import place_of, span_of
from shapez3.dialects.aten.table import aten, inline
from shapez3.dialects.aten.views import select
from shapez3.dialects.promotion import COMPLEX, complex_dtype, real_dtype, require_dtype
from shapez3.dialects.registry import Sizes
from shapez3.shape_rules.axes import require_rank
from shapez3.shape_rules.elements import unchanged
from shapez3.shape_rules.reshaping import reshaped
from shapez3.shape_rules.views import Reshape
from shapez3.symbolic import Size, Truth, all_of, any_of, ite, negate, product
from shapez3.trace.dtypes import DType
from shapez3.trace.storage import OfOne, is_row_major, strides_of
from shapez3.trace.tensor import Index, Strides, Tensor
from shapez3.trace.tracer import branch, doubt, known, limit, refuse, require
from shapez3.trace.walk import Unsupported
from shapez3.values.inputs import require_sizes

_COPY_FIRST = "call `.contiguous()` on it first"


@dataclass(eq=False)
class Reinterpretation(OfOne):
    """A view whose elements are not those of its source, so that they are not followed through it."""

    source: Tensor
    own_strides: Strides | None
    is_dense: bool = False
    conjugates: bool = False
    is_opaque: ClassVar[bool] = True

    @property
    def is_row_major(self) -> bool:
        return self.is_dense

    def strides(self) -> Strides | None:
        return self.own_strides

    def source_index(self, index: Index) -> NoReturn:
        raise Unsupported(f"`{self.source.name}` is changed in place, and is also viewed as other elements")

    own_index = source_index


def _viewed(x: Tensor, shape: Sizes, dtype: DType, strides: Strides | None, is_dense: bool) -> Tensor:
    result = x.derive(shape, dtype)
    result.view = Reinterpretation(x, strides, is_dense)
    return result


def _is_conjugated(x: Tensor) -> Truth:
    """Where `conj` has only marked it, as it does until a kernel reads it."""
    if x.view is None or not x.dtype.is_complex:
        return False
    below = any_of(where & _is_conjugated(source) for where, source in x.view.shared())
    return negate(below) if isinstance(x.view, Reinterpretation) and x.view.conjugates else below


def _require_resolved(x: Tensor) -> None:
    require(negate(_is_conjugated(x)), "view", "{} is conjugated lazily", x, hint="call `.resolve_conj()` first")


@aten("conj", "_conj", moves="view")
def conj(x: Tensor) -> Tensor:
    if not x.dtype.is_complex:
        return unchanged(x)
    result = x.derive()
    result.view = Reinterpretation(x, strides_of(x), is_row_major(x), conjugates=True)
    return result


aten("resolve_conj", layout=like_first, is_view=True)(lambda x: copied(x) if branch(_is_conjugated(x)) else x)


def _matrix_transpose(x: Tensor, most: int | None = None) -> Any:
    if x.rank:
        require_rank(x, 2, most)
    return inline("transpose", x, -2, -1) if x.rank else unchanged(x)


aten("mT", moves="view")(lambda x: _matrix_transpose(x))
aten("mH", "adjoint", moves="view")(lambda x: conj(_matrix_transpose(x)))
aten("matrix_H", moves="view")(lambda x: conj(_matrix_transpose(x, 2)))


def _as_pairs(x: Tensor) -> Tensor:
    strides = strides_of(x)
    own = None if strides is None else (*(2 * step for step in strides), 1)
    return _viewed(x, (*x.shape, 2), real_dtype(require_dtype(x.dtype, COMPLEX)), own, is_row_major(x))


@aten(moves="view")
def view_as_real(x: Tensor) -> Tensor:
    _require_resolved(x)
    return _as_pairs(x)


aten("real", moves="view")(lambda x: select(_as_pairs(x), -1, 0) if x.dtype.is_complex else unchanged(x))
aten("imag", moves="view")(lambda x: select(_as_pairs(x), -1, 1))


def _merged_strides(x: Tensor, count: int) -> Strides | None:
    """The strides of all axes but the last, once so many elements along that are one."""
    strides, place = strides_of(x), place_of(x)
    if strides is None or place is None:
        doubt("not-followed", f"the strides of `{x.name}` are not known", "`.clone()` it first")
        return None
    is_empty = x.numel == 0
    is_even = all_of((size == 1) | (step % count == 0) for size, step in zip(x.shape[:-1], strides))
    fits = (strides[-1] == 1) & is_even & (negate(place.holds) | (place.offset % count == 0))
    template = "the elements of {} do not lie in aligned runs of {} along its last axis"
    require(is_empty | fits, "view", template, x, count, hint=_COPY_FIRST)
    if not is_row_major(x):
        reason = "the stride of an axis of size 0 or 1 decides whether this view is possible"
        # A reshape that splits the last axis gives the others multiples of its strides.
        is_split = isinstance(x.view, Reshape) and x.view.source.rank < x.rank and negate(is_empty)
        doubt("not-followed", reason, _COPY_FIRST, is_split | all_of(size > 1 for size in x.shape))
    return tuple(step // count for step in strides[:-1])


@aten(moves="view")
def view_as_complex(x: Tensor) -> Tensor:
    if x.dtype is DType.F16:
        raise Unsupported("complex numbers of half precision are not followed", "cast the parts to f32")
    dtype = complex_dtype(require_dtype(x.dtype, (DType.F32, DType.F64)))
    require_rank(x, 1)
    require(x.shape[-1] == 2, "shape", "the last axis must hold the two parts of a number, but has {}", x.shape[-1])
    return _viewed(x, x.shape[:-1], dtype, _merged_strides(x, 2), is_row_major(x))


@aten("view.dtype", moves="view", has_gradient=False)
def view_dtype(x: Tensor, dtype: DType) -> Tensor:
    _require_resolved(x)
    if dtype is x.dtype:
        return unchanged(x)
    strides = strides_of(x)
    if dtype.bits == x.dtype.bits:
        return _viewed(x, x.shape, dtype, strides, is_row_major(x))
    require_rank(x, 1)
    *outer, last = x.shape
    if dtype.bits > x.dtype.bits:
        count = dtype.bits // x.dtype.bits
        require(last % count == 0, "view", "a last axis of {} cannot be viewed in runs of {}", last, count)
        limit(last > 0, "not-followed", "the strides of an empty tensor decide whether this view is possible")
        merged = _merged_strides(x, count)
        return _viewed(x, (*outer, last // count), dtype, None if merged is None else (*merged, 1), is_row_major(x))
    count = x.dtype.bits // dtype.bits
    if not is_row_major(x):
        limit(
            strides is not None and (last > 1) & (x.numel > 0),
            "not-followed",
            f"the last stride of `{x.name}` is not known",
        )
    assert strides
    require(strides[-1] == 1, "view", "the last axis of {} has gaps", x, hint=_COPY_FIRST)
    return _viewed(x, (*outer, last * count), dtype, (*(step * count for step in strides[:-1]), 1), is_row_major(x))


@aten(moves="view")
def as_strided(x: Tensor, size: Sizes, stride: Sizes, storage_offset: Size | None = None) -> Tensor:
    if len(size) != len(stride):
        refuse("rank", "there are {} strides for {} sizes", len(stride), len(size))
    require_sizes(size)
    for step in (*stride, 0 if storage_offset is None else storage_offset):
        require(step >= 0, "argument", "a stride or an offset is negative: {}", step)
    owner, place = x.owner, place_of(x)
    strides = strides_of(owner)
    if place is None or strides is None or not branch(place.holds):
        raise Unsupported(f"the storage of `{x.name}` is not known", "`.clone()` it first")
    if x is not owner and (x.dtype.is_discrete or owner.content or owner.free):
        limit(x.numel == owner.numel, "not-followed", "`as_strided` may reach beyond the view", "`.clone()` it first")
    if storage_offset is None and x is not owner:
        limit((x.numel > 0) | (product(size) == 0), "not-followed", "the offset of an empty view is not followed")
    end = (place.offset if storage_offset is None else storage_offset) + span_of(tuple(size), tuple(stride))
    held = ite(owner.numel == 0, 0, span_of(owner.shape, strides))
    require((product(size) == 0) | (end <= held), "view", "the view needs {} elements of a storage of {}", end, held)
    return _viewed(x, size, x.dtype, tuple(stride), False)


aten("as_strided_copy", layout=row_major, moves="result")(lambda *arguments: copied(as_strided(*arguments)))
aten("view_copy.dtype", layout=row_major)(lambda x, dtype: copied(view_dtype(x, dtype)))
aten("view_as_real_copy", layout=row_major)(lambda x: copied(view_as_real(x)))
aten("view_as_complex_copy", layout=row_major)(lambda x: copied(view_as_complex(x)))


@aten("resize_", layout=row_major, writes_itself=True, is_view=True)
def resize_(x: Tensor, size: Sizes, memory_format: str | None = None) -> Any:
    """It keeps its storage, whose elements it reads row by row."""
    if memory_format not in (None, "contiguous"):
        return NotImplemented
    require_sizes(size)
    is_same = len(size) == x.rank and all_of(a == b for a, b in zip(size, x.shape))
    if memory_format is None and not is_plain(x) and branch(is_same):
        return None
    if is_plain(x) and known(product(size) == x.numel):
        return reshaped(x, size)
    if x.view is not None and (x.dtype.is_discrete or x.owner.content or x.owner.free):
        raise Unsupported("a view of elements that are followed is resized", "`.clone()` it first")
    return _viewed(x, size, x.dtype, None, True)


aten("resize_as_", layout=row_major, writes_itself=True, is_view=True)(
    lambda x, other, memory_format=None: resize_(x, other.shape, memory_format)
)
