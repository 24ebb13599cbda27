"""`emit triton`: the inputs, the outputs and `max_batch_size` of a `config.pbtxt`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shapez3.analysis.valid.extents import Undecided, example, lowest
from shapez3.deployment.model import TracedModel
from shapez3.deployment.text import Draft, protobuf_string
from shapez3.symbolic import (
    INFINITY,
    Atom,
    Expr,
    Size,
    Truth,
    Valuation,
    all_of,
    evaluate,
    mask_of,
    negate,
    substitute,
    symbols_in,
)
from shapez3.trace.diagnostics import InputError, Location
from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Shape

_TYPES = {
    DType.BOOL: "BOOL", DType.STRING: "STRING", DType.BF16: "BF16",
    **{DType[f"F{bits}"]: f"FP{bits}" for bits in (16, 32, 64)},
    **{DType[f"{kind[0]}{bits}"]: f"{kind}{bits}" for kind in ("INT", "UINT") for bits in (8, 16, 32, 64)},
}  # fmt: skip
_MOST_BATCH = 2**31 - 1  # the field is an int32


class _Port(NamedTuple):
    name: str
    dtype: DType
    shapes: Sequence[tuple[Truth, Shape]]  # of one rank, each with where it is the shape


def triton(model: TracedModel) -> Draft:
    inputs = [_Port(each.name, each.dtype, [(True, each.shape)]) for each in model.inputs]
    outputs = list(_outputs(model))
    most, note = _batching(model, inputs, outputs)
    dims = {id(port): _dims(model, port)[bool(most) :] for port in (*inputs, *outputs)}
    lines = [f"max_batch_size: {most}"]
    for title, ports in (("input", inputs), ("output", outputs)):
        messages = ",\n".join(_message(model, port, dims[id(port)], bool(most)) for port in ports)
        lines += [f"{title} [\n{messages}\n]"] * bool(ports)
    unproved = []
    if any(-1 in dims[id(port)] for port in inputs):
        unproved.append("each -1 lets any size in")
    shown = {symbol.name for each in model.inputs for symbol in symbols_in(*each.shape)}
    if hidden := [symbol.name for symbol in symbols_in(model.runs) if symbol.name not in shown]:
        unproved.append(f"no shape shows {', '.join(hidden)}")
    return Draft("\n".join(lines), [note], unproved)


def _outputs(model: TracedModel) -> Iterator[_Port]:
    for name, found in model.outputs.items():
        tensors = [(where, tensor) for where, tensor in found if tensor is not None]
        if len(tensors) < len(found):
            raise Undecided
        if len(found) < len(model.paths) or len({(each.rank, each.dtype) for _, each in tensors}) > 1:
            message = f"the output `{name}` has no one rank and dtype at all sizes, which Triton needs"
            raise InputError(message, Location(model.file), "narrow the dims with --dim; `shapez3 shapes` shows them")
        yield _Port(name, tensors[0][1].dtype, [(where, each.shape) for where, each in tensors])


def _is_always(model: TracedModel, port: _Port, axis: int, size: Size) -> bool:
    return all(model.never(where & (shape[axis] != size)) for where, shape in port.shapes)


def _dims(model: TracedModel, port: _Port) -> list[int]:
    """A size of 0 is -1 too, as Triton takes none."""
    where, shape = port.shapes[0]
    point = example(model.solver, model.runs & where)
    if point is None:
        raise Undecided
    sizes = [-1 if model.graph.data_symbols_in(size) else evaluate(size, point) for size in shape]
    return [size if size > 0 and _is_always(model, port, axis, size) else -1 for axis, size in enumerate(sizes)]


def _batching(model: TracedModel, inputs: Sequence[_Port], outputs: Sequence[_Port]) -> tuple[int, str]:
    """`max_batch_size`, and why. Triton joins requests along the first axis, and splits each output along it."""
    first = next((each.shape[0] for each in model.inputs if each.shape), 0)
    symbols = symbols_in(first)
    if len(symbols) != 1 or first is not symbols[0].expr or model.bounds.dims[symbols[0].name].values == (1,):
        return 0, "It does not batch: the first axis of the first input is no free dim."
    batch = symbols[0]
    # Exporters often give each input's first axis a name of its own.
    twins = [each for each in symbols_in(model.runs) if each is not batch and model.never(each.expr != first)]
    joined = Valuation(dict.fromkeys(twins, first))
    for port in (*inputs, *outputs):
        shapes = [shape for _, shape in port.shapes]
        if not (shapes[0] and _is_always(model, port, 0, first)):
            return 0, f"It does not batch: `{port.name}` does not have {batch.name} as its first axis."
        if any(_varies_with(model, batch, where, joined(size)) for where, shape in port.shapes for size in shape[1:]):
            return 0, f"It does not batch: a later axis of `{port.name}` depends on {batch.name}."
    for each in model.inputs:
        if any(isinstance(item, Expr) and mask_of(joined(item)) & batch.mask for item in each.value or ()):
            return 0, f"It does not batch: the elements of `{each.name}` depend on {batch.name}."
    ranges = ((first >= int(each.low)) & (each.high == INFINITY or first <= int(each.high)) for each in twins)
    runs = joined(model.runs) & all_of(ranges)
    if model.bounds.dims[batch.name].min > 1 or not model.never(negate(substitute(runs, {batch: 1}))):
        return 0, f"It does not batch: some valid sizes are not valid with {batch.name} = 1."
    most = _greatest_batch(model, batch, runs)
    return most, f"Each {batch.name} up to {most} runs, with all other sizes that a request of one row may have."


def _varies_with(model: TracedModel, batch: Atom, where: Truth, size: Size) -> bool:
    if not mask_of(size) & batch.mask:
        return False
    return not model.never(where & (size != substitute(size, {batch: model.bounds.dims[batch.name].min})))


def _greatest_batch(model: TracedModel, batch: Atom, runs: Truth) -> int:
    """Requests that each run may be joined, so the limit is the first batch that fails with any of them."""
    fails = substitute(runs, {batch: 1}) & negate(runs) & (batch.expr >= 1)
    point = example(model.open_solver, fails)
    first = point and lowest(model.open_solver, fails, batch.expr, point, 1)[batch.name]
    is_own_limit = first and not (batch.name in model.session.open_dims and model.session.horizon)
    most = first - 1 if first and is_own_limit else model.greatest(batch.name, "`max_batch_size`")
    return min(most, first - 1 if first else most, _MOST_BATCH)


def _message(model: TracedModel, port: _Port, dims: Sequence[int], batches: bool) -> str:
    if port.dtype not in _TYPES:
        message = f"`{port.name}` is {port.dtype}, for which Triton has no type"
        raise InputError(message, Location(model.file), "cast it inside the model")
    fields = [
        f"name: {protobuf_string(port.name)}",
        f"data_type: TYPE_{_TYPES[port.dtype]}",
        f"dims: [ {', '.join(map(str, dims or [1]))} ]",
        # Triton refuses an empty reshape unless it batches. Its ONNX Runtime backend then takes [1] for a scalar.
        *["reshape: { shape: [ ] }"] * (batches and not dims),
    ]
    return "  {\n" + "".join(f"    {each}\n" for each in fields) + "  }"
