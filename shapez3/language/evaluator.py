"""The value of a resolved expression. Ops run as they are met, under the current tracer."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Protocol

from shapez3.control.merge import either
from shapez3.dialects.registry import ArgumentError, Op, Parameter, all_ops
from shapez3.language.arithmetic import Arithmetic, Value, as_truth, limited_list, mismatch
from shapez3.language.binding import converted
from shapez3.language.blocks import Block, Stage
from shapez3.language.budgets import cost_so_far
from shapez3.language.functions import SCALAR_FORMS, as_list, as_tensor, item_at
from shapez3.language.syntax import Term
from shapez3.symbolic import Cond, Expr, Size, Truth, negate
from shapez3.trace.diagnostics import InputError, Location
from shapez3.trace.storage import Choice
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import assuming, concrete, run_node

_TENSOR_OPS = {
    "+": "add", "-": "sub", "*": "mul", "/": "div", "//": "floor_divide", "%": "remainder", "**": "pow", "@": "matmul",
    "&": "bitwise_and", "|": "bitwise_or", "^": "bitwise_xor",
    "==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge",
}  # fmt: skip


class BlockRunner(Protocol):
    def call(self, block: Block, arguments: dict[str, Value], path: str) -> Value: ...

    def repeat(
        self, block: Block, rounds: Size, arguments: dict[str, Value], path: str, wanted: int | None
    ) -> Value: ...

    def call_stage(self, stage: Stage, arguments: dict[str, Value], path: str, place: Location) -> Value: ...

    def output(self, results: Value, name: str) -> Value: ...


@contextmanager
def located(place: Term) -> Iterator[None]:
    """Report a value of the wrong type at this term."""
    try:
        yield
    except ArgumentError as error:
        raise InputError(error.message, place.location, error.hint) from None


class Evaluator:
    """Evaluates terms over one scope. `node` is the name that the ops which it runs are recorded under."""

    def __init__(self, scope: dict[str, Value], arithmetic: Arithmetic, blocks: BlockRunner | None = None) -> None:
        self.scope, self.arithmetic, self.blocks = scope, arithmetic, blocks
        self.node = ""
        self._stage_calls: dict[tuple[str, str], list[Term]] = {}

    def value(self, term: Term, wanted: int | None = None) -> Value:
        """`wanted` is the number of names that the results go to, if there are several."""
        kind = term.kind
        if kind == "name":
            return self.scope[term.value]
        if kind == "constant":
            return term.value
        try:
            if kind == "op":
                return self._op(term, wanted)
            return self._repeat(term, wanted) if kind == "repeat" else _HANDLERS[kind](self, term)
        except ArgumentError as error:
            raise InputError(error.message, term.location, error.hint) from None

    def size(self, term: Term) -> Size:
        with located(term):
            return self.arithmetic.size(self.value(term))

    def truth(self, term: Term) -> Truth:
        with located(term):
            return as_truth(self.value(term))

    def shape(self, term: Term) -> tuple[Size | None, ...]:
        """A list of sizes, with None for each that is left open."""
        with located(term):
            sizes = self.value(term)
            if not isinstance(sizes, tuple):
                raise mismatch("a shape", sizes, f"a shape is a list: `[{term.text}]`")
            return tuple(None if size is None else self.arithmetic.size(size) for size in sizes)

    def _list(self, term: Term) -> tuple[Value, ...]:
        items: list[Value] = []
        for part in term.parts:
            if part.kind == "star":
                items = list(limited_list((*items, *as_list(self.value(part.parts[0])))))
            else:
                items.append(self.value(part))
        return limited_list(tuple(items))

    def _function(self, term: Term) -> Value:
        return term.value.compute(self.arithmetic, *self._list(term))

    def _op(self, term: Term, wanted: int | None) -> Value:
        op, parameters = term.value
        values = [self.value(part) for part in term.parts]
        if op.name in SCALAR_FORMS and len(values) == 1 and not isinstance(values[0], Tensor):
            return SCALAR_FORMS[op.name].compute(self.arithmetic, values[0])
        return self._apply(op, parameters, values, term, wanted)

    def _apply(
        self, op: Op, parameters: Sequence[Parameter], values: Sequence[Value], term: Term, wanted: int | None = None
    ) -> Value:
        arguments = {}
        for parameter, value in zip(parameters, values):
            try:
                arguments[parameter.name] = converted(self.arithmetic, parameter, value)
            except ArgumentError as error:
                place = term.parts[len(arguments)] if term.kind == "op" else term
                raise InputError(f"`{parameter.name}` of `{op.name}`: {error}", place.location, error.hint) from None
        return op.apply(self.node, term.location, arguments, wanted)

    def _operator(self, name: str, term: Term, *values: Value) -> Value:
        op = all_ops()[name]
        return self._apply(op, op.parameters, values, term)

    def _binary(self, term: Term) -> Value:
        a, b = self.value(term.parts[0]), self.value(term.parts[1])
        if isinstance(a, Tensor) or isinstance(b, Tensor):
            return self._operator(_TENSOR_OPS[term.value], term, a, b)
        return self.arithmetic.binary(term.value, a, b)

    def _unary(self, term: Term) -> Value:
        if term.value == "not":
            return negate(self._test(term.parts[0]))
        value = self.value(term.parts[0])
        if isinstance(value, Tensor):
            return (
                value
                if term.value == "+"
                else self._operator({"-": "neg", "~": "bitwise_not"}[term.value], term, value)
            )
        if term.value == "~":
            raise mismatch("a tensor", value, "a condition is negated by `not`")
        return self.arithmetic.binary(term.value, 0, value)

    def _attribute(self, term: Term) -> Value:
        x = as_tensor(self.value(term.parts[0]))
        if term.value == "T":
            return self._operator("permute", term, x, tuple(reversed(range(x.rank))))
        if term.value == "mT":
            return self._operator("transpose", term, x, -2, -1)
        return x.shape if term.value == "shape" else x.rank if term.value == "ndim" else x.dtype

    def _slice(self, term: Term) -> slice:
        ends = map(self.value, term.parts)
        return slice(*(None if end is None else self.arithmetic.size(end) for end in ends))

    def _index(self, term: Term) -> Value:
        subject, *keys = map(self.value, term.parts)
        if isinstance(subject, Tensor):
            return all_ops()["index"].apply(self.node, term.location, {"x": subject, "items": self._keys(keys)})
        if not isinstance(subject, tuple):
            raise mismatch("a tensor or a list", subject)
        if len(keys) != 1:
            raise ArgumentError("a list takes one index")
        if not isinstance(key := keys[0], slice):
            return item_at(self.arithmetic, subject, key)
        ends = [None if end is None else _plain(end) for end in (key.start, key.stop, key.step)]
        if ends[2] == 0:
            raise ArgumentError("the step of a slice cannot be 0")
        return subject[slice(*ends)]

    def _keys(self, keys: list[Value]) -> tuple[Value, ...]:
        for key in keys:
            if isinstance(key, (Tensor, tuple, bool, Cond)):
                raise mismatch("an integer, a slice, None or `...`", key, "use `take`, `gather` or `masked_select`")
        return tuple(
            key if key is None or key is ... or isinstance(key, slice) else self.arithmetic.size(key) for key in keys
        )

    def _compare(self, term: Term) -> Value:
        operands = [self.value(term.parts[0])]

        def link(symbol: str, right: Term) -> Value:
            operands.append(self.value(right))
            a, b = operands[-2:]
            if not (isinstance(a, Tensor) or isinstance(b, Tensor)) or symbol not in _TENSOR_OPS:
                return self.arithmetic.compare(symbol, a, b)
            if len(term.value) > 1:
                raise ArgumentError("comparisons of tensors do not chain", "write `(a < x) & (x < b)`")
            return self._operator(_TENSOR_OPS[symbol], term, a, b)

        result = link(term.value[0], term.parts[1])
        for symbol, right in zip(term.value[1:], term.parts[2:]):
            later = _where(result, link, symbol, right)
            if later is None:
                return False
            result &= later[0]
        return result

    def _and(self, term: Term) -> Truth:
        result: Truth = True
        for part in term.parts:
            later = _where(result, self.truth, part)
            result &= later is not None and later[0]
        return result

    def _or(self, term: Term) -> Truth:
        result: Truth = False
        for part in term.parts:
            later = _where(negate(result), self.truth, part)
            result |= later is None or later[0]
        return result

    def _test(self, term: Term) -> Truth:
        """The truth of a condition, or of an integer as Python takes it."""
        with located(term):
            value = self.value(term)
            return value != 0 if type(value) in (int, Expr) else as_truth(value)

    def _if(self, term: Term) -> Value:
        condition = self._test(term.parts[0])
        value = either(condition, partial(self.value, term.parts[1]), partial(self.value, term.parts[2]))
        return self._recorded(term, value)

    def _recorded(self, term: Term, value: Value) -> Value:
        """Make a node of each tensor that was merged from two, so that reports can show where it came from."""
        if isinstance(value, tuple):
            return tuple(self._recorded(term, each) for each in value)
        if not (isinstance(value, Tensor) and isinstance(value.view, Choice) and not value.view.is_recorded):
            return value
        value.view.is_recorded = True
        node = run_node(self.node, "if", term.location, value.view.sources, lambda: [value], "view", 0, strided=True)
        node.flops = int
        return node.outputs[0]

    def _block(self, term: Term) -> Value:
        assert self.blocks
        block, names = term.value
        return self.blocks.call(block, dict(zip(names, map(self.value, term.parts))), f"{self.node}/{block.name}")

    def _stage(self, term: Term) -> Value:
        assert self.blocks
        stage, names = term.value
        arguments = dict(zip(names, map(self.value, term.parts)))
        calls = self._stage_calls.setdefault((self.node, stage.name), [])
        calls += [] if term in calls else [term]
        number = f"_{calls.index(term) + 1}" if term is not calls[0] else ""  # a node may call a stage twice
        return self.blocks.call_stage(stage, arguments, f"{self.node}/{stage.name}{number}", term.location)

    def _output(self, term: Term) -> Value:
        assert self.blocks
        return self.blocks.output(self.value(term.parts[0]), term.value)

    def _repeat(self, term: Term, wanted: int | None) -> Value:
        assert self.blocks
        block, names = term.value
        rounds = self.size(term.parts[0])
        arguments = dict(zip(names, map(self.value, term.parts[1:])))
        return self.blocks.repeat(block, rounds, arguments, f"{self.node}/{block.name}", wanted)


def _plain(size: Size) -> int:
    return size if isinstance(size, int) else concrete(size, "an end of a slice of a list")


def _where(condition: Truth, work: Callable[..., Value], *arguments: object) -> tuple[Value] | None:
    """The result of work that runs only where the condition holds; None if no run gets through it."""
    return None if condition is False else assuming(condition, lambda: (work(*arguments),))


_HANDLERS: Mapping[str, Callable[[Evaluator, Term], Value]] = {
    "cost": lambda evaluator, term: cost_so_far(term.value),
    "list": Evaluator._list,
    "function": Evaluator._function,
    "binary": Evaluator._binary,
    "unary": Evaluator._unary,
    "attribute": Evaluator._attribute,
    "slice": Evaluator._slice,
    "index": Evaluator._index,
    "compare": Evaluator._compare,
    "and": Evaluator._and,
    "or": Evaluator._or,
    "if": Evaluator._if,
    "block": Evaluator._block,
    "stage": Evaluator._stage,
    "output": Evaluator._output,
}
