"""ONNX nodes whose rule is the user's: declared in a contract, or registered from Python as `domain::Op`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from shapez3.control.containers import Value
from shapez3.dialects.onnx.proto import Proto
from shapez3.dialects.registry import REQUIRED, ArgumentError, Op, Parameter
from shapez3.trace.diagnostics import InputError, Location
from shapez3.trace.tensor import Tensor

# For each kind of parameter, the attribute types that fill it, and what to call those.
_INTEGER, _INTEGERS = ((int,), "an integer"), ((int, tuple), "a list of integers")
_ATTRIBUTE_KINDS: dict[str, tuple[tuple[type, ...], str]] = {
    "Size": _INTEGER, "int": _INTEGER, "bool": _INTEGER, "Sizes": _INTEGERS, "Ints": _INTEGERS,
    "Scalar": ((int, float), "a number"), "str": ((str,), "a string"),
}  # fmt: skip


def qualified(domain: str, op_type: str) -> str:
    return op_type if domain in ("", "ai.onnx") else f"{domain}::{op_type}"


def op_names(model: Proto) -> set[str]:
    """Of every node, in subgraphs and functions too."""

    def names(nodes: Iterable[Proto]) -> Iterator[str]:
        for node in nodes:
            yield qualified(node.domain, node.op_type)
            for attribute in node.attribute:
                yield from names(attribute.g.node)

    return {name for holder in (model.graph, *model.functions) for name in names(holder.node)}


def apply_own_op(
    op: Op,
    name: str,
    location: Location,
    inputs: Sequence[Value | None],
    attributes: Mapping[str, Proto],
    outputs: Sequence[str],
) -> Sequence[Tensor]:
    """Inputs go to the op's tensor parameters in order, and attributes to the others by name."""
    try:
        arguments = _tensors(op, inputs)
        for each in op.parameters:
            if each.kind != "Tensor" and each.name in attributes:
                arguments[each.name] = _attribute(each, attributes[each.name])
            elif each.name not in arguments and each.default is REQUIRED:
                raise ArgumentError(f"it has no {'input' if each.kind == 'Tensor' else 'attribute'} `{each.name}`")
        result = op.apply(name, location, arguments)
        results = (result,) if isinstance(result, Tensor) else result
        if any(outputs[len(results) :]):
            raise ArgumentError(f"it has {len(outputs)} outputs, and the op returns {len(results)}")
    except ArgumentError as error:
        message = f"the node `{name}` does not fit the declaration of `{op.name}`: {error.message}"
        raise InputError(message, location, error.hint) from None
    return results


def _tensors(op: Op, inputs: Sequence[Value | None]) -> dict[str, object]:
    if not all(each is None or isinstance(each, Tensor) for each in inputs):
        raise ArgumentError("one of its inputs is a sequence or an optional, where the op takes tensors")
    places = [each for each in op.parameters if each.kind == "Tensor"]
    arguments: dict[str, object] = {place.name: each for place, each in zip(places, inputs) if each is not None}
    if places and places[-1].variadic:
        arguments[places[-1].name] = [each for each in inputs[len(places) - 1 :] if each is not None]
    elif any(each is not None for each in inputs[len(places) :]):
        hint = "an argument with no shape, as in `extra: {}`, takes any tensor"
        raise ArgumentError(f"it has {len(inputs)} inputs, and the op takes {len(places)}", hint)
    return arguments


def _attribute(parameter: Parameter, attribute: Proto) -> object:
    value = {
        attribute.INT: attribute.i,
        attribute.INTS: tuple(attribute.ints),
        attribute.FLOAT: attribute.f,
        attribute.STRING: attribute.s.decode(errors="replace"),
    }.get(attribute.type)
    types, wanted = _ATTRIBUTE_KINDS.get(parameter.kind, ((), f"a `{parameter.kind}`"))
    if not isinstance(value, types):
        raise ArgumentError(f"its attribute `{parameter.name}` is not {wanted}")
    if tuple in types and isinstance(value, int):
        return (value,)
    return bool(value) if parameter.kind == "bool" else value
