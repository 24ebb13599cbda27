"""The table of ops. A rule's signature is the op's signature, and its docstring is the op's reference entry.

A parameter's annotation tells a front end what to make of the argument; add `| None` to allow None:

    Tensor      a tensor                     Tensors   a list of tensors
    Operand     a tensor or a Scalar         Scalar    a Size, a float, or a Fraction of sizes
    Size        an integer, maybe symbolic   Sizes     a list of them; one alone is a list of one
    int         a plain integer              Ints      a list of them; one alone is a list of one
    bool, str, DType                         Pair      two Ints
    Padding     Sizes, or a word             Scalars   a list of Scalar; one alone is a list of one
    Split       a Size or Sizes, as written  object    anything, as written

A rule returns a Tensor, a tuple of them, or Pieces.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from typing import Any, NamedTuple, TypeAlias, TypeVar

from shapez3.shape_rules.errors import ArgumentError as ArgumentError
from shapez3.symbolic import Size
from shapez3.trace.diagnostics import Location
from shapez3.trace.dtypes import DType
from shapez3.trace.record import Moves
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import concrete, require, run_node
from shapez3.trace.walk import current
from shapez3.values.inputs import require_sizes


@dataclass(frozen=True, slots=True, eq=False)
class Fraction:
    """A real number that depends on the dims: `a / b`, or one whose value is not followed (None)."""

    ratio: tuple[Size, Size] | None = None
    real: Any = None  # its value in floating point, where that is followed


@dataclass(frozen=True, slots=True, eq=False)
class Pieces:
    """The results of an op whose number of results depends on the dims."""

    count: Size
    piece: Callable[[int], Tensor]  # called only for pieces that exist


Scalar: TypeAlias = Size | float | Fraction
Operand: TypeAlias = Tensor | Scalar
Tensors: TypeAlias = Sequence[Tensor]
Sizes: TypeAlias = Sequence[Size]
Ints: TypeAlias = Sequence[int]
Scalars: TypeAlias = Sequence[Scalar]
Pair: TypeAlias = Sequence[Ints]
Padding: TypeAlias = Sizes | str
Split: TypeAlias = Size | Sizes

KINDS: dict[str, Any] = {
    "Tensor": Tensor, "Tensors": Tensors, "Operand": Operand, "Scalar": Scalar, "Scalars": Scalars, "Size": Size,
    "Sizes": Sizes, "int": int, "Ints": Ints, "bool": bool, "str": str, "DType": DType, "Pair": Pair,
    "Padding": Padding, "Split": Split, "object": object,
}  # fmt: skip

# Keywords that mean the same. A front end takes any of a group for the one that an op has.
SYNONYMS = (("axis", "dim", "axes", "dims"), ("keepdims", "keepdim"), ("kernel_size", "kernel"))
REQUIRED = object()


class Parameter(NamedTuple):
    name: str
    kind: str  # the annotation, without `| None`
    optional: bool  # whether None is allowed
    default: object  # REQUIRED if it has none
    variadic: bool  # `*operands`, or if keyword-only `**lengths`
    keyword_only: bool


def signature(name: str, parameters: Sequence[Parameter]) -> str:
    """In the words of a spec."""
    shown: list[str] = []
    for each in parameters:
        if each.keyword_only and not each.variadic and not any(text.startswith("*") for text in shown):
            shown.append("*")
        default = "" if each.default is REQUIRED else f"={_written(each.default)}"
        shown.append("*" * (1 + each.keyword_only) * each.variadic + each.name + default)
    return f"{name}({', '.join(shown)})"


def _written(value: object) -> str:
    if isinstance(value, tuple):
        return _written(value[0]) if len(value) == 1 else f"[{', '.join(map(_written, value))}]"
    return f'"{value}"' if isinstance(value, str) else str(value)


@dataclass(frozen=True)
class Op:
    name: str
    rule: Callable[..., Any]
    flops: Callable[..., Size] | None  # of the first result and then the rule's arguments, by name; None if not known
    moves: Moves
    trusted: bool = False  # a user's own, which a verdict names
    is_view: bool = False  # whether its results share the storage of an operand, where the rule made them by views
    declared_parameters: tuple[Parameter, ...] | None = None  # for a rule that is not a function

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        import inspect

        if self.declared_parameters is not None:
            return self.declared_parameters
        return tuple(
            Parameter(
                name,
                *_kind_of(each.annotation),
                REQUIRED if each.default is each.empty else each.default,
                each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD),
                each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD),
            )
            for name, each in inspect.signature(self.rule).parameters.items()
        )

    def apply(
        self, name: str, location: Location | None, arguments: Mapping[str, Any], wanted: int | None = None
    ) -> Tensor | tuple[Tensor, ...]:
        """Run the op as a node. `arguments` are by name, with a sequence for a variadic one, and may omit defaults.

        `wanted` is the number of names that the results go to, where there are several.
        """
        values = {each.name: arguments.get(each.name, each.default) for each in self.parameters}
        for each in self.parameters[-1:]:
            if each.variadic and each.keyword_only:
                del values[each.name]
                values.update(arguments)
        several = False

        def rule() -> Sequence[Tensor]:
            nonlocal several
            current().node.arguments = values
            result = self._call(values)
            several = not isinstance(result, Tensor)
            if not isinstance(result, Pieces):
                return result if several else (result,)
            count = concrete(result.count, "the number of pieces") if wanted is None else wanted
            require(result.count == count, "pieces", "there are {} pieces for {} names", result.count, count)
            if count > MOST_PIECES:
                raise ArgumentError(f"there are more than the limit of {MOST_PIECES:,} pieces")
            return [result.piece(n) for n in range(count)]

        def trusted_rule() -> Sequence[Tensor]:
            current().path.trusted_ops[self.name] = None
            results = rule()
            for result in results:
                require_sizes(result.shape)
            return results

        inputs = tensors_in(list(values.values()))
        node = run_node(
            name, self.name, location, inputs, trusted_rule if self.trusted else rule, self.moves, strided=self.is_view
        )
        if flops := self.flops:
            node.flops = lambda: flops(node.outputs[0], **values) if node.outputs else 0
        return node.outputs if several else node.outputs[0]

    def named(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments of a call of its rule, all by name and with defaults."""
        values = {each.name: each.default for each in self.parameters if not each.variadic}
        for place, each in enumerate(self.parameters[: len(arguments)]):
            values[each.name] = arguments[place:] if each.variadic else arguments[place]
            if each.variadic:
                break
        return values | dict(keywords)

    def _call(self, values: dict[str, Any]) -> Any:
        place = next((n for n, each in enumerate(self.parameters) if each.variadic and not each.keyword_only), None)
        if place is None:
            return self.rule(**values)
        *leading, rest = list(values.values())[: place + 1]
        return self.rule(*leading, *(() if rest is REQUIRED else rest), **dict(list(values.items())[place + 1 :]))


MOST_PIECES = 100_000
Rule = TypeVar("Rule", bound=Callable[..., Any])
_OPS: dict[str, Op] = {}


def no_flops(result: Tensor, /, **arguments: object) -> Size:
    return 0


def op(
    name: str | None = None,
    *aliases: str,
    flops: Callable[..., Size] | None = None,
    moves: Moves = "all",
    is_view: bool = False,
) -> Callable[[Rule], Rule]:
    """Register a built-in rule, under its function's name unless one is given. Users have `shapez3.op`.

    `flops` takes the first result, then the rule's arguments by name.
    """

    def decorate(rule: Rule) -> Rule:
        register(Op(name or rule.__name__, rule, flops, moves, is_view=is_view or moves == "view"), aliases)
        return rule

    return decorate


def register(entry: Op, aliases: Sequence[str]) -> None:
    _OPS.update(dict.fromkeys((entry.name, *aliases), entry))


def _kind_of(annotation: object) -> tuple[str, bool]:
    """The name of an annotation, which may be text or evaluated, and whether it allows None."""
    if isinstance(annotation, str):
        return annotation.removesuffix(" | None").rpartition(".")[2], annotation.endswith(" | None")
    for name, kind in KINDS.items():
        if annotation in (kind, kind | None):
            return name, annotation != kind
    return str(annotation), False


def registered_op(name: str) -> Op | None:
    """A user's op, found without importing the built-in ones."""
    found = _OPS.get(name)
    return found if found and found.trusted else None


@cache
def all_ops() -> Mapping[str, Op]:
    """Every op, by each of its names."""
    import_module("shapez3.dialects.torch")
    return _OPS


def tensors_in(values: Sequence[object]) -> list[Tensor]:
    found = []
    for value in values:
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, (list, tuple)):
            found += tensors_in(value)
    return found
