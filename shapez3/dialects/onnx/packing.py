"""Codes of a few bits each, packed into words."""

from __future__ import annotations

from collections.abc import Sequence

from shapez3.dialects.onnx.checks import between, require_shape, require_word
from shapez3.dialects.onnx.operands import size_in
from shapez3.dialects.onnx.proto import dtype_of
from shapez3.dialects.onnx.rule_table import free, per_output, rule
from shapez3.dialects.promotion import FLOATS, require_dtype
from shapez3.shape_rules.axes import axis_of, replaced
from shapez3.symbolic import Size, ceil_log2, ceildiv, product
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import refuse, require
from shapez3.values.inputs import require_sizes

_WORDS = (DType.U8, DType.U32)
# The elements and the bytes of one block, in each GGUF format.
_BLOCKS = {
    "q4_0": (32, 18), "q4_1": (32, 20), "q5_0": (32, 22), "q5_1": (32, 24), "q8_0": (32, 34), "q8_1": (32, 36),
    "q2_k": (256, 84), "q3_k": (256, 110), "q4_k": (256, 144), "q5_k": (256, 176), "q6_k": (256, 210),
    "q8_k": (256, 292), "iq2_xxs": (256, 66), "iq2_xs": (256, 74), "iq3_xxs": (256, 98), "iq1_s": (256, 50),
    "iq4_nl": (32, 18), "iq3_s": (256, 110), "iq2_s": (256, 82), "iq4_xs": (256, 136), "iq1_m": (256, 56),
    "tq1_0": (256, 54), "tq2_0": (256, 66), "mxfp4": (32, 17), "nvfp4": (64, 36), "q1_0": (128, 18), "q2_0": (64, 18),
}  # fmt: skip


def _grouping(bits: int | None, radix: int | None, group_size: int | None) -> tuple[int, int]:
    """The radix of a code, and how many codes are stored as one number."""
    if bits is not None and radix is None and group_size is None and 1 <= bits <= 8:
        return 2**bits, 1
    if (
        bits is None
        and radix
        and group_size
        and 2 <= radix <= 256
        and 0 < group_size < 63
        and radix**group_size < 2**63
    ):
        return radix, group_size
    refuse("attribute", "give `bits` in 1..8, or else `radix` in 2..256 and a `group_size` that fits 63 bits")


def _word_count(codes: Size, radix: int, group_size: int, word: DType) -> Size:
    require_dtype(word, _WORDS, "a packed word")
    return ceildiv(ceildiv(codes, group_size) * ceil_log2(radix**group_size), word.bits)


@rule("Pack", since=29, flops=free)
def pack(
    x: Tensor,
    *,
    axis: int = -1,
    bits: int | None = None,
    radix: int | None = None,
    group_size: int | None = None,
    output_type: int = 2,
) -> Tensor:
    require_dtype(x.dtype, [DType.U8])
    axis, word = axis_of(axis, x.rank), dtype_of(output_type)
    return Tensor(replaced(x.shape, axis, _word_count(x.shape[axis], *_grouping(bits, radix, group_size), word)), word)


@rule("Unpack", since=29, flops=free)
def unpack(
    x: Tensor,
    count: Tensor,
    *,
    axis: int = -1,
    bits: int | None = None,
    radix: int | None = None,
    group_size: int | None = None,
) -> Tensor:
    axis, codes = axis_of(axis, x.rank), size_in(count, "`count`")
    require_sizes([codes])
    radix, group_size = _grouping(bits, radix, group_size)
    words = _word_count(codes, radix, group_size, x.dtype)
    require(x.shape[axis] == words, "shape", "{} codes take {} words, but there are {}", codes, words, x.shape[axis])
    return Tensor(replaced(x.shape, axis, codes), DType.U8, between("an unpacked code", 0, radix - 1))


@rule("DequantizePacked", since=29, flops=per_output(2))
def dequantize_packed(x: Tensor, *, shape: Sequence[int], format: str, output_dtype: int = 1) -> Tensor:
    require_dtype(x.dtype, [DType.U8])
    require_word(format, " ".join(f"gguf:{name}" for name in _BLOCKS), "format")
    require_sizes(shape)
    elements, length = _BLOCKS[format.removeprefix("gguf:")]
    template = "the last axis of {} does not divide into blocks of {}"
    require(bool(shape) and shape[-1] % elements == 0, "shape", template, tuple(shape), elements)
    require_shape(x, (product(shape) // elements * length,), "the packed input")
    return Tensor(shape, require_dtype(dtype_of(output_dtype), FLOATS, "`output_dtype`"))
