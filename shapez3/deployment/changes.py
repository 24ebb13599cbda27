"""Inputs and outputs that differ between two models, at the sizes that both accept."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

from shapez3.analysis.provisos import needed_ranges
from shapez3.analysis.replay import at_point
from shapez3.deployment.matching import Translation, paired, paired_inputs
from shapez3.deployment.model import Input, TracedModel, dims_at, range_text
from shapez3.deployment.results import Change
from shapez3.results.data import Finding
from shapez3.results.words import bracketed
from shapez3.solver.search import MODERATE
from shapez3.symbolic import Expr, Size, Truth, Valuation, all_of, any_of, maximum, minimum, show
from shapez3.symbolic.logic import conjuncts
from shapez3.trace.record import DataSymbol, LooseIndex
from shapez3.trace.tensor import Tensor
from shapez3.values.inputs import ValueRange

Outcome = Change | Finding  # a finding is a question that is left open


class Common(NamedTuple):
    """Where both models run. A change is shown only where they surely do, and ruled out wherever they may."""

    surely: Truth
    possibly: Truth


def undecided(message: str, hint: str | None = None) -> Finding:
    return Finding("undecided", None, None, message, hint=hint)


def _typed(tensor: Input | Tensor | None, value: Valuation | None = None) -> str | None:
    if tensor is None:
        return None
    return f"{tensor.dtype}{bracketed(show(value(size) if value else size) for size in tensor.shape)}"


def changed_inputs(old: TracedModel, new: TracedModel) -> Iterator[Change]:
    for a, b in paired_inputs(old.inputs, new.inputs):
        if not (a and b and a.dtype is b.dtype and len(a.shape) == len(b.shape)):
            yield Change(next(each.name for each in (a, b) if each), _typed(a), _typed(b))
        elif a.layout and b.layout and a.layout != b.layout:
            yield Change(a.name, f"the layout {a.layout}", f"the layout {b.layout}")


def narrowed_inputs(to_old: Translation, common: Common) -> Iterator[Outcome]:
    """Inputs that may hold less than they might."""
    old, new = to_old.source, to_old.target
    for a, b in paired_inputs(old.inputs, new.inputs):
        if not (a and b):
            continue
        if b.value and not b.dtype.is_discrete:
            if not a.value or any(map(_differ, a.value * len(b.value), b.value * len(a.value))):
                yield undecided(f"the new model is checked only for one `value` of `{b.name}`", "give both the same")
        elif not (a.value and b.value):  # those that both fix are compared as sizes are
            yield from _narrowed(to_old, common, a, b)
    before, after = ([each for path in model.graph.paths for each in path.loose_indices] for model in (old, new))
    for now in after:
        if not any(old.solver.example(common.possibly & _may_need_more(to_old, was, now)).impossible for was in before):
            message = f"the new model needs input data to be in range at `{now.node}`, and the old one may need less"
            yield undecided(message, "say what the inputs hold, as in `--value ids=0..999`")
            break


def _may_need_more(to_old: Translation, was: LooseIndex, now: LooseIndex) -> Truth:
    """Where the two may not be the same index, or the new one's axis may be shorter."""
    is_other = any_of(_axes_differ(to_old, was.value, now.value, anywhere=True))
    if was.size is None or now.size is None:
        return is_other | (was.size is not now.size)
    if to_old.source.graph.data_symbols_in(was.size) or to_old.target.graph.data_symbols_in(now.size):
        return is_other | any_of(_axes_differ(to_old, was.size, now.size))
    return is_other | (to_old.of(now.size) < was.size)


def _differ(a: object, b: object) -> bool:
    """Sizes among them are compared with the axes."""
    if isinstance(a, (int, Expr)) and isinstance(b, (int, Expr)):
        return False
    return not isinstance(a, (int, float)) or not isinstance(b, (int, float)) or a != b


def _integers(tensor: Input) -> list[Size]:
    return [each for each in tensor.value or () if isinstance(each, (int, Expr))]


def _range_of(model: TracedModel, tensor: Input) -> ValueRange:
    if items := _integers(tensor):
        return minimum(*items, items[0]), maximum(*items, items[0])
    declared, needed = tensor.values or (None, None), needed_ranges(model.session).get(tensor.name, (None, None))
    lows, highs = ([end for end in ends if end is not None] for ends in zip(declared, needed))
    return maximum(*lows, lows[0]) if lows else None, minimum(*highs, highs[0]) if highs else None


def _narrowed(to_old: Translation, common: Common, a: Input, b: Input) -> Iterator[Outcome]:
    old = to_old.source
    before = _range_of(old, a)
    low, high = (None if end is None else to_old.of(end) for end in _range_of(to_old.target, b))
    least, most = (limit if end is None else end for end, limit in zip(before, a.dtype.limits))
    is_narrower = (low is not None and low > least) | (high is not None and high < most)
    if b.value:  # a list of unlike elements is one tensor, and no range
        is_narrower |= low != high
    answer = old.solver.smallest(common.surely & is_narrower)
    is_vague = None in before and any(path.unchecked_indices for path in old.graph.paths)
    if answer.point is not None and not is_vague:
        value = at_point(old.graph, answer.point)
        texts = (range_text([None if end is None else value(end) for end in ends]) for ends in (before, (low, high)))
        was, now = ("any values" if text == ".." else f"values in {text}" for text in texts)
        if b.value and len(b.value) > 1:
            now = f"only {bracketed(show(value(to_old.of(each))) for each in _integers(b))}"
        yield Change(a.name, was, now, dims_at(old, answer.point))
    elif not old.solver.example(common.possibly & is_narrower).impossible:
        yield undecided(
            f"`{a.name}` may have to hold less than before", f"give its range, as in `--value {a.name}=0..999`"
        )


def changed_outputs(to_old: Translation, common: Common) -> Iterator[Outcome]:
    old, new = to_old.source, to_old.target
    for model in (old, new):
        if any(path.given_up for path in model.paths):
            yield undecided(f"{model.file} is not followed to its end, so its outputs are not known")
    for a, b in paired(list(old.outputs), list(new.outputs)):
        name = b if a is None else a
        assert name is not None
        cases = product(_on_each_path(old, a), _on_each_path(new, b))
        found = [each for was, now in cases if (each := _compared(to_old, common, name, was, now))]
        changes = [each for each in found if isinstance(each, Change)]
        if found:
            yield min(changes, key=lambda each: sum((each.at or {}).values())) if changes else found[0]


_Case = tuple[Truth, Tensor | None, bool]  # a path's condition, the output on it, and whether that is known


def _on_each_path(model: TracedModel, name: str | None) -> Iterator[_Case]:
    for path in model.paths:
        is_given = name in (path.returned or path.outputs)
        tensor = path.outputs[name] if name is not None and is_given else None
        yield path.path_condition, tensor, tensor is not None or (path.complete and not is_given)


def _on_dims(model: TracedModel, condition: Truth) -> Truth:
    return all_of(part for part in conjuncts(condition) if not model.graph.data_symbols_in(part))


def _compared(to_old: Translation, common: Common, name: str, was: _Case, now: _Case) -> Outcome | None:
    old, new, (a, b) = to_old.source, to_old.target, (was[1], now[1])
    where = _on_dims(old, was[0]) & to_old.of(_on_dims(new, now[0]))
    differs: Truth = a is not b
    unsure: Truth = not (was[2] and now[2])
    if unsure:
        differs = False
    elif a and b and a.dtype is b.dtype and a.rank == b.rank:
        axes = [_axes_differ(to_old, x, y) for x, y in zip(a.shape, b.shape)]
        differs, unsure = (any_of(each) for each in zip((False, False), *axes))
    if old.graph.data_symbols_in(was[0]) or new.graph.data_symbols_in(now[0]):  # no data may take both these paths
        differs, unsure = False, differs | unsure
    answer = old.solver.smallest(common.surely & where & differs, 2 * MODERATE)
    if answer.point is not None:
        at = dims_at(old, answer.point)
        value = at_point(old.graph, at)
        theirs = Valuation({symbol: value(size) for symbol, size in to_old.values.items()})
        return Change(name, _typed(a, value), _typed(b, theirs), at)
    if old.solver.example(common.possibly & where & (differs | unsure), 2 * MODERATE).impossible:
        return None
    return undecided(f"`{name}` is not proved to keep its shape: {_typed(a) or '?'} before, and {_typed(b) or '?'} now")


def _axes_differ(to_old: Translation, a: Size, b: Size, anywhere: bool = False) -> tuple[Truth, Truth]:
    """Where two sizes differ, and where they may. Those that data decides are alike if their bounds are."""
    ours, theirs = to_old.source.graph.data_symbols_in(a), to_old.target.graph.data_symbols_in(b)
    if not (ours or theirs):
        return a != to_old.of(b), False
    if len(ours) != len(theirs) or not all(map(partial(_may_be_alike, to_old, anywhere), ours, theirs)):
        return False, True
    value = Valuation({**to_old.values, **{y.symbol: x.symbol.expr for x, y in zip(ours, theirs)}})
    ends = [pair for x, y in zip(ours, theirs) for pair in ((x.low, y.low), (x.high, y.high))]
    unlike = (x is not y if x is None or y is None else x != value(y) for x, y in ends)
    return False, any_of((*unlike, a != value(b)))


def _may_be_alike(to_old: Translation, anywhere: bool, ours: DataSymbol, theirs: DataSymbol) -> bool:
    """An element of an input is like nothing but that very element; or, if `anywhere`, any of that input."""
    old, new = to_old.source.inputs, to_old.target.inputs
    if not (_is_element(ours, old) or _is_element(theirs, new)):
        return True
    pairs = ((a, b) for a, b in paired_inputs(old, new) if a and b)
    return any(
        (ours.source, theirs.source) == ((a.name,), (b.name,))
        or (anywhere and (ours.input, theirs.input) == (a.name, b.name))
        for a, b in pairs
    )


def _is_element(symbol: DataSymbol, inputs: Sequence[Input]) -> bool:
    return any(symbol.what in (f"`{each.name}`", f"an element of `{each.name}`") for each in inputs)
