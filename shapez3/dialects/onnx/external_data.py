"""Constants whose data lies outside the model's file."""

from __future__ import annotations

from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Formula
from shapez3.trace.tracer import data_symbol

EXTERNAL = 1  # a tensor's `data_location`


class Missing(Formula):
    """The content of a constant whose external data cannot be read."""

    def __init__(self, what: str, hint: str, dtype: DType) -> None:
        super().__init__(
            lambda probe, index: data_symbol(what, *dtype.limits, hint=hint) if dtype.is_discrete else None
        )
        self.what, self.hint = what, hint
