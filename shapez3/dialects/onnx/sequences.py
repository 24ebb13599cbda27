"""Sequences of tensors, and optionals."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from shapez3.control.containers import Maybe, TensorList, Value
from shapez3.control.invariants import age_now, is_newer, like
from shapez3.control.merge import chosen
from shapez3.dialects.onnx.operands import scalar_of
from shapez3.dialects.onnx.proto import MalformedError, Proto, declared, dtype_of
from shapez3.dialects.onnx.region import Region
from shapez3.dialects.onnx.rule_table import free, rule
from shapez3.shape_rules.axes import agreed, axis_of, replaced
from shapez3.shape_rules.reshaping import concatenated, reshaped
from shapez3.shape_rules.slicing import position, sliced
from shapez3.shape_rules.views import Span
from shapez3.symbolic import Expr, Size, ceildiv, implies, ite, minimum, same, substitute
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Elements, Tensor
from shapez3.trace.tracer import branch, known, refuse, repeated, require, settle, warn
from shapez3.trace.walk import DeadPath, Unsupported, current
from shapez3.values.content import any_position, integers
from shapez3.values.inputs import require_sizes

_LISTED = 1024  # items that are taken one by one

sequence_rule = partial(rule, flops=free, moves="result", any_values=True)


def _listed(items: Sequence[Tensor], dtype: DType) -> TensorList:
    def item(place: Size) -> Tensor:
        # A position out of range is read only on a side of a choice that is not taken.
        if not items:
            return Tensor([], dtype)
        if isinstance(place, int):
            return items[min(max(place, 0), len(items) - 1)]
        result = items[-1]
        for n in range(len(items) - 2, -1, -1):
            result = chosen(place <= n, items[n], result)
        return result

    return TensorList(len(items), item, dtype)


def _sequence(length: Size, item: Callable[[Size], Tensor], edited: TensorList) -> TensorList:
    """A short one is spelt out, so that a chain of edits does not become a chain of calls."""
    if isinstance(length, int) and length <= _LISTED:
        return _listed([item(n) for n in range(length)], edited.dtype)
    return TensorList(length, item, edited.dtype, edited.depth + 1)


def _as_list(value: Value) -> TensorList:
    if not isinstance(value, TensorList):
        raise MalformedError("it is given something else where it needs a sequence")
    return value


def _as_tensor(value: Value, dtype: DType | None = None) -> Tensor:
    if not isinstance(value, Tensor):
        raise MalformedError("it is given something else where it needs a tensor")
    if dtype not in (None, value.dtype):
        refuse("dtype", "a sequence of {} cannot hold a tensor of {}", str(dtype), value.dtype.label)
    return value


def _place(index: Value, length: Size, room: int = 0) -> Size:
    place = scalar_of(_as_tensor(index), "the position")
    template = "position {} is out of range for a sequence of {} tensors"
    require((place >= -length) & (place < length + room), "index", template, place, length)
    return settle(position(place, length))


@sequence_rule("SequenceEmpty")
def sequence_empty(*, dtype: int = 1) -> TensorList:
    return _listed([], dtype_of(dtype))


@sequence_rule("SequenceConstruct")
def sequence_construct(first: Value, *others: Value) -> TensorList:
    dtype = _as_tensor(first).dtype
    return _listed([_as_tensor(each, dtype) for each in (first, *others)], dtype)


@sequence_rule("SequenceLength")
def sequence_length(sequence: Value) -> Tensor:
    return Tensor([], DType.I64, Elements([_as_list(sequence).length]))


@sequence_rule("SequenceAt")
def sequence_at(sequence: Value, index: Value) -> Tensor:
    items = _as_list(sequence)
    return items.item(_place(index, items.length))


@sequence_rule("SequenceInsert")
def sequence_insert(sequence: Value, tensor: Value, index: Value | None = None) -> TensorList:
    items = _as_list(sequence)
    new = _as_tensor(tensor, items.dtype)
    at = items.length if index is None else _place(index, items.length, 1)

    def item(place: Size) -> Tensor:
        is_new = same(items.length, 0) or (place >= at if index is None else place == at)
        if is_new is True:
            return new
        return chosen(is_new, new, items.item(place if index is None else ite(place < at, place, place - 1)))

    return _sequence(items.length + 1, item, items)


@sequence_rule("SequenceErase")
def sequence_erase(sequence: Value, index: Value | None = None) -> TensorList:
    items = _as_list(sequence)
    require(items.length >= 1, "empty", "there is nothing to erase from an empty sequence")
    if index is None:
        return TensorList(items.length - 1, items.item, items.dtype, items.depth)
    at = _place(index, items.length)
    return _sequence(items.length - 1, lambda place: items.item(ite(place < at, place, place + 1)), items)


@sequence_rule("SplitToSequence")
def split_to_sequence(value: Value, split: Value | None = None, *, axis: int = 0, keepdims: int = 1) -> TensorList:
    x = _as_tensor(value)
    axis = axis_of(axis, x.rank)
    size = x.shape[axis]
    is_even = split is None or _as_tensor(split).rank == 0
    drops_axis = is_even and not keepdims

    def piece(first: Size, length: Size) -> Tensor:
        part = sliced(x, {axis: Span(first, length)})
        part = reshaped(part, replaced(x.shape, axis)) if drops_axis else part
        return like(x, part.shape, part.content)

    if is_even:
        each = 1 if split is None else scalar_of(_as_tensor(split), "`split`")
        require(each >= 1, "split", "pieces must have a positive size, not {}", each)
        if drops_axis and split is not None:
            message = "the pieces lose their axis, as in ONNX Runtime; the ONNX spec ignores `keepdims` beside `split`"
            warn("runtime-only", message, "leave `split` out")
            fits = (each == 1) | (size == 1) | (x.numel == 0)
            require(fits, "split", "pieces of {} cannot lose axis {} of {}", each, axis, x)
        if known(size % each == 0):
            return TensorList(size // each, lambda place: piece(place * each, each), x.dtype)
        return TensorList(ceildiv(size, each), lambda n: piece(n * each, minimum(each, size - n * each)), x.dtype)
    assert split is not None
    if _as_tensor(split).rank != 1:
        refuse("rank", "`split` must be a scalar or a vector, but is {}", split)
    lengths = integers(_as_tensor(split))
    require_sizes(lengths)
    require(sum(lengths) == size, "split", "pieces of {} do not add up to {}", tuple(lengths), size)
    return _listed([piece(sum(lengths[:n]), length) for n, length in enumerate(lengths)], x.dtype)


@sequence_rule("ConcatFromSequence")
def concat_from_sequence(sequence: Value, *, axis: int, new_axis: int = 0) -> Tensor:
    items = _as_list(sequence)
    count = settle(items.length)
    require(count >= 1, "empty", "there is nothing to join: the sequence is empty")
    axis = axis_of(axis, items.item(0).rank + new_axis)

    def part(place: Size) -> Tensor:
        item = items.item(place)
        if not new_axis:
            return item
        grown = reshaped(item, (*item.shape[:axis], 1, *item.shape[axis:]))
        return like(item, grown.shape, grown.content)

    if isinstance(count, int) and count <= _LISTED:
        parts = [part(n) for n in range(count)]
        joined = concatenated(parts, axis)
        joined.from_data = any(each.from_data for each in parts)
        return joined
    age = age_now()
    other = part(any_position((count,))[0])
    common = concatenated([part(0), other], axis).shape
    if is_newer(age, current().path.path_condition):
        raise Unsupported("the tensors of a sequence of no fixed length differ in rank")
    shape = [first if is_newer(age, size) else size for first, size in zip(part(0).shape, common)]
    return like(other, replaced(shape, axis, _total(count, lambda place: part(place).shape[axis])))


def _total(count: Size, size: Callable[[Size], Size]) -> Size:
    """`size(0) + ... + size(count - 1)`, for sizes that change by a fixed step, but perhaps for the first and last."""
    for ends in (0, 1):
        inner = count - 2 * ends
        (place,) = any_position((inner,))
        for step in (0, size(ends + 1) - size(ends)):
            if known(implies(inner >= 1, size(place + ends) == size(ends) + place * step)):
                middle = inner * size(ends) + step * (inner * (inner - 1) // 2)
                return ite(count == 1, size(0), size(0) + middle + size(count - 1)) if ends else middle
    raise Unsupported(
        "the sizes of the tensors that are joined follow no fixed step", "pin the sequence's length with --dim"
    )


@sequence_rule("SequenceMap")
def sequence_map(sequence: Value, *others: Value, body: Region) -> list[TensorList]:
    count = _as_list(sequence).length
    for other in others:
        if isinstance(other, TensorList):
            count = agreed(count, other.length, "scan-length", "the sequences differ in length: {} and {}")

    def call(place: Size) -> list[Tensor]:
        results = body(*(each.item(place) if isinstance(each, TensorList) else each for each in (sequence, *others)))
        if not all(isinstance(each, Tensor) for each in results):
            raise Unsupported("the shape of a result of the body is not known")
        return results  # type: ignore[return-value]

    if not branch(count >= 1):
        return [_listed([], declared(each).dtype or _as_list(sequence).dtype) for each in body.graph.output]
    if isinstance(count, int) and count <= _LISTED:
        return [_listed(column, column[0].dtype) for column in zip(*map(call, range(count)))]
    start = age_now()
    (place,) = any_position((count,))
    age = age_now()
    with repeated(count):
        results = call(place)
    if is_newer(start, current().path.path_condition) or is_newer(
        age, *(size for each in results for size in each.shape)
    ):
        raise Unsupported("data or the position decides the shapes that the body gives", "pin the sequence's length")

    def item(result: Tensor, at: Size) -> Tensor:
        values = {place.atom: at} if isinstance(place, Expr) and place.atom else {}
        return like(result, [substitute(size, values) for size in result.shape])

    return [TensorList(count, partial(item, result), result.dtype) for result in results]


@sequence_rule("Optional")
def optional(value: Tensor | TensorList | None = None, *, type: Proto = None) -> Maybe:
    return Maybe(value is not None, value)


@sequence_rule("OptionalHasElement")
def optional_has_element(value: Value | None = None) -> Tensor:
    present = value.present if isinstance(value, Maybe) else value is not None
    return Tensor([], DType.BOOL, Elements([ite(present, 1, 0)]))


@sequence_rule("OptionalGetElement")
def optional_get_element(value: Value) -> Value:
    if not isinstance(value, Maybe):
        return value
    require(value.present, "empty", "the optional holds nothing")
    if value.value is None:
        raise DeadPath
    return value.value
