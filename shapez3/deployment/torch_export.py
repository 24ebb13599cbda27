"""`emit torch-export`: the `dynamic_shapes` of a box of valid sizes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from shapez3.analysis.valid.extents import Point, Undecided
from shapez3.contract.scripts import TakesArguments
from shapez3.deployment.boxes import Side, count, groups_of, largest_box
from shapez3.deployment.model import TracedModel, dims_at
from shapez3.deployment.text import Draft, python_string
from shapez3.solver.search import MODERATE
from shapez3.symbolic import (
    INFINITY,
    Atom,
    Cond,
    Expr,
    Pool,
    Size,
    Truth,
    Valuation,
    all_of,
    bounds,
    evaluate,
    mask_of,
    maximum,
    negate,
    show,
    substitute,
    symbols_in,
)
from shapez3.symbolic.logic import conjuncts

_OWN_NAMES = ("Dim", "dynamic_shapes", "example_shapes")
_AMPLE = 256  # above its least value, for a dim with no upper limit


@dataclass(frozen=True, slots=True)
class _Code:
    """Python that is written as it is."""

    text: str


def torch_export(model: TracedModel) -> Draft:
    sums = _sums(model)
    inside = substitute(model.runs, sums)
    inside &= all_of(
        (size >= int(each.low)) & (each.high == INFINITY or size <= int(each.high)) for each, size in sums.items()
    )
    turns = [substitute(each, sums) for each in (*_turns(model), *_unit_sizes(model))]
    sides = list(map(_exportable, _box(model, inside, turns, {each.name for each in sums})))
    pool, dims, example = Pool(), dict[Atom, Size](), dict[str, int]()
    for side in sides:
        dims |= _rooted(model, side, pool, example)
    dims |= {symbol: substitute(size, dims) for symbol, size in sums.items()}
    value = Valuation(dims)
    shapes = {each.name: [value(size) for size in each.shape] for each in model.inputs}
    unproved = list(_unproved(model, shapes))
    named = {value(size): name for name, size in (*model.session.derived.items(), *model.graph.sizes.items())}
    shapes = {name: [_sayable(size, named, example) for size in shape] for name, shape in shapes.items()}
    axes = [size for shape in shapes.values() for size in shape if isinstance(size, Expr)]
    roots = _root_names(symbols_in(*axes), axes)
    entries = {
        name: _Code("{" + ", ".join(f"{n}: {_dim(s, roots)}" for n, s in enumerate(shape) if isinstance(s, Expr)) + "}")
        for name, shape in shapes.items()
    }
    body = model.contract.body
    arguments = body.nested_arguments(entries) if isinstance(body, TakesArguments) else entries
    examples = {name: _Code(str(tuple(evaluate(size, example) for size in shape))) for name, shape in shapes.items()}
    declared = [_declaration(symbol, name) for symbol, name in roots.items()]
    tables = [f"dynamic_shapes = {_written(arguments)}", f"example_shapes = {_written(examples)}"]
    lines = ["from torch.export import Dim", "", *declared, *[""] * bool(declared), *tables]
    notes = [f"Exported for {', '.join(map(_side_text, sides))}."] * bool(sides)
    if not model.never(negate(all_of(side.holds(model.graph.sizes) for side in sides))):
        notes.append("Other sizes are valid too, but one program of `torch.export` cannot have them as well.")
    return Draft("\n".join(lines), notes, unproved)


def _sums(model: TracedModel) -> dict[Atom, Size]:
    """The free dims that are the sum of two others wherever the model runs. No box has room for those."""
    symbols, sums = symbols_in(model.runs), dict[Atom, Size]()
    point = model.solver.smallest(model.runs).point or {}
    for a, b in combinations(symbols, 2):
        for total in (each for each in symbols if point.get(each.name) == point.get(a.name, 0) + point.get(b.name, 0)):
            is_apart = total not in (a, b, *symbols_in(*sums.values())) and not {a, b, total} & sums.keys()
            if is_apart and model.never(total.expr != a.expr + b.expr):
                sums[total] = a.expr + b.expr
    return sums


def _turns(model: TracedModel) -> list[Cond]:
    """The conditions on the dims that decide which way the model goes. An exported program goes one way."""
    nodes = (node for path in model.paths for node in path.nodes)
    conditions = (*(path.path_condition for path in model.paths), *(node.frequency.when for node in nodes))
    parts = dict.fromkeys(part for each in dict.fromkeys(conditions) for part in conjuncts(each))
    return [each for each in parts if isinstance(each, Cond) and not model.graph.data_symbols_in(each)]


def _unit_sizes(model: TracedModel) -> list[Truth]:
    """Export goes one way where a size is 0 or 1 and another elsewhere, but takes an input's own dim to be above 1."""
    axes = [size for each in model.inputs for size in each.shape if isinstance(size, Expr)]
    bare = [symbol for symbol in symbols_in(*axes) if any(axis is symbol.expr for axis in axes) and symbol.high >= 2]
    raised = Valuation({symbol: maximum(symbol.expr, 2) for symbol in bare})
    sizes = dict.fromkeys(size for path in model.paths for tensor in path.makers() for size in tensor.shape)
    conditions = [raised(size) >= 2 for size in sizes if not model.graph.data_symbols_in(size)]
    return [each for each in dict.fromkeys(conditions) if not model.never(negate(each))]


def _box(model: TracedModel, inside: Truth, turns: Sequence[Truth], skipped: set[str]) -> list[Side]:
    """For each group of dims, the largest of the boxes round some seeds."""
    found: list[tuple[Side, ...]] = []
    for seed in _seeds(model, inside):
        way = inside & all_of(each if evaluate(each, seed) else negate(each) for each in turns)
        groups = (([each for each in names if each not in skipped], group) for names, group in groups_of(model, way))
        found.append(tuple(side for names, group in groups if names for side in largest_box(model, names, group, seed)))
        if model.never(negate(all_of(side.holds(model.graph.sizes) for side in found[-1]))):
            break
    if not found:
        raise Undecided
    order = list(model.graph.sizes)
    return sorted(max(found, key=count), key=lambda side: order.index(next(iter(side.starts))))


def _seeds(model: TracedModel, inside: Truth) -> Iterator[Point]:
    """Valid sizes in the middle of the ranges, near their start and at their end. Export sets 0 and 1 apart."""
    seen = []
    for share in (2, 0, 4):
        condition = inside
        for name, reach in model.bounds.dims.items():
            most = reach.min + _AMPLE if reach.max is None else reach.max
            for floor in (2, reach.min + (most - reach.min) * share // 4):
                higher = condition & (model.graph.sizes[name] >= floor)
                condition = higher if model.open_solver.example(higher).point is not None else condition
        point = model.open_solver.smallest(condition, MODERATE).point
        if point is not None and (seed := dims_at(model, point)) not in seen:
            seen.append(seed)
            yield seed


def _first_root(side: Side) -> int:
    lead = next(iter(side.starts))
    return side.starts[lead] // side.steps[lead]


def _exportable(side: Side) -> Side:
    """Export takes an example of 0 or 1 for a constant, so a root that is never more is held at its last value."""
    return side.moved(side.last) if side.last and _first_root(side) + side.last < 2 else side


def _rooted(model: TracedModel, side: Side, pool: Pool, example: dict[str, int]) -> dict[Atom, Size]:
    """The side's dims as `step * root + offset`. The root is given its example value."""
    lead, first = next(iter(side.starts)), _first_root(side)
    root = pool.symbol(lead, first, INFINITY if side.last is None else first + side.last)
    example[lead] = max(first, 2)
    symbols = {name: symbols_in(model.graph.sizes[name])[0] for name in side.starts}
    return {symbols[name]: start + side.steps[name] * (root - first) for name, start in side.starts.items()}


def _is_affine(size: Expr) -> bool:
    """Whether it is `a * root + b` with a above 0, the only kind of dim that export derives."""
    return len(size.terms) == 1 and size.terms[0][1] > 0 and size.terms[0][0] == (symbols_in(size)[0].serial,)


def _sayable(size: Size, named: Mapping[Size, str], example: dict[str, int]) -> Size:
    """A size that export cannot derive becomes a root of its own, with its example value."""
    if isinstance(size, int) or _is_affine(size):
        return size
    name = f"{named.get(size, 'size')}.{size.serial}"  # no other root has a dot in its name
    example[name] = evaluate(size, example)
    return size.pool.symbol(name, max(bounds(size)[0], 0), bounds(size)[1])


def _root_names(roots: Sequence[Atom], axes: Sequence[Expr]) -> dict[Atom, str]:
    """Export hands a root that others derive from to SymPy, to which `N` or `S` is a function: `_N` is safe."""
    names: dict[Atom, str] = {}
    for root in roots:
        is_bare = all(axis is root.expr for axis in axes if mask_of(axis) == root.mask)
        name = f"{'' if is_bare else '_'}{root.name.partition('.')[0] if root.name.isascii() else 'dim'}"
        while name in (*_OWN_NAMES, *names.values()):
            name += "_"
        names[root] = name
    return names


def _dim(size: Expr, roots: Mapping[Atom, str]) -> str:
    factor, offset = size.terms[0][1], size.constant
    shift = f" {'+' if offset > 0 else '-'} {abs(offset)}" if offset else ""
    return f"{factor} * " * (factor != 1) + roots[symbols_in(size)[0]] + shift


def _declaration(root: Atom, name: str) -> str:
    return f'{name} = Dim("{name}", min={root.low}{"" if root.high == INFINITY else f", max={root.high}"})'


def _side_text(side: Side) -> str:
    def series(name: str) -> str:
        start, step = side.starts[name], side.steps[name]
        end = "" if side.last is None else start + step * side.last
        return (
            f"{name} = {start}" if side.last == 0 else f"{name} in {start}..{end}" + f" in steps of {step}" * (step > 1)
        )

    return " with ".join(map(series, side.starts))


def _unproved(model: TracedModel, shapes: Mapping[str, Sequence[Size]]) -> Iterator[str]:
    pairs = (pair for each in model.inputs for pair in zip(each.shape, shapes[each.name]))
    if loose := dict.fromkeys(show(own) for own, size in pairs if isinstance(size, Expr) and not _is_affine(size)):
        yield f"export derives a dim only as `a * dim + b`, so {' and '.join(loose)} is a dim of its own"
    shown = {symbol.name for each in model.inputs for symbol in symbols_in(*each.shape)}
    if hidden := [symbol.name for symbol in symbols_in(model.runs) if symbol.name not in shown]:
        yield f"no shape shows {', '.join(hidden)}"


def _written(value: object, indent: str = "") -> str:
    if isinstance(value, Mapping):
        inner = indent + "    "
        rows = "".join(f"{inner}{python_string(key)}: {_written(each, inner)},\n" for key, each in value.items())
        return f"{{\n{rows}{indent}}}"
    if isinstance(value, (list, tuple)):
        items = ", ".join(_written(each, indent) for each in value)
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    return value.text if isinstance(value, _Code) else "None"
