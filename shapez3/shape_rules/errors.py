"""The error that a rule raises for a call that no sizes could mend."""

from __future__ import annotations


class ArgumentError(Exception):
    """A call that is wrong whatever the sizes, such as an unknown mode: a mistake in the spec, not a finding."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message, self.hint = message, hint
