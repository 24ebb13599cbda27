"""Integer expressions and conditions in a normal form. Every function here takes plain integers too."""

# `terms` first: it binds the operators of Expr and Cond to the modules that follow.
from shapez3.symbolic.terms import INFINITY, Atom, Cond, Expr, Pool, Size, Truth, UndecidedError  # isort: skip
from shapez3.symbolic.arithmetic import (
    absolute,
    ceil_log2,
    ceildiv,
    isqrt,
    ite,
    maximum,
    minimum,
    product,
    truncdiv,
)
from shapez3.symbolic.evaluation import Valuation, evaluate, substitute, symbols_in
from shapez3.symbolic.intervals import bounds
from shapez3.symbolic.logic import all_of, any_of, implies, negate, one_of
from shapez3.symbolic.printing import show

__all__ = [
    "INFINITY",
    "Atom",
    "Cond",
    "Expr",
    "Pool",
    "Size",
    "Truth",
    "UndecidedError",
    "Valuation",
    "absolute",
    "all_of",
    "any_of",
    "bounds",
    "ceil_log2",
    "ceildiv",
    "evaluate",
    "implies",
    "isqrt",
    "ite",
    "mask_of",
    "maximum",
    "minimum",
    "negate",
    "one_of",
    "product",
    "same",
    "show",
    "substitute",
    "symbols_in",
    "truncdiv",
    "weight",
]


def same(a: object, b: object) -> bool:
    """Whether two sizes, or tuples of them, have one normal form. False does not mean that their values differ."""
    if type(a) is tuple and type(b) is tuple:
        return len(a) == len(b) and all(map(same, a, b))
    return a is b or (type(a) is int and type(b) is int and a == b)


def mask_of(value: Size | Truth) -> int:
    """One bit for each symbol that occurs in it."""
    return 0 if isinstance(value, int) else value.mask


def weight(value: Size | Truth) -> int:
    """Roughly the number of operations in the printed form."""
    return 0 if isinstance(value, int) else value.weight
