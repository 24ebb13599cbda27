"""The `loop` section of a contract, as it is written."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from shapez3.contract.declarations import DimDeclaration, Range, TensorDeclaration, dim_declaration, input_declaration
from shapez3.language.nodes import Node, Text, entries_of, fields_of, is_empty, text_of
from shapez3.language.syntax import Term, name_of, parse
from shapez3.trace.diagnostics import InputError

Feeds = Sequence[tuple[Text, Text]]  # an input, and what it takes


@dataclass(frozen=True, slots=True)
class LoopDeclaration:
    key: Text
    calls: Term
    index: Text | None
    model: Text | None  # of the calls after the first, if that is another
    dims: Sequence[DimDeclaration]  # that each call has anew
    inputs: Sequence[TensorDeclaration]
    feed: Feeds  # from the call before
    keep: Feeds  # from the first call


def read_loop(key: Text, node: Node) -> LoopDeclaration:
    given = fields_of(node, "`loop`", ("calls", "index", "model", "dims", "inputs", "feed", "keep"))
    fields = {name: value for name, value in given.items() if not is_empty(value)}
    if "calls" not in fields:
        hint = "add `calls: steps`, and `steps: 1..` under `dims`"
        raise InputError("`loop` does not say how many calls there are", key.location, hint)
    index, model = (text_of(fields[name], f"`{name}`") if name in fields else None for name in ("index", "model"))
    if index:
        name_of(index, "the name of an index")
    dims = [dim_declaration(*entry) for entry in entries_of(fields.get("dims"), "`dims`")]
    for dim in dims:
        if isinstance(dim.form, Term):
            hint = "give it a range, or write the expression in the shapes under the loop's `inputs`"
            raise InputError(f"`{dim.name}` is not free to differ from call to call", dim.node.location, hint)
    inputs = [input_declaration(*entry, "an input", True) for entry in entries_of(fields.get("inputs"), "`inputs`")]
    feed, keep = (
        [
            (name, text_of(value, f"what `{name.text}` takes"))
            for name, value in entries_of(fields.get(each), f"`{each}`")
        ]
        for each in ("feed", "keep")
    )
    return LoopDeclaration(key, parse(fields["calls"]), index, model, dims, inputs, feed, keep)


def terms_of(dim: DimDeclaration) -> list[Term]:
    form = dim.form
    terms = (form.low, form.high, form.multiple_of) if isinstance(form, Range) else form
    return [each for each in (terms if isinstance(terms, tuple) else (terms,)) if each]
