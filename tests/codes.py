"""The finding codes that source files give."""

import ast

# The place of the code among each function's arguments.
CODE_PLACES = {
    "require": 1,
    "refuse": 0,
    "reject": 0,
    "require_between": 2,
    "agreed": 2,
    "agreed_shape": 2,
    "limit": 1,
    "doubt": 0,
}
NOTICE_PLACES = {"warn": 0, "warn_if": 1, "Notice": 0, "Finding": 0}


def codes_in(folder, places=CODE_PLACES):
    codes = set()
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and (place := places.get(getattr(node.func, "id", None))) is not None:
                codes |= {each.value for each in node.args[place : place + 1] if isinstance(each, ast.Constant)}
    return codes
