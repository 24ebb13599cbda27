"""The edges of a graph: inputs made from their declarations, and outputs and asserts checked."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from shapez3.contract.declarations import TensorDeclaration
from shapez3.contract.interface import Interface
from shapez3.dialects.registry import ArgumentError
from shapez3.language.arithmetic import Value, as_dtype, as_scalar, describe
from shapez3.language.evaluator import Evaluator, located
from shapez3.language.nodes import Text
from shapez3.language.resolver import Resolver
from shapez3.language.syntax import Term, names_in
from shapez3.symbolic import Expr, maximum, minimum, product
from shapez3.trace.diagnostics import InputError
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Item, Shape, Tensor
from shapez3.trace.tracer import blaming, require
from shapez3.values.float_scaling import to_float32
from shapez3.values.inputs import ValueRange, declare_input


def resolve_tensor(declared: TensorDeclaration, resolver: Resolver) -> None:
    """Look up all that a declaration names. A `_` in its shape is left open."""
    if declared.shape:
        for size in declared.shape.parts if declared.shape.kind == "list" else ():
            if size.kind == "name" and size.value == "_":
                size.kind, size.value = "constant", None
        resolver.resolve(declared.shape)
    for term in (declared.value, *((declared.values.low, declared.values.high) if declared.values else ())):
        if term:
            resolver.resolve(term)
    dtype = declared_dtype(declared) or DType.F32
    layout_named(declared.layout)
    if declared.values and not dtype.is_discrete:
        message = f"`values` bounds an integer tensor, and `{declared.name}` is {dtype}"
        raise InputError(message, declared.key.location, "add `dtype: i64`")


def resolve_claims(interface: Interface, resolver: Resolver) -> None:
    """Look up all that the outputs and the asserts name."""
    for output in interface.outputs:
        resolve_tensor(output, resolver)
    for term in interface.asserts:
        resolver.resolve_assert(term)


def declared_dtype(declared: TensorDeclaration) -> DType | None:
    if declared.dtype is None or isinstance(declared.dtype, DType):
        return declared.dtype
    return dtype_named(declared.dtype)


def dtype_named(written: Text) -> DType:
    try:
        return as_dtype(written.text)
    except ArgumentError as error:
        raise InputError(error.message, written.location, error.hint) from None


def layout_named(written: Text | None) -> str | None:
    if written is None:
        return None
    layout = written.text.lower()
    if not re.fullmatch(r"[a-z]+", layout) or len(set(layout)) < len(layout):
        hint = "a layout has one letter for each axis, as in `nchw` or `nhwc`"
        raise InputError(f"`{written.text}` is not a layout", written.location, hint)
    return layout


def require_layout_fits(written: Text | None, rank: int) -> None:
    if written and len(written.text) != rank:
        message = f"the layout `{written.text.lower()}` has {len(written.text)} axes, and the shape has {rank}"
        raise InputError(message, written.location)


AsFloat = Callable[[Expr, DType], Item]


def make_input(declared: TensorDeclaration, op: str, evaluator: Evaluator, as_float: AsFloat | None = None) -> Tensor:
    """Record an input, or with `op="param"` a weight. `as_float` is for a front end that follows a size as a float."""
    assert declared.shape
    location, dtype = declared.shape.location, declared_dtype(declared) or DType.F32
    layout = layout_named(declared.layout)
    with blaming(declared.name, op, location):
        sizes = evaluator.shape(declared.shape)
        shape = tuple(size for size in sizes if size is not None)
        if len(shape) < len(sizes):
            raise InputError("each size of an input is a number or an expression", location, "name a size that varies")
        require_layout_fits(declared.layout, len(shape))
        values = evaluated_range(declared, dtype, evaluator)
        value = _elements(declared.value, shape, dtype, evaluator, as_float) if declared.value else None
    return declare_input(declared.name, shape, dtype, location, values=values, value=value, layout=layout, op=op)


def evaluated_range(declared: TensorDeclaration, dtype: DType, evaluator: Evaluator) -> ValueRange | None:
    if declared.values is None:
        return None
    ends = declared.values.low, declared.values.high
    low, high = (evaluator.size(end) if end else None for end in ends)
    if ends[0] and ends[1] and not any(names_in(ends[0]) + names_in(ends[1])) and high < low:  # type: ignore[operator]
        raise InputError(f"the range {low}..{high} is empty", ends[0].location, f"write `{high}..{low}`")
    for end, size in zip(ends, (low, high)):
        if end and end.kind == "constant" and isinstance(size, int) and not dtype.limits[0] <= size <= dtype.limits[1]:
            raise InputError(f"{size} does not fit in {dtype}", end.location)
    if dtype.bits < 64:
        # A range that grows with a dim can outgrow the dtype, which holds no such values.
        low = low if low is None else maximum(low, dtype.limits[0])
        high = high if high is None else minimum(high, dtype.limits[1])
    if low is not None and high is not None:
        require(low <= high, "empty-range", "no value lies in {}..{}", low, high)
    return low, high


def _elements(term: Term, shape: Shape, dtype: DType, evaluator: Evaluator, as_float: AsFloat | None) -> list[Value]:
    items = [evaluator.value(term)]
    listed = isinstance(items[0], tuple)
    while items and all(isinstance(item, tuple) for item in items):
        items = [inner for item in items for inner in item]
    if listed:
        count = product(shape)
        require(count == len(items), "value-count", "`value` has {} elements for a shape of {}", len(items), count)
    with located(term):
        if dtype.is_discrete:
            return list(map(evaluator.arithmetic.size, items))
        return [_float_item(item, dtype, as_float) for item in map(as_scalar, items)]


def _float_item(item: Value, dtype: DType, as_float: AsFloat | None) -> Item:
    if isinstance(item, (int, float)):
        return _held(item, dtype)
    return as_float(item, dtype) if as_float and isinstance(item, Expr) else None


def _held(number: float, dtype: DType) -> float | None:
    """What a float of this dtype holds for a written number. Of a narrower one than f32, only 0 and 1 are followed."""
    if dtype is DType.F32:
        return to_float32(number)
    return float(number) if dtype is DType.F64 or number in (0, 1) else None


def output_tensor(declared: TensorDeclaration, value: Value) -> Tensor:
    if not isinstance(value, Tensor):
        hint = "a condition on an integer goes under `assert`"
        raise InputError(
            f"the output `{declared.name}` is {describe(value)}, not a tensor", declared.key.location, hint
        )
    return value


def check_output(declared: TensorDeclaration, tensor: Tensor, evaluator: Evaluator, prefix: str = "") -> None:
    name = evaluator.node = prefix + declared.name
    with blaming(name, "output", (declared.shape or declared.key).location, [tensor]):
        if declared.shape:
            shape = evaluator.shape(declared.shape)
            require(
                tensor.rank == len(shape), "output", "the rank is {}, but is declared as {}", tensor.rank, len(shape)
            )
            for axis, (size, wanted) in enumerate(zip(tensor.shape, shape)):
                if wanted is not None:
                    require(size == wanted, "output", "axis {} is {}, but is declared as {}", axis, size, wanted)
        if dtype := declared_dtype(declared):
            require(
                tensor.dtype is dtype,
                "output",
                "the dtype is {}, but is declared as {}",
                tensor.dtype.label,
                dtype.label,
            )
        if (layout := layout_named(declared.layout)) and tensor.layout:
            require(tensor.layout == layout, "output", "the layout is {}, but is declared as {}", tensor.layout, layout)


def check_asserts(asserts: Sequence[Term], prefix: str, evaluator: Evaluator) -> None:
    for number, term in enumerate(asserts):
        evaluator.node = f"{prefix}assert[{number}]"
        named = dict.fromkeys(name.value for name in names_in(term))
        tensors = [value for name in named if isinstance(value := evaluator.scope[name], Tensor)]
        with blaming(evaluator.node, "assert", term.location, tensors):
            check_condition(term, evaluator, "assert")


def check_condition(term: Term, evaluator: Evaluator, code: str) -> None:
    if term.kind != "compare" or len(term.parts) > 2:
        return require(evaluator.truth(term), code, "`{}` is false", term.text)
    sides = [evaluator.value(part) for part in term.parts]
    with located(term):
        condition = evaluator.arithmetic.compare(term.value[0], *sides)
    if all(type(size) in (int, Expr) for side in sides for size in (side if isinstance(side, tuple) else (side,))):
        return require(condition, code, "`{}` is false: the sides are {} and {}", term.text, *sides)
    return require(condition, code, "`{}` is false", term.text)
