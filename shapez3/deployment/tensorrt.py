"""`emit tensorrt`: optimisation profiles for `trtexec`. The three corners of each are valid sizes."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations

from shapez3.analysis.valid.extents import Point, Undecided, example, lowest
from shapez3.deployment.boxes import groups_of, last_where
from shapez3.deployment.model import Input, TracedModel, dims_at
from shapez3.deployment.shape_inputs import is_shape_input
from shapez3.deployment.text import Draft
from shapez3.results.words import sizes_text
from shapez3.solver.search import MODERATE
from shapez3.symbolic import (
    Expr,
    Size,
    Truth,
    all_of,
    any_of,
    evaluate,
    mask_of,
    negate,
    product,
    show,
    symbols_in,
)
from shapez3.trace.diagnostics import InputError, Location, suggestion

_SHARES = 1024  # dims that limit each other grow together, by so many parts of their ranges
_CORNERS = ("min", "opt", "max")

Corners = tuple[Point, Point, Point]


@dataclass(frozen=True, slots=True, eq=False)
class _Entry:
    """An input of a profile, with its sizes at each corner; for a shape tensor, with its elements."""

    name: str
    sizes: tuple[Sequence[Size], Sequence[Size], Sequence[Size]]


def tensorrt(model: TracedModel, optimum: Mapping[str, int]) -> Draft:
    entries = [entry for each in model.inputs if (entry := _entry(model, each))]
    axes = [size for entry in entries for size in entry.sizes[-1] if isinstance(size, Expr)]
    shown = [symbol.name for symbol in symbols_in(*axes)]
    tops = {name: model.greatest(name, "a TensorRT profile") for name in shown}
    for name in optimum.keys() - tops.keys():
        hint = suggestion(name, tops) or f"the dims that vary are {', '.join(tops) or 'none'}"
        raise InputError(f"no input has a dim `{name}` that varies", Location("--opt"), hint)
    parts = _parts(model, axes)
    profiles = {title: _corners(model, part, axes, tops, optimum) for title, part in parts.items()}
    for name, size in optimum.items():
        if all(corners[1][name] != size for corners in profiles.values()):
            ranges = " or ".join(f"{low[name]}..{high[name]}" for low, _, high in profiles.values())
            hint = f"choose valid sizes, with `{name}` in {ranges}"
            raise InputError(f"no profile can have its optimum at {sizes_text(optimum)}", Location("--opt"), hint)
    words, notes = ['trtexec "$@"'], []
    for n, (title, corners) in enumerate(profiles.items() if entries else ()):
        words += [f"--profile={n}"] * (len(profiles) > 1)
        words += [_flag(at, entries, point) for at, point in enumerate(corners)]
        ranges = ", ".join(f"{name} in {corners[0][name]}..{corners[2][name]}" for name in shown)
        notes += [f"Profile {n}{title}: {ranges}."] * bool(ranges)
    boxes = [_box(model, shown, corners) for corners in profiles.values()]
    if not model.never(negate(any_of(boxes))):
        notes.append("Some valid sizes are in no profile.")
    notes += ["No input varies, so it needs no profile."] * (not entries)
    return Draft(" \\\n  ".join(words), notes, _unproved(model, axes, boxes))


def _entry(model: TracedModel, tensor: Input) -> _Entry | None:
    if not is_shape_input(model, tensor):
        # An axis that is pinned here may be dynamic in the file, and must then be in the profile.
        return _Entry(tensor.name, (tensor.shape,) * 3) if tensor.shape and model.graph.dims else None
    count = evaluate(product(tensor.shape), {})
    if tensor.value is not None:
        items = [each for each in tensor.value if isinstance(each, (int, Expr))]
        return _Entry(tensor.name, (items * (count // len(items)),) * 3)
    low, high = tensor.values or (None, None)
    if type(low) is not int or type(high) is not int:
        message = f"the elements of `{tensor.name}` decide sizes, so a TensorRT profile needs their limits"
        raise InputError(message, Location(model.file), f"give them, as in `--value {tensor.name}=1..64`")
    return _Entry(tensor.name, ([low] * count, [(low + high) // 2] * count, [high] * count))


def _parts(model: TracedModel, axes: Sequence[Expr]) -> dict[str, Truth]:
    """A decoder gives back a cache that has grown by its new tokens. It is run with no cache, or on one token."""
    dims = {name: size for name, size in model.graph.sizes.items() if any(size is axis for axis in axes)}
    tokens = [each.shape[1] for each in model.inputs if len(each.shape) in (2, 3)]
    for (past, held), (seq, added) in permutations(dims.items(), 2):
        for grows in _growth(model, held, added) if any(added is each for each in tokens) else ():
            prompt, steps = held == model.bounds.dims[past].min, added == model.bounds.dims[seq].min
            if not (model.never(negate(prompt)) or model.never(negate(steps))):
                parts = {", for the prompt": prompt & grows, ", for the steps": steps & grows}
                if not any(map(model.never, parts.values())):
                    return parts
    return {"": True}


def _growth(model: TracedModel, held: Size, added: Size) -> Iterator[Truth]:
    """For each output that is like an input but for one axis, where that axis is `held + added` in place of `held`."""
    results = dict.fromkeys(tensor.shape for each in model.outputs.values() for _, tensor in each if tensor)
    caches = dict.fromkeys(each.shape for each in model.inputs if len(each.shape) > 2)
    for cache, result in ((a, b) for a in caches for b in results if len(a) == len(b)):
        axes = [n for n, size in enumerate(cache) if size is held]
        if len(axes) == 1 and not any(size is added for size in cache) and not model.graph.data_symbols_in(*result):
            others = all_of(a == b for n, (a, b) in enumerate(zip(cache, result)) if n != axes[0])
            if mask_of(result[axes[0]]) & mask_of(held) and model.never(negate(others)):
                yield result[axes[0]] == held + added


def _corners(
    model: TracedModel, part: Truth, axes: Sequence[Expr], tops: Mapping[str, int], optimum: Mapping[str, int]
) -> Corners:
    sizes, valid = model.graph.sizes, model.runs & part
    rising = [*axes, *(sizes[name] for name in tops)]
    low = _smallest(model, valid)
    valid &= all_of(size >= evaluate(size, low) for size in rising)
    high = dict(low)
    for names, group in groups_of(model, valid):
        high |= _highest(model, group, names, low, tops)
    valid &= all_of(size <= evaluate(size, high) for size in rising)
    wanted = all_of(sizes[name] == size for name, size in optimum.items() if low[name] <= size <= high[name])
    valid &= wanted if example(model.solver, valid & wanted) else True
    middle = dict(high)
    for names, group in groups_of(model, valid):
        for name in filter(tops.__contains__, names):
            upper = group & (sizes[name] >= (low[name] + high[name] + 1) // 2)
            group = upper if example(model.solver, upper) else group
        point = _smallest(model, group)
        middle |= {name: point[name] for name in names}
    if not all(evaluate(model.runs & part, point) for point in (low, middle, high)):
        raise Undecided
    return low, middle, high


def _smallest(model: TracedModel, condition: Truth) -> dict[str, int]:
    point = model.solver.smallest(condition, 2 * MODERATE).point
    if point is None:
        raise Undecided
    return dims_at(model, point)


def _highest(
    model: TracedModel, group: Truth, own: Sequence[str], low: Point, tops: Mapping[str, int]
) -> dict[str, int]:
    """Valid values of the group's dims, none of which can be raised."""
    solver, sizes = model.solver, model.graph.sizes
    names = [name for name in own if name in tops]

    def at_least(share: int) -> Truth:
        return group & all_of(sizes[name] >= low[name] + (tops[name] - low[name]) * share // _SHARES for name in names)

    group = at_least(last_where(lambda share: example(solver, at_least(share)) is not None, _SHARES))
    point = example(solver, group) or low
    for name in names:
        point = lowest(solver, group, -sizes[name], point, -tops[name])
        group &= sizes[name] == point[name]
    return {name: point[name] for name in own}


def _box(model: TracedModel, names: Sequence[str], corners: Corners) -> Truth:
    sizes = model.graph.sizes
    return all_of((sizes[name] >= corners[0][name]) & (sizes[name] <= corners[2][name]) for name in names)


def _unproved(model: TracedModel, axes: Sequence[Expr], boxes: Sequence[Truth]) -> Iterator[str]:
    if not all(model.open_solver.example(box & negate(model.runs)).impossible for box in boxes):
        yield "a profile is a box, and not all the sizes in it are valid"
    uses = Counter(symbol.name for axis in axes for symbol in symbols_in(axis))
    if shared := [name for name, count in uses.items() if count > 1]:
        yield f"a profile lets the axes that share a dim differ ({', '.join(shared)})"
    if derived := dict.fromkeys(show(axis) for axis in axes if not any(axis is s.expr for s in symbols_in(axis))):
        yield f"a profile cannot say that an axis is {' or '.join(derived)}"


def _flag(corner: int, entries: Sequence[_Entry], point: Point) -> str:
    shapes = (
        f"{_quoted(each.name)}:{'x'.join(str(evaluate(size, point)) for size in each.sizes[corner])}"
        for each in entries
    )
    return f"--{_CORNERS[corner]}Shapes={shlex.quote(','.join(shapes))}"


def _quoted(name: str) -> str:
    """`trtexec` splits its list at each comma, and drops each single quote."""
    if "," in name or "'" in name or not name.isprintable():
        message = f"`trtexec` cannot be given the name of the input `{name}`"
        raise InputError(message, hint="rename it, with no comma, single quote or control character")
    return f"'{name}'" if ":" in name else name
