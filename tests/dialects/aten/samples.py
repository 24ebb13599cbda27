"""Compares the rules with PyTorch's CPU kernels, on PyTorch's own samples with their sizes set free.

    python -m tests.dialects.aten.samples [--only REGEX] [--samples N] [--seed N] [--dtype float32] [--verbose]
        [--form plain|in-place|errors]

Two sizes of a sample become dims that range round their own values, and its tensors lie in memory in a drawn order.
Every point is then really run. A sample is `wrong` if a run contradicts the verdict there, or a result's shape, dtype
or strides; `exact` if every point is decided and every shape known; and `open` otherwise.
"""

import argparse
import random
import re
import warnings
from collections import Counter, defaultdict
from itertools import product
from typing import NamedTuple

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_flatten, tree_unflatten

from shapez3.analysis.replay import at_point
from shapez3.analysis.session import Session
from shapez3.frontends.torch.tensors import DTYPES
from shapez3.frontends.torch.tracing import call_on_symbols, named_tensors
from shapez3.trace.clock import Clock
from shapez3.trace.storage import strides_of
from shapez3.trace.tracer import publish_output
from shapez3.values.inputs import declare_input
from tests.programs import FunctionProgram

# Errors of this kind are about the numbers that a tensor holds, of which a proof says nothing.
OF_NUMBERS = re.compile(
    "positive-definite|singular|ill-conditioned|converge|probability tensor|multinomial distribution|between 0 and 1"
    "|negative entr|full rank|std >= 0|overlap add"
)
# Their kernels crash the process on some drawn data: offsets that fall, no pivots, or too few statistics.
CRASHING = (
    "nn.functional.embedding_bag",
    "lu_unpack",
    "native_batch_norm",
    "_native_batch_norm_legit",
    "_batch_norm_with_update",
)


class Outcome(NamedTuple):
    mark: str  # exact, open or wrong
    detail: str = ""


def name_of(info):
    return f"{info.name}.{info.variant_test_name}".rstrip(".")


def _is_discrete(tensor):
    return not (tensor.is_floating_point() or tensor.is_complex())


class Case:
    """One call of an op, in which some sizes are dims."""

    def __init__(self, function, arguments, keywords, draw):
        self.function, (self.leaves, self.structure) = function, tree_flatten((arguments, keywords))
        self.tensors = {n: each for n, each in enumerate(self.leaves) if isinstance(each, torch.Tensor)}
        self.shapes = {n: list(each.shape) for n, each in self.tensors.items()}
        self.dims = {}
        for dim in "ab":
            places = [(n, axis) for n, shape in self.shapes.items() for axis, size in enumerate(shape) if size != "a"]
            if places:
                n, axis = draw.choice(places)
                size = self.shapes[n][axis]
                alike = [place for place in places if self.shapes[place[0]][place[1]] == size]
                for n, axis in draw.choice([alike, [p for p in alike if p[1] == axis], [(n, axis)]]):  # noqa: B020
                    self.shapes[n][axis] = dim
                self.dims[dim] = (max(size - 2, 0), size + 1)
        self.orders = {n: self._order(draw, len(shape)) for n, shape in self.shapes.items()}
        self.ranges = {
            n: (int(each.min()), int(each.max())) if each.numel() else (0, 0)
            for n, each in self.tensors.items()
            if _is_discrete(each) and each.dtype is not torch.bool
        }

    @staticmethod
    def _order(draw, rank):
        last = [0, *range(2, rank), 1] if rank > 2 else list(range(rank))[::-1]
        return draw.choice([list(range(rank))] * 3 + [last, draw.sample(range(rank), rank)])

    def __str__(self):
        shown = {n: f"<{each.dtype} {self.shapes[n]} order {self.orders[n]}>" for n, each in self.tensors.items()}
        return str(tree_unflatten([shown.get(n, each) for n, each in enumerate(self.leaves)], self.structure))

    def stored_shape(self, n, sizes):
        return tuple(sizes.get(self.shapes[n][axis], self.shapes[n][axis]) for axis in self.orders[n])

    def call(self, **stored):
        leaves = list(self.leaves)
        for n, order in self.orders.items():
            x = stored[f"x{n}"]
            leaves[n] = x if order == sorted(order) else x.permute([order.index(axis) for axis in range(len(order))])
        arguments, keywords = tree_unflatten(leaves, self.structure)
        return self.function(*arguments, **keywords)

    def walk(self, **sizes):
        inputs = {
            f"x{n}": declare_input(
                f"x{n}", self.stored_shape(n, sizes), DTYPES[x.dtype], None, values=self.ranges.get(n)
            )
            for n, x in self.tensors.items()
        }
        outputs = call_on_symbols(self.call, lambda wrap: {name: wrap(each) for name, each in inputs.items()}, {})
        for name, output in outputs.items():
            publish_output(name, output)

    def run(self, point):
        """The results for some data; the error, if some data fails; or None, if that is only for its numbers."""
        for fill in ("random", "low", "high") if any(map(_is_discrete, self.tensors.values())) else ("random",):
            stored = {f"x{n}": self._data(n, self.stored_shape(n, point), fill) for n in self.tensors}
            try:
                results = dict(named_tensors("output", self.call(**stored)))
            except Exception as error:
                return None if OF_NUMBERS.search(str(error)) else error
        return results

    def _data(self, n, shape, fill):
        dtype = self.tensors[n].dtype
        if n not in self.ranges:
            chance = {"random": 0.5, "low": 0, "high": 1}[fill]
            return (torch.rand(shape) < chance) if dtype is torch.bool else (torch.rand(shape) * 0.8 + 0.1).to(dtype)
        low, high = self.ranges[n]
        return (
            torch.randint(low, high + 1, shape, dtype=dtype)
            if fill == "random"
            else torch.full(shape, low if fill == "low" else high, dtype=dtype)
        )


def compare(case):
    session = Session(FunctionProgram(case.walk, **case.dims), Clock())
    outcome = Outcome("exact")
    for sizes in product(*(range(low, high + 1) for low, high in case.dims.values())):
        point = dict(zip(case.dims, sizes))
        found = _at(session, point, case.run(point))
        if found.mark == "wrong":
            return Outcome("wrong", f"at {point}: {found.detail}")
        outcome = found if found.mark == "open" else outcome
    return outcome


def _at(session, point, real):
    value = at_point(session.graph, point)
    if real is None:
        return Outcome("exact")
    if failure := next((each for each in session.failures if _fails(session, point, value, each)), None):
        said = failure.obligation.template.format(*failure.obligation.arguments)
        if isinstance(real, Exception):
            return Outcome("exact")
        # Drawn floats are positive, so they do not show a failure that a negative one gives.
        return Outcome("open", said) if "negative entr" in said else Outcome("wrong", f"it runs, but: {said}")
    for doubt in session.doubts:
        if not session.solver.example(value(doubt.possible) & _is_at(session, point)).impossible:
            return Outcome("open", doubt.obligation.reason or doubt.obligation.template)
    if isinstance(real, Exception):
        return Outcome("wrong", f"proved, but: {str(real)[:150]}")
    paths = [each for each in session.graph.paths if each.complete and value(each.path_condition) is not False]
    if len(paths) != 1:
        return Outcome("open", "data decides the path")
    outputs = paths[0].outputs
    if outputs.keys() != real.keys():
        return Outcome("wrong", f"gives {list(real)}, not {list(outputs)}")
    faults = (_fault_in(value, outputs[name], result) for name, result in real.items())
    return Outcome("wrong", fault) if (fault := next(filter(None, faults), None)) else Outcome("exact")


def _fails(session, point, value, failure):
    """For all data, or for some that the solver finds."""
    if value(failure.certain) is True:
        return True
    real = value(failure.real)
    return real is not False and session.solver.example(real & _is_at(session, point)).point is not None


def _is_at(session, point):
    condition = True
    for name, size in point.items():
        condition &= session.graph.sizes[name] == size
    return condition


def _fault_in(value, ours, real):
    shape = [value(size) for size in ours.shape]
    if len(shape) != real.ndim or any((a == b) is False for a, b in zip(shape, real.shape)):
        return f"the shape is {list(real.shape)}, not {shape}"
    if DTYPES.get(real.dtype) is not ours.dtype:
        return f"the dtype is {real.dtype}, not {ours.dtype}"
    strides = strides_of(ours)
    if strides is not None and real.numel():
        strides = [value(each) for each in strides]
        if any(size > 1 and (a == b) is False for size, a, b in zip(real.shape, strides, real.stride())):
            return f"the strides of {shape} are {list(real.stride())}, not {strides}"
    return None


def cases_of(info, count, seed, dtype=torch.float32, form="plain"):
    function = info.inplace_variant if form == "in-place" else info.op
    if function is None or info.name in CRASHING or dtype not in info.supported_dtypes("cpu"):
        return []
    draw = random.Random(f"{seed} {name_of(info)}")
    torch.manual_seed(seed)
    if form == "errors":
        samples = [each.sample_input for each in info.error_inputs("cpu")] if info.error_inputs_func else []
    else:
        samples = list(info.sample_inputs("cpu", dtype))
    cases = [
        Case(function, (each.input, *each.args), each.kwargs, draw)
        for each in draw.sample(samples, min(count, len(samples)))
    ]
    return [case for case in cases if all(map(_is_supported, case.tensors.values()))]


def _is_supported(tensor):
    return tensor.layout is torch.strided and tensor.dtype in DTYPES and tensor.is_cpu


def outcomes(info, count, seed, dtype=torch.float32, form="plain"):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [(case, compare(case)) for case in cases_of(info, count, seed, dtype, form)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, default in {"--only": "", "--samples": 6, "--seed": 0, "--dtype": "float32"}.items():
        parser.add_argument(flag, type=type(default), default=default)
    parser.add_argument("--form", choices=["plain", "in-place", "errors"], default="plain")
    parser.add_argument("--verbose", action="store_true", help="show each open sample")
    options = parser.parse_args()
    tally, reasons = Counter(), defaultdict(set)
    for info in (each for each in op_db if re.search(options.only, name_of(each))):
        try:
            found = outcomes(info, options.samples, options.seed, getattr(torch, options.dtype), options.form)
        except Exception as error:
            found = [("", Outcome("wrong", f"crashed: {error!r:.200}"))]
        tally.update(outcome.mark for _, outcome in found)
        wrong = [each for each in found if each[1].mark == "wrong"]
        for case, outcome in found if options.verbose else wrong[:2]:
            if outcome.mark != "exact":
                print(f"{outcome.mark} {name_of(info)} {outcome.detail}\n    {case}".replace("torch.", ""), flush=True)
        for _, outcome in found:
            if outcome.mark == "open":
                reasons[outcome.detail[:90]].add(name_of(info))
    for reason, names in sorted(reasons.items()):
        print(f"open: {reason}: {' '.join(sorted(names))}")
    share = tally["exact"] / max(tally.total(), 1)
    print(f"{tally.total()} samples: {share:.1%} exact, {tally['open']} open, {tally['wrong']} wrong")
    return bool(tally["wrong"])


if __name__ == "__main__":
    raise SystemExit(main())
