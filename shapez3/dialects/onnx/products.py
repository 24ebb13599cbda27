"""Matrix products, plain and quantised, and determinants."""

from __future__ import annotations

from shapez3.dialects.onnx.checks import BYTES, float_dtype, require_shape
from shapez3.dialects.onnx.operands import INDICES, require_single
from shapez3.dialects.onnx.rule_table import rule
from shapez3.dialects.onnx.runtime import no_kernel_if
from shapez3.dialects.promotion import FLOAT8, FLOATS, NUMBERS, WIDE_UNSIGNED, require_dtype, same_dtype
from shapez3.dialects.registry import ArgumentError
from shapez3.shape_rules.axes import agreed, replaced, require_rank, sizes
from shapez3.shape_rules.broadcasting import broadcast_to
from shapez3.shape_rules.contractions import contraction, gemm_shape, inner_size, matmul_shape, product_flops
from shapez3.shape_rules.indices import require_indices
from shapez3.symbolic import Size, all_of
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Shape, Tensor
from shapez3.trace.tracer import refuse, require

_MULTIPLIED = FLOATS | {DType.I32, DType.I64, DType.U32, DType.U64}


def matmul_flops(y: Tensor, a: Tensor, *rest: object, **attributes: object) -> Size:
    return product_flops(y.shape, a.shape[-1])


@rule("MatMul", flops=matmul_flops)
def matmul(a: Tensor, b: Tensor) -> Tensor:
    return Tensor(matmul_shape(a.shape, b.shape), require_dtype(same_dtype(a, b), _MULTIPLIED))


def _gemm_flops(y: Tensor, a: Tensor, b: Tensor, c: Tensor | None, **attributes: int) -> Size:
    return product_flops(y.shape, b.shape[1 if attributes.get("transB") else 0], c is not None)


@rule("Gemm", ignores="alpha beta", flops=_gemm_flops)
def gemm(a: Tensor, b: Tensor, c: Tensor | None = None, *, transA: int = 0, transB: int = 0) -> Tensor:
    shape = gemm_shape(a.shape, b.shape, None if c is None else c.shape, bool(transA), bool(transB))
    return Tensor(shape, require_dtype(same_dtype(a, b, c), _MULTIPLIED))


@rule("Gemm", since=29, ignores="alpha beta", flops=_gemm_flops)
def gemm_of_any_rank(a: Tensor, b: Tensor, c: Tensor | None = None, *, transA: int = 0, transB: int = 0) -> Tensor:
    left, right = a.shape, sizes(b, 2, "the second operand")
    shape = matmul_shape((*left[:-2], *left[:-3:-1]) if transA else left, right[::-1] if transB else right)
    if c is not None:
        broadcast_to(c.shape, shape, "the addend")
    return Tensor(shape, require_dtype(same_dtype(a, b, c), _MULTIPLIED))


def _einsum_flops(y: Tensor, *operands: Tensor, equation: str) -> Size:
    return contraction(equation, [each.shape for each in operands], check=False).flops


@rule("Einsum", since=12, flops=_einsum_flops)
def einsum(first: Tensor, *others: Tensor, equation: str) -> Tensor:
    try:
        found = contraction(equation, [each.shape for each in (first, *others)])
    except ArgumentError as error:
        refuse("einsum", "{}", str(error))
    terms = equation.partition("->")[0].split(",")
    spans = {
        sum(not label.isalpha() for label in labels) for labels, term in zip(found.operands, terms) if "..." in term
    }
    require(len(spans) <= 1, "einsum", "`...` must stand for equally many axes in each operand of `{}`", equation)
    return Tensor(found.shape, require_dtype(same_dtype(first, *others), NUMBERS | WIDE_UNSIGNED))


def _require_per_line(parameter: Tensor | None, matrix: Tensor, summed: int, what: str) -> None:
    """A scale or a zero point is one for the matrix, or one for each of its lines along the axis that is summed."""
    if parameter is None or matrix.rank < 2 or not parameter.rank:
        return require_single(parameter, what)
    wanted: Shape = replaced(matrix.shape, matrix.rank + summed, 1)
    if parameter.rank == 1 and matrix.rank == 2:
        wanted = (matrix.shape[-3 - summed],)
    fits = parameter.rank == len(wanted) and all_of(own == size for own, size in zip(parameter.shape, wanted))
    single = parameter.rank == 1 and parameter.shape[0] == 1
    require(single | fits, "shape", "{} must be a scalar or {}, but is {}", what, wanted, parameter)


def quantized_product_shape(a: Tensor, b: Tensor, a_zero_point: Tensor | None, b_zero_point: Tensor | None) -> Shape:
    shape = matmul_shape(a.shape, b.shape)
    _require_per_line(a_zero_point, a, -1, "the first operand's zero point")
    if a_zero_point is not None:
        no_kernel_if(a_zero_point.numel != 1, "takes no zero point for each row")
    _require_per_line(b_zero_point, b, -2, "the second operand's zero point")
    return shape


@rule("MatMulInteger", since=10, flops=matmul_flops)
def matmul_integer(
    a: Tensor, b: Tensor, a_zero_point: Tensor | None = None, b_zero_point: Tensor | None = None
) -> Tensor:
    require_dtype(same_dtype(a, a_zero_point), BYTES)
    require_dtype(same_dtype(b, b_zero_point), BYTES)
    return Tensor(quantized_product_shape(a, b, a_zero_point, b_zero_point), DType.I32)


@rule("QLinearMatMul", since=10, flops=matmul_flops)
def qlinear_matmul(
    a: Tensor,
    a_scale: Tensor,
    a_zero_point: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero_point: Tensor,
    y_scale: Tensor,
    y_zero_point: Tensor,
) -> Tensor:
    float_dtype(a_scale, b_scale, y_scale)
    for dtype in (same_dtype(a, a_zero_point), same_dtype(b, b_zero_point), y_zero_point.dtype):
        require_dtype(dtype, (*BYTES, *FLOAT8))
    shape = quantized_product_shape(a, b, a_zero_point, b_zero_point)
    for scale, zero_point, matrix, summed in ((a_scale, a_zero_point, a, -1), (b_scale, b_zero_point, b, -2)):
        _require_per_line(scale, matrix, summed, "a scale")
        agreed(scale.numel, zero_point.numel, "shape", "there are {} scales for {} zero points")
    require_single(y_scale, "the result's scale")
    require_single(y_zero_point, "the result's zero point")
    return Tensor(shape, y_zero_point.dtype)


@rule("GroupedMatMul", since=29, flops=lambda y, x, w, groups, b, **_: product_flops(y.shape, x.shape[1], bool(b)))
def grouped_matmul(x: Tensor, w: Tensor, groups: Tensor, b: Tensor | None = None, *, transB: int = 0) -> Tensor:
    (rows, inner), (count, takes, columns) = sizes(x, 2), sizes(w, 3, "the weight")
    if transB:
        takes, columns = columns, takes
    inner_size(inner, takes)
    require_dtype(groups.dtype, INDICES, "`group_indices`")
    chosen = sizes(groups, 2, "`group_indices`")[1]
    require_shape(groups, (rows, chosen), "`group_indices`")
    require_shape(b, (count, columns), "the bias", "bias")
    require_indices(groups, count, negative=False)
    return Tensor((rows, chosen, columns), float_dtype(x, w, b))


@rule("Det", since=11, flops=lambda y, x: 2 * x.numel * x.shape[-1] // 3)
def determinant(x: Tensor) -> Tensor:
    require_rank(x, 2)
    agreed(x.shape[-2], x.shape[-1], "shape", "a determinant needs a square matrix, not {} by {}")
    return Tensor(x.shape[:-2], float_dtype(x))
