"""The map of sizes and the cost curves, as SVG images inside `data:` addresses."""

from __future__ import annotations

import warnings
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from typing import TYPE_CHECKING

import matplotlib
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from shapez3.analysis.report_model.data import Axis, Cell, Curve, SizeMap
from shapez3.results.costs import TITLES
from shapez3.results.lines import visible
from shapez3.results.words import in_units

if TYPE_CHECKING:
    from matplotlib.axis import Axis as Scale

CELL_COLOURS = {Cell.VALID: "#15936b", Cell.INVALID: "#f9d9d6", Cell.UNDECIDED: "#f3c969", Cell.EXCLUDED: "#e4e7ec"}
_CURVE_COLOURS = {"flops": "#3b5bdb", "bytes_moved": "#0c8599", "peak_bytes": "#9c36b5"}
_FAULT, _INK, _FAINT, _RULE = "#d92d20", "#1d2939", "#667085", "#e4e7ec"
_MOST_OUTLINED = 72
_LARGEST_PLOTTED = 10**300  # a float holds little more


@contextmanager
def _house_style() -> Iterator[None]:
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser sets the text, in its own fonts
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(
            {
                "svg.fonttype": "none",
                "svg.hashsalt": "shapez3",
                "text.parse_math": False,
                "font.size": 8.5,
                "text.color": _INK,
                "axes.labelcolor": _INK,
                "axes.edgecolor": _RULE,
                "axes.spines.top": False,
                "axes.spines.right": False,
                "xtick.color": _FAINT,
                "ytick.color": _FAINT,
            }
        )
        yield


def _address(figure: Figure) -> str:
    image = BytesIO()
    figure.savefig(image, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return f"data:image/svg+xml;base64,{b64encode(image.getvalue()).decode()}"


@_house_style()
def map_image(sizes: SizeMap) -> str:
    columns, rows = len(sizes.across.values), len(sizes.rows)
    tallest = 4.2 if len(set().union(*sizes.rows)) > 1 else 1.9  # one colour needs little room
    figure = Figure((4.4, min(tallest, 1.2 + 0.3 * rows) if sizes.up else 1.05), layout="constrained")
    axes = figure.subplots()
    colours = ListedColormap([CELL_COLOURS[cell] for cell in Cell])
    cells = [list(row) for row in sizes.rows]
    axes.imshow(cells, colours, vmin=-0.5, vmax=len(Cell) - 0.5, origin="lower", aspect="auto", interpolation="none")
    for count, rule in ((columns, axes.axvline), (rows, axes.axhline)):
        for n in range(1, count if count <= _MOST_OUTLINED else 0):
            rule(n - 0.5, color="white", linewidth=0.4)
    _label(axes.xaxis, sizes.across, [Cell.VALID in column for column in zip(*sizes.rows)])
    if sizes.up:
        _label(axes.yaxis, sizes.up, [Cell.VALID in row for row in sizes.rows])
    else:
        axes.set_yticks([])
    if sizes.counterexample:
        axes.plot(*sizes.counterexample, "X", color=_FAULT, mec="white", mew=0.6, ms=8, clip_on=False, zorder=5)
    return _address(figure)


def _label(scale: Scale, axis: Axis, has_valid: Sequence[bool]) -> None:
    """Label an axis, with ticks where valid stretches begin if they make a pattern, or else evenly."""
    count = len(axis.values)
    room = max(2, min(7, 40 // (len(str(axis.values[-1])) + 1)))
    starts = [n for n in range(count) if has_valid[n] and (n == 0 or not has_valid[n - 1])]
    places = starts[:: -(-len(starts) // room)] if len(starts) > 2 else []
    if not places:
        edges = [n if has_valid[n] else n - 1 for n in range(1, count) if has_valid[n] != has_valid[n - 1]]
        for place in (*edges, 0, count - 1, *(n * (count - 1) // 4 for n in (2, 1, 3))):
            places += [place] if all(abs(place - other) * (room + 2) >= count for other in places) else []
    scale.set_ticks(places, [str(axis.values[n]) for n in places])
    scale.set_label_text(visible(axis.dim), fontweight="bold")


@_house_style()
def curve_image(curve: Curve) -> str:
    figure = Figure((11.5, 2.2), layout="constrained")
    figure.get_layout_engine().set(wspace=0.06)  # type: ignore[union-attr, call-arg]
    for axes, (measure, colour) in zip(figure.subplots(1, len(_CURVE_COLOURS)), _CURVE_COLOURS.items()):
        (title, unit), costs = TITLES[measure], curve.costs.get(measure, ())
        axes.set_title(title, loc="left", color=colour, fontweight="bold", fontsize=9)
        if not costs or max(*costs, *curve.values) > _LARGEST_PLOTTED:
            axes.text(0.5, 0.5, "too large to plot" if costs else "data decides it", ha="center", color=_FAINT)
            axes.set_axis_off()
            continue
        # In the unit of the largest value, so that bytes get round ticks.
        base = 1000 if measure == "flops" else 1024
        scale = max(base**power for power in range(7) if power == 0 or base**power <= max(costs))
        across, heights = [float(value) for value in curve.values], [cost / scale for cost in costs]
        axes.plot(across, heights, "o-", color=colour, linewidth=1.4, markersize=2.5, clip_on=False)
        axes.fill_between(across, heights, color=colour, alpha=0.08, linewidth=0)
        axes.set_ylim(bottom=0)
        axes.set_xlabel(visible(curve.dim), fontweight="bold")
        axes.grid(axis="y", color=_RULE, linewidth=0.6)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:.0f}" if x < 1e6 else in_units(round(x))))
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=scale == 1, steps=[1, 2, 5, 10]))
        name = unit(scale).partition(" ")[2]
        axes.yaxis.set_major_formatter(FuncFormatter(lambda y, _, name=name: f"{y:g} {name}" if y else "0"))
    return _address(figure)
