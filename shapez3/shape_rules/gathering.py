"""Reading one tensor at the positions that another holds. The caller checks those, with `require_indices`."""

from __future__ import annotations

from collections.abc import Callable

from shapez3.shape_rules.axes import replaced
from shapez3.shape_rules.slicing import position
from shapez3.symbolic import Size, maximum, minimum
from shapez3.trace.tensor import Index, Item, Shape, Tensor
from shapez3.values.content import Probe, derived, reads_tainted_data


def taken(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    """The axes of `indices` stand in place of one axis of x, as in NumPy's `take`."""
    end = axis + indices.rank
    shape = replaced(x.shape, axis, *indices.shape)
    return _looked_up(x, indices, axis, shape, lambda index: (index[axis:end], (*index[:axis], 0, *index[end:])))


def gathered(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    """One element of x for each of `indices`, which has its rank, as in PyTorch's `gather`."""
    return _looked_up(x, indices, axis, indices.shape, lambda index: (index, index))


def _looked_up(
    x: Tensor, indices: Tensor, axis: int, shape: Shape, places: Callable[[Index], tuple[Index, Index]]
) -> Tensor:
    """`places` gives, for a position in the result, the one in `indices` and the one in x but for its axis."""
    if x.content is None:
        return Tensor(shape, x.dtype)
    size = x.shape[axis]

    def at(probe: Probe, index: Index) -> Item:
        in_indices, in_x = places(index)
        return probe.element(x, replaced(in_x, axis, looked_up_position(probe, indices, in_indices, size)))

    return Tensor(shape, x.dtype, derived(shape, x.dtype, [x, indices], at))


def looked_up_position(probe: Probe, indices: Tensor, index: Index, size: Size) -> Size:
    """The position, counted from the front of an axis of this size, that an element of `indices` names."""
    chosen = probe.element(indices, index)
    if reads_tainted_data(chosen):
        # Such an index is not checked, but a run that goes on had it in range.
        probe.conditions.append((chosen >= 0) & (chosen < size))
        chosen = minimum(maximum(chosen, 0), size - 1)
    return position(chosen, size)
