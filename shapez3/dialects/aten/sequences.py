"""Ops on a batch of sequences that each have a length of their own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from shapez3.dialects.aten.images import laid_out
from shapez3.dialects.aten.layouts import row_major
from shapez3.dialects.aten.losses import reduced
from shapez3.dialects.aten.table import aten
from shapez3.dialects.promotion import INTEGERS, require_dtype
from shapez3.dialects.registry import Scalar, Sizes, all_ops
from shapez3.shape_rules.axes import agreed, require_rank, sizes
from shapez3.shape_rules.elements import require_each
from shapez3.shape_rules.filling import require_storable
from shapez3.shape_rules.indices import leave_unchecked
from shapez3.symbolic import Size, Truth, ite, maximum, minimum, same
from shapez3.trace.dtypes import DType
from shapez3.trace.storage import dense_strides
from shapez3.trace.tensor import Formula, Strides, Tensor
from shapez3.trace.tracer import data_symbol, doubt, limit, provide, require
from shapez3.trace.walk import Unsupported
from shapez3.values.content import Probe, position_in, reads_tainted_data


@dataclass(slots=True, eq=False)
class _BatchSizes(Formula):
    """The elements of `batch_sizes`, with the number of sequences and of rows that were packed."""

    batch: Size = 0
    rows: Size = 0


def steps_outermost(result: Tensor, inputs: Sequence[Tensor]) -> Strides:
    """With the batch first, a result is made step by step, and then transposed."""
    return dense_strides(result.shape, (1, 0, *range(2, result.rank)))


def _over_all(name: str, lengths: Tensor) -> Size:
    """The sum or the greatest of the lengths."""
    value: Size = Probe().element(all_ops()[name].rule(lengths), ())
    return value


def _require_lengths(lengths: Tensor | Sizes, fits: Callable[[Size], Truth], template: str, *arguments: object) -> None:
    if not isinstance(lengths, Tensor):
        for each in lengths:
            require(fits(each), "sequence-length", template, each, *arguments)
    elif not require_each(lengths, fits, "sequence-length", template, *arguments):
        leave_unchecked(lengths, None)


@aten(layout=row_major)
def _pack_padded_sequence(x: Tensor, lengths: Tensor, batch_first: bool) -> tuple[Tensor, Tensor]:
    require_rank(x, 2)
    require(x.numel >= 1, "empty", "{} is empty, and cannot be packed", x)
    steps, batch = x.shape[1::-1] if batch_first else x.shape[:2]
    require_dtype(lengths.dtype, (DType.I64,), "the lengths")
    batch = agreed(batch, sizes(lengths, 1, "the lengths")[0], "batch", "there are {} sequences, but {} lengths")
    _require_lengths(lengths, lambda length: length >= 1, "a length of {} is not positive")
    length = Probe().element(lengths, position_in(lengths))
    if reads_tainted_data(length):
        provide("no packed sequence is longer than its padded tensor")
    else:  # the kernel does not check this, and packs fewer rows than it says
        doubt("sequence-length", "a length may be above the number of steps", unless=length <= steps)
    if not same(batch, 1) and not same(length, Probe().element(lengths, (0,))):
        provide("the lengths of packed sequences are in decreasing order")
    longest = maximum(minimum(_over_all("amax", lengths), steps), 1)
    rows = maximum(minimum(_over_all("sum", lengths), batch * steps), batch)
    content = _BatchSizes(
        lambda probe, index: ite(index[0] == 0, batch, data_symbol("the batch of a step", 1, batch)),
        batch=batch,
        rows=rows,
    )
    return Tensor((rows, *x.shape[2:]), x.dtype), Tensor((longest,), DType.I64, content)


def packed_batch(data: Tensor, batch_sizes: Tensor) -> Size:
    """The number of sequences that are packed."""
    packing = batch_sizes.content
    if not isinstance(packing, _BatchSizes):
        raise Unsupported("the batch sizes of a packed sequence are not followed", "use `pack_padded_sequence`")
    require_rank(data, 1)
    limit(data.shape[0] == packing.rows, "not-followed", "a packed sequence may have other rows than were packed")
    return packing.batch


@aten(layout=row_major)
def _pad_packed_sequence(
    data: Tensor, batch_sizes: Tensor, batch_first: bool, value: Scalar, total_length: Size
) -> tuple[Tensor, Tensor]:
    batch, (longest,) = packed_batch(data, batch_sizes), batch_sizes.shape
    steps = ite(total_length > 0, total_length, longest)
    require(steps >= longest, "sequence-length", "a sequence of {} cannot be padded to {}", longest, steps)
    require_storable(value, data.dtype)
    result = Tensor((*((batch, steps) if batch_first else (steps, batch)), *data.shape[1:]), data.dtype)
    lengths = Tensor((batch,), DType.I64, Formula(lambda probe, index: data_symbol("a length", 1, longest)))
    return laid_out(result, steps_outermost if batch_first else row_major), lengths


@aten(layout=row_major)
def ctc_loss(
    x: Tensor,
    targets: Tensor,
    input_lengths: Tensor | Sizes,
    target_lengths: Tensor | Sizes,
    blank: Size = 0,
    reduction: int = 1,
    zero_infinity: bool = False,
) -> Tensor:
    require_rank(x, 2, 3)
    require_rank(targets, 1, 2, "the targets")
    require(x.numel >= 1, "empty", "the log-probabilities, {}, are empty", x)
    require_dtype(x.dtype, (DType.F32, DType.F64))
    limit(targets.dtype in (DType.I32, DType.I64), "not-followed", "the targets are neither i32 nor i64")
    steps, batch, classes = x.shape[0], x.shape[1] if x.rank == 3 else 1, x.shape[-1]
    require((blank >= 0) & (blank < classes), "classes", "the blank, {}, is not one of {} classes", blank, classes)
    for lengths in (input_lengths, target_lengths):
        if isinstance(lengths, Tensor):
            require_dtype(lengths.dtype, INTEGERS, "the lengths")
            limit(lengths.rank <= 1, "not-followed", "the lengths have several axes")
        count = lengths.numel if isinstance(lengths, Tensor) else len(lengths)
        agreed(batch, count, "batch", "there are {} sequences, but {} lengths")
    template = "a length of {} is not between 0 and {}"
    _require_lengths(input_lengths, lambda length: (length >= 0) & (length <= steps), template, steps)
    room = targets.shape[-1]
    _require_lengths(target_lengths, lambda length: (length >= 0) & (length <= room), template, room)
    if targets.rank == 2:
        agreed(batch, targets.shape[0], "batch", "there are {} sequences, but {} rows of targets")
    else:
        total = _over_all("sum", target_lengths) if isinstance(target_lengths, Tensor) else sum(target_lengths)
        agreed(total, room, "target", "the target lengths add up to {}, but there are {} targets")
    provide("the targets of `ctc_loss`, up to their lengths, are classes")
    return reduced(x.shape[1:-1], x.dtype, reduction, 3 * steps * (2 * room + 1))
