"""Specs whose valid sizes are a drawn condition, and what is needed to read emitted files."""

import os
import shlex
from itertools import product
from pathlib import Path

import shapez3

SPECS = Path(__file__).parents[2] / "specs"
SEEDS = range(int(os.environ.get("SHAPEZ3_DRAWS", 10)))
CONDITIONS = [
    "a % {k} == {r}", "b % {k} == 0", "a + b <= {n}", "a * b <= {n}", "a == b", "a == {k} * b", "a >= {k}", "c <= a",
    "a % b == 0", "(a // {k}) * (b // 2) == {k}", "b != {k}", "a < {k} or b > {k}", "max(a, c) - min(b, c) < {k}",
    "(a if b > {k} else c) % 2 == 0", "a + c == b", "isqrt(a) != {r}", "c % 2 == 1",
]  # fmt: skip
RANGES = ["1..12", "1..9", "3..11", {"min": 2, "max": 12, "multiple_of": 2}, {"in": [1, 2, 5, 9]}, "4..4"]


def spec_of(dims, shapes, asserts=(), **more):
    graph = {f"y{n}": f"relu({name})" for n, name in enumerate(shapes)}
    return {"dims": dims, "inputs": shapes, "graph": graph, "assert": list(asserts), **more}


def draw_spec(random):
    """With the points at which a run on plain integers is allowed and valid."""

    def condition():
        return random.choice(CONDITIONS).format(k=random.randint(2, 4), r=random.randint(0, 1), n=random.randint(8, 20))

    dims = {name: random.choice(RANGES) for name in "abc"}
    dims["c"] = random.choice(["0..3", dims["c"]])
    assume = random.choice([[], [], ["a + b <= 15"]])
    spec = spec_of(dims, {"x": ["a", "b"], "z": ["a", "c"]}, [condition() for _ in range(random.randint(1, 2))])
    functions = {"isqrt": lambda n: int(n**0.5)}
    tests = [compile(each, "condition", "eval") for each in (*spec["assert"], *assume)]
    points = product(*map(_values, dims.values()))
    valid = {p for p in points if all(eval(each, functions | dict(zip("abc", p))) for each in tests)}
    return spec | {"assume": assume}, valid


def _values(declared):
    if isinstance(declared, dict):
        return declared.get("in") or range(declared["min"], declared["max"] + 1, declared["multiple_of"])
    low, _, high = str(declared).partition("..")
    return range(int(low), int(high or low) + 1)


def executed(kind, source, **options):
    """The names that an emitted Python file defines."""
    names = {}
    exec(shapez3.emit(kind, source, **options).text.encode(), names)
    return names


def profiles_in(text):
    """Each profile's shapes at its minimum, optimum and maximum, as `trtexec` would read them."""
    flags = [word.partition("=")[2] for word in shlex.split(text.replace("\\\n", ""), True) if "Shapes=" in word]
    entries = ([each.rpartition(":") for each in flag.split(",")] for flag in flags)
    corners = [
        {name.replace("'", ""): tuple(map(int, sizes.split("x"))) for name, _, sizes in each} for each in entries
    ]
    return [corners[n : n + 3] for n in range(0, len(corners), 3)]
