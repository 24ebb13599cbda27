"""Expressions as Python functions, for visiting many points. The source is generated: no user's text is in it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from operator import index
from typing import Any

from shapez3.symbolic.arithmetic import ceil_log2, isqrt
from shapez3.symbolic.evaluation import Term, parts, symbols_in
from shapez3.symbolic.logic import conjuncts
from shapez3.symbolic.terms import Atom, Expr, Size, Truth

_TEMPLATES = {
    "div": "{0} // {1} if {1} else 0",
    "mod": "{0} % {1} if {1} else 0",
    "min": "{0} if {0} < {1} else {1}",
    "max": "{0} if {0} > {1} else {1}",
    "ite": "{1} if {0} else {2}",
    "isqrt": "isqrt({0})",
    "log2": "ceil_log2({0})",
    "ge": "{0} >= 0",
    "eq": "{0} == 0",
    "ne": "{0} != 0",
}
_POSTFIX = {
    "div": "//", "mod": "%", "min": ":min", "max": ":max", "ite": ":if", "isqrt": ":isqrt", "log2": ":log2",
    "ge": ">=", "eq": "==", "ne": "!=", "and": "&", "or": "|",
}  # fmt: skip


def compile_test(condition: Truth, symbols: Sequence[Atom]) -> Callable[..., bool]:
    """A function of the symbols' values that tells whether the condition holds. It returns as soon as it can."""
    return _function(_test_source(condition, symbols))


class PortableTest:
    """A condition that outlives its pool, and can be pickled. It is false outside the given ranges."""

    _with_derived: tuple[Any, ...] | None = None  # the arguments of a `ValidSizes`, if there are derived dims

    def __init__(
        self, condition: Truth, dims: Mapping[str, tuple[int, int | None, int]], derived: Mapping[str, Size]
    ) -> None:
        symbols = symbols_in(condition)
        self._source, self._names = _test_source(condition, symbols), [symbol.name for symbol in symbols]
        self._ranges = {name: (low, high) for name, (low, high, _) in dims.items()}
        if derived:
            formulas = {name: postfix(size) for name, size in derived.items()}
            self._with_derived = dict(dims), formulas, [("", postfix(part)) for part in conjuncts(condition)]

    def __call__(self, sizes: Mapping[str, int]) -> bool:
        """A size may be left out if it has only one value, or if nothing depends on it."""
        if self._with_derived and sizes.keys() & self._with_derived[1].keys():
            from shapez3.symbolic.standalone import ValidSizes

            return ValidSizes(*self._with_derived).accepts(dict(sizes))
        if strangers := sizes.keys() - self._ranges.keys():
            raise TypeError(f"there is no free dim `{min(strangers)}`; there are {', '.join(self._ranges) or 'none'}")
        if missing := [name for name in self._names if name not in sizes]:
            raise TypeError(f"the answer depends on {', '.join(missing)}")
        values = {name: index(value) for name, value in sizes.items()}
        for name, value in values.items():
            low, high = self._ranges[name]
            if value < low or (high is not None and value > high):
                return False
        return bool(_remembered_function(self._source)(*(values[name] for name in self._names)))


def postfix(value: Size | Truth) -> str:
    """The value as a formula of `shapez3.symbolic.standalone`."""
    words: list[str] = []
    results: dict[Term, int] = {}
    operators = 0
    pending: list[Term | int | str | tuple[Term]] = [value]  # a term in a tuple is one that has just been written
    while pending:
        item = pending.pop()
        if isinstance(item, tuple):
            results[item[0]] = operators - 1
        elif isinstance(item, str):
            words.append(item)
            operators += 1
        elif isinstance(item, int):
            words.append(str(int(item)))
        elif item in results:
            words.append(f"@{results[item]}")
        elif isinstance(item, Atom) and item.op == "symbol":
            words.append(item.name)
        else:
            steps = _postfix_steps(item)
            pending += reversed([*steps, (item,)] if len(steps) > 1 else steps)
    return " ".join(words)


def _postfix_steps(term: Term) -> list[Term | int | str]:
    def chained(operands: Sequence[Sequence[Term | int | str]], operator: str) -> list[Term | int | str]:
        return [*operands[0], *(step for operand in operands[1:] for step in (*operand, operator))]

    if isinstance(term, Expr):
        summands = [
            chained([*([term.pool.atoms[serial]] for serial in monomial), *[[k]] * (k != 1)], "*")
            for monomial, k in term.terms
        ]
        return chained([*summands, *[[term.constant]] * (term.constant != 0)], "+")
    if term.op in ("and", "or"):
        return chained([[each] for each in term.args], _POSTFIX[term.op])
    return [*term.args, *[0] * (term.op in ("ge", "eq", "ne")), _POSTFIX[term.op]]


def _test_source(condition: Truth, symbols: Sequence[Atom]) -> str:
    is_disjunction = not isinstance(condition, bool) and condition.op == "or"
    steps = condition.args if is_disjunction and not isinstance(condition, bool) else conjuncts(condition)
    done: set[Term] = set(symbols)
    lines = []
    for step in steps:
        lines += _assignments([step], done)
        lines.append(f"if {'' if is_disjunction else 'not '}{_name(step)}: return {is_disjunction}")
    return _source(symbols, [*lines, f"return {not is_disjunction}"])


def compile_values(values: Sequence[Size | Truth], symbols: Sequence[Atom]) -> Callable[..., tuple[int, ...]]:
    """A function of the symbols' values that gives all the values."""
    results = "".join(f"{_name(value)}, " for value in values)
    return _function(_source(symbols, [*_assignments(values, set(symbols)), f"return ({results})"]))


def _source(symbols: Sequence[Atom], lines: list[str]) -> str:
    return f"def compiled({', '.join(map(_name, symbols))}):\n " + "\n ".join(lines)


def _function(source: str) -> Callable[..., Any]:
    scope: dict[str, Any] = {"isqrt": isqrt, "ceil_log2": ceil_log2, "__builtins__": {"sum": sum}}
    exec(source, scope)
    function: Callable[..., Any] = scope["compiled"]
    return function


_remembered_function = lru_cache(_function)


def _name(term: Term | int) -> str:
    if isinstance(term, int):
        return f"({term:#x})"
    atom = term.atom if isinstance(term, Expr) else None
    return f"t{atom.serial if atom and atom.expr is term else term.serial}"


def _assignments(values: Sequence[Size | Truth], done: set[Term]) -> list[str]:
    lines = []
    for term in parts(values, done):
        done.add(term)
        if isinstance(term, Expr):
            if _name(term) != f"t{term.serial}":
                continue
            summands = ["*".join([_name(k)] * (k != 1) + [f"t{s}" for s in monomial]) for monomial, k in term.terms]
            summands += [_name(term.constant)] * (term.constant != 0)
            # Python's compiler recurses on a long chain of `+`.
            source = " + ".join(summands) if len(summands) < 50 else f"sum([{', '.join(summands)}])"
        elif term.op in ("and", "or"):
            source = f" {term.op} ".join(map(_name, term.args))
        elif term.op == "div" and isinstance(term.args[1], int):
            source = " // ".join(map(_name, term.args))
        else:
            source = _TEMPLATES[term.op].format(*map(_name, term.args))
        lines.append(f"t{term.serial} = {source}")
    return lines
