"""The shapes of matrix products and of Einstein sums, and what they cost."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from shapez3.shape_rules.axes import agreed
from shapez3.shape_rules.broadcasting import broadcast, broadcast_to
from shapez3.shape_rules.errors import ArgumentError
from shapez3.symbolic import Size, ite, product, same
from shapez3.trace.tensor import Shape
from shapez3.trace.tracer import refuse, require, settle, simpler

_TERM = re.compile(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*")


def inner_size(a: Size, b: Size) -> Size:
    return agreed(a, b, "inner", "the inner sizes of the product differ: {} and {}")


def matmul_shape(a: Shape, b: Shape) -> Shape:
    """NumPy's `matmul`: leading axes broadcast, and a vector is a row on the left and a column on the right."""
    if not a or not b:
        refuse("rank", "a matrix product takes no scalar, but the operands are {} and {}", a, b)
    inner_size(a[-1], b[-2:][0])
    columns = b[-1:] if len(b) > 1 else ()
    return (*broadcast(a[:-2], b[:-2]), *a[-2:-1], *columns)


def gemm_shape(a: Shape, b: Shape, c: Shape | None, trans_a: bool = False, trans_b: bool = False) -> Shape:
    """The product of two matrices, either perhaps transposed, to which `c` stretches."""
    if len(a) != 2 or len(b) != 2:
        refuse("rank", "the operands must be matrices, but are {} and {}", a, b)
    shape = matmul_shape(a[::-1] if trans_a else a, b[::-1] if trans_b else b)
    if c is not None:
        broadcast_to(c, shape, "the addend")
    return shape


def product_flops(result: Shape, inner: Size, biased: bool = False) -> Size:
    return product(result) * (2 * inner + int(biased))


class Contraction(NamedTuple):
    """An Einstein sum. A label is a letter, or for an axis under `...` its negative place among those."""

    operands: Sequence[Sequence[str]]
    result: Sequence[str]
    sizes: dict[str, Size]

    @property
    def shape(self) -> Shape:
        return tuple(self.sizes[label] for label in self.result)

    @property
    def flops(self) -> Size:
        """Operands are contracted in pairs from the left. One alone costs 1 for each element, if it is summed."""
        held = set(self.operands[0])
        if len(self.operands) == 1:
            return self._count(held) if held - set(self.result) else 0
        total: Size = 0
        for n, labels in enumerate(self.operands[1:], 2):
            held.update(labels)
            total += 2 * self._count(held)
            held &= set(self.result).union(*self.operands[n:])
        return total

    def _count(self, labels: set[str]) -> Size:
        return product(size for label, size in self.sizes.items() if label in labels)


def contraction(equation: str, shapes: Sequence[Shape], *, check: bool = True) -> Contraction:
    """Read an equation against its operands. A label's sizes broadcast between operands, but not within one.

    A malformed equation is an ArgumentError. Without `check`, as for a cost, the sizes are taken to fit.
    """
    terms, result = _parsed(equation, len(shapes))
    operands = [_labels(term, shape) for term, shape in zip(terms, shapes)]
    sizes: dict[str, Size] = {}
    for labels, shape in zip(operands, shapes):
        own: dict[str, Size] = {}
        for label, size in zip(labels, shape):
            if check and label in own:
                agreed(own[label], size, "einsum", "`{}` is repeated in one operand with sizes {} and {}", label)
            own.setdefault(label, size)
        for label, size in own.items():
            sizes[label] = _joined(label, sizes[label], size, check) if label in sizes else size
    hidden = [str(place) for place in range(-sum(not label.isalpha() for label in sizes), 0)]
    before, dots, after = result.partition("...")
    return Contraction(operands, [*before, *(hidden if dots else ()), *after], sizes)


def _joined(label: str, a: Size, b: Size, check: bool) -> Size:
    if same(a, b):
        return a
    short = simpler(a, b)
    size = ite(short == 1, b if short is a else a, short)
    if not check:
        return size
    name = label if label.isalpha() else "..."
    require((a == b) | (a == 1) | (b == 1), "einsum", "the operands differ on `{}`: {} and {}", name, a, b)
    return settle(size)


def _parsed(equation: str, count: int) -> tuple[list[str], str]:
    left, arrow, result = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    for term in (*terms, result):
        if not _TERM.fullmatch(term):
            raise ArgumentError(f"`{term}` in the equation is not letters with at most one `...`")
    if len(terms) != count:
        raise ArgumentError(f"the equation has {len(terms)} operands, but {count} are given")
    if not arrow:
        return terms, "..." + "".join(sorted(each for each in left if each.isalpha() and left.count(each) == 1))
    for letter in result.replace(".", ""):
        if letter not in left or result.count(letter) > 1:
            raise ArgumentError(f"`{letter}` must be in the equation's result at most once, and in an operand")
    return terms, result


def _labels(term: str, shape: Shape) -> list[str]:
    before, dots, after = term.partition("...")
    spare = len(shape) - len(before + after)
    if spare < 0 or (spare and not dots):
        refuse("rank", "`{}` does not have a letter for each axis of {}", term, shape)
    return [*before, *map(str, range(-spare, 0)), *after]
