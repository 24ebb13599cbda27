"""The table of ATen rules, and how one runs as a node.

A rule takes the arguments of the op's schema, as the dispatcher passes them: by position, or by name if they are
keyword-only, and with trailing defaults left out. A list is a tuple, a dtype a `DType`, a memory format a word, and a
float that depends on the dims a `Fraction`. Any integer may be symbolic. Devices and layouts are left out or None.

It returns a tensor, a tuple or list of them, `Pieces`, a size or a condition; or `NotImplemented`, to leave the call to
PyTorch's own composition of other ops. So does a call that its signature does not take.

A rule for `add` serves each overload that has none of its own (`add.Scalar`), `add_`, and `out=`.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, TypeVar

from shapez3.dialects.aten.layouts import Layout, if_row_major, lay_out
from shapez3.dialects.aten.overlap import require_apart
from shapez3.dialects.registry import Op, Pieces, all_ops, tensors_in
from shapez3.dialects.torch.pointwise import cast_to
from shapez3.shape_rules.axes import agreed_shape
from shapez3.shape_rules.strides import is_expanded
from shapez3.shape_rules.views import Permutation, Reshape, Slice
from shapez3.symbolic import Size, Truth, negate, same
from shapez3.trace.record import Moves, Node
from shapez3.trace.storage import Alias, is_row_major, strides_of
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import doubt, known, refuse, require, run_node, settle
from shapez3.trace.walk import Unsupported, current
from shapez3.values.inputs import require_sizes
from shapez3.values.writes import write

_MOST_PIECES = 4096
_CATEGORIES = {"bool": 0, "int": 1, "uint": 1, "float": 2, "complex": 3}


@dataclass(frozen=True)
class Rule:
    function: Callable[..., Any]
    layout: Layout = if_row_major  # gives the strides of each result that is no view
    moves: Moves = "all"
    is_view: bool = False  # whether a result may share the storage of an operand
    has_gradient: bool = True  # whether autograd records it
    is_in_place: bool = False
    writes_itself: bool = False  # in place: it does its own `store`, and returns None or its target's new shape

    @property
    def may_return_self(self) -> bool:
        """Whether an operand that it returns is the very same tensor, as from `to`, and no view of it."""
        return self.moves == "all"


Function = TypeVar("Function", bound=Callable[..., Any])
_RULES: dict[str, Rule] = {}


def aten(
    *names: str,
    layout: Layout = if_row_major,
    moves: Moves = "all",
    is_view: bool = False,
    has_gradient: bool = True,
    writes_itself: bool = False,
) -> Callable[[Function], Function]:
    """Register a rule for these ops, or else for the op that the function is named for."""

    def register(function: Function) -> Function:
        rule = Rule(function, layout, moves, is_view or moves == "view", has_gradient, writes_itself, writes_itself)
        _RULES.update(dict.fromkeys(names or [function.__name__], rule))
        return function

    return register


@cache
def _load() -> None:
    """Each module of this package registers its rules."""
    for module in iter_modules([os.path.dirname(__file__)]):
        import_module(f"{__package__}.{module.name}")


@cache
def find_rule(name: str, overload: str) -> Rule | None:
    _load()
    if "name" in overload.lower():  # of named tensors
        return None
    plain = overload.removesuffix("out").removesuffix("_")
    if rule := _RULES.get(f"{name}.{overload}") or _RULES.get(f"{name}.{plain}") or _RULES.get(name):
        return rule
    functional = f"__{name[3:]}" if name.startswith("__i") else name.removesuffix("_")
    rule = find_rule(functional, overload) if functional != name else None
    return rule and replace(rule, is_in_place=True)


def rule_of(name: str) -> Rule:
    """A rule that is already registered."""
    return _RULES[name]


def count_flops(flops: Callable[[], Size]) -> None:
    """Add to the FLOPs of the node that is running. They are worked out only if `cost` asks."""
    node = current().node
    earlier = node.flops or int
    node.flops = lambda: earlier() + flops()


def inline(op: Op | str, *arguments: Any, **keywords: Any) -> Any:
    """Run one of the rules that specs use, as a part of the node that is running."""
    op = all_ops()[op] if isinstance(op, str) else op
    result = op.rule(*arguments, **keywords)
    if op.trusted:
        current().path.trusted_ops[op.name] = None
        for each in tensors_in([result]):
            require_sizes(each.shape)
    if op.flops is None:
        current().node.moves = "unknown"
    elif not isinstance(result, Pieces):
        flops, first = op.flops, result if isinstance(result, Tensor) else result[0]
        count_flops(lambda: flops(first, **op.named(arguments, keywords)))
    return result


def store(target: Tensor, value: Tensor, is_idle: Truth = False) -> None:
    """Write a value of the target's shape into it. No kernel writes where several elements lie in one place.

    Where the write `is_idle`, as a copy of a tensor to itself is, the kernel returns before it looks.
    """
    if not is_row_major(target):
        if (strides := strides_of(target)) is not None:
            template, hint = "several elements of {} lie in one place, as it was expanded", "`.clone()` it first"
            require(is_idle | negate(is_expanded(target.shape, strides)), "in-place", template, target, hint=hint)
        elif _may_be_expanded(target):
            doubt("not-followed", "a view whose strides are not known is written to", "`.clone()` it first")
    write(target, cast_to(value, target.dtype))


def _may_be_expanded(tensor: Tensor) -> bool:
    """No op makes a new tensor that is, and no cut or reordering of one."""
    while isinstance(view := tensor.view, (Alias, Slice, Permutation, Reshape)):
        tensor = view.source
    return view is not None


def _store_result(target: Tensor, result: Tensor, operands: Sequence[Tensor]) -> None:
    if _CATEGORIES[result.dtype.kind] > _CATEGORIES[target.dtype.kind]:
        refuse("dtype", "a result of {} cannot be stored in a tensor of {}", result.dtype.label, target.dtype.label)
    agreed_shape(result.shape, target.shape, "in-place", "the result and the tensor that it is written to")
    require_apart(target, operands)
    store(target, result)


def apply(
    rule: Rule,
    blamed: Node,
    arguments: Sequence[Any],
    keywords: dict[str, Any],
    outs: Sequence[Tensor],
    check: Callable[[], None],
) -> Any:
    """Record a node like `blamed`, and run a rule in it. `check` adds the caller's own conditions.

    For an op in place, or with `outs`, it gives for each target None, or what the target is from now on.
    """
    inputs, walk = tensors_in([*arguments, *keywords.values(), *outs]), current()
    returned: Any = None

    def run() -> list[Tensor]:
        nonlocal returned
        walk.node.calls, walk.node.flops = blamed.calls, int
        walk.node.module, walk.node.is_anonymous = blamed.module, blamed.is_anonymous
        returned = rule.function(*arguments, **keywords)
        if returned is NotImplemented:
            return []
        check()
        if isinstance(returned, Pieces) and isinstance(count := settle(returned.count), int) and count <= _MOST_PIECES:
            returned = [returned.piece(n) for n in range(count)]
        if outs:
            returned = [_into(out, each, inputs) for out, each in zip(outs, tensors_in([returned]))]
        elif rule.is_in_place and not rule.writes_itself and not rule.is_view:
            _store_result(arguments[0], returned, inputs)
            returned = None
        return tensors_in([returned])

    try:
        node = run_node(blamed.name, blamed.op, blamed.location, inputs, run, rule.moves, strided=rule.is_view)
    except TypeError:
        walk.path.nodes.pop()
        raise
    if returned is NotImplemented:
        walk.path.nodes.pop()
        return returned
    for made, result in zip(tensors_in([returned]), node.outputs):
        if result.view is None:
            is_given = made.view is None and made.strides is not None and not any(made is each for each in inputs)
            result.strides = made.strides if is_given else lay_out(rule.layout, result, inputs)
    adopted = iter(node.outputs)
    if isinstance(returned, (list, tuple)):
        return type(returned)(next(adopted) if isinstance(each, Tensor) else each for each in returned)
    return next(adopted) if isinstance(returned, Tensor) else returned


def _into(out: Tensor, result: Tensor, operands: Sequence[Tensor]) -> Tensor | None:
    """A tensor given as `out=` is resized if it is empty. Kernels differ on the other cases."""
    if result.dtype is not out.dtype:
        raise Unsupported("`out=` has another dtype than the result", "give it the dtype of the result")
    if out.rank == result.rank and all(known(a == b) for a, b in zip(out.shape, result.shape)):
        require_apart(out, operands)
        store(out, result)
        return None
    if not same(out.numel, 0):
        raise Unsupported("`out=` may have to be resized", "give it the shape of the result")
    return result
