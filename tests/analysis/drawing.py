"""Small drawn specs, and what running them at every point gives."""

from itertools import product
from math import isqrt

from shapez3.analysis.session import Session
from shapez3.trace.clock import Clock
from shapez3.trace.costs import Account

FUNCTIONS = {"min": min, "max": max, "abs": abs, "isqrt": isqrt, "ceil_log2": lambda n: (n - 1).bit_length()}

STEPS = (
    "max_pool2d({x}, {k})",
    "conv2d({x}, out=2, kernel={k}, stride={j})",
    "conv2d({x}, out=2, kernel=3, stride=2, padding=1)",
    "interpolate({x}, scale_factor={k})",
    "interpolate(max_pool2d({x}, {k}), scale_factor={k}) + {x}",
    "concat([{x}, {y}], axis=-1)",
    "{x} + {y}",
    "{x}[:, :, :{m}] + {y}",
    "{x}[:, :, {j}:, ::{k}]",
    "{x} @ {y}",
    "transpose({x}, 2, 3)",
    "reshape({x}, [n, 2, {k}, -1])",
    "narrow({x}, 3, {j}, n)",
    "pad({x}, [0, {k}, {j}, 0], mode=reflect)",
    "relu({x})",
    "repeat(twice, {k}, {x}, {x} * 2)",
)
BLOCKS = """\
blocks:
  twice:
    args: [a, b]
    graph:
      c: tile(a + b, [2, 1, 1, 1])
      d: relu(c)[:n]
    returns: d"""
DOMAINS = ("1..14", "2..13", "{min: 2, max: 24, multiple_of: 2}", "{in: [1, 2, 3, 4, 6, 8, 12]}")
ASSUMPTIONS = ("", "", "", "h * w <= 60", "h + w + n <= 17", "h >= w")


def draw_spec(random):
    names, lines = ["x"], []
    for number in range(random.randint(1, 4)):
        numbers = {"j": random.randint(1, 2), "k": random.randint(2, 4), "m": random.randint(2, 9)}
        lines.append(f"  t{number}: " + random.choice(STEPS).format(x=names[-1], y=random.choice(names), **numbers))
        names.append(f"t{number}")
    return "\n".join(
        [
            f"dims: {{n: 1..2, h: {random.choice(DOMAINS)}, w: {random.choice(DOMAINS)}}}",
            f"assume: [{random.choice(ASSUMPTIONS)}]",
            "inputs: {x: [n, 2, h, w]}",
            BLOCKS,
            "graph:",
            *lines,
        ]
    )


def every_run(program):
    """Each allowed point, with the run there on plain integers if it is valid, or else None."""
    axes = [dim.choices or range(dim.low, dim.high + 1, dim.step) for dim in program.dims]
    for values in product(*axes):
        point = {dim.name: value for dim, value in zip(program.dims, values)}
        run = Session(program, Clock(), point)
        if run.graph.domain is True:
            yield point, None if run.fails is True else run.graph.paths[0]


def measured(case):
    account = Account(case)
    figures = {name: getattr(account, name) for name in ("flops", "bytes_moved", "parameters")}
    return figures | {"peak_bytes": account.parameter_bytes + max(account.peaks)}


def value_of(formula, point):
    return eval(formula, {"__builtins__": FUNCTIONS}, dict(point))
