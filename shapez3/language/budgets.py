"""`cost.flops` and its like, in an assert."""

from __future__ import annotations

from shapez3.symbolic import Size, maximum
from shapez3.trace.costs import Account
from shapez3.trace.tracer import data_symbol
from shapez3.trace.walk import current


def cost_so_far(measure: str) -> Size:
    """Asserts come last, so this is the whole graph's. Where only a bound is known, it is a size within that bound."""
    path = current().path
    account = Account(path)
    size: Size = (
        account.parameter_bytes + maximum(*account.peaks) if measure == "peak_bytes" else getattr(account, measure)
    )
    missing = account.leaves_out(measure)
    skipped = [each.node for each in path.obligations if each.reason and each.holds is False]
    is_tight = measure != "peak_bytes" or account.peak_is_exact
    what, key = f"`cost.{measure}`", ("cost", measure)
    if measure != "parameters" and (missing or skipped):
        hint = f"the cost of `{[*missing, *skipped][0].op}` is not known; `shapez3 cost` says why"
        return data_symbol(what, size if is_tight else 0, None, key=key, hint=hint)
    if not is_tight:
        return data_symbol(what, 0, size, key=key, hint="pin the dims that decide which nodes run")
    return size
