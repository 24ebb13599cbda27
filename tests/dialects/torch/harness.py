"""Compares op rules with real kernels, on seeded arguments.

A test module in this folder lists its comparisons, and turns them into a test:

    ORACLES = [
        Oracle("softmax", lambda r: dict(x=r.tensor(), axis=r.int(-3, 2)), lambda x, axis: torch.softmax(x, axis)),
    ]
    test_against_kernel = compare_all(ORACLES)

The first function gets a `Draw` and gives the op's arguments by name, valid or not. The second gets the same
arguments, with CPU tensors and torch dtypes, and gives an array or several (torch, NumPy or JAX). Any exception means
"invalid", but for `Skip`, which drops the draw. The rule must give the same verdict, shapes and dtypes, first on plain
integers and then with symbols for the tensors' sizes and the Size arguments, evaluated at the drawn point. Integer
content that the rule tracks must cover the real values, and equal them if the Oracle is `exact`. A size that data
decides must cover the real size. FLOPs must be the same both ways.

test_coverage.py reads two more tables, if a module has them: `NO_ORACLE = {op: reason}`, and
`NEGATIVE = {code: body}` for a code that no draw reaches, where `body()` calls ops (see `call`) and must fail with it.
For tests of your own, `walked(body, n=(1, 8))` gives the graph and `verdict_at(graph, n=3)` its verdict at a point.
"""

import math
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import pytest

from shapez3.dialects.registry import ArgumentError, all_ops
from shapez3.symbolic import bounds, evaluate
from shapez3.trace.clock import Clock
from shapez3.trace.dtypes import DTYPE_NAMES, DType
from shapez3.trace.tensor import Elements, Formula, Tensor
from shapez3.trace.walk import current, empty_graph, trace
from shapez3.values.content import LISTED, Probe, flat_index
from tests.dialects.torch.drawing import TORCH_NAMES, Data, Draw
from tests.programs import FunctionProgram

EFFORT = int(os.environ.get("SHAPEZ3_TEST_EFFORT", "1"))  # multiplies the number of draws
_MOST_UNKNOWNS = 3  # in an element whose every value is tried
_SYMBOLIC_KINDS = {"Size", "Sizes", "Split", "Padding", "Scalar", "Scalars", "Operand"}


class Skip(Exception):
    """Raised by a draw or a kernel for arguments that are not to be compared."""


@dataclass(frozen=True, eq=False)
class Oracle:
    op: str
    draw: Callable
    kernel: Callable
    draws: int = 60
    exact: bool = False  # integer results of integer operands must have their exact content
    total: bool = False  # no draw is invalid
    undecided: bool = False  # the rule may answer "unknown" for some draws
    promotion: str = "torch"
    stricter: Callable | None = None  # of a code and the arguments: the rule may refuse what the kernel lets through


def call(op, **arguments):
    """Run an op as a node of the current walk."""
    return all_ops()[op].apply(op, None, arguments)


def walked(body, **dims):
    """The graph of `body(**sizes)`, with each dim given as `(low, high)`."""
    program = FunctionProgram(body, **dims)
    graph = empty_graph(program)
    trace(program, graph, lambda: None, Clock())
    return graph


def assignments(graph, point, *values, also=()):
    """The point with each choice of the unknowns in the values. A wide range is tried near its ends, and at `also`."""
    points = [point]
    for unknown in graph.data_symbols_in(*values):
        extended = []
        for each in points:
            low = -(10**6) if unknown.low is None else evaluate(unknown.low, each)
            high = max(low, 10**6 if unknown.high is None else evaluate(unknown.high, each))
            choices = range(low, high + 1)
            if high - low > 40 or len(points) > 500:
                choices = {n for n in (low, low + 1, -1, 0, 1, high - 1, high, *also) if low <= n <= high}
            extended += [{**each, unknown.symbol.name: n} for n in choices]
        points = extended
    return points


def possible(graph, point, value, also=()):
    """The values that a size or a condition can have at a point."""
    return {evaluate(value, each) for each in assignments(graph, point, value, also=also)}


def case_at(graph, point):
    return next((case for case in graph.paths if True in possible(graph, point, case.path_condition)), None)


def verdict_at(graph, **point):
    """("valid", None), ("invalid", code) or ("unknown", code)."""
    verdict = "valid", None
    for each in graph.obligations:
        failing = each.path_condition & each.fails
        if True in possible(graph, point, failing) and all(
            unknown.source for unknown in graph.data_symbols_in(failing)
        ):
            return verdict if verdict[1] else ("invalid", each.code)
        tried = assignments(graph, point, each.path_condition, each.holds)
        if any(evaluate(each.path_condition, at) and not evaluate(each.holds, at) for at in tried):
            verdict = "unknown", each.code
    return verdict


def _mapped(value, function):
    return type(value)(_mapped(each, function) for each in value) if type(value) in (list, tuple) else function(value)


def to_torch(value):
    import torch

    if isinstance(value, DType):
        return getattr(torch, TORCH_NAMES[value])
    if isinstance(value, Data):
        return torch.tensor(value.flat()).reshape(value.shape).to(to_torch(value.dtype))
    return value


def in_numpy(function):
    """A kernel that hands the arguments, in the order drawn, to a function of NumPy's arrays."""

    def kernel(**arguments):
        import numpy

        try:
            arrays = [each.numpy() if hasattr(each, "numpy") else each for each in arguments.values()]
        except TypeError:
            raise Skip from None  # NumPy has no bf16 or f8
        return numpy.asarray(function(*arrays))

    return kernel


def dtype_of(array):
    return DTYPE_NAMES.get(str(array.dtype).removeprefix("torch."))


def _real_results(oracle, arguments):
    """The kernel's results, or its exception."""
    real = {name: _mapped(value, to_torch) for name, value in arguments.items()}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            results = oracle.kernel(**real)
    except Skip:
        raise
    except Exception as error:
        return error
    return list(results) if isinstance(results, (tuple, list)) else [results]


class _Symbols:
    """Turns some of the integers in a draw into dims. Equal sizes sometimes share one."""

    def __init__(self, draw, share):
        self.draw, self.share, self.point, self.dims = draw, share, {}, {}

    def name(self, value, least):
        if type(value) is not int or not self.draw.chance(self.share):
            return value
        twins = [name for name, other in self.point.items() if other == value and self.dims[name][0] >= least]
        if twins and self.draw.chance(0.3):
            return _Name(self.draw.choice(twins))
        name = f"d{len(self.point)}"
        self.point[name] = value
        self.dims[name] = min(value, self.draw.pick(least, 0, 1)), self.draw.pick(value + 1, value + 9)
        return _Name(name)

    def argument(self, value, kind):
        if isinstance(value, Data):
            return _Shaped(value, [self.name(size, 0) if value.items is None else size for size in value.shape])
        return self.name(value, -3) if kind in _SYMBOLIC_KINDS else value


@dataclass
class _Name:
    name: str


@dataclass
class _Shaped:
    data: Data
    shape: list


def _for_rule(value, sizes):
    if isinstance(value, _Name):
        return sizes[value.name]
    if not isinstance(value, _Shaped):
        return value
    data, shape, content = value.data, tuple(_for_rule(size, sizes) for size in value.shape), None
    if data.dtype.is_discrete and all(type(size) is int for size in shape):
        content = Elements(data.flat())
    elif data.dtype.is_discrete:
        content = Formula(lambda probe, index: data.item(flat_index(index, shape)))
    return Tensor(shape, data.dtype, content, layout=data.layout)


def _read_elements(results, real, draw):
    """For some elements of the integer results: the real value, the rule's, a witness's, and where that counts."""
    samples = []
    for result, array in zip(results, real):
        if result.dtype.is_discrete and result.content and result.rank == array.ndim and math.prod(array.shape):
            for index in {tuple(draw.randrange(size) for size in array.shape) for _ in range(4)}:
                witness = Probe(witness=True)
                values = Probe().element(result, index), witness.element(result, index)
                samples.append((int(array[index].item()), *values, witness.conditions))
    return samples


def _check(oracle, arguments, real, draw, share):
    """Run the rule once and compare. Gives the verdict, its code and the FLOPs."""
    symbols, invalid, seen = _Symbols(draw, share), isinstance(real, Exception), {}
    kinds = {each.name: each.kind for each in all_ops()[oracle.op].parameters}
    named = {
        key: _mapped(arguments[key], lambda v, key=key: symbols.argument(v, kinds.get(key, "Size")))
        for key in arguments
    }

    def body(**sizes):
        current().promotion = oracle.promotion
        results = call(oracle.op, **{key: _mapped(named[key], lambda v: _for_rule(v, sizes)) for key in named})
        results, case = results if isinstance(results, tuple) else (results,), current().path
        flops = case.nodes[-1].flops
        seen[case] = results, [] if invalid else _read_elements(results, real, draw), flops and flops()

    try:
        graph, point = walked(body, **symbols.dims), symbols.point
    except ArgumentError as error:
        assert invalid, f"the kernel accepts it, but the rule says: {error}"
        return "invalid", None, None
    verdict, code = verdict_at(graph, **point)
    if verdict == "unknown" and oracle.undecided:
        return verdict, code, None
    if verdict == "invalid" and not invalid and oracle.stricter and oracle.stricter(code, arguments):
        return "stricter", None, None
    said = f"refuses it: {str(real)[:200]}" if invalid else "accepts it"
    assert verdict == ("invalid" if invalid else "valid"), f"the rule says {verdict} ({code}); the kernel {said}"
    if invalid:
        return verdict, code, None
    results, samples, flops = seen[case_at(graph, point)]
    told = f"the rule gives {results} at {point}; the kernel {[(str(a.dtype), tuple(a.shape)) for a in real]}"
    assert [(each.dtype, each.rank) for each in results] == [(dtype_of(each), each.ndim) for each in real], told
    for result, array in zip(results, real):
        assert all(n in possible(graph, point, size, [n]) for size, n in zip(result.shape, array.shape)), told
    exact = oracle.exact and all(map(_is_discrete, arguments.values()))
    assert not exact or all(each.content or not each.dtype.is_discrete for each in results), "content is lost"
    for value, covering, witnessed, conditions in samples:
        assert bounds(covering)[0] <= value <= bounds(covering)[1], f"an element is {value}, not {covering}"
        if not exact and len(graph.data_symbols_in(covering)) > _MOST_UNKNOWNS:
            continue
        values = possible(graph, point, covering, [value])
        # Read at a symbolic position, a long list of elements gives only its range.
        if share and any("an element of" in each.what for each in graph.data_symbols_in(covering)):
            exact = exact and _most_elements(list(arguments.values())) <= LISTED // 2
        assert values == {value} if exact else value in values, f"an element is {value}, not {sorted(values)}"
        if not graph.data_symbols_in(witnessed, *conditions) and all(evaluate(each, point) for each in conditions):
            assert evaluate(witnessed, point) == value, f"an element is {value}, but its witness is {witnessed}"
    return verdict, code, None if flops is None else possible(graph, point, flops)


def _most_elements(value):
    if isinstance(value, (list, tuple)):
        return max(map(_most_elements, value), default=0)
    return math.prod(value.shape) if isinstance(value, Data) else 0


def _is_discrete(value):
    if isinstance(value, (list, tuple)):
        return all(map(_is_discrete, value))
    return value.dtype.is_discrete if isinstance(value, Data) else not isinstance(value, float)


@cache
def compare(oracle):
    """Run an Oracle's draws. Gives the codes of the obligations that failed where the kernel did."""
    verdicts, codes, faults = set(), set(), []
    for seed in range(oracle.draws * EFFORT):
        draw = Draw(f"{oracle.op} {seed}")
        draw.number = seed
        try:
            arguments = oracle.draw(draw)
            real = _real_results(oracle, arguments)
        except Skip:
            continue
        stage = "on integers"
        try:
            verdict, code, flops = _check(oracle, arguments, real, draw, 0)
            stage = "on symbols"
            _, _, symbolic_flops = _check(oracle, arguments, real, draw, draw.pick(0.5, 1))
            assert None in (flops, symbolic_flops) or flops & symbolic_flops, f"FLOPs: {flops}, {symbolic_flops}"
        except AssertionError as fault:
            faults.append(f"{oracle.op} {arguments} {stage}: {fault}")
            continue
        except Exception as error:
            error.add_note(f"{oracle.op} {arguments} {stage}")
            raise
        verdicts.add(verdict)
        codes.add(code)
    if faults:
        pytest.fail(
            f"{len(faults)} draws disagree:\n" + "\n".join(sorted(faults, key=len)[: 5 * EFFORT]), pytrace=False
        )
    assert "valid" in verdicts, "no draw was valid"
    assert oracle.total or "invalid" in verdicts, "no draw was invalid"
    return codes - {None}


def compare_all(oracles):
    """The test of a table of Oracles."""

    @pytest.mark.parametrize("oracle", oracles, ids=lambda oracle: oracle.op)
    def test(oracle):
        compare(oracle)

    return test
