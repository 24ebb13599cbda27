"""Has Z3 prove what simplification did: every rewrite that a pool has made, and every interval that it holds."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from shapez3.solver.smtlib import definitions, name, operation
from shapez3.symbolic import Expr, Pool, Truth, show


class Claim(NamedTuple):
    text: str  # for people
    script: str  # unsatisfiable exactly if the claim is true


def claims(pool: Pool) -> Iterator[Claim]:
    for (op, *args), result in list(pool.rewrites.items()):
        raw = name(args[0]) if op == "refit" else operation(op, args, trust_intervals=False)
        # A division is rewritten only for the divisors that a rule lets through.
        given = [f"(assert (distinct {name(args[1])} 0))"] if op in ("div", "mod") else []
        script = [*definitions([*args, result]), *given, f"(assert (distinct {raw} {name(result)}))"]
        yield Claim(f"{op}({', '.join(map(show, args))}) is {show(result)}", "\n".join(script))
    for size in pool.expressions():
        if size.atom is None or size.atom.op != "symbol":
            yield from _interval_claims(size)


def never(condition: Truth) -> Claim:
    return Claim(
        f"{show(condition)} never holds", "\n".join([*definitions([condition]), f"(assert {name(condition)})"])
    )


def _interval_claims(size: Expr) -> Iterator[Claim]:
    ends = [(op, end) for op, end in (("<", size.low), (">", size.high)) if isinstance(end, int)]
    if ends:
        outside = " ".join(f"({op} {name(size)} {name(end)})" for op, end in ends)
        script = [*definitions([size]), f"(assert (or false {outside}))"]
        yield Claim(f"{show(size)} lies in {size.low}..{size.high}", "\n".join(script))
