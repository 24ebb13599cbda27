"""A report model as the JSON that the page's scripts read."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields, is_dataclass

from shapez3.analysis.report_model.data import ReportModel, Sizes
from shapez3.report.html.layout import LINE, layouts_of
from shapez3.results.costs import TITLES
from shapez3.results.diagnostic import cut_line
from shapez3.results.lines import visible
from shapez3.trace.diagnostics import Location


def payload_of(model: ReportModel) -> object:
    """Sizes go as strings, since a number of JavaScript holds only 53 bits."""
    sizes, check = model.sizes, model.check
    assert sizes and model.drawing

    def point(at: Mapping[str, int] | None) -> list[str] | None:
        return None if at is None else [str(at.get(dim.name, dim.low)) for dim in sizes.dims]

    points = [*(None for _ in check.warnings), *(point(each.counterexample) for each in check.findings)]
    views = model.drawing.views
    return _plain(
        {
            "terms": [(op, args, None if value is None else str(value)) for op, args, value in model.terms],
            "texts": model.texts,
            "dims": _dims(sizes),
            "exclusions": sizes.exclusions,
            "hazards": sizes.hazards,
            "paths": sizes.paths,
            "start": point(sizes.start),
            "example": point(model.valid.example if model.valid else None),
            "counterexample": point(check.counterexample),
            "has_provisos": bool(check.provisos or check.unchecked_indices),
            "findings": [{"node": node, "at": at} for node, at in zip(model.subjects, points)],
            "measures": {measure: title for measure, (title, _) in TITLES.items()},
            "nodes": model.nodes,
            "rows": model.rows,
            "locations": [_source(each) for each in model.locations],
            "line_height": LINE,
            "views": [
                {"title": view.title, "parent": view.parent, "at": point(view.at), "is_excerpt": view.is_excerpt}
                | _fields(layout)
                for view, layout in zip(views, layouts_of(views))
            ],
        }
    )


def _dims(sizes: Sizes) -> list[object]:
    return [
        {
            "name": dim.name,
            "low": str(dim.low),
            "high": None if dim.high is None else str(dim.high),
            "step": str(dim.step),
            "choices": dim.choices and [str(each) for each in dim.choices],
            "is_open": dim.name in sizes.open_dims,
        }
        for dim in sizes.dims
    ]


def _source(location: Location) -> object:
    before, marked, after = cut_line(location)
    return {"file": location.file, "line": location.line, "text": (before.lstrip(), marked, after)}


def _fields(record: object) -> dict[str, object]:
    assert is_dataclass(record)
    return {field.name: getattr(record, field.name) for field in fields(record)}


def _plain(value: object) -> object:
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, str):
        return visible(value)
    if isinstance(value, float):
        return round(value, 1)
    if isinstance(value, (tuple, list)):
        return [_plain(each) for each in value]
    return {key: _plain(each) for key, each in (value if isinstance(value, Mapping) else _fields(value)).items()}
