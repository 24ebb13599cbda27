"""Seeded random pipelines and loops, against real runs at every point of a grid.

`python -m tests.frontends.pipeline.test_random START COUNT` runs more of them.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
import pytest

import shapez3
from tests.frontends.pipeline.models import FailedError, compare, joined, ones, save, write, zeros


class Builder:
    """A random graph over tensors of the shape [1, 1, n]."""

    def __init__(self, random):
        self.random, self.lines, self.weights = random, [], {}

    def node(self, op, *inputs):
        names = [each if isinstance(each, str) else self._weight(each) for each in inputs]
        self.lines.append(f"v{len(self.lines)} = {op}({', '.join(names)})")
        return f"v{len(self.lines) - 1}"

    def _weight(self, value):
        self.weights[f"w{len(self.weights)}"] = value
        return f"w{len(self.weights) - 1}"

    def cut(self, x, start, end=2**62):
        return self.node("Slice", x, [start], end if isinstance(end, str) else [end], [2])

    def length(self, x):
        return self.node("Shape<start=2>", x)

    def resized(self, x):
        n, node = self.random.randint, self.node
        return self.random.choice(
            [
                lambda: x,
                lambda: x,
                lambda: self.cut(x, -n(1, 7)),
                lambda: self.cut(x, 0, n(2, 9)),
                lambda: self.cut(x, n(1, 3)),
                lambda: node("Concat<axis=2>", x, (1, 1, n(1, 2))),
                lambda: node("Concat<axis=2>", x, x),
                lambda: self.cut(x, 0, node("Mod", self.length(x), [n(2, 4)])),
                lambda: node("Slice", x, [0], [2**62], [2], [2]),
            ]
        )()

    def tested(self, x):
        """Passes the tensor through something that takes only some lengths."""
        n, node = self.random.randint, self.node
        return self.random.choice(
            [
                lambda: x,
                lambda: node("Add", x, self.cut((1, 1, n(5, 16)), 0, self.length(x))),
                lambda: node("Add", x, node("Gather", (n(6, 20),), self.length(x))),
                lambda: node(f"Conv<strides=[{n(1, 2)}]>", x, (1, 1, n(1, 3))),
                lambda: node("Reshape<allowzero=1>", node("Reshape", x, [1, -1, 2]), [1, 1, -1]),
            ]
        )()

    def save(self, folder, name, inputs, **outputs):
        lines = [*self.lines, *(f"{key} = Identity({value})" for key, value in outputs.items())]
        results = ", ".join(f"{'int64' if key == 'next' else 'float'} {key}" for key in outputs)
        return save(folder, name, f"({inputs}) => ({results}) {{ {' '.join(lines)} }}", **self.weights)


def loop(random, folder):
    """Gives the contract, a real run on its first input, and whether its calls have lengths of their own."""
    graph, n = Builder(random), random.randint
    whole = graph.node("Concat<axis=2>", "s__0", "x")
    other = graph.node("Concat<axis=2>", "s__1", "x") if random.random() < 0.7 else "s__0"
    y = graph.tested(random.choice([whole, other, graph.node("Add", whole, other) if n(0, 1) else whole]))
    following = graph.node("Add", "at", random.choice([graph.length("x"), [1], [-1], [0]]))
    y = graph.node("Add", y, graph.node("Gather", (random.choice([6, 12, 99]),), "at"))
    inputs = "float[1, 1, n] x, float[1, 1, p] s__0, float[1, 1, q] s__1, int64[1] at"
    model = graph.save(
        folder, "step", inputs, y=y, t__0=graph.resized(whole), t__1=graph.resized(other), next=following
    )
    trim = random.choice(["", "", f"[:, :, -{n(2, 6)}:]", "[:, :, 1:]"])
    count = random.choice(["next", "next", f"next % {n(3, 8)}", "at + 2"])
    chunk = random.choice(["1", "2", "b", "b", "i", "b if i == steps - 1 else 2", "1 + i % 2", "max(4 - i, 1)"])
    start, is_free = n(0, 2), random.random() < 0.15
    contract = {
        "model": "step.onnx",
        "dims": {"a": "1..", "b": "1..3", "steps": "1..7"},
        "inputs": {"x": [1, 1, "a"], "s.*": [1, 1, start], "at": {"value": start}},
        "loop": {
            "calls": "steps",
            "index": "i",
            "dims": {"m": "1..2"} if is_free else {},
            "feed": {"s.*": "t.*" + trim, "at": count},
            "inputs": {"x": [1, 1, "m" if is_free else chunk]},
        },
    }

    def real(x, b, steps):
        """The outputs of the last call, for each way that the lengths can go."""
        states = [{"x": x, "s.0": zeros(1, 1, start), "s.1": zeros(1, 1, start), "at": start * ones(1)}]
        for i in range(1, steps + 1):
            results, later = list(map(model, states)), {}
            for state, outputs in zip(states, results):
                fed = {f"s.{k}": eval("t" + trim, {"t": outputs[f"t.{k}"]}) for k in range(2)}
                fed["at"] = eval(count, outputs | state)
                for m in (1, 2) if is_free else [eval(chunk, {"i": i, "b": b, "steps": steps})]:
                    later[m, fed["s.0"].size, fed["s.1"].size, fed["at"][0]] = fed | {"x": zeros(1, 1, m)}
            states = list(later.values())
        return results

    return contract, real, is_free


def stage(random, folder, name):
    graph = Builder(random)
    return graph.save(folder, name, "float[1, 1, n] x", y=graph.resized(graph.tested("x")), z=graph.resized("x"))


def case(seed, folder):
    """A loop alone; or stages, one of them in a `repeat`, or round a loop."""
    random = Random(seed)
    grid = dict(a=range(1, 7), b=range(1, 4), steps=range(1, 8))
    dims = {name: f"1..{values[-1]}" for name, values in grid.items()}
    contract, looped, is_free = loop(random, folder)
    if seed % 2:
        return contract | {"dims": dims}, lambda a, b, steps: looped(zeros(1, 1, a), b, steps)[-1], grid
    f, g, h = (stage(random, folder, name) for name in "fgh")
    has_loop, end = not is_free and random.random() < 0.5, random.choice(["joined(x, u)", "u", "u"])
    write(folder, contract, "loop")
    pipeline = {
        "models": {"f": "f.onnx", "g": "g.onnx", "h": "h.onnx", "run": "loop.yaml"},
        "dims": dims,
        "inputs": {"x": [1, 1, "a"]},
        "blocks": {"again": {"args": ["v"], "returns": "g(x=v).y"}},
        "graph": {
            "first": "f(x)[0]",
            "middle": "run(first).y" if has_loop else "repeat(again, steps, first)",
            "_, u": "h(middle)",
            "result": "relu(u)" if end == "u" else "x + u",
        },
    }

    def real(a, b, steps):
        x = zeros(1, 1, a)
        v = f({"x": x})["y"]
        if has_loop and not v.size:
            raise FailedError  # its contract asks for one element at least
        for _ in range(0 if has_loop else steps):
            v = g({"x": v})["y"]
        u = h({"x": looped(v, b, steps)[0]["y"] if has_loop else v})["z"]
        return {"result": u if end == "u" else joined(x, u)}

    return pipeline, real, grid


def agree(seed, folder):
    contract, real, grid = case(seed, folder)
    with np.errstate(all="ignore"):
        verdict = compare(path := write(folder, contract), real, grid, may_be_unknown=True).verdict
    return verdict if verdict == "unknown" or shapez3.bounds(path).exact else f"{verdict}, with inexact bounds"


@pytest.mark.parametrize("seed", range(8))
def test_random_pipelines_and_loops_agree_with_real_runs(seed, tmp_path):
    assert agree(seed, tmp_path) != "unknown"


if __name__ == "__main__":
    start, count = map(int, sys.argv[1:])
    verdicts = Counter()
    for seed in range(start, start + count):
        with tempfile.TemporaryDirectory() as folder:
            try:
                verdict = agree(seed, Path(folder))
            except Exception as error:
                verdict = "disagrees"
                print(seed, repr(error)[:300], flush=True)
        verdicts[verdict] += 1
        if verdict not in ("proved", "refuted"):
            print(seed, verdict, flush=True)
    print(dict(verdicts))
    sys.exit("disagrees" in verdicts)
