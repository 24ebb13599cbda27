"""How the kernels for images lay out their results."""

from __future__ import annotations

from collections.abc import Sequence

from shapez3.dialects.aten.layouts import ROW_MAJOR, Layout, by_memory_format, lay_out
from shapez3.trace.storage import is_row_major
from shapez3.trace.tensor import Strides, Tensor


def as_suggested(result: Tensor, inputs: Sequence[Tensor]) -> Strides | None:
    """Channels-last if the first operand is, and else contiguous."""
    return by_memory_format()(result, inputs) if inputs[0].rank in (4, 5) else ROW_MAJOR


def if_untouched(result: Tensor, inputs: Sequence[Tensor]) -> Strides | None:
    """Contiguous, unless the first operand's axes were moved: those of size 1 too can make it channels-last."""
    return ROW_MAJOR if is_row_major(inputs[0]) else None


def as_image(spatial: int) -> Layout:
    """For an op on so many spatial axes. With no batch axis or one spatial axis, some kernels add an axis first."""

    def layout(result: Tensor, inputs: Sequence[Tensor]) -> Strides | None:
        is_batch = spatial > 1 and inputs[0].rank == spatial + 2
        return (as_suggested if is_batch else if_untouched)(result, inputs)

    return layout


def laid_out(result: Tensor, layout: Layout, *inputs: Tensor) -> Tensor:
    """A rule's new result, in a layout that depends on the arguments. The rule is registered as `row_major`."""
    result.strides = lay_out(layout, result, inputs)
    return result
