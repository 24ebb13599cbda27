"""The parts of a first contract that are alike for every kind of model."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from shapez3.contract.contract import Contract
from shapez3.contract.overrides import Overrides, Setting


@dataclass(slots=True)
class Draft:
    """What has been found out about a model, as a contract writes it."""

    dims: dict[str, str]  # the free ones
    ties: Mapping[str, int | str] = field(default_factory=dict)  # what each of the others must equal
    assume: Sequence[str] = ()
    shapes: Mapping[str, list[str]] = field(default_factory=dict)  # of inputs, where not as in the file
    values: Mapping[str, str] = field(default_factory=dict)
    remark: str | None = None


def dims_and_claims(contract: Contract, overrides: Overrides, draft: Draft) -> list[str]:
    return dims_and_conditions(list(_dims(contract, by_name(overrides.dims), draft)), overrides, draft.assume)


def dims_and_conditions(dims: Sequence[str], overrides: Overrides, assume: Sequence[str] = ()) -> list[str]:
    lines = []
    if dims:
        lines += ["", "dims:  # narrow each range, as in 1..512; start it at 0 where the axis may be empty", *dims]
    for key, texts in (("assume", (*overrides.assume, *assume)), ("assert", overrides.asserts)):
        lines += ["", f"{key}:", *(f"  - {_expression(text)}" for text in texts)] if texts else []
    return lines


def bracketed(shapes: Mapping[str, list[str]]) -> dict[str, str]:
    return {name: f"[{', '.join(sizes)}]" for name, sizes in shapes.items()}


def by_name(settings: Sequence[Setting]) -> dict[str, str]:
    return {name.strip(): str(value).strip() for name, value in settings}


def _dims(contract: Contract, given: Mapping[str, str], draft: Draft) -> Iterator[str]:
    identifiers = {old: new for new, old in contract.names.items()}
    dims: dict[str, int | str] = {name: sizes for name, sizes in draft.dims.items() if name not in draft.ties}
    dims |= draft.ties
    dims |= {new: sizes for name, sizes in given.items() if (new := identifiers.get(name, name)) not in dims}
    for name, sizes in dims.items():
        notes = ["the graph needs this"] * (name in draft.ties)
        notes += [f"{json.dumps(contract.names[name])} in the model"] if name in contract.names else []
        yield f"  {name}: {sizes}" + (f"  # {'; '.join(notes)}" if notes else "")


def _expression(text: str) -> str:
    return text if re.fullmatch(r"[\w(][\w ()\[\],+*/%<>=!-]*", text) else quoted(text)


def scalar(text: str) -> str:
    return text if re.fullmatch(r"[\w./][\w./-]*", text) else quoted(text)


def quoted(text: str) -> str:
    """YAML has Python's escapes."""
    written = json.dumps(text, ensure_ascii=False)
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in written)
