"""Looking up every name, op and keyword of an expression, whether or not a walk will reach it."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from shapez3.dialects.registry import REQUIRED, ArgumentError, Op, Parameter, all_ops
from shapez3.language.arithmetic import as_dtype
from shapez3.language.binding import bind
from shapez3.language.blocks import Block, Stage
from shapez3.language.functions import FUNCTIONS, SCALAR_FORMS
from shapez3.language.nodes import Text
from shapez3.language.syntax import Term, parse
from shapez3.trace.costs import MEASURES
from shapez3.trace.diagnostics import InputError, suggestion
from shapez3.trace.dtypes import DTYPE_NAMES

CONSTANTS = {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "true": True, "false": False, "null": None}
ATTRIBUTES = ("shape", "T", "mT", "ndim", "dtype")
_PADDINGS = ("same", "valid")
_LIBRARIES = ("torch", "F", "nn", "np", "jnp", "math")


class Resolver:
    """Turns calls into ops, blocks and functions, and bare words into constants, in place.

    `blocks` is None where there are no tensors, and so no ops. `hidden` says why a name cannot be used here.
    `ops` are those that the file declares, and its stages.
    """

    def __init__(
        self,
        names: Collection[str],
        blocks: Mapping[str, Block] | None = None,
        args: Collection[str] = (),
        hidden: tuple[Collection[str], str] = ((), ""),
        ops: Mapping[str, Op | Stage] | None = None,
    ) -> None:
        self.ops = ops or {}
        self.names, self.blocks, self.args, self.hidden = names, blocks, args, hidden
        self.used: list[str] = []
        self.called: list[Block] = []
        self.knows_cost = False

    def uses(self, term: Term) -> list[str]:
        """Resolve a whole expression, and give the names that it reads."""
        self.used = []
        self.resolve(term)
        return self.used

    def resolve(self, term: Term) -> None:
        kind = term.kind
        if kind == "name":
            return self.name(term)
        if kind == "call":
            return self.call(term)
        if kind == "unparsed":
            _parse_in_place(term)
            return self.resolve(term)
        if (
            kind == "attribute"
            and term.parts[0].text == "cost"
            and (term.value in MEASURES or "cost" not in self.names)
        ):
            return self.cost(term)
        if kind == "star":
            raise InputError("`*` unpacks only inside a list", term.location, f"write `[{term.text}]`")
        for part in term.parts:
            self.resolve(part.parts[0] if part.kind == "star" and kind == "list" else part)
        if kind == "attribute" and term.value not in ATTRIBUTES and self._may_be_results(term.parts[0]):
            term.kind = "output"
        elif kind == "attribute" and term.value not in ATTRIBUTES:
            hint = suggestion(term.value, ATTRIBUTES) or f"a tensor has {', '.join(ATTRIBUTES)}"
            if term.value in FUNCTIONS or term.value in all_ops():
                hint = f"call it: `{term.text}()`"
            raise InputError(f"unknown attribute `{term.value}`", term.location, hint)

    def _may_be_results(self, term: Term) -> bool:
        """Whether it may be what a stage gave. Only a walk shows what that is."""
        has_stages = any(isinstance(each, Stage) for each in self.ops.values())
        return has_stages and term.kind in ("stage", "name", "output", "block")

    def resolve_assert(self, term: Term) -> None:
        """One of the whole graph, which may speak of its cost."""
        self.knows_cost = True
        self.resolve(term)
        self.knows_cost = False

    def cost(self, term: Term) -> None:
        if not self.knows_cost:
            raise InputError(
                f"`{term.text}` cannot be used here", term.location, "a budget goes under the top `assert`"
            )
        if term.value not in MEASURES:
            hint = suggestion(term.value, MEASURES) or f"the costs are {', '.join(MEASURES)}"
            raise InputError(f"unknown cost `{term.value}`", term.location, hint)
        term.kind, term.parts = "cost", ()

    def name(self, term: Term) -> None:
        name = term.value
        if name in self.names:
            self.used.append(name)
        elif name in self.hidden[0]:
            raise InputError(f"`{name}` cannot be used here", term.location, self.hidden[1])
        elif name in CONSTANTS:
            term.kind, term.value = "constant", CONSTANTS[name]
        elif (self.blocks is not None or self.knows_cost) and (name.lower() in DTYPE_NAMES or name in _PADDINGS):
            term.kind = "constant"
        else:
            hint = suggestion(name, [*self.names, *CONSTANTS])
            if name in _LIBRARIES:
                hint = f"ops and functions are called without `{name}.`"
            elif self.blocks is not None and (name in self.blocks or name in all_ops()) and not hint:
                hint = f"to use it, call it: `{name}(...)`"
            raise InputError(f"unknown name `{name}`", term.location, hint)

    def call(self, term: Term) -> None:
        name, blocks = term.value, self.blocks
        if blocks is not None and name in blocks:
            term.kind = "block"
            self.call_block(term, blocks[name], term.parts)
        elif blocks is not None and name == "repeat":
            self.repeat(term, blocks)
        elif name in FUNCTIONS or (blocks is None and name in SCALAR_FORMS):
            self.call_function(term)
        elif isinstance(stage := self.ops.get(name), Stage):
            arguments = stage.bind(term)
            for argument in arguments.values():
                self.resolve(argument)
            term.kind, term.value, term.parts = "stage", (stage, tuple(arguments)), tuple(arguments.values())
        elif blocks is not None and (op := stage or all_ops().get(name)):
            bound = bind(term, name, op.parameters, term.parts)
            for parameter, argument in bound.items():
                self.argument(parameter, argument)
            term.kind, term.value, term.parts = "op", (op, tuple(bound)), tuple(bound.values())
        else:
            known = [*FUNCTIONS, *(SCALAR_FORMS if blocks is None else [*blocks, "repeat", *self.ops, *all_ops()])]
            what = "function" if blocks is None else "op or block"
            hint = (
                suggestion(name, known) or "an expression is never run as Python, so it calls only what shapez3 knows"
            )
            raise InputError(f"unknown {what} `{name}`", term.location, hint)

    def argument(self, parameter: Parameter, term: Term) -> None:
        if parameter.kind in ("str", "DType") and term.kind != "constant":
            word = term.node.text if term.kind == "unparsed" and isinstance(term.node, Text) else None
            word = term.text if term.kind in ("name", "binary") and re.fullmatch(r"[\w-]+", term.text) else word
            if word and word not in (*self.args, "None", "null") and word[0] not in "'\"" and ".dtype" not in word:
                term.kind, term.value, term.parts = "constant", word, ()
        if parameter.kind == "Padding" and term.kind == "name" and term.value not in self.names:
            term.value = term.value.lower() if term.value.lower() in _PADDINGS else term.value
        self.resolve(term)
        if parameter.kind == "DType" and term.kind == "constant" and term.value is not None:
            try:
                term.value = as_dtype(term.value)
            except ArgumentError as error:
                raise InputError(error.message, term.location, error.hint) from None

    def call_function(self, term: Term) -> None:
        name, count = term.value, len(term.parts)
        function = FUNCTIONS.get(name) or SCALAR_FORMS[name]
        for part in term.parts:
            if part.kind == "keyword":
                hint = "along an axis of a tensor, use `amin` or `amax`" if name in ("min", "max") else None
                raise InputError(f"`{name}` takes no keywords", part.location, hint)
            self.resolve(part.parts[0] if part.kind == "star" and function.most is None else part)
        if count < function.fewest or count > (function.most or count):
            wanted = f"at least {function.fewest}" if count < function.fewest else f"at most {function.most}"
            raise InputError(f"`{name}` takes {wanted} arguments, not {count}", term.location)
        term.kind, term.value = "function", function

    def call_block(self, term: Term, block: Block, arguments: tuple[Term, ...]) -> None:
        parameters = [Parameter(arg, "object", True, REQUIRED, False, False) for arg in block.args]
        if block.index and term.kind == "block":
            parameters.append(Parameter(block.index, "Size", False, 0, False, True))
        bound = bind(term, block.name, parameters, arguments)
        for argument in bound.values():
            self.resolve(argument)
        term.value, term.parts = (block, tuple(parameter.name for parameter in bound)), tuple(bound.values())
        self.called.append(block)

    def repeat(self, term: Term, blocks: Mapping[str, Block]) -> None:
        usage = "it is repeat(block, n, x, ...); to repeat a tensor, use `tile`"
        if len(term.parts) < 2 or term.parts[1].kind == "keyword":
            raise InputError("`repeat` needs a block and a number of rounds", term.location, usage)
        first, rounds, *arguments = term.parts
        if first.kind == "unparsed":
            _parse_in_place(first)
        if first.kind != "name" or first.value not in blocks:
            hint = suggestion(first.text, blocks) or usage
            raise InputError(f"`{first.text}` is not a block", first.location, hint)
        self.resolve(rounds)
        term.kind = "repeat"
        self.call_block(term, blocks[first.value], tuple(arguments))
        if not (rounds.kind == "constant" and rounds.value in (0, 1)):
            self.called.append(blocks[first.value])  # however few rounds stand for all, there are two
        term.parts = (rounds, *term.parts)


def _parse_in_place(term: Term) -> None:
    parsed = parse(term.node)
    term.kind, term.value, term.parts = parsed.kind, parsed.value, parsed.parts
    term.start, term.end = parsed.start, parsed.end
