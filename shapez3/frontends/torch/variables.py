"""What the source of a function says of the variables in one of its statements."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

_READERS = ("stack", "cat", "concat", "len", "sum")  # that keep no list which they are given


def read_first(statements: Sequence[ast.stmt], assigned: set[str]) -> set[str]:
    """The variables that may be read before they are assigned. Those that surely get assigned are added to the set."""
    read: set[str] = set()
    for each in statements:
        if isinstance(each, ast.If):
            read |= _loaded(each.test) - assigned
            sides = [set(assigned), set(assigned)]
            read |= read_first(each.body, sides[0]) | read_first(each.orelse, sides[1])
            assigned |= sides[0] & sides[1]
        elif isinstance(each, ast.For):
            read |= _loaded(each.iter, *each.orelse) - assigned
            read |= read_first(each.body, assigned | _stored(each.target))
        else:
            read |= _loaded(each) - assigned
            assigned |= _stored(*each.targets) if isinstance(each, ast.Assign) else set()
    return read


def _loaded(*nodes: ast.AST) -> set[str]:
    parts = [each for node in nodes for each in ast.walk(node)]
    updated = {each.target for each in parts if isinstance(each, ast.AugAssign)}
    names = (each for each in parts if isinstance(each, ast.Name))
    return {each.id for each in names if each in updated or not isinstance(each.ctx, ast.Store)}


def _stored(*nodes: ast.AST) -> set[str]:
    names = (each for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name))
    return {each.id for each in names if isinstance(each.ctx, ast.Store)}


def counter_of(loop: ast.While) -> tuple[str, ast.expr, ast.expr] | None:
    """The variable, the stop and the step of `while n < stop: ...; n += step`, if nothing else can change them."""
    match loop.test, loop.body[-1]:
        case ast.Compare(ast.Name(name), [ast.Lt()], [stop]), ast.AugAssign(ast.Name(last), ast.Add(), step):
            parts = [each for statement in loop.body[:-1] for each in ast.walk(statement)]
            stored = {ast.unparse(each) for each in parts if isinstance(getattr(each, "ctx", None), ast.Store)}
            is_plain = not any(isinstance(each, (ast.Continue, ast.Break)) for each in parts) and not loop.orelse
            if is_plain and name == last and name not in stored:
                return (name, stop, step) if all(_is_fixed(each, stored | {name}) for each in (stop, step)) else None
    return None


def _is_fixed(value: ast.expr, stored: set[str]) -> bool:
    match value:
        case ast.BinOp(left, _, right):
            return _is_fixed(left, stored) and _is_fixed(right, stored)
        case ast.Subscript(ast.Attribute(ast.Name(name), "shape"), axis):
            return name not in stored and not _loaded(axis)
        case ast.Call(ast.Attribute(ast.Name(name), "size"), [axis]):
            return name not in stored and not _loaded(axis)
    return isinstance(value, ast.Constant) or (isinstance(value, ast.Name) and value.id not in stored)


def growing_lists(function: ast.FunctionDef, loop: ast.For) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The lists that a loop adds to and that have no other name by then; and those of them that it never reads."""
    inside = set(ast.walk(loop))
    outermost = next(each for each in ast.walk(function) if _is_loop(each) and loop in ast.walk(each))
    end = getattr(outermost, "end_lineno", 0)
    uses: dict[str, set[tuple[str, bool]]] = {}
    for name, use in _uses(function):
        if name.lineno <= end:
            uses.setdefault(name.id, set()).add((use, name in inside))
    allowed = {("made", False), ("added", False), ("read", False), ("added", True), ("read", True)}
    growing = sorted(name for name, each in uses.items() if {("made", False), ("added", True)} <= each <= allowed)
    return tuple(growing), tuple(name for name in growing if ("read", True) not in uses[name])


def _is_loop(node: ast.AST) -> bool:
    return isinstance(node, (ast.For, ast.While))


def _uses(function: ast.FunctionDef) -> Iterator[tuple[ast.Name, str]]:
    """Each name, and whether a list is `made` for it there, `added` to, `read`, or something `other`."""
    kinds: dict[ast.AST, str] = {}
    for node in ast.walk(function):  # which gives a node before its parts
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                kinds |= {target: "made" for target, value in zip(targets, values) if _makes_list(value)}
            case ast.Assign([target], value) | ast.AnnAssign(target, _, value) if value and _makes_list(value):
                kinds[target] = "made"
            case ast.Attribute(target, "append" | "extend") | ast.AugAssign(target, ast.Add(), ast.List()):
                kinds[target] = "added"
            case ast.Attribute(ast.Name() as target, "insert"):
                yield target, "added"
                kinds[target] = "read"
            case ast.Subscript(target, _, ast.Load()) | ast.If(target) | ast.IfExp(target):
                kinds[target] = "read"
            case ast.Call(callee, [target, *_]) if ast.unparse(callee).rpartition(".")[2] in _READERS:
                kinds[target] = "read"
            case ast.Name():
                yield node, kinds.get(node, "other")


def _makes_list(value: ast.expr) -> bool:
    return isinstance(value, (ast.List, ast.ListComp)) or ast.unparse(value) == "list()"
