"""The normal form: interned polynomials over atoms, each with an interval, and conditions over them.

Equal forms are one object, so `is` compares them and any of them can key a dict. `==` builds a condition.
Division and remainder by zero are 0 here; a rule requires a nonzero divisor before it relies on the result.
"""

from __future__ import annotations

import math
from typing import Any, Literal, NoReturn, TypeAlias

INFINITY = math.inf

Bound: TypeAlias = "int | float"  # a float only when infinite
Monomial: TypeAlias = "tuple[int, ...]"  # the serials of its atoms, ascending, repeated for a power
Terms: TypeAlias = "tuple[tuple[Monomial, int], ...]"
AtomOp: TypeAlias = Literal["symbol", "div", "mod", "min", "max", "ite", "isqrt", "log2"]
CondOp: TypeAlias = Literal["ge", "eq", "ne", "and", "or"]


class UndecidedError(TypeError):
    """Code asked for the truth of a condition that depends on the dims."""


class Atom:
    """A factor that is not a polynomial. Its arguments are older than it is: they have lower serials."""

    __slots__ = ("args", "expr", "high", "low", "mask", "name", "op", "piecewise", "serial", "weight")

    op: AtomOp
    args: tuple[Any, ...]  # sizes; for ite, a Cond first
    name: str  # of a symbol
    low: Bound
    high: Bound
    mask: int  # one bit for each symbol that occurs in it
    serial: int
    weight: int
    piecewise: bool  # whether a min, max or ite occurs in it
    expr: Expr


class Expr:
    """`constant + sum(coefficient * monomial)`, with at least one term."""

    __slots__ = ("constant", "high", "low", "mask", "piecewise", "pool", "serial", "terms", "tight", "weight")

    pool: Pool
    terms: Terms
    constant: int
    low: Bound
    high: Bound
    tight: bool  # whether `intervals.bounds` has narrowed low and high yet
    mask: int
    serial: int
    weight: int
    piecewise: bool

    __hash__ = object.__hash__

    @property
    def atom(self) -> Atom | None:
        """The atom, if this is `k * atom + c`."""
        if len(self.terms) == 1 and len(self.terms[0][0]) == 1:
            return self.pool.atoms[self.terms[0][0][0]]
        return None

    def atoms(self) -> list[Atom]:
        atoms = self.pool.atoms
        return [atoms[serial] for serial in dict.fromkeys(s for monomial, _ in self.terms for s in monomial)]

    def __add__(self, other: Size) -> Size:
        return self.pool.combine(self, other, 1) if isinstance(other, (int, Expr)) else NotImplemented

    __radd__ = __add__

    def __sub__(self, other: Size) -> Size:
        return self.pool.combine(self, other, -1) if isinstance(other, (int, Expr)) else NotImplemented

    def __rsub__(self, other: int) -> Size:
        return self * -1 + other if isinstance(other, int) else NotImplemented

    def __neg__(self) -> Size:
        return self * -1

    def __mul__(self, other: Size) -> Size:
        return self.pool.multiply(self, other) if isinstance(other, (int, Expr)) else NotImplemented

    __rmul__ = __mul__

    def __pow__(self, exponent: int) -> Size:
        if exponent < 0:
            raise ValueError("a size has no negative power")
        return arithmetic.product([self] * exponent)

    def __floordiv__(self, other: Size) -> Size:
        return division.floordiv(self, other) if isinstance(other, (int, Expr)) else NotImplemented

    def __rfloordiv__(self, other: int) -> Size:
        return division.floordiv(other, self) if isinstance(other, int) else NotImplemented

    def __mod__(self, other: Size) -> Size:
        return division.mod(self, other) if isinstance(other, (int, Expr)) else NotImplemented

    def __rmod__(self, other: int) -> Size:
        return division.mod(other, self) if isinstance(other, int) else NotImplemented

    def __abs__(self) -> Size:
        return arithmetic.absolute(self)

    def __eq__(self, other: object) -> Truth:  # type: ignore[override]
        if other is self:
            return True
        return logic.is_zero(self - other) if isinstance(other, (int, Expr)) else NotImplemented

    def __ne__(self, other: object) -> Truth:  # type: ignore[override]
        return logic.negate(self == other) if isinstance(other, (int, Expr)) else NotImplemented

    def __ge__(self, other: Size) -> Truth:
        if type(other) is int and self.low >= other:
            return True
        return logic.nonnegative(self - other)

    def __gt__(self, other: Size) -> Truth:
        return self >= other + 1

    def __le__(self, other: Size) -> Truth:
        return logic.nonnegative(other - self)

    def __lt__(self, other: Size) -> Truth:
        return logic.nonnegative(other - self - 1)

    def __bool__(self) -> NoReturn:
        raise UndecidedError(f"the truth of the size `{self}` depends on the dims")

    def __repr__(self) -> str:
        return printing.show(self)


class Cond:
    """`args[0] >= 0`, `== 0` or `!= 0`; or the conjunction or disjunction of `args`."""

    __slots__ = ("args", "mask", "op", "pool", "serial", "weight")

    pool: Pool
    op: CondOp
    args: tuple[Any, ...]
    mask: int
    serial: int
    weight: int

    def __and__(self, other: Truth) -> Truth:
        return logic.all_of((self, other))

    def __or__(self, other: Truth) -> Truth:
        return logic.any_of((self, other))

    __rand__ = __and__
    __ror__ = __or__

    def __bool__(self) -> NoReturn:
        raise UndecidedError(f"the truth of `{self}` depends on the dims")

    def __repr__(self) -> str:
        return printing.show(self)


Size: TypeAlias = int | Expr
Truth: TypeAlias = bool | Cond


def times(a: Bound, b: Bound) -> Bound:
    """A product of bounds, where 0 * infinity is 0."""
    if type(a) is int and type(b) is int:
        return a * b
    return 0 if a == 0 or b == 0 else INFINITY if (a > 0) == (b > 0) else -INFINITY


def plus(a: Bound, b: Bound) -> Bound:
    """A sum of two lower bounds or two upper bounds. Python would overflow turning a huge integer into a float."""
    return a if type(a) is float else b if type(b) is float else a + b


def interval_product(low: Bound, high: Bound, other_low: Bound, other_high: Bound) -> tuple[Bound, Bound]:
    if low >= 0 and other_low >= 0:
        return low * other_low, times(high, other_high)
    corners = (times(low, other_low), times(low, other_high), times(high, other_low), times(high, other_high))
    return min(corners), max(corners)


class Pool:
    """The symbols of one analysis and all that is built from them. Pools share nothing, so threads need no lock."""

    def __init__(self) -> None:
        self.atoms: dict[int, Atom] = {}
        self.symbols: list[Atom] = []  # symbols[i].mask == 1 << i
        self.rewrites: dict[tuple[Any, ...], Any] = {}  # (operation, *arguments) -> result
        self._interned: dict[tuple[Any, ...], Any] = {}
        self._serial = 0

    def expressions(self) -> list[Expr]:
        return list({each.serial: each for each in self._interned.values() if isinstance(each, Expr)}.values())

    def symbol(self, name: str, low: Bound = -INFINITY, high: Bound = INFINITY) -> Size:
        """The symbol of this name and range, or its only value."""
        if low == high:
            return int(low)
        key = ("symbol", name, low, high)
        if key not in self._interned:
            atom = self._new_atom("symbol", (), low, high, 1 << len(self.symbols), name)
            self.symbols.append(atom)
            self._interned[key] = atom.expr
        result: Expr = self._interned[key]
        return result

    def atom(self, op: AtomOp, args: tuple[Any, ...], low: Bound, high: Bound) -> Size:
        if low == high:
            return int(low)
        key = (op, *args)
        result: Expr | None = self._interned.get(key)
        if result is None:
            mask = 0
            for arg in args:
                mask |= getattr(arg, "mask", 0)
            result = self._interned[key] = self._new_atom(op, args, low, high, mask, "").expr
        return result

    def _new_atom(self, op: AtomOp, args: tuple[Any, ...], low: Bound, high: Bound, mask: int, name: str) -> Atom:
        atom = Atom()
        atom.op, atom.args, atom.low, atom.high, atom.mask, atom.name = op, args, low, high, mask, name
        atom.weight = 1 + sum(getattr(arg, "weight", 0) for arg in args)
        atom.piecewise = op in ("min", "max", "ite") or any(getattr(arg, "piecewise", False) for arg in args)
        atom.serial = self._serial = self._serial + 1
        self.atoms[atom.serial] = atom
        atom.expr = self.expr((((atom.serial,), 1),), 0)
        return atom

    def cond(self, op: CondOp, args: tuple[Any, ...]) -> Cond:
        key = (op, *args)
        cond: Cond | None = self._interned.get(key)
        if cond is None:
            cond = self._interned[key] = Cond()
            cond.pool, cond.op, cond.args, cond.mask, cond.weight = self, op, args, 0, 1
            for arg in args:
                cond.mask |= arg.mask
                cond.weight += arg.weight
            cond.serial = self._serial = self._serial + 1
        return cond

    def polynomial(self, coefficients: dict[Monomial, int], constant: int = 0) -> Size:
        """The sum of the terms. The empty monomial, if there, adds to the constant."""
        constant += coefficients.pop((), 0)
        terms = tuple(sorted(term for term in coefficients.items() if term[1]))
        return self.expr(terms, constant) if terms else constant

    def expr(self, terms: Terms, constant: int) -> Expr:
        expr: Expr | None = self._interned.get((terms, constant))
        if expr is not None:
            return expr
        expr = self._interned[terms, constant] = Expr()
        low: Bound = constant
        high: Bound = constant
        mask, weight, piecewise, overlap = 0, int(constant != 0), False, 0
        for monomial, coefficient in terms:
            term_low: Bound = 1
            term_high: Bound = 1
            term_mask = 0
            for serial in monomial:
                atom = self.atoms[serial]
                term_low, term_high = interval_product(term_low, term_high, atom.low, atom.high)
                term_mask |= atom.mask
                weight += atom.weight
                piecewise |= atom.piecewise
            if coefficient != 1:
                weight += 1
                term_low, term_high = times(term_low, coefficient), times(term_high, coefficient)
                if coefficient < 0:
                    term_low, term_high = term_high, term_low
            low, high = plus(low, term_low), plus(high, term_high)
            overlap |= mask & term_mask
            mask |= term_mask
        expr.pool, expr.terms, expr.constant, expr.low, expr.high = self, terms, constant, low, high
        expr.mask, expr.weight, expr.piecewise, expr.tight = mask, weight, piecewise, not overlap
        expr.serial = self._serial = self._serial + 1
        return expr

    def combine(self, a: Expr, b: Size, sign: int) -> Size:
        """`a + sign * b`."""
        if isinstance(b, int):
            return self.expr(a.terms, a.constant + sign * b) if b else a
        coefficients = dict(a.terms)
        for monomial, coefficient in b.terms:
            coefficients[monomial] = coefficients.get(monomial, 0) + sign * coefficient
        return self.polynomial(coefficients, a.constant + sign * b.constant)

    def multiply(self, a: Expr, b: Size) -> Size:
        if isinstance(b, int) and b in (0, 1):
            return a if b else 0
        result: Size | None = self.rewrites.get(("mul", a, b))
        if result is not None:
            return result
        if isinstance(b, int):
            result = self.expr(tuple((monomial, k * b) for monomial, k in a.terms), a.constant * b)
        elif len(a.terms) * len(b.terms) > MOST_TERMS:
            raise TooComplexError(f"a product of sizes has more than the limit of {MOST_TERMS:,} terms")
        else:
            coefficients: dict[Monomial, int] = {}
            for left, j in (*a.terms, ((), a.constant)):
                for right, k in (*b.terms, ((), b.constant)):
                    if j and k:
                        monomial = tuple(sorted(left + right))
                        coefficients[monomial] = coefficients.get(monomial, 0) + j * k
            if max(map(len, coefficients)) > HIGHEST_DEGREE:
                raise TooComplexError(f"a product of sizes has more than the limit of {HIGHEST_DEGREE} factors")
            result = self.polynomial(coefficients)
        if isinstance(result, Expr) and _bits(result) > MOST_BITS:
            raise TooComplexError(f"a product of sizes can pass the limit of 2**{MOST_BITS}")
        self.rewrites["mul", a, b] = result
        return result


class RecordingPool(Pool):
    """Records sums among the rewrites too, for an audit."""

    def combine(self, a: Expr, b: Size, sign: int) -> Size:
        result = self.rewrites["add" if sign > 0 else "sub", a, b] = super().combine(a, b, sign)
        return result


MOST_TERMS = 20_000
HIGHEST_DEGREE = 128
MOST_BITS = 8192  # Python prints no integer of over 4,300 digits


def _bits(expr: Expr) -> int:
    numbers = (expr.low, expr.high, expr.constant, *[k for _, k in expr.terms])
    return max([number.bit_length() for number in numbers if isinstance(number, int)])


class TooComplexError(ArithmeticError):
    """An expression has passed a stated limit."""


from shapez3.symbolic import arithmetic, division, logic, printing  # noqa: E402
