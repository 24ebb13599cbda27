"""Draws specs with blocks and repeats, a line at a time, and runs each line at every size and for all data."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import product

import torch

from tests.dialects.torch.harness import Draw
from tests.fuzz.spec_runs import DTYPES, FAILURES, after, bound, holds, value

DOMAINS = {
    "0..4": range(5),
    "1..5": range(1, 6),
    "0..6": range(7),
    "2..7": range(2, 8),
    "{in: [1, 2, 4, 7]}": (1, 2, 4, 7),
    "{min: 0, max: 9, multiple_of: 3}": range(0, 10, 3),
}
WRITTEN = {
    "{in: [1, 2, 4, 7]}": {"in": [1, 2, 4, 7]},
    "{min: 0, max: 9, multiple_of: 3}": {"min": 0, "max": 9, "multiple_of": 3},
}
DERIVED = ("a + b", "a * b", "a - b", "a // 2", "a // b", "a % b", "max(a, 2)", "ceildiv(a, 2)", "isqrt(a + b)", "3")
ASSUMPTIONS = ("a >= b", "a * b <= 12", "a + b != 4", "a % b == 0", "a // 2 != b", "a == 1 or b >= 2")
MOST_ELEMENTS = 5000

# In a template `{x}` and `{y}` are tensors, `{p}` and `{q}` integer tensors, `{n}` and `{m}` sizes, `{j}` is a small
# positive number, `{s}` a small number of either sign, and `{k}` an axis.
SHAPING = """
    {x} + {y} | {x}[:{n}] + {y} | {x}[..., None] * {y} | {x}[{s}] | {x}[{n}] | {x}[..., {s}] | {x}[{n}:] | {x}[:-({n})]
    {x}[{s}:{n}:{j}] | {x}[..., {n}:{m}] | {x}[::{n}] | {x}[None] | squeeze({x}) | squeeze({x}, {k})
    unsqueeze({x}, {k}) | flatten({x}) | reshape({x}, [{n}, -1]) | reshape({x}, [-1, {j}]) | transpose({x}, 0, -1)
    concat([{x}, {y}], {k}) | stack([{x}, {y}], {k}) | narrow({x}, {k}, {s}, {n}) | tile({x}, [{n}]) | flip({x}, [{k}])
    expand({x}, [{n}, {m}]) | repeat_interleave({x}, {j}, {k}) | pad({x}, [{s}, {n}]) | sum({x}, {k}) | amax({x}, {k})
    chunk({x}, {j}, {k})[{s}] | split({x}, {n}, {k})[-1] | roll({x}, {n}, {k}) | zeros([{n}, {m}])
    matmul(cast({x}, f32), param([{n}, {j}])) | {x} if {n} > {m} else {y}
"""
COUNTING = """
    arange({n}) | arange({s}, {n}) | arange({n}, {m}, {j}) | arange({n}, -1, -1) | {p} + {n} | {p} - {q} | {p} * {q}
    {p} * {s} | {p} * 50 | {n} - {p} | {p} // {j} | {p} % {j} | {p} // {n} | {p} % {n} | {p} // {q} | -{p} | {p} ** 2
    cumsum({p}, {k}) | cumsum({p} > {s}, {k}) - 1 | cumsum(ones([{n}], dtype=i64), 0) | sum({p}, {k}) | amax({p}, {k})
    amin({p}, {k}) | clamp({p}, 0, {n}) | maximum({p}, {q}) | where({p} < {n}, {p}, {q}) | {p}[..., None] - {q}
    cast(cast({p} * 50, i8), i64) | cast(cast({p}, u8), i64) | cast({p}, i32) | cast({p} != {q}, i64) | {p} & 3
    cast(cast({p}, f32), i64) | cast(cast({p}, u8) - {j}, i32) // 50 | take({p}, {q}, {k}) | gather({p}, {k}, {q})
    tril({p}[..., None] + {q}) | full([{n}], {m}, dtype=i64) | sort({p}, {k})[0] | one_hot({p}, {n}) | {p}[{n}:]
    flip({p}, [{k}]) | concat([{p}, {q}], {k}) | pad({p}, [{j}, {s}]) | roll({p}, {s}, {k}) | {p}[::{j}] | flatten({p})
"""
LOOKING_UP = """
    embedding(param([{n}, 2]), {p}) | embedding(table, {p}) | take({x}, {p}, {k}) | gather({x}, {k}, {p})
    embedding(table, {p}) | take(table, {p}, 0)
"""
SELECTING = """
    masked_select({p}, {p} > {s}) | masked_select({x}, d != 1) | nonzero({p}) | nonzero(d == 1)[:, 0] | unique({p})
    masked_select(d, d > 0) | masked_select(arange(b), d < 1) | nonzero(d[{j}:])[:, 0] | argmax({p}, {k})
"""
UNPACKING = "chunk({x}, 2, {k}) | split({x}, {n}, {k}) | split({x}, [{n}, {m}], {k}) | unbind({x}, {k})"
# What a block does to `u`, with `v` beside it and `i` as its round.
ROUNDS = """
    u + v | u + 1 | u + i | u * 2 | u - v | u[1:] | u[::2] | u[:{n}] | concat([u, v], {k}) | pad(u, [0, i]) | u + v[i]
    u + v[:i + 1][-1:] | roll(u, 1, {k}) | flip(u, [{k}]) | transpose(u, 0, -1) | squeeze(u, 0) | cumsum(u, {k})
    u + sum(take(table, arange(i), 0)) | u + sum(embedding(table, v + i)) | take(v, u, 0) | u // 2 | (u + 1) % {j}
    u if i % 2 == 0 else v | u + sum(param([i + 1])) | matmul(cast(u, f32), param([{n}, {n}])) | cast(u, i64) | v
    relu(u) + sum(tile(v, [{j}])) | param(u.shape) | reshape(u, u.shape) | expand(sum(u), u.shape) | u if a > b else -u
"""
SIZES = "a | b | c | a | b | {j} | {j} | a - 1 | a + b | b // 2 | 2 * a | a - b | min(a, b) | b + {j} | 6"
SIZES += " | a // b if b else 0"
MEASURED = "{x}.shape[{k}] | numel({x}) | {x}.shape[-1] - 1 | rank({x})"
CLAIMS = "{n} <= {m} | {n} != {m} | {n} % {j} == 0 | numel({x}) <= 4 * ({n}) | {n} > 0 or {m} > {j} | {n} // {m} < 3"


def choices(templates):
    return [each.strip() for line in templates.strip().splitlines() for each in line.split(" | ")]


@dataclass
class Run:
    point: tuple
    scope: dict
    failed: str | None = None  # the node


class DrawnSpec:
    """`document` is the spec, and `runs` what PyTorch makes of it."""

    def __init__(self, seed):
        r = self.r = Draw(f"spec {seed}")
        self.has_data = r.chance(0.25)
        self.document = {"blocks": {}, "graph": {}, "assert": []}
        self.tensors, self.integers = ["x", "y"], ["d"] * 2 if self.has_data else []
        self._declare()
        self._add(lambda: ("ids", self._filled("arange({n})")))
        kinds = r.pick((SHAPING,), (COUNTING,), (SHAPING, COUNTING), (SHAPING, COUNTING, COUNTING, LOOKING_UP))
        kinds += (SELECTING,) * self.has_data
        for number in range(r.int(1, 5)):
            self._add(lambda number=number: self._line(f"t{number}", kinds))
        if COUNTING in kinds:
            self._add(lambda: ("found", self._filled(LOOKING_UP)))
        if r.chance(0.25):
            self._declare_output()
        if r.chance(0.25):
            self.document["assert"].append(claim := self._filled(CLAIMS))
            self._require("assert[0]", claim)
        self.points = sorted({run.point for run in self.runs}, key=lambda point: (sum(point), point))
        self.invalid = {run.point for run in self.runs if run.failed}
        self.valid = [point for point in self.points if point not in self.invalid]

    @property
    def alive(self):
        return [run for run in self.runs if not run.failed]

    def _declare(self):
        r, low = self.r, self.r.pick(0, 0, 1, -1)
        a, b = r.choice(list(DOMAINS)), r.pick("0..3", "1..3") if self.has_data else r.choice(list(DOMAINS))
        values = range(low, max(low + r.int(1, 2), 1) + 1)
        points = list(product(DOMAINS[a], DOMAINS.get(b) or range(int(b[0]), 4)))
        assume = [r.choice(ASSUMPTIONS)] if r.chance(0.3) else []
        points = [point for point in points if all(holds(each, dict(zip("ab", point))) for each in assume)]
        if not points:
            return self._declare()
        derived, rows = r.choice(DERIVED), r.pick(3, 5, 8, 12, 40)
        shapes = {"x": r.pick(["a", "b"], ["a", 1, "b"], ["a"]), "y": r.pick(["b"], ["a", "b"], [1, "b"], ["c"])}
        data = {"d": {"shape": ["b"], "dtype": "i64", "values": f"{low}..{values[-1]}"}} if self.has_data else {}
        self.document |= {
            "dims": {"a": WRITTEN.get(a, a), "b": WRITTEN.get(b, b), "c": derived},
            "assume": assume,
            "inputs": shapes | data,
            "params": {"table": [rows, 2]},
        }
        self.runs = [
            Run(point, dict(zip("ab", point), table=torch.zeros(rows, 2), d=torch.tensor(items, dtype=torch.int64)))
            for point in points
            for items in (product(values, repeat=point[1]) if self.has_data else [()])
        ]
        self._commit("c", self._tried("c", derived))
        for name, shape in shapes.items():
            self._commit(name, self._tried(name, f"zeros([{', '.join(map(str, shape))}])"))

    def _filled(self, templates):
        r = self.r

        def recent(names):
            return names[-1] if r.chance(0.55) else r.choice(names)

        def part(letter):
            if letter in "nm":
                size = self._filled(MEASURED if r.chance(0.2) and templates is not ROUNDS else SIZES)
                return f"({size})" if " " in size else size
            if letter in "pq":
                return recent(self.integers or ["arange(a)"])
            numbers = {"j": r.int(1, 3), "s": r.int(-2, 2), "k": r.pick(0, 0, -1, -1, 1)}
            return numbers[letter] if letter in numbers else recent(self.tensors)

        template = r.choice(choices(templates))
        return template.format(**{letter: part(letter) for letter in "xypqnmjsk" if f"{{{letter}}}" in template})

    def _line(self, name, kinds):
        r = self.r
        if r.chance(0.08):
            return f"{name}, {name}b", self._filled(UNPACKING)
        if r.chance(0.75):
            return name, self._filled(r.choice(kinds))
        graph = {"w": self._filled(ROUNDS)}
        block = {"args": ["u", "v"], "index": "i", "graph": graph, "returns": "w"}
        if r.chance(0.4):
            graph["z"] = self._filled(ROUNDS).replace("(u", "(w").replace("u ", "w ")
            block["returns"] = r.pick("z", "z", ["z", "w"], ["v", "z"], ["v", "u"], ["z", "z"])
        if r.chance(0.15):
            block["assert"] = [r.pick("i < 3", "numel(w) >= 1", "w.shape == u.shape", "numel(w) + i <= 20")]
        self.document["blocks"][f"f{name}"] = block
        for run in self.runs:
            run.scope[f"f{name}"] = bound(block, run.scope)
        operands = self._filled(r.pick("{x}, {y}", "{p}, {q}", "{p}, {q}", "{x}, {p}"))
        call = f"repeat(f{name}, {self._filled('{n} | {n} | a | b | {j} | 5')}, {operands})"
        names = f"{name}, {name}b" if isinstance(block["returns"], list) else name
        return names, call if r.chance(0.85) else f"f{name}({operands})"

    def _add(self, draw):
        """Most lines that are drawn fail at every size, and few of those are kept."""
        needed = self.r.pick(0.01, 0.3, 0.6, 1, 1) if self.r.chance(0.98) else 0
        for _ in range(8):
            names, expression = draw()
            alive = self.alive
            if alive and needed and not self._tried(names, expression, self.r.choice(alive))[0]:
                continue
            scopes, first = self._tried(names, expression), names.split(", ")[0]
            results = [scope[name] for scope in scopes if scope for name in names.split(", ")]
            if sum(map(bool, scopes)) >= needed * len(scopes) and all(map(_is_modest, results)):
                self.document["graph"][names] = expression
                self._commit(first, scopes)
                self.tensors += names.split(", ")
                if results and all(each.dtype in (torch.int64, torch.int32) for each in results):
                    self.integers += names.split(", ")
                return

    def _tried(self, names, expression, *only):
        return [after(run.scope, names, expression) for run in only or self.alive]

    def _commit(self, node, scopes):
        for run, scope in zip(self.alive, scopes):
            run.scope, run.failed = scope or run.scope, None if scope else node

    def _require(self, node, condition):
        self._commit(node, [holds(condition, run.scope) and run.scope for run in self.alive])

    def _declare_output(self):
        name = self.tensors[-1]
        with suppress(*FAILURES):
            scope = self.r.choice(self.alive).scope
            sizes = [self._filled(SIZES) for _ in range(6)]
            shape = [next((each for each in sizes if value(each, scope) == n), "_") for n in scope[name].shape]
            self.document["outputs"] = {name: shape}
            tests = [f"{name}.shape[{axis}] == ({size})" for axis, size in enumerate(shape) if size != "_"]
            self._require(name, " and ".join([f"rank({name}) == {len(shape)}", *tests]))


def _is_modest(tensor):
    """Small, and far from overflowing 64 bits, which is not followed."""
    if tensor.numel() > MOST_ELEMENTS or tensor.dtype not in DTYPES.values():
        return False
    return tensor.dtype is not torch.int64 or not tensor.numel() or tensor.abs().max() < 2**24
