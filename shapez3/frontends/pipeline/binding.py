"""A call of a contract: its dims are read off the operands, and all that it declares must then hold."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from shapez3.contract.body import Call, Outcome
from shapez3.contract.boundary import declared_dtype, evaluated_range, layout_named, make_input
from shapez3.contract.contract import Contract
from shapez3.contract.declarations import TensorDeclaration, names_used_by
from shapez3.frontends.pipeline.invoking import invoke
from shapez3.language.arithmetic import Arithmetic, Value
from shapez3.language.evaluator import Evaluator
from shapez3.language.syntax import Term, names_in
from shapez3.shape_rules.elements import require_each
from shapez3.symbolic import Size, Truth, one_of
from shapez3.trace.diagnostics import InputError
from shapez3.trace.dtypes import DType
from shapez3.trace.program import Dim
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import provide, require, settle
from shapez3.trace.walk import current
from shapez3.values.content import integers


def called_contract(
    contract: Contract,
    operands: Mapping[str, Tensor],
    given: Mapping[str, Size],
    outer: Mapping[str, Value],
    prefix: str,
) -> Outcome:
    """A dim that is neither `given` nor shown by an operand is the `outer` one of its name."""
    interface = contract.interface
    declared = [(each, operands[each.name]) for each in interface.inputs if each.name in operands]
    for each, tensor in declared:
        _require_kind(each, tensor)
    sizes = _bound(contract, declared, given, outer)
    for dim in contract.dims:
        if dim.name in contract.stated_dims and dim.name not in interface.outer_dims:
            _require_allowed(dim, sizes[dim.name])
    for assumption in contract.assumptions(sizes):
        require(assumption.condition, "requires", "its contract assumes `{}`, which is false", assumption.text)
    dims = contract.declared_dims.values(sizes)
    evaluator = Evaluator(dims, Arithmetic(require))
    for each, tensor in declared:
        if contract.stated_dims.issuperset(name.value for name in names_used_by(each)):
            _require_shape(each, tensor, evaluator)
            _require_elements(each, tensor, evaluator)
    inputs = {
        each.name: operands.get(each.name)
        or make_input(replace(each, name=prefix + each.name), "input", evaluator, contract.signature.as_float)
        for each in interface.inputs
    }
    suspicions = current().path.suspicions
    start = len(suspicions)
    outcome = invoke(contract.body, Call(interface, inputs, dims, contract.ops, prefix))
    suspicions[start:] = [
        each
        for each in suspicions[start:]
        if not {(each.code, None), (each.code, each.node.name.removeprefix(prefix))}.intersection(interface.ignored)
    ]
    claimed = contract.check_claims(outcome, dims, prefix)
    return replace(outcome, outputs={**outcome.outputs, **claimed})


def _require_kind(declared: TensorDeclaration, tensor: Tensor) -> None:
    name, dtype, layout = declared.name, declared_dtype(declared) or DType.F32, layout_named(declared.layout)
    if (axes := _axes(declared)) is not None:
        require(tensor.rank == len(axes), "rank", "its input `{}` has {} axes, not {}", name, len(axes), tensor.rank)
    require(tensor.dtype is dtype, "dtype", "its input `{}` is {}, not {}", name, dtype.label, tensor.dtype.label)
    if layout and tensor.layout:
        require(tensor.layout == layout, "requires", "its input `{}` is {}, not {}", name, layout, tensor.layout)


def _axes(declared: TensorDeclaration) -> tuple[Term, ...] | None:
    shape = declared.shape
    return shape.parts if shape and shape.kind == "list" and all(each.kind != "star" for each in shape.parts) else None


def _bound(
    contract: Contract,
    declared: list[tuple[TensorDeclaration, Tensor]],
    given: Mapping[str, Size],
    outer: Mapping[str, Value],
) -> dict[str, Size]:
    """The value of each free dim. An axis that is one dim alone goes before one that has to be solved."""
    sizes = {dim.name: dim.low for dim in contract.dims if dim.low == dim.high} | dict(given)
    axes = [pair for each, tensor in declared for pair in zip(_axes(each) or (), tensor.shape)]
    axes.sort(key=lambda pair: pair[0].kind != "name")
    free = [dim.name for dim in contract.dims]
    needs = [
        contract.declared_dims.stood_on(name.value for name in names_in(term)).intersection(free) for term, _ in axes
    ]
    while unbound := [name for name in free if name not in sizes]:
        for (term, size), names in zip(axes, needs):
            if len(missing := names - sizes.keys()) == 1:
                sizes |= _solved(contract, term, size, missing.pop(), sizes)
        if any(name in sizes for name in unbound):
            continue
        if inherited := next((name for name in unbound if name in outer), None):
            sizes[inherited] = outer[inherited]
        elif stated := next((name for name in unbound if name in contract.stated_dims), None):
            node = current().node
            hint = f"pass it, as in `{stated}=8`, or declare `{stated}` under `dims`"
            raise InputError(f"no operand of `{node.op}` gives its dim `{stated}`", node.location, hint)
        else:
            sizes[unbound[0]] = 1  # only the model's file names it, so nothing is checked against it
    return sizes


def _solved(contract: Contract, term: Term, size: Size, name: str, sizes: Mapping[str, Size]) -> dict[str, Size]:
    """The dim's value, if the term rises evenly with it. Whether the term then has this size is checked later."""
    at = [contract.declared_dims.size_of(term, {**sizes, name: value}) for value in (0, 1, 2, 1021)]
    slope = at[1] - at[0]
    if (slope >= 1) is not True or not all((at[n] == at[0] + slope * x) is True for n, x in ((2, 2), (3, 1021))):
        return {}
    return {name: settle((size - at[0]) // slope)}


def _require_allowed(dim: Dim, size: Size) -> None:
    def need(condition: Truth, template: str, *arguments: object) -> None:
        require(condition, "requires", "its dim `{}` is {}, and its contract " + template, dim.name, size, *arguments)

    if dim.choices:
        return need(one_of(size, dim.choices), "allows only {}", dim.choices)
    need((size >= dim.low) & (dim.high is None or size <= dim.high), "allows {}..{}", dim.low, dim.high or "")
    return need(size % dim.step == 0, "allows only multiples of {}", dim.step)


def _require_shape(declared: TensorDeclaration, tensor: Tensor, evaluator: Evaluator) -> None:
    assert declared.shape
    shape, template = evaluator.shape(declared.shape), "its input `{}` is {}, and its contract declares {}"
    require(tensor.rank == len(shape), "rank", template, declared.name, tensor, shape)
    for size, wanted in zip(tensor.shape, shape):
        require(wanted is None or size == wanted, "requires", template, declared.name, tensor, shape)


def _require_elements(declared: TensorDeclaration, tensor: Tensor, evaluator: Evaluator) -> None:
    """The model is walked on the operand itself, so a float's `value`, which cannot be compared, is not relied on."""
    if not tensor.dtype.is_discrete or not (declared.values or declared.value):
        return
    items = [evaluator.value(declared.value)] if declared.value else []
    while any(isinstance(item, tuple) for item in items):
        items = [inner for item in items for inner in (item if isinstance(item, tuple) else (item,))]
    wanted = list(map(evaluator.arithmetic.size, items))
    if len(wanted) > 1:
        for held, item in zip(integers(tensor), wanted):
            require(held == item, "requires", "`{}` holds {} where its contract has {}", declared.name, held, item)
        return
    low, high = evaluated_range(declared, tensor.dtype, evaluator) or (wanted[0], wanted[0])

    def fits(value: Size) -> Truth:
        return (low is None or value >= low) & (high is None or value <= high)

    ends = ["" if end is None else end for end in (low, high)]
    template = "{} is in `{}`, whose contract allows {}..{}"
    if not require_each(tensor, fits, "requires", template, declared.name, *ends, by_extremes=True):
        provide(f"what `{current().node.op}` gets as `{declared.name}` has the values that its contract allows")
