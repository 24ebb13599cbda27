"""Fills in the template. It escapes every value, and the page's policy lets nothing load or run but its own script."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from shapez3.analysis.report_model.data import Cell, ReportModel, SizeMap
from shapez3.report.html.layout import LINE, layout_of
from shapez3.report.html.plots import CELL_COLOURS, curve_image, map_image
from shapez3.results.costs import TITLES, worst_text
from shapez3.results.data import CheckResult, CostResult
from shapez3.results.lines import visible
from shapez3.results.text import check_diagnostics
from shapez3.results.words import counted, in_flops, sizes_text
from shapez3.version import __version__

_CELL_WORDS = {Cell.VALID: "valid", Cell.INVALID: "fails", Cell.UNDECIDED: "not decided", Cell.EXCLUDED: "assumed away"}
_HEAVIEST = 5


def page_of(report_model: ReportModel) -> str:
    check, sizes, cost = report_model.check, report_model.size_map, report_model.cost
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, finalize=_printable
    )
    environment.filters |= {"counted": counted, "sizes": sizes_text, "printable": visible}
    script = _asset("page.js")
    return environment.from_string(_asset("page.html")).render(
        report_model=report_model,
        check=check,
        version=__version__,
        style=Markup(_asset("page.css")),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        headline=_headline(check),
        findings=list(check_diagnostics(check))[:-1],
        layouts=[layout_of(view) for view in report_model.drawing.views] if report_model.drawing else [],
        line_height=LINE,
        map_image=sizes and map_image(sizes),
        map_key=sizes and list(_key(sizes)),
        map_notes=sizes and list(_coverage(sizes)),
        figures=list(_figures(cost)) if cost else [],
        heaviest=list(_heaviest(cost)) if cost else [],
        curves=[(curve, curve_image(curve)) for curve in report_model.curves],
    )


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _printable(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.1f}"
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _headline(check: CheckResult) -> str:
    if check.verdict == "proved":
        return "Valid at every allowed size"
    if check.verdict == "unknown":
        return "Neither proved nor refuted"
    where = sizes_text(check.counterexample or {})
    return f"Fails {'first ' if check.minimal else ''}at {where}" if where else "Fails"


def _key(sizes: SizeMap) -> Iterator[tuple[str, str]]:
    return ((CELL_COLOURS[cell], _CELL_WORDS[cell]) for cell in Cell if any(cell in row for row in sizes.rows))


def _coverage(sizes: SizeMap) -> Iterator[str]:
    for coverage, opening in (("window", "A close-up of"), ("sample", "Evenly spaced values of")):
        axes = [axis for axis in (sizes.up, sizes.across) if axis and axis.coverage == coverage]
        if axes:
            yield f"{opening} {' and '.join(f'{axis.dim} in {axis.values[0]}..{axis.values[-1]}' for axis in axes)}."


def _figures(cost: CostResult) -> Iterator[tuple[str, str, str, str]]:
    """Each cost's title, its worst value, where that is, and its formula."""
    for measure, figure in cost.figures.items():
        title, unit = TITLES[measure]
        where = f"at {sizes_text(figure.at)}" if figure.at and not figure.text.isdigit() else ""
        yield title, worst_text(figure, unit), where, "at most " * figure.formula_is_bound + figure.text


def _heaviest(cost: CostResult) -> Iterator[tuple[str, str, float]]:
    """Ops, with their FLOPs and their percentage of the known total."""
    total = sum(share.flops or 0 for share in cost.shares)
    for share in cost.shares[:_HEAVIEST]:
        if share.flops:
            yield share.name, in_flops(share.flops), 100 * share.flops / total
