"""Runs a drawn spec on PyTorch's CPU kernels. Each of its lines is Python too, over the names defined here."""

from contextlib import suppress
from functools import cache, partial
from math import isqrt

import torch

FAILURES = (RuntimeError, ValueError, IndexError, ZeroDivisionError)
DTYPES = dict(
    i8=torch.int8, u8=torch.uint8, i16=torch.int16, i32=torch.int32, i64=torch.int64, f32=torch.float32, bool=torch.bool
)


def take(x, indices, axis):
    size = x.shape[axis]
    # Indexing does not look at the indices when its result is empty.
    if indices.dtype not in (torch.int32, torch.int64) or ((indices < -size) | (indices >= size)).any():
        raise IndexError
    return x[(slice(None),) * (axis % x.ndim) + (indices,)]


def repeat(block, rounds, *state):
    if rounds < 0:
        raise ValueError
    for number in range(rounds):
        results = block(*state, number=number)
        state = (*results, *state[len(results) :]) if block.carried > 1 else (results, *state[1:])
    return state[: block.carried] if block.carried > 1 else state[0]


_AS_THEY_ARE = """amax amin arange argmax argsort chunk clamp concat cumsum flatten flip full gather masked_select
    matmul maximum minimum narrow nonzero numel ones repeat_interleave relu reshape roll sort split squeeze stack
    sum tile transpose tril unbind unique unsqueeze where zeros"""
NAMES = {
    **{name: getattr(torch, name) for name in _AS_THEY_ARE.split()},
    **DTYPES,
    "cast": torch.Tensor.to,
    "ceildiv": lambda a, b: -(-a // b),
    "embedding": lambda table, ids: torch.nn.functional.embedding(ids, table),
    "expand": torch.Tensor.expand,
    "isqrt": isqrt,
    "one_hot": torch.nn.functional.one_hot,
    "pad": torch.nn.functional.pad,
    "param": torch.zeros,
    "rank": torch.Tensor.dim,
    "repeat": repeat,
    "take": take,
}


@cache
def _compiled(text, mode):
    return compile(text, "<spec>", mode)


def value(expression, scope):
    return eval(_compiled(expression, "eval"), NAMES, scope)


def after(scope, names, expression):
    """The scope with one more line run, or None if that fails."""
    with suppress(*FAILURES):
        scope = dict(scope)
        exec(_compiled(f"{names} = {expression}", "exec"), NAMES, scope)
        return scope
    return None


def holds(condition, scope):
    with suppress(*FAILURES):
        return bool(value(condition, scope))
    return False


def bound(block, dims):
    """A block as a function, at these dims."""
    function = partial(_call, block, dims)
    function.carried = len(block["returns"]) if isinstance(block["returns"], list) else 1
    return function


def _call(block, dims, *arguments, number=0):
    scope = {**dims, **dict(zip(block["args"], arguments)), "i": number}
    for names, expression in block["graph"].items():
        exec(_compiled(f"{names} = {expression}", "exec"), NAMES, scope)
    if not all(value(condition, scope) for condition in block.get("assert", ())):
        raise ValueError
    returns = block["returns"]
    return tuple(scope[name] for name in returns) if isinstance(returns, list) else scope[returns]
