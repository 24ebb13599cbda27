"""Exit statuses."""

from collections.abc import Iterable
from enum import IntEnum


class Status(IntEnum):
    PROVED = 0
    REFUTED = 1
    BAD_INPUT = 2
    UNKNOWN = 3
    CRASHED = 4


_MILDEST_FIRST = (Status.PROVED, Status.UNKNOWN, Status.REFUTED, Status.BAD_INPUT, Status.CRASHED)


def gravest(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=_MILDEST_FIRST.index, default=Status.PROVED)


def of_answer(any_valid: bool, exact: bool) -> Status:
    """For the commands that describe the valid sizes rather than give a verdict."""
    if not any_valid:
        return Status.REFUTED
    return Status.PROVED if exact else Status.UNKNOWN
