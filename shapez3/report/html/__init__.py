"""A report model as one HTML page. Its modules need the `report` extra; this one does not."""

from importlib.util import find_spec

_LIBRARIES = ("jinja2", "pygraphviz")


def missing_libraries() -> list[str]:
    return [name for name in _LIBRARIES if find_spec(name) is None]
