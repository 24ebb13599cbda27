"""einops' `rearrange`, and its pattern language."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from shapez3.dialects.registry import ArgumentError, no_flops, op
from shapez3.shape_rules.axes import require_rank
from shapez3.shape_rules.reshaping import permuted, reshaped
from shapez3.symbolic import Size, product
from shapez3.trace.diagnostics import suggestion
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import require

_REST = "..."
_TOKEN = re.compile(r"[\w.]+|[^ ]")

Group = tuple[str, ...] | str  # the names that make up one axis, or a `...` outside brackets


@op(flops=no_flops, moves="view")
def rearrange(tensor: Tensor, pattern: str, **lengths: Size) -> Tensor:
    """Split, reorder and merge axes by an einops pattern: `rearrange(x, "b s (h d) -> b h s d", h=8)`. Each name
    stands once on each side, `1` or `()` is an axis of size 1, and `...` is the axes that are not named. In each group
    on the left, all lengths but one must be given."""
    left, right = _sides(pattern, lengths)
    named = len(left) - (_REST in left)
    require_rank(tensor, named, None if _REST in left else named, f"the input of `{pattern}`")
    rest = [str(n) for n in range(tensor.rank - named)]
    sizes: dict[str, Size] = {}
    for group, size in zip(_spelled_out(left, rest), tensor.shape):
        sizes |= _parted(group, size, lengths)
    groups, places = _spelled_out(right, rest), list(sizes)
    moved = permuted(reshaped(tensor, list(sizes.values())), [places.index(name) for name in _names(groups)])
    return reshaped(moved, [product(sizes[name] for name in group) for group in groups])


def _parted(group: Sequence[str], size: Size, lengths: Mapping[str, Size]) -> dict[str, Size]:
    """The length of each name in an axis of this size."""
    given = [lengths[name] for name in group if name in lengths]
    for length in given:
        require(length >= 0, "negative-size", "the length of an axis is negative: {}", length)
    shown, part = f"({' '.join(group)})", product(given)
    if len(given) == len(group):
        require(size == part, "rearrange", "`{}` has {} elements, but the axis has {}", shown, part, size)
        return {name: lengths[name] for name in group}
    require(part != 0, "rearrange", "beside a length of 0, the other in `{}` could be anything", shown)
    template = "an axis of {} cannot be split as `{}`: it is no multiple of {}"
    require(size % part == 0, "rearrange", template, size, shown, part)
    return {name: lengths.get(name, size // part) for name in group}


def _spelled_out(side: Sequence[Group], rest: Sequence[str]) -> list[tuple[str, ...]]:
    """The groups, with the names in `rest` in place of `...`."""
    groups: list[tuple[str, ...]] = []
    for group in side:
        if isinstance(group, str):
            groups += [(name,) for name in rest]
        else:
            groups.append(tuple(each for name in group for each in (rest if name == _REST else (name,))))
    return groups


def _names(side: Sequence[Group]) -> list[str]:
    return [name for group in side for name in ((group,) if isinstance(group, str) else group)]


def _sides(pattern: str, lengths: Mapping[str, Size]) -> tuple[list[Group], list[Group]]:
    if pattern.count("->") != 1:
        raise ArgumentError("a pattern has two sides, with `->` between them", 'as in "b (h d) -> b h d"')
    left, right = map(_groups, pattern.split("->"))
    names, moved = _names(left), _names(right)
    for name in (*names, *moved):
        if max(names.count(name), moved.count(name)) > 1:
            raise ArgumentError(f"`{name}` stands twice on one side of the pattern")
        if name not in names or name not in moved:
            raise ArgumentError(f"`{name}` stands on only one side of the pattern", "`rearrange` keeps every element")
    for name in lengths:
        if name not in names:
            raise ArgumentError(f"the pattern has no axis `{name}`", suggestion(name, names))
    for group in left:
        if not isinstance(group, str):
            if _REST in group:
                raise ArgumentError("on the left of a pattern, `...` cannot stand in brackets")
            if len(missing := [name for name in group if name not in lengths]) > 1:
                message = f"the lengths of `{'` and `'.join(missing)}` cannot be told apart"
                raise ArgumentError(message, f"give all but one, as in `{missing[0]}=2`")
    return left, right


def _groups(side: str) -> list[Group]:
    groups: list[Group] = []
    bracketed: list[str] | None = None
    for token in _TOKEN.findall(side):
        if token == "(" and bracketed is None:
            bracketed = []
        elif token == ")" and bracketed is not None:
            groups.append(tuple(bracketed))
            bracketed = None
        elif token in "()":
            raise ArgumentError("the brackets of a pattern come in pairs, and do not nest")
        elif token not in ("1", _REST) and not (token.isidentifier() and token == token.strip("_")):
            hint = f"name the axis and give its length, as in `n={token}`" if token.isdigit() else None
            raise ArgumentError(f"`{token}` is not the name of an axis", hint)
        elif bracketed is None:
            groups.append(() if token == "1" else token if token == _REST else (token,))
        elif token != "1":
            bracketed.append(token)
    if bracketed is not None:
        raise ArgumentError("a bracket of the pattern is not closed")
    return groups
