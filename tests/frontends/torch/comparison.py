"""Compares what shapez3 says of a module, which is given as source, with real calls at each point of a grid."""

import linecache
import math
import sys
import warnings
from dataclasses import dataclass, field
from itertools import count, product
from textwrap import indent
from types import ModuleType
from typing import NamedTuple

import torch

from shapez3.analysis.bounds import bounds
from shapez3.analysis.check import check
from shapez3.frontends.torch.tracing import call_on_symbols, named_tensors
from shapez3.symbolic import ceil_log2
from shapez3.trace.dtypes import DTYPE_NAMES
from shapez3.trace.tracer import publish_output
from shapez3.values.inputs import declare_input
from tests.programs import FunctionProgram

SOURCE = """\
import collections, contextlib, copy, dataclasses, functools, itertools, math, operator, threading
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn, zeros
{top}
class Net(nn.Module):
    def __init__(self):
        super().__init__()
{init}
    def forward(self, {parameters}):
{forward}
"""
MOST_TRIED = 16  # values of one dim
TIMEOUT = 60
_NUMBERS = count()


@dataclass
class Model:
    forward: str  # the dims that are sizes of an input are variables in it
    init: str = ""
    top: str = ""
    dims: dict = field(default_factory=lambda: {"a": (1, 3), "b": (1, 12)})
    inputs: dict = field(default_factory=lambda: {"x": ["a", "b"]})  # a shape, or a mapping with `shape` and `values`
    training: bool = False
    draws: int = 1  # of the data, at each point

    def __post_init__(self):
        self.inputs = {name: each if isinstance(each, dict) else {"shape": each} for name, each in self.inputs.items()}
        axes = {size: (name, n) for name, each in self.inputs.items() for n, size in enumerate(each["shape"])}
        sizes = "; ".join(f"{dim} = {axes[dim][0]}.shape[{axes[dim][1]}]" for dim in self.dims)
        init, forward = (indent(each, " " * 8) for each in (self.init, f"{sizes}\n{self.forward}"))
        self.source = SOURCE.format(top=self.top, init=init, parameters=", ".join(self.inputs), forward=forward)
        self.name = f"model_{next(_NUMBERS)}"
        file = f"/{self.name}.py"
        linecache.cache[file] = len(self.source), None, self.source.splitlines(keepends=True), file
        self._code = compile(self.source, file, "exec")

    def built(self):
        """A new module, with globals of its own."""
        module = sys.modules[self.name] = ModuleType(self.name)
        exec(self._code, vars(module))
        return module.Net().train(self.training)

    def program(self, module, ops=None):
        def body(**sizes):
            inputs = {}
            for name, each in self.inputs.items():
                shape, values = tuple(sizes.get(size, size) for size in each["shape"]), each.get("values")
                dtype = DTYPE_NAMES["i64" if values else "f32"]
                inputs[name] = declare_input(name, shape, dtype, None, values=values and tuple(values))
            outputs = call_on_symbols(module, lambda wrap: {k: wrap(each) for k, each in inputs.items()}, ops or {})
            for name, tensor in outputs.items():
                publish_output(name, tensor)

        return FunctionProgram(body, **{name: tuple(ends) for name, ends in self.dims.items()})

    def grid(self):
        axes = [range(low, high + 1)[:MOST_TRIED] for low, high in self.dims.values()]
        return [dict(zip(self.dims, values)) for values in sorted(product(*axes), key=lambda each: (sum(each), each))]

    def called(self, point):
        """The outputs' shapes for each draw of the data, or else the exception that one of them raises."""
        shapes = []
        for draw in range(self.draws):
            module, data = self.built(), torch.Generator().manual_seed(draw)
            inputs = {name: _drawn(each, point, draw, data) for name, each in self.inputs.items()}
            try:
                with warnings.catch_warnings(action="ignore"), torch.enable_grad():
                    result = module(**inputs)
            except Exception as error:
                return error
            shapes.append({name: tuple(each.shape) for name, each in named_tensors("output", result)})
        return shapes


def _drawn(declared, point, draw, generator):
    """The second and the third draw are the extremes."""
    shape, values = [point.get(size, size) for size in declared["shape"]], declared.get("values")
    if draw in (1, 2):
        return torch.full(shape, (values or (-9.0, 9.0))[draw - 1])
    if values:
        return torch.randint(values[0], values[1] + 1, shape, generator=generator)
    return torch.randn(shape, generator=generator)


class Outcome(NamedTuple):
    mark: str  # "exact", "loose" (the verdict is right, but a set or a shape is not given), "unknown" or "wrong"
    verdict: str
    detail: str = ""


def compare(model, ops=None):
    program = model.program(model.built(), ops)
    result = check(program, TIMEOUT)
    valid = None if result.verdict == "proved" else bounds(program, TIMEOUT)
    calls = [(point, model.called(point)) for point in model.grid()]
    reasons = "; ".join(each.message for each in (*result.findings, *(valid.findings if valid else ())))
    followed = [each for each in calls if valid is None or valid.allows(**each[0])]
    faults = [
        *_faults_of_verdict(model, result, calls),
        *_faults_of_set(valid, calls),
        *_faults_of_shapes(result, followed),
    ]
    if faults:
        return Outcome("wrong", result.verdict, f"{faults[0]} ({reasons})")
    if result.verdict == "unknown":
        return Outcome("unknown", result.verdict, reasons)
    if valid and not (valid.exact and result.minimal):
        return Outcome("loose", result.verdict, reasons)
    for name in {name for _, real in calls if isinstance(real, list) for name in real[0]}:
        shape = result.outputs[name].shape
        ranks = {len(real[0][name]) for _, real in calls if isinstance(real, list) and name in real[0]}
        if model.draws == 1 and len(ranks) == 1 and (shape is None or None in shape):
            return Outcome("loose", result.verdict, f"{name} is {result.outputs[name].text[:200]}")
    texts = [each.text for each in result.outputs.values()]
    return Outcome("exact", result.verdict, " ".join([*([valid.condition] if valid else []), *texts]))


def _faults_of_verdict(model, result, calls):
    point, error = next((each for each in calls if isinstance(each[1], Exception)), (None, None))
    if result.verdict == "proved" and error:
        yield f"it is proved, but fails at {point}: {error!r}"
    if result.verdict == "refuted":
        found = dict(result.counterexample)
        if not isinstance(model.called(found), Exception):
            yield f"a real call passes at {found}"
        elif result.minimal and error and _order(point) < _order(found):
            yield f"{found} is not the smallest, as it fails at {point}: {error!r}"


def _order(point):
    return sum(point.values()), tuple(point.values())


def _faults_of_set(valid, calls):
    for point, real in calls if valid else ():
        if isinstance(real, Exception):
            if valid.allows(**point) or _value(valid.condition, point):
                yield f"`{valid.condition}` allows {point}: {real!r}"
        elif not _value(valid.condition if valid.exact else valid.necessary, point):
            yield f"`{valid.condition if valid.exact else valid.necessary}` leaves out {point}"


def _faults_of_shapes(result, calls):
    for point, real in calls:
        for name, shape in (pair for each in (real if isinstance(real, list) else ()) for pair in each.items()):
            if name not in result.outputs:
                if result.verdict == "proved":
                    yield f"{name} is missing"
            elif (said := result.outputs[name].shape) is not None and (
                len(said) != len(shape) or any(x is not None and _value(x, point) != y for x, y in zip(said, shape))
            ):
                yield f"{name} is {shape} at {point}, not {result.outputs[name].text[:200]}"


def _value(formula, point):
    return eval(str(formula), {"isqrt": math.isqrt, "ceil_log2": ceil_log2, "gcd": math.gcd}, dict(point))
