"""The one way in which a command writes a file: all at once, and over nothing that would be missed."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from shapez3.trace.diagnostics import InputError, Location

_FORCE = "choose another name, or add --force"


@dataclass(frozen=True, slots=True)
class Kind:
    """What a command writes. `is_renewable` says whether a file holds such a thing, which can be made again."""

    noun: str
    is_renewable: Callable[[Path], bool]


def _is_html(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(256).lstrip().lower().startswith((b"<!doctype html", b"<html"))


PAGE = Kind("page", _is_html)
CONTRACT = Kind("contract", lambda _: False)  # people edit theirs


class Destination:
    """A file that may be written. Make it before the work, so that a refusal comes at once.

    `reads` are the files that the run reads. `force` lets none of them be replaced, but for `original`.
    """

    def __init__(
        self, path: str | Path, kind: Kind, reads: Iterable[str | Path], force: bool, original: str | None = None
    ) -> None:
        self.path, self._noun, self._place = Path(path), kind.noun, Location(str(path))
        with self.reporting():
            if not self.path.parent.is_dir():
                raise InputError(f"cannot write the {kind.noun}: there is no folder `{self.path.parent}`", self._place)
            if self.path.is_dir() or str(path).endswith(("/", os.sep)):
                raise InputError("this is a folder", self._place, f"give the {kind.noun} the name of a file")
            if original is not None and same_file(self.path, original):
                if not force:
                    raise InputError(f"this is the {kind.noun} that is being read", self._place, _FORCE)
            elif any(same_file(self.path, each) for each in reads):
                message = f"the {kind.noun} would take the place of a model's own file, which is being read"
                raise InputError(message, self._place, "choose another name")
            elif not force and not self.is_stream and self.path.exists():
                self._refuse_loss(kind)

    def _refuse_loss(self, kind: Kind) -> None:
        if not os.access(self.path, os.W_OK):
            raise InputError("the file is read-only", self._place, _FORCE)
        if self.path.stat().st_size and not kind.is_renewable(self.path):
            message = f"the {kind.noun} would take the place of a file that holds something else"
            raise InputError(message, self._place, _FORCE)

    @property
    def is_stream(self) -> bool:
        """Whether it is a pipe or a device, which is written to and not replaced. `/dev/stdout` may lead to a file."""
        return self.path.exists() and (not self.path.is_file() or self.path.parent in (Path("/dev"), Path("/dev/fd")))

    def write(self, data: bytes) -> None:
        with self.reporting(), self.path.open("wb") if self.is_stream else _replacing(self.path) as stream:
            stream.write(data)

    def copy_beside(self, source: Path, name: str) -> None:
        """Copy a file that this one needs to `name`, which is relative to its folder."""
        copy = self.path.parent / name
        with self.reporting():
            copy.parent.mkdir(parents=True, exist_ok=True)
            with source.open("rb") as original, _replacing(copy) as stream:
                shutil.copyfileobj(original, stream)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turn what the file system refuses into bad input."""
        try:
            yield
        except OSError as error:
            raise InputError(f"cannot write the {self._noun}: {error.strerror}", self._place) from None


def same_file(first: str | Path, second: str | Path) -> bool:
    """Whether two names lead to one file, or would once it exists."""
    if "\0" in f"{first}{second}":
        return False
    if os.path.exists(first) and os.path.exists(second):
        return os.path.samefile(first, second)
    return os.path.realpath(first) == os.path.realpath(second)


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a draft and rename it, so that a full disk or Ctrl-C leaves what was there.

    A symbolic link is itself replaced: what it leads to may be shared, as a blob in a cache is.
    """
    mode = path.stat().st_mode & 0o777 if path.exists() else None
    draft = path.with_name(f".shapez3-{os.urandom(8).hex()}")
    try:
        with open(
            draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o666 if mode is None else 0o600)
        ) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if mode is not None:
            draft.chmod(mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
