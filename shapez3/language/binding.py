"""Matching a call's arguments with the parameters of an op or a block, and giving each the type that it needs."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from shapez3.dialects.registry import REQUIRED, SYNONYMS, ArgumentError, Parameter, signature
from shapez3.language.arithmetic import NUMBERS, Arithmetic, Quotient, Value, as_dtype, as_scalar, as_truth, mismatch
from shapez3.language.functions import as_list, as_tensor
from shapez3.language.syntax import Term
from shapez3.trace.diagnostics import InputError, suggestion
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import AXIS_ITEMS, branch, concrete


def bind(call: Term, name: str, parameters: Sequence[Parameter], arguments: Sequence[Term]) -> dict[Parameter, Term]:
    """The term for each parameter that is given, in the order written. A variadic one gets a list."""
    given = [argument for argument in arguments if argument.kind != "keyword"]
    places = [parameter for parameter in parameters if not parameter.keyword_only]
    if places and len(given) >= len(places):
        last, rest = places[-1], tuple(given[len(places) - 1 :])
        # As in PyTorch, `x.reshape(a, b)` is `x.reshape([a, b])`.
        spread = last.kind in ("Sizes", "Ints") and last.default is REQUIRED and (rest[1:] or rest[0].kind == "star")
        if last.variadic or spread:
            given[len(places) - 1 :] = [Term("list", None, rest, call.node, call.start, call.end)]
    if len(given) > len(places):
        message = f"`{name}` takes at most {len(places)} arguments by position, not {len(given)}"
        raise InputError(message, given[len(places)].location, _signature(name, parameters))
    bound = dict(zip(places, given))
    for argument in arguments:
        if argument.kind == "keyword":
            parameter = _named(argument, name, parameters)
            if parameter in bound:
                raise InputError(f"`{name}` gets `{parameter.name}` twice", argument.location)
            bound[parameter] = argument.parts[0]
    for parameter in parameters:
        if parameter.default is REQUIRED and not parameter.variadic and parameter not in bound:
            raise InputError(f"`{name}` needs `{parameter.name}`", call.location, _signature(name, parameters))
    return bound


def _named(keyword: Term, name: str, parameters: Sequence[Parameter]) -> Parameter:
    by_name = {parameter.name: parameter for parameter in parameters if not parameter.variadic}
    if parameters and parameters[-1].variadic and parameters[-1].keyword_only:
        return by_name.get(keyword.value) or parameters[-1]._replace(name=keyword.value, variadic=False)
    for spelling in (keyword.value, *next((group for group in SYNONYMS if keyword.value in group), ())):
        if spelling in by_name:
            return by_name[spelling]
    hint = suggestion(keyword.value, by_name) or _signature(name, parameters)
    raise InputError(f"`{name}` has no argument `{keyword.value}`", keyword.location, hint)


def _signature(name: str, parameters: Sequence[Parameter]) -> str:
    return f"it is {signature(name, parameters)}"


Convert = Callable[[Arithmetic, Value], Value]
_PER_AXIS = ("Sizes", "Ints", "Scalars", "Padding")


def converted(arithmetic: Arithmetic, parameter: Parameter, value: Value) -> Value:
    """`value` as the rule's annotation asks for it."""
    if value is None and parameter.optional:
        return None
    convert = _KINDS[parameter.kind]
    if parameter.variadic:
        return [convert(arithmetic, item) for item in value]
    if type(value) is tuple and len(value) > AXIS_ITEMS and parameter.kind in _PER_AXIS:
        raise ArgumentError(f"the list is longer than the limit of {AXIS_ITEMS} items")
    return convert(arithmetic, value)


def _list_of(convert: Convert) -> Convert:
    return lambda arithmetic, value: tuple(
        [convert(arithmetic, item) for item in (value if isinstance(value, tuple) else (value,))]
    )


def _operand(arithmetic: Arithmetic, value: Value) -> Value:
    return as_scalar(value) if isinstance(value, NUMBERS) else as_tensor(value)


def _tensors(arithmetic: Arithmetic, value: Value) -> Value:
    if isinstance(value, Tensor):
        raise mismatch("a list of tensors", value, "put them in brackets: `[a, b]`")
    return tuple(map(as_tensor, as_list(value)))


def _int(arithmetic: Arithmetic, value: Value) -> int:
    return value if type(value) is int else concrete(arithmetic.size(value), "an axis or a count")


def _bool(arithmetic: Arithmetic, value: Value) -> bool:
    return bool(value) if type(value) is int and value in (0, 1) else branch(as_truth(value))


def _word(arithmetic: Arithmetic, value: Value) -> str:
    if not isinstance(value, str):
        raise mismatch("a word or a string", value)
    return value


def _pair(arithmetic: Arithmetic, value: Value) -> Value:
    if len(as_list(value)) != 2:
        raise mismatch("a pair of lists, as in `[[1], [0]]`,", value)
    return tuple(_ints(arithmetic, side) for side in value)


def _anything(arithmetic: Arithmetic, value: Value) -> Value:
    if isinstance(value, tuple):
        return tuple(_anything(arithmetic, item) for item in value)
    return value.real if isinstance(value, Quotient) else value


_sizes, _ints = _list_of(Arithmetic.size), _list_of(_int)
_KINDS: dict[str, Convert] = {
    "Tensor": lambda _, value: as_tensor(value),
    "Tensors": _tensors,
    "Operand": _operand,
    "Scalar": lambda _, value: as_scalar(value),
    "Scalars": _list_of(lambda _, value: as_scalar(value)),
    "Size": Arithmetic.size,
    "Sizes": _sizes,
    "int": _int,
    "Ints": _ints,
    "bool": _bool,
    "str": _word,
    "DType": lambda _, value: as_dtype(value),
    "Pair": _pair,
    "Padding": lambda arithmetic, value: value if isinstance(value, str) else _sizes(arithmetic, value),
    "Split": lambda arithmetic, value: (_sizes if isinstance(value, tuple) else Arithmetic.size)(arithmetic, value),
    "object": _anything,
}
