"""A result as HTML, for a notebook. It has no script, and its colours suit a light theme and a dark one."""

from __future__ import annotations

from html import escape

from shapez3.results.lines import Span, Style, visible
from shapez3.results.text import as_lines

_BOLD = "font-weight: bold"
_COLOURS = {
    Style.MARGIN: "#4c6ef5",
    Style.GOOD: "#12a36d",
    Style.BAD: "#f03e3e",
    Style.DOUBT: "#d98600",
    Style.HELP: "#1098ad",
}
_CSS = {
    Style.STRONG: _BOLD,
    Style.FAINT: "opacity: 0.75",
    # Mixed with the colour of the text, each is darker on a light ground and lighter on a dark one.
    **{style: f"{_BOLD}; color: color-mix(in srgb, {colour} 75%, currentColor)" for style, colour in _COLOURS.items()},
}


def as_html(result: object) -> str:
    text = "\n".join("".join(map(_span, line)) for line in as_lines(result)).rstrip("\n")
    return f'<pre style="white-space: pre; overflow: auto; max-height: 40em; line-height: 1.4">{text}</pre>'


def _span(span: Span) -> str:
    text = escape(visible(span.text))
    return f'<span style="{_CSS[span.style]}">{text}</span>' if span.style and text else text
