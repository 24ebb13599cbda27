"""The shapes of scaled dot-product attention, and what it costs."""

from __future__ import annotations

from shapez3.shape_rules.axes import agreed, replaced
from shapez3.shape_rules.broadcasting import broadcast, broadcast_to
from shapez3.symbolic import Size, product
from shapez3.trace.tensor import Shape
from shapez3.trace.tracer import refuse, require


def attention_shape(q: Shape, k: Shape, v: Shape, mask: Shape | None = None, *, grouped: bool = False) -> Shape:
    """Each operand is `[..., heads, seq, size]`, and leading axes broadcast. If `grouped`, query heads share keys."""
    least = 3 if grouped else 2
    if min(len(q), len(k), len(v)) < least:
        refuse("rank", "the queries, keys and values must have rank {} or more, but are {}, {} and {}", least, q, k, v)
    if grouped:
        require_groups(q[-3], k[-3], "key")
        require_groups(q[-3], v[-3], "value")
        k, v = replaced(k, len(k) - 3, q[-3]), replaced(v, len(v) - 3, q[-3])
    agreed(q[-1], k[-1], "inner", "the queries and the keys differ in head size: {} and {}")
    batch = broadcast(q[:-2], k[:-2])
    if mask is not None:
        broadcast_to(mask, (*batch, q[-2], k[-2]), "the mask")
    agreed(k[-2], v[-2], "inner", "the keys and the values differ in length: {} and {}")
    return (*broadcast(batch, v[:-2]), q[-2], v[-1])


def require_groups(heads: Size, shared: Size, what: str = "key") -> None:
    require(shared >= 1, "heads", "the number of {} heads must be positive, not {}", what, shared)
    require(heads % shared == 0, "heads", "{} query heads are not a multiple of {} {} heads", heads, shared, what)


def head_size(hidden: Size, heads: Size, what: str = "the hidden size") -> Size:
    require(heads >= 1, "heads", "the number of heads must be positive, not {}", heads)
    require(hidden % heads == 0, "heads", "{} is {}, which does not divide into {} heads", what, hidden, heads)
    return hidden // heads


def attention_flops(result: Shape, keys: Size, key_size: Size) -> Size:
    """For a result `[..., queries, value size]`."""
    return 2 * product(result[:-1]) * keys * (key_size + result[-1])
