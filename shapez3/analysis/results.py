"""Opens the `bounds` results that 0.1.0 pickled, which name this module. Today's results are in `shapez3.results`."""

import sys
from pathlib import Path
from typing import Any

from shapez3.results import data
from shapez3.trace import diagnostics


def _opener(kind: Any) -> type:
    """A class that turns into `kind` as it is unpickled, from the leading fields in order."""

    def restore(record: Any, state: list[Any]) -> None:
        object.__setattr__(record, "__class__", kind)
        kind.__init__(record, *state)
        if kind is data.BoundsResult and Path(record.file).suffix.lower() not in ("", ".yaml", ".yml", ".json"):
            object.__setattr__(record, "fix_style", "flags")  # which that release told by the file's name

    return type(kind.__name__, (kind,), {"__slots__": (), "__setstate__": restore})


BoundsResult, Clause, Extent, Fix = map(_opener, (data.BoundsResult, data.Clause, data.Extent, data.Fix))
Finding, Operand, Lineage, Step = map(_opener, (data.Finding, data.Operand, data.Lineage, data.Step))
Location, Notice = map(_opener, (diagnostics.Location, diagnostics.Notice))

# A pickle names its `BoundsResult` first, so this has run by the time that it names the last two.
sys.modules["shapez3.graph.source"] = sys.modules[__name__]
