"""Random modules, compared with real calls at each point of a grid.

python -m tests.frontends.torch.random_modules --count 2000 --seed 1
"""

import argparse
import random
import sys
import time
import traceback
from collections import Counter
from textwrap import indent

from tests.frontends.torch.comparison import Model, compare

# `x`, `y` and `self.kept` are always matrices, `ids` is a vector of indices, and `n` is an integer.
# Each `<hole>` is filled from the table of that name.
GRAMMAR = {
    "k": ["1", "2", "2", "3", "4"],
    "axis": ["0", "1", "-1"],
    "t": ["x", "x", "x", "y"],
    "size": ["a", "b", "b", "n", "<t>.shape[<axis>]", "<t>.size(<axis>)", "len(<t>)"],
    "number": [
        *["<size>", "<k>"] * 5,
        *("<size> // <k>", "<size> % <k>", "<size> + <k>", "abs(<size> - <k>)", "min(<size>, <k>)", "max(<t>.shape)"),
        *("math.ceil(<size> / <k>)", "int(<size> * 0.7)", "round(<size> / 2)", "int(math.sqrt(<size>))"),
        *("(<size> & 6)", "-<size> % <k>", "math.gcd(<size>, 4)", "int(math.log2(<size> + 1))", "len({a, <size>})"),
        *("{1: 2, 4: 3}.get(<size>, 1)", "(1, 2, 3)[<size> % 3]", "len(range(1, <size>, <k>))", "self.calls"),
        *("(<k> if <test> else <size>)", "int(np.prod(<t>.shape[1:]))", "len(self.seen)", "Stats.calls"),
    ],
    "test": [
        *("<size> > <k>", "<size> % <k> == 0", "<size> == <number>", "<size> <= <number>", "<size> in {2, 3, 7}"),
        *("<t>.numel() > 8", "x.shape == y.shape", "<size> / <k> > 1.5", "(<test> and <test>)", "not <size> % 2"),
        *("<t>.is_contiguous()", "<t>.requires_grad", "self.training", "<size> > 6"),
    ],
    "value": [
        *("<t>.t()", "<t>.transpose(0, 1)", "<t>.contiguous()", "<t>.clone()", "<t>.detach()", "<t>.relu()", "<t>"),
        *("<t>.view(-1, 1)", "<t>.view(<number>, -1)", "<t>.reshape(-1, <number>)", "<t>.flatten()[None]"),
        *("<t>[:, :<number>]", "<t>[:, <k>:]", "<t>[:, ::<k>]", "<t>[:<number>]", "<t>[:, -<k>:]", "<t>.flip(<axis>)"),
        *("<t>[:, :1].expand(-1, <number>)", "<t>[:1].expand(<k>, -1)", "<t>.repeat(1, 2)", "<t>[:, <number>, None]"),
        *("x + y", "<t> * <t>[:1]", "x @ y.t()", "torch.cat([x, y], <axis>)", "<t>.sum(<axis>, keepdim=True)"),
        *("<t>.chunk(2, <axis>)[<axis>]", "<t>.split(<k>, 1)[-1]", "F.pad(<t>, (0, <number>))", "<t>[:, ids]"),
        *("<t>.narrow(1, 0, <number>)", "<t>.unfold(1, <k>, 2).sum(-1)", "<t>.new_zeros(<number>, <number>)"),
        *("self.fc(<t>[:, :1])", "self.conv(<t>[:, None])[:, 0]", "self.weight[:a, :b]", "<t> * self.weight[0, 0]"),
        *("self.table[:<number>, None]", "self.norm(<t>[:, None])[:, 0]", "self.kept", "<t> / math.sqrt(<size> + 1)"),
        *("torch.stack([row * 2 for row in <t>])", "torch.cat([each.relu() for each in <t>.split(<k>, 1)], 1)"),
    ],
    "simple": [
        *["<t> = <value>"] * 14,
        *("n = <number>", "n += <k>", "x, y = y, x", "<t>.mul_(2)", "<t> += y[:1, :1].clone()", "<t>.relu_()"),
        *("x += y.clone()", "<t>[:, :<number>] = 0", "<t>[0].zero_()", "<t>.add_(self.weight[0, 0])"),
        *("ids = torch.arange(<number>)", "ids += 1", "ids[1:].sub_(1)", "ids = ids[:<number>]", "ids[-1:] = <k>"),
        *("self.kept = <value>", "self.calls += 1", "self.seen.append(n)", "Stats.calls += 1"),
        *("self.cache[<size>] = n", "n = self.cache.get(<size>, <k>)", "assert <test> or <test>, f'size {b}'"),
    ],
    "compound": [
        *["if <test>:\n<block>", "if <test>:\n<block>\nelse:\n<block>"] * 3,
        *["try:\n<block>\nexcept <error>:\n<block>"] * 2,
        "if <test> and <test>:\n    raise ValueError(f'bad shape {x.shape}')",
        "if <test>:\n    return <value>, <value>",
        "with torch.no_grad():\n<block>",
        "with contextlib.suppress(Exception):\n<block>",
        "for _ in range(<k> - 1):\n<block>",
        "for t in range(<size>):\n    <round>",
        "for t in range(<k>, b, <k>):\n    <round>\n    <round>",
        "for t in range(b):\n    if t == <number>:\n        break\n    <round>",
        "rows = []\nfor t in range(<size>):\n    rows.append(<row>)\ny = torch.stack(rows, <axis>)",
        "for row in <t>.t():\n    y = row[None] + row[:, None]",
        "t = <k>\nwhile t < b:\n    <round>\n    t += <k>\nn = t",
        "y = torch.cat([x[:, t:t + <k>] for t in range(0, b, <k>)], 1)",
        "while x.shape[1] > <k>:\n    x = x[:, ::2]",
    ],
    "row": ["<t>[:, t]", "x[0] * t", "x[0, t:t + 1]", "x[0, :t]", "self.weight[0]"],
    "round": [
        *("n += <k>", "n = t", "y = x[:, t:t + 1]", "y = y + x[:1, t, None]", "y = torch.cat([y, y[:, :1]], 1)"),
        *("x[:, t] = 1", "y = y.t()", "y = y[:, 1:]", "y.mul_(2)", "ids += 1", "self.calls += 1", "assert t < 7"),
        *("self.kept = self.kept * 2", "self.seen.append(t)", "n += t % 2", "if t == <k>: y = y.t()", "x, y = y, x"),
    ],
    "error": ["Exception", "Exception", "(RuntimeError, IndexError)", "AssertionError", "BaseException"],
}
INIT = """\
self.fc, self.conv, self.norm = nn.Linear(1, 3), nn.Conv1d(1, 1, 2, 2, 1), nn.BatchNorm1d(1)
self.weight = nn.Parameter(torch.ones(3, 8))
self.register_buffer("table", torch.arange(6.0))
self.kept, self.calls, self.seen, self.cache = torch.ones(2, 2), 0, [], {}
"""
START = "y, n, ids = x * 2, 1, torch.zeros(1, dtype=torch.long)"


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def filled(self, text, depth=0):
        while (hole := next((each for each in (*GRAMMAR, "block") if f"<{each}>" in text), None)) is not None:
            part = indent(self.block(depth + 1, 2), "    ") if hole == "block" else self.random.choice(GRAMMAR[hole])
            text = text.replace(f"<{hole}>", f"({part})" if hole == "number" and " " in part else part, 1)
        return text

    def block(self, depth, most):
        chance = (0.45, 0.15, 0)[depth]
        kinds = [
            "<compound>" if self.random.random() < chance else "<simple>" for _ in range(self.random.randint(1, most))
        ]
        return "\n".join(self.filled(each, depth) for each in kinds)

    def model(self):
        top, init, forward = "class Stats:\n    calls = 0\n", INIT, [START, self.block(0, 4)]
        if self.random.random() < 0.3:
            inner = indent(f"a, b = x.shape\n{START}\n{self.block(0, 2)}\nreturn x, y", " " * 8)
            top += "class Inner(nn.Module):\n    def __init__(self):\n        super().__init__()\n"
            top += f"{indent(INIT, ' ' * 8)}    def forward(self, x):\n{inner}\n"
            init += "self.inner = Inner()"
            call = self.random.choice(["x, y = self.inner(x)", "x = self.inner(y)[1]"])
            forward.insert(self.random.randint(1, 2), call)
        forward += [self.block(1, 1), "return x, y, zeros(n)"]
        dims = {"a": (1, self.random.choice([2, 3])), "b": (self.random.choice([0, 1, 1, 1, 2]), 8)}
        return Model("\n".join(forward), init, top, dims, training=self.random.random() < 0.3)


def module(seed, number):
    return Writer(f"{seed}/{number}").model()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", type=int, nargs="+", help="print these modules, and compare no others")
    options = parser.parse_args()
    marks, verdicts, start = Counter(), Counter(), time.process_time()
    for number in options.only or range(options.count):
        model = module(options.seed, number)
        if options.only:
            print(model.source, model.dims, f"training={model.training}")
        try:
            mark, verdict, detail = compare(model)
        except Exception:
            mark, verdict, detail = "crash", "none", traceback.format_exc(-4)
        marks[mark] += 1
        verdicts[verdict] += 1
        if mark != "exact" or options.only:
            print(f"{number}: {mark}: {detail if mark == 'crash' else detail[:240]}", flush=True)
    print(dict(marks), dict(verdicts), f"{time.process_time() - start:.0f} s")
    return bool(marks["wrong"] or marks["crash"])


if __name__ == "__main__":
    sys.exit(main())
