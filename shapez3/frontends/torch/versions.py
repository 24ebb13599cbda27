"""The versions of PyTorch that are supported. This needs no PyTorch."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from shapez3.trace.diagnostics import InputError, Location

SUPPORTED = ("2.13", "2.14")


@contextmanager
def blaming_version(version: str, place: Location | None = None) -> Iterator[None]:
    """Another version may work. If it does not, that is told in place of a fault of our own."""
    try:
        yield
    except Exception as error:
        if isinstance(error, InputError) or ".".join(version.split(".")[:2]) in SUPPORTED:
            raise
        message = f"shapez3 does not work with PyTorch {version}: {type(error).__name__}: {error}"
        raise InputError(message, place, f"install PyTorch {' or '.join(SUPPORTED)}") from None
