"""Random specs against PyTorch at every size and for all data. SHAPEZ3_DRAWS sets their number."""

import os
from collections import Counter
from math import gcd

import pytest

from shapez3.analysis.bounds import bounds
from shapez3.analysis.check import check
from shapez3.analysis.cost import cost
from shapez3.analysis.session import Session
from shapez3.analysis.shapes import shapes
from shapez3.load import load
from shapez3.trace.clock import Clock
from tests.analysis.drawing import measured, value_of
from tests.flags import flags

pytest.importorskip("torch")

from tests.fuzz.spec_graphs import DrawnSpec
from tests.fuzz.spec_runs import DTYPES, holds

DRAWS = int(os.environ.get("SHAPEZ3_DRAWS", "150"))


def named(point):
    return dict(zip("ab", point))


def where(condition, points):
    return [point for point in points if value_of(condition, named(point))]


def compare_verdict(spec):
    result = check(spec.program)
    assert not any(each.code == "replay" for each in result.findings), "a counterexample was not confirmed"
    if result.unchecked_indices:  # made from a float input, so no obligation
        return "unchecked"
    assert result.verdict != "proved" or not spec.invalid, "a false proof"
    for finding in result.findings:
        if finding.counterexample:
            point = tuple(finding.counterexample.values())
            failing = {run.failed for run in spec.runs if run.point == point} - {None}
            assert failing, f"{point} is a false counterexample"
            is_sure = result.minimal and not spec.has_data and finding is result.findings[0]
            assert not is_sure or finding.node.split("/")[0] in failing, f"{finding.node} is blamed, not {failing}"
    if result.minimal and result.counterexample:
        smallest = next(point for point in spec.points if point in spec.invalid)
        assert result.counterexample == named(smallest), f"{smallest} is a smaller counterexample"
    if result.advice:
        compare_condition(spec, result.advice)
    return result.verdict


def compare_condition(spec, result):
    allowed = where(result.condition, spec.points)
    assert allowed == spec.valid if result.exact else set(allowed) <= set(spec.valid), f"wrongly {result.condition}"
    if result.fix:
        fixed = load(spec.document, flags(dims=tuple(f"{name}={text}" for name, text in result.fix.dims.items())))
        values = [dim.choices or range(dim.low, dim.high + 1, dim.step) for dim in fixed.dims]
        kept = [(a, b) for a in values[0] for b in values[1] if (a, b) in spec.points]
        kept = [point for point in kept if all(holds(each, named(point)) for each in result.fix.assume)]
        assert kept and kept == sorted(allowed), f"{result.fix} is no cure"
    return allowed


def compare_bounds(spec):
    result = bounds(spec.program)
    allowed = compare_condition(spec, result)
    assert result.any_valid or not spec.valid, "valid sizes are denied"
    assert [point for point in spec.points if result.allows(**named(point))] == allowed, "`allows` differs"
    if allowed and result.tight:
        ranges = [range(each.min, each.max + 1, each.step) for each in result.dims.values()]
        for values, found in zip(zip(*allowed), ranges):
            step = gcd(*(each - min(values) for each in values)) or 1
            assert found == range(min(values), max(values) + 1, step), f"wrongly {result.dims}"
        inside = [(a, b) for a, b in spec.points if a in ranges[0] and b in ranges[1]]
        assert result.box == (inside == allowed and not result.assumed) or not (result.box or result.exact), (
            "the box is wrong"
        )


def compare_shapes(spec):
    result = shapes(spec.program)
    assert result.any_valid or not spec.valid, "valid sizes are denied"
    for run in spec.runs:
        for name in spec.tensors if run.point not in spec.invalid else ():
            told, real = result.tensors.get(name), run.scope[name]
            assert told or not result.exact, f"{name} is left out"
            if told and told.shape is not None:
                sizes = [None if size is None else value_of(str(size), named(run.point)) for size in told.shape]
                fits = len(sizes) == real.ndim and all(size in (None, n) for size, n in zip(sizes, real.shape))
                assert fits, f"{name} is {real.shape} at {run.point}, not {told.shape}"
            assert not (told and told.dtype) or DTYPES[told.dtype] is real.dtype, f"{name} is {real.dtype}"


def compare_costs(spec):
    """With those of runs on plain integers, since PyTorch counts few of them."""
    if not spec.valid or spec.has_data:
        return
    # A block that reads its index is never folded.
    blocks = {name: block | {"assert": ["i >= 0"]} for name, block in spec.document["blocks"].items()}
    program, point = load(spec.document | {"blocks": blocks}), spec.r.choice(spec.valid)
    run = Session(program, Clock(), named(point)).graph
    if run.data_symbols_in(*(costs := measured(run.paths[0])).values()) or len(run.paths) > 1:
        return
    for name, figure in cost(spec.program).figures.items():
        if figure.formula is not None:
            told = value_of(figure.formula, named(point))
            agrees = {"exact": told == costs[name], "at most": told >= costs[name], "at least": told <= costs[name]}
            assert agrees["at most" if figure.formula_is_bound else figure.kind], (
                f"{name} is {costs[name]} at {point}, not {figure}"
            )
        if figure.kind == "at least":
            assert figure.at != named(point) or figure.max <= costs[name], f"{name} is {costs[name]}, not {figure}"
        elif figure.formula is not None and figure.kind == "exact":
            figures = {each: value_of(figure.formula, named(each)) for each in spec.valid}
            assert figure.max == max(figures.values()), f"wrongly {figure}"
            assert figure.text.isdigit() or figure.max == figures.get(tuple(figure.at.values())), f"wrongly {figure}"


def compare(seed):
    spec = DrawnSpec(seed)
    try:
        spec.program = load(spec.document)
        verdict = compare_verdict(spec)
        if verdict != "unchecked":
            (compare_costs, compare_shapes, compare_bounds)[seed % 3](spec)
    except Exception as error:
        error.add_note(f"seed {seed}: {spec.document}")
        raise
    return verdict


def test_every_answer_is_that_of_pytorch():
    verdicts = Counter(map(compare, range(DRAWS)))
    assert verdicts["proved"] > DRAWS / 10 and verdicts["refuted"] > DRAWS / 10 > verdicts["unknown"], verdicts
