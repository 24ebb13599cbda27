"""`emit guard`: a Python file that tells valid sizes from others, and pads to valid ones."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterable, Iterator
from types import ModuleType

from shapez3.analysis.session import describe
from shapez3.deployment import guard_inputs
from shapez3.deployment.model import TracedModel
from shapez3.deployment.text import Draft, python_string
from shapez3.symbolic import Size, Truth, negate, show, standalone
from shapez3.symbolic.compiling import postfix

_FUNCTIONS = '''
def check(**shapes: tuple[int, ...] | list[int] | int) -> None:
    """Raise `ShapeError`, with the reason, unless the model runs on inputs of these shapes.

    A dim that no shape shows is given by its name, as an integer.
    """
    require_shapes(_VALID, _INPUTS, shapes)


def accepts(**dims: int) -> bool:
    """Whether the model runs at these sizes. A dim that the answer does not depend on may be left out."""
    return _VALID.accepts(dims)


def pad_to(**dims: int) -> dict[str, int]:
    """The least valid sizes at or above these, or `ShapeError` if there are none.

    They have the least sum over the free dims. Of several such, the dim that is declared first is least.
    """
    return _VALID.pad_to(dims)
'''


def guard(model: TracedModel) -> Draft:
    graph = model.graph
    dims = (f"{python_string(dim.name)}: {dim.low, dim.high, dim.step}" for dim in graph.dims)
    derived = (f"{python_string(name)}: {python_string(postfix(size))}" for name, size in model.session.derived.items())
    rules = (_pair(words, truth) for words, truth in _rules(model) if truth is not True)
    inputs = (
        f"{python_string(each.name)}: [{', '.join(_pair(show(size), size) for size in each.shape)}]"
        for each in model.inputs
    )
    tables = (
        f"_VALID = ValidSizes(\n    dims={_table('{}', dims, 1)},\n    derived={_table('{}', derived, 1)},\n"
        f"    rules={_table('[]', rules, 1)},\n)\n_INPUTS: dict[str, list[_Axis]] = {_table('{}', inputs, 0)}"
    )
    names = '__all__ = ["ShapeError", "accepts", "check", "pad_to"]'
    parts = (names, _FUNCTIONS, _source(standalone), _source(guard_inputs), tables)
    return Draft("\n\n\n".join(each.strip("\n") for each in parts))


def _rules(model: TracedModel) -> Iterator[tuple[str, Truth]]:
    graph = model.graph
    yield from ((describe(dim), graph.allowed(dim)) for dim in graph.dims if dim.choices)
    yield from ((f"{each.text}, which is assumed", each.condition) for each in graph.assumptions)
    nodes = {each.condition: each for each in model.bounds.clauses if each.node}
    for clause in model.valid.phrase.clauses:
        needing = nodes.get(clause.text)
        if needing and not model.solver.example(negate(clause.truth | model.refused)).impossible:
            yield f"{clause.text}, for `{needing.node}` ({needing.op})", clause.truth
        else:
            yield clause.text, clause.truth


def _pair(words: str, value: Size | Truth) -> str:
    return f"({python_string(words)}, {python_string(postfix(value))})"


def _table(brackets: str, rows: Iterable[str], depth: int) -> str:
    lines = "".join(f"\n{'    ' * (depth + 1)}{row}," for row in rows)
    return f"{brackets[0]}{lines}\n{'    ' * depth}{brackets[1]}" if lines else brackets


def _source(module: ModuleType) -> str:
    """Without its docstring, which is one line, and its imports."""
    return re.sub(r"(?m)^from .*\n", "", inspect.getsource(module).partition("\n")[2])
