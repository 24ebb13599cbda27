"""Which files a run checks: those in folders, less what is excluded or is no spec."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from shapez3.contract.outline import outline_of
from shapez3.load import DOCUMENT_SUFFIXES, Loadable, is_model, models_named_by
from shapez3.results.problem import Problem
from shapez3.trace.diagnostics import InputError, Location


class Search:
    """Finds what to check, and keeps what it left out. `exclude` holds glob patterns."""

    def __init__(self, exclude: Iterable[str] = ()) -> None:
        self._patterns = [os.path.normpath(pattern) for pattern in exclude]
        self.skipped: list[str] = []  # plainly no specs
        self.excluded: list[str] = []

    def among(self, sources: Iterable[Loadable]) -> list[Loadable | Problem]:
        """The sources, with each folder replaced by the files in it."""
        found: list[Loadable | Problem] = []
        for source in sources:
            if not isinstance(source, (str, os.PathLike)):
                found.append(source)
            elif not self._excludes(Path(source)):
                found += self._files_in(Path(source)) if os.path.isdir(source) else [source]
        if self.excluded and not found:
            file = self.excluded[0]
            return [Problem(file, "every file is excluded", Location(file), "narrow the patterns of --exclude")]
        return found

    def affected_by(self, changed: Sequence[str]) -> list[Loadable | Problem]:
        """The changed specs; and for a changed model its contracts below the current folder, or else itself."""
        paths = [path for path in map(Path, changed) if not self._excludes(path)]
        found: list[Loadable | Problem] = self.among([path for path in paths if path.is_dir()])
        specs = self._specs([path for path in paths if _is_text(path)])
        models = {os.path.realpath(path): path for path in paths if not (_is_text(path) or path.is_dir())}
        covered: set[str] = set()
        for path in self._walk(Path(), []) if models else ():
            outline = (_is_text(path) and outline_of(path)) or {}
            if not (written := "".join(outline.get(key, "") for key in ("model", "models", "loop"))):
                continue
            named = _models_of(path)
            # A contract that cannot be read may be the model's too, and its error must be seen.
            if named & models.keys() or (not named and any(each.name in written for each in models.values())):
                specs.append(path)
                covered |= named
        files = [*specs, *(path for model, path in models.items() if model not in covered and path.suffix != ".py")]
        return found + list({os.path.abspath(file): str(file) for file in files}.values())

    def _files_in(self, folder: Path) -> Sequence[str | Problem]:
        """Specs, contracts, and the models that have no contract there."""
        problems: list[Problem] = []
        paths = sorted(self._walk(folder, problems))
        specs = self._specs([path for path in paths if _is_text(path)])
        models = [path for path in paths if not _is_text(path)]
        covered = {model for spec in specs for model in _models_of(spec)} if models else set()
        files = sorted([*specs, *(model for model in models if os.path.realpath(model) not in covered)])
        hint = "it is searched for ONNX models, and for specs and contracts in .yaml, .yml and .json files"
        return [*map(str, files), *problems] or [
            Problem(str(folder), "the folder has no models", Location(str(folder)), hint)
        ]

    def _specs(self, paths: Sequence[Path]) -> list[Path]:
        is_spec = {path: outline_of(path) is not None for path in paths}
        self.skipped += [str(path) for path in paths if not is_spec[path]]
        return [path for path in paths if is_spec[path]]

    def _walk(self, root: Path, problems: list[Problem]) -> Iterator[Path]:
        """Models and what may be specs, hidden ones aside. A folder is entered once, by its own name if it can be."""
        seen = {str(above) for above in root.resolve().parents}  # a link to one of these leads back here
        waiting = deque([root])
        while waiting:
            folder = waiting.popleft()
            if (real := os.path.realpath(folder)) in seen:
                continue
            seen.add(real)
            try:
                paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
            except OSError as error:
                problems.append(
                    Problem(str(folder), f"cannot read the folder: {error.strerror}", Location(str(folder)))
                )
                continue
            for path in paths:
                if os.path.isdir(path):
                    if not self._excludes(path):
                        (waiting.append if path.is_symlink() else waiting.appendleft)(path)
                elif (_is_text(path) or is_model(path)) and not self._excludes(path):
                    yield path

    def _excludes(self, path: Path) -> bool:
        """Whether a pattern matches a run of the path's parts, or its absolute form. If so, the path is noted."""
        if not self._patterns:
            return False
        parts = path.parts
        runs = [os.path.join(*parts[start:end]) for end in range(1, len(parts) + 1) for start in range(end)]
        dotted = [os.path.join(os.curdir, run) for run in runs]  # so that `**/x` matches `x`
        names = [*runs, *dotted, os.path.abspath(path)] if parts else []
        if matches := any(fnmatch(name, pattern) for name in names for pattern in self._patterns):
            self.excluded.append(str(path))
        return matches


def _is_text(path: Path) -> bool:
    """Whether it is named as a spec is. A model may be in JSON too."""
    return path.suffix.lower() in DOCUMENT_SUFFIXES and not is_model(path)


def _models_of(spec: Path) -> set[str]:
    with suppress(InputError):  # checking it will say so
        return set(map(os.path.realpath, models_named_by(spec)))
    return set()
