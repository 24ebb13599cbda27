"""Tracing a mismatch back to a node that replaced a varying size by a number."""

from __future__ import annotations

from shapez3.trace.record import Obligation, Path

_FURTHEST = 400  # tensors that are looked at


def frozen_size(path: Path | None, failed: Obligation | None) -> str | None:
    """Find the node that froze a size which now clashes with one that varies, and give that node's hint."""
    if path is None or failed is None or failed.code not in ("broadcast", "concat"):
        return None
    operands, makers = failed.node.inputs, path.makers()
    varying = {axis - each.rank for each in operands for axis, size in enumerate(each.shape) if type(size) is not int}
    pending = [(each, axis) for each in operands for axis in sorted(varying)]
    for tensor, axis in pending:
        maker = makers.get(tensor)
        if maker and tensor.rank >= -axis and type(tensor.shape[axis]) is int and tensor.shape[axis] != 1:
            if hint := dict(maker.froze).get(axis + tensor.rank):
                return hint
            if len(pending) < _FURTHEST:
                pending += [(each, axis) for each in maker.inputs if each.rank == tensor.rank]
    return None
