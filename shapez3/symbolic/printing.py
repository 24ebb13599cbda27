"""Sizes and conditions as a person would write them, in Python's syntax."""

from __future__ import annotations

from collections.abc import Sequence

from shapez3.symbolic import evaluation
from shapez3.symbolic.factors import common_monomial, content, divided
from shapez3.symbolic.intervals import bounds
from shapez3.symbolic.terms import Atom, Cond, Expr, Size, Truth

# An expression that shares its parts can be exponentially long in print.
HEAVIEST = 2000
_DEEPEST = 80
_LONG_SUM = 3  # terms
_LONG_LIST = 4  # values that one size is compared with

_CHOICE, _OR, _AND, _COMPARISON, _SUM, _QUOTIENT, _PRODUCT, _NAME = range(8)
Text = tuple[str, int]  # and how tightly it binds


def show(value: Size | Truth) -> str:
    if isinstance(value, int):
        return str(value)
    if not printable(value):
        return f"<a long expression in {', '.join(symbol.name for symbol in evaluation.symbols_in(value))}>"
    return (_condition(value) if isinstance(value, Cond) else _size(value))[0]


def show_in_full(size: Size) -> str | None:
    """Print a formula for programs, which may be far longer than one for people. None if it is too long even so."""
    return _size(size)[0] if printable(size, 50 * HEAVIEST) else None


def printable(value: Size | Truth, heaviest: int = HEAVIEST) -> bool:
    if isinstance(value, int) or value.weight <= _DEEPEST:
        return True
    if value.weight > heaviest:
        return False
    depths: dict[object, int] = {}
    for term in evaluation.parts((value,)):
        inner = term.atoms() if isinstance(term, Expr) else term.args
        depths[term] = 1 + max((depths.get(part, 0) for part in inner), default=0)
    return depths[value] <= _DEEPEST


def _inside(text: Text, tightness: int) -> str:
    return text[0] if text[1] >= tightness else f"({text[0]})"


def _size(size: Size) -> Text:
    if isinstance(size, int):
        return str(size), _NAME if size >= 0 else _SUM
    atom = size.atom
    if atom and atom.op == "div" and type(atom.args[1]) is int and size.terms[0][1] == 1 and size.constant == -1:
        x, c = atom.args
        if x.constant:  # (x + 1) // 32 - 1 is (x - 31) // 32
            return _division(x - c, "//", c)
    factor = common_monomial(size) if len(size.terms) > 1 else ()
    if factor:
        g = content(size)
        rest = _size(divided(size, factor, g))
        return _scaled(g, [*_factors(size, factor), rest])
    return _factored(size) or _sum(*_summands(size))


def _factored(size: Expr) -> Text | None:
    """A long sum of quotients, such as a detector's anchors, with its common factor taken out."""
    k = content(size)
    if k == 1 or len(size.terms) < _LONG_SUM or _as_product(size) or all(a.op == "symbol" for a in size.atoms()):
        return None
    return _scaled(k, [_size(divided(size, (), k))])


def _summands(size: Size) -> tuple[list[tuple[int, list[Text]]], int]:
    """Each term's coefficient and factors, with `x - c * (x // c)` read as `x % c`; and the constant."""
    remainders: list[tuple[int, list[Text]]] = []
    while isinstance(size, Expr) and (found := _remainder_in(size)):
        k, atom, size = found
        remainders.append((k, [_division(atom.args[0], "%", atom.args[1])]))
    if isinstance(size, int):
        return remainders, size
    if found_product := _as_product(size):
        return [found_product[:2], *remainders], found_product[2]
    terms = sorted(size.terms, key=lambda term: (-len(term[0]), _first_symbol(size, term[0])))
    return [(k, _factors(size, monomial)) for monomial, k in terms] + remainders, size.constant


def _as_product(size: Expr) -> tuple[int, list[Text], int] | None:
    """`k*a*b + p*a + q*b + c` as `k * (a + q/k) * (b + p/k)` and a constant, as an image's area after a window."""
    coefficients = dict(size.terms)
    pair = max(coefficients, key=len)
    if len(pair) != 2 or len(coefficients) != 3 or coefficients.keys() != {pair, pair[:1], pair[1:]}:
        return None
    a, b = sorted(pair, key=lambda serial: _first_symbol(size, (serial,)))
    k, p, q = coefficients[pair], coefficients[a,], coefficients[b,]
    if p % k or q % k:
        return None
    factors = [_size(size.pool.atoms[serial].expr + shift // k) for serial, shift in ((a, q), (b, p))]
    return k, factors, size.constant - p * q // k


def _first_symbol(size: Expr, monomial: Sequence[int]) -> int:
    mask = size.pool.atoms[monomial[0]].mask
    return mask & -mask


def _remainder_in(size: Expr) -> tuple[int, Atom, Size] | None:
    for monomial, coefficient in reversed(size.terms):
        atom = size.pool.atoms[monomial[0]]
        if len(monomial) == 1 and atom.op == "div" and type(atom.args[1]) is int and coefficient % atom.args[1] == 0:
            x, c = atom.args
            k = -coefficient // c
            rest = size - k * (x - c * atom.expr)
            if isinstance(rest, int) or len(rest.terms) < len(size.terms) - 1:
                return k, atom, rest
    return None


def _factors(size: Expr, monomial: Sequence[int]) -> list[Text]:
    factors = []
    for serial in sorted(set(monomial), key=lambda serial: (_first_symbol(size, (serial,)), serial)):
        text, power = _atom(size.pool.atoms[serial]), monomial.count(serial)
        factors.append(text if power == 1 else (f"{_inside(text, _NAME)}**{power}", _PRODUCT))
    return factors


def _scaled(k: int, factors: list[Text]) -> Text:
    if k == 1 and len(factors) == 1:
        return factors[0]
    return " * ".join([str(k)] * (k != 1) + [_inside(factor, _PRODUCT) for factor in factors]), _PRODUCT


def _sum(terms: list[tuple[int, list[Text]]], constant: int) -> Text:
    signed = [(k > 0, _scaled(abs(k), factors)) for k, factors in terms]
    if constant or not signed:
        signed.append((constant >= 0, (str(abs(constant)), _NAME)))
    if not signed[0][0]:
        signed.sort(key=lambda term: not term[0])
    (positive, first), *rest = signed
    if positive and not rest:
        return first
    head = _inside(first, _SUM + 1) if positive else "-" + _inside(first, _PRODUCT)
    return head + "".join(f" {'+' if sign else '-'} {_inside(text, _SUM + 1)}" for sign, text in rest), _SUM


def _division(a: Size, operator: str, b: Size) -> Text:
    return f"{_inside(_size(a), _PRODUCT)} {operator} {_inside(_size(b), _NAME)}", _QUOTIENT


def _atom(atom: Atom) -> Text:
    if atom.op == "symbol":
        return atom.name, _NAME
    if atom.op in ("div", "mod"):
        return _division(atom.args[0], "//" if atom.op == "div" else "%", atom.args[1])
    if atom.op == "ite":
        condition, a, b = _condition(atom.args[0]), _size(atom.args[1]), _size(atom.args[2])
        return f"{_inside(a, _OR)} if {_inside(condition, _OR)} else {b[0]}", _CHOICE
    args = [_size(arg)[0] for arg in atom.args]
    if atom.op in ("isqrt", "log2"):
        least = int(atom.op == "log2")
        operand = args[0] if bounds(atom.args[0])[0] >= least else f"max({args[0]}, {least})"
        return f"{'isqrt' if atom.op == 'isqrt' else 'ceil_log2'}({operand})", _NAME
    # max(max(a, b), c) reads better flat.
    inner = [
        isinstance(arg, Expr) and arg.atom and arg.atom.expr is arg and arg.atom.op == atom.op for arg in atom.args
    ]
    return f"{atom.op}({', '.join(text[4:-1] if flat else text for text, flat in zip(args, inner))})", _NAME


def _condition(condition: Cond) -> Text:
    if condition.op not in ("and", "or"):
        return _comparison(condition), _COMPARISON
    # What divides by a size comes last, after any test of that size against 0.
    pending = sorted(condition.args, key=lambda part: (_divides_by_size(part), part.mask & -part.mask))
    texts = []
    while pending:
        if listed := _listed(pending, "eq" if condition.op == "or" else "ne"):
            texts.append(_membership(listed))
            pending = [part for part in pending if part not in listed]
            continue
        part = pending.pop(0)
        mate = next((other for other in pending if condition.op == "and" and _encloses(part, other)), None)
        if mate is None:
            texts.append(_inside(_condition(part), _COMPARISON))
        else:
            pending.remove(mate)
            texts.append(_between(part.args[0], mate.args[0]))
    if len(texts) == 1:
        return texts[0], _COMPARISON
    return f" {condition.op} ".join(texts), _AND if condition.op == "and" else _OR


def _listed(parts: Sequence[Cond], op: str) -> list[Cond]:
    """The parts that compare the same size as the first with a constant, if they are enough to print as a list."""
    if parts[0].op != op:
        return []
    alike = [part for part in parts if part.op == op and part.args[0].terms == parts[0].args[0].terms]
    return alike if len(alike) >= _LONG_LIST else []


def _membership(comparisons: Sequence[Cond]) -> str:
    first: Expr = comparisons[0].args[0]
    sign = 1 if first.terms[0][1] > 0 else -1
    values = sorted(-sign * each.args[0].constant for each in comparisons)
    word = "in" if comparisons[0].op == "eq" else "not in"
    return f"{_inside(_size(sign * (first - first.constant)), _SUM)} {word} {values}"


def _divides_by_size(condition: Cond) -> bool:
    return any(
        isinstance(term, Atom) and term.op in ("div", "mod") and bounds(term.args[1])[0] <= 0
        for term in evaluation.parts((condition,))
    )


def _encloses(a: Cond, b: Cond) -> bool:
    return a.op == b.op == "ge" and isinstance(a.args[0] + b.args[0], int)


def _between(a: Expr, b: Expr) -> str:
    if _summands(a)[0][0][0] < 0:
        a, b = b, a
    terms, constant = _summands(a)
    middle, width = _inside(_sum(terms, 0), _SUM), a + b
    return f"{middle} == {-constant}" if (width == 0) is True else f"{-constant} <= {middle} <= {width - constant}"


def _comparison(condition: Cond) -> str:
    size: Expr = condition.args[0]
    operator = {"ge": ">=", "eq": "==", "ne": "!="}[condition.op]
    terms, constant = _summands(size)
    if operator == ">=":
        low, high = bounds(size)
        if high == 0 and (terms[0][0] < 0 or len(terms) > 1 or size.atom is None):
            operator = "=="
        elif low == -1 and size.atom is None:
            operator, constant = "!=", constant + 1
    if terms[0][0] < 0:
        terms, constant = [(-k, factors) for k, factors in terms], -constant
        operator = "<=" if operator == ">=" else operator
    left = [(k, factors) for k, factors in terms if k > 0]
    right = [(-k, factors) for k, factors in terms if k < 0]
    if right and (operator, constant) in ((">=", -1), ("<=", 1)):
        operator, constant = operator[0], 0
    moved = constant if right and constant > 0 else 0
    return f"{_inside(_sum(left, moved), _SUM)} {operator} {_inside(_sum(right, moved - constant), _SUM)}"
