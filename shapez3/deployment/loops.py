"""What a loop asks of its caller after the first call, which its inputs do not show."""

from __future__ import annotations

from collections.abc import Iterator

from shapez3.contract.boundary import declared_dtype, layout_named
from shapez3.contract.declarations import Range, names_used_by
from shapez3.contract.loop_section import LoopDeclaration, terms_of
from shapez3.deployment.changes import undecided
from shapez3.deployment.matching import Translation
from shapez3.deployment.model import TracedModel
from shapez3.language.syntax import Term, names_in
from shapez3.results.data import Finding
from shapez3.symbolic import Size


def later_calls(to_old: Translation) -> Iterator[Finding]:
    """The later calls are known to take the same only if they are declared alike, over dims that are matched."""
    old, new = to_old.source, to_old.target
    before, after = old.contract.signature.loop, new.contract.signature.loop
    if not (before and after):
        if before or after:
            hint = "compare the loop's model itself, or give both a `loop`"
            yield undecided(f"only {(old if before else new).file} is a loop, so its later calls have no match", hint)
        return
    ours, theirs = _sizes(old), _sizes(new)
    names = _names_in(after).intersection([*ours, *theirs])
    is_matched = all(
        name in ours and name in theirs and old.never(ours[name] != to_old.of(theirs[name])) for name in names
    )
    if _spelled(before) != _spelled(after) or not is_matched:
        hint = "write the `index`, `dims` and `inputs` of both loops alike, or compare their models"
        yield undecided("the two loops are not known to take the same inputs after the first call", hint)


def _sizes(model: TracedModel) -> dict[str, Size]:
    return {**model.graph.sizes, **model.session.derived}


def _names_in(loop: LoopDeclaration) -> set[str]:
    used = [name for each in loop.inputs for name in names_used_by(each)]
    used += [name for dim in loop.dims for term in terms_of(dim) for name in names_in(term)]
    return {*(name.value for name in used), *(dim.name for dim in loop.dims)}


def _spelled(loop: LoopDeclaration) -> object:
    inputs = {
        each.name: (_plain((each.shape, each.value, each.values)), declared_dtype(each), layout_named(each.layout))
        for each in loop.inputs
    }
    index = loop.index.text if loop.index and loop.index.text in _names_in(loop) else None
    return index, {dim.name: _plain(dim.form) for dim in loop.dims}, inputs


def _plain(part: Term | Range | tuple[Term | Range | None, ...] | None) -> object:
    """Without its place in the file."""
    if isinstance(part, Range):
        return "range", _plain((part.low, part.high, part.multiple_of))
    if isinstance(part, Term):
        return part.kind, part.value, _plain(part.parts)
    return part and tuple(map(_plain, part))
