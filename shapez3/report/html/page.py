"""Fills in the template. It escapes every value, and the page's policy lets nothing load or run but its own script."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files
from itertools import groupby

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from shapez3.analysis.report_model.data import ReportModel
from shapez3.report.html.payload import payload_of
from shapez3.results.costs import TITLES, worst_text
from shapez3.results.data import CheckResult, CostResult
from shapez3.results.lines import visible
from shapez3.results.text import check_diagnostics
from shapez3.results.words import counted, in_flops, sizes_text
from shapez3.version import __version__

_HEAVIEST = 5
# The scripts share one scope. Each uses only those before it.
_SCRIPTS = (
    "formulas dims verdicts run nearest grid units dom tasks state places "
    "trial map curves viewport graph findings inspector table main"
)
_STYLES = "theme page sizes graph"


def page_of(model: ReportModel) -> str:
    check, cost = model.check, model.cost
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, finalize=_printable
    )
    environment.filters |= {"counted": counted, "sizes": sizes_text}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    script = "\n".join(['"use strict";', *(_asset(f"scripts/{name}.js") for name in _SCRIPTS.split())])
    return environment.from_string(_asset("page.html")).render(
        model=model,
        check=check,
        version=__version__,
        style=Markup("\n".join(_asset(f"styles/{name}.css") for name in _STYLES.split())),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        payload=model.sizes and payload_of(model),
        headline=_headline(check),
        # An empty line ends each warning and each finding.
        findings=[list(lines) for is_text, lines in groupby(check_diagnostics(check), bool) if is_text],
        has_dims=model.sizes and any(dim.low != dim.high for dim in model.sizes.dims),
        figures=list(_figures(cost)) if cost else [],
        heaviest=list(_heaviest(cost)) if cost else [],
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
