"""Importing the file or the module that a model is in, apart from those of other models."""

from __future__ import annotations

import importlib
import importlib.util
import linecache
import os
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from shapez3.frontends.torch.naming import Target
from shapez3.frontends.torch.running import bad_input
from shapez3.trace.diagnostics import InputError, nearest_file, suggestion

_LIBRARIES = tuple(sysconfig.get_path(each) for each in ("stdlib", "purelib", "platlib"))
_MOST_LISTED = 12
_WORKSPACES: dict[frozenset[str], Workspace] = {}  # the latest for each set of folders


class Workspace:
    """The folders that a model imports from, and the modules that came from them.

    Those are in `sys.modules` only while the model runs, so two folders may each have a `model.py` and a `layers.py`.
    """

    def __init__(self, folders: Sequence[Path] = ()) -> None:
        paths = dict.fromkeys(map(os.path.abspath, folders))
        self._folders = [each for each in paths if os.path.isdir(each) and each not in _LIBRARIES]
        self._names = {name.removesuffix(".py") for folder in self._folders for name in _listed(folder)}
        self.modules: dict[str, ModuleType] = {}
        self._sources: dict[str, bytes | None] = {}  # of their files, when they were imported

    def take_over(self, earlier: Workspace) -> None:
        """Keep its modules if their files are the same. A file that registers an op cannot be run twice."""
        if all(_source_of(file) == source for file, source in earlier._sources.items()):
            self.modules, self._sources = dict(earlier.modules), dict(earlier._sources)

    @property
    def files(self) -> list[str]:
        return [file for each in self.modules.values() if (file := vars(each).get("__file__"))]

    @contextmanager
    def entered(self) -> Iterator[None]:
        if not self._folders:
            yield
            return
        hidden = _taken(
            {name for name in self._names & sys.modules.keys() if name in self.modules or self._would_clash(name)}
        )
        others, outer = self._names & sys.modules.keys(), (sys.argv, sys.dont_write_bytecode)
        sys.modules.update(self.modules)
        sys.path[:0], sys.argv, sys.dont_write_bytecode = self._folders, sys.argv[:1], True
        try:
            yield
        finally:
            names = (self._names & sys.modules.keys()) - others
            self.modules = _taken({*filter(self._holds, names), *self.modules})
            self._sources |= {file: _source_of(file) for file in self.files if file not in self._sources}
            sys.modules.update(hidden)
            sys.argv, sys.dont_write_bytecode = outer
            for folder in set(self._folders) & set(sys.path):
                sys.path.remove(folder)

    def _holds(self, name: str) -> bool:
        return any(os.path.dirname(place) in self._folders for place in _places_of(sys.modules[name]))

    def _would_clash(self, name: str) -> bool:
        """Whether the program that calls us has imported a module of its own by the name of one in the folders."""
        places = _places_of(sys.modules[name])
        is_here = any(
            Path(folder, file).is_file() for folder in self._folders for file in (f"{name}.py", f"{name}/__init__.py")
        )
        is_library = not places or places[0].startswith(_LIBRARIES) or name in ("__main__", "shapez3", "torch")
        return is_here and not is_library and not self._holds(name)


def _source_of(file: str) -> bytes | None:
    with suppress(OSError):
        return Path(file).read_bytes() if file.endswith(".py") else None
    return None


def _listed(folder: str) -> list[str]:
    return os.listdir(folder) if os.access(folder, os.R_OK) else []


def _places_of(module: object) -> list[str]:
    names = getattr(module, "__dict__", {})
    return [each for each in names.get("__path__") or [names.get("__file__")] if each]


def _taken(packages: set[str]) -> dict[str, ModuleType]:
    """Remove these packages from `sys.modules`, with their parts."""
    names = [name for name in list(sys.modules) if name.partition(".")[0] in packages] if packages else []
    return {name: sys.modules.pop(name) for name in names}


def workspace_of(target: Target) -> Workspace:
    file = target.file
    folders = [target.folder] if file is None else [root_of_package(file), file.parent]
    workspace, key = Workspace(folders), frozenset(map(os.path.abspath, folders))
    if key in _WORKSPACES:
        workspace.take_over(_WORKSPACES[key])
    _WORKSPACES[key] = workspace
    return workspace


def root_of_package(file: Path) -> Path:
    """The folder above the packages that a file is in."""
    folder = Path(os.path.abspath(file)).parent
    while (folder / "__init__.py").is_file() and folder.name.isidentifier():
        folder = folder.parent
    return folder


def imported(target: Target, workspace: Workspace) -> Any:
    """What the target names. The workspace has been entered."""
    file = target.file
    if file and not os.path.isfile(file):
        raise InputError(f"there is no file `{file}`", target.location, nearest_file(str(file)))
    importlib.invalidate_caches()
    linecache.checkcache()
    packages = {target.source.partition(".")[0]}
    try:
        thing = module = _file_module(file, workspace) if file else importlib.import_module(target.source)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and not file and f"{target.source}.".startswith(f"{error.name}."):
            message = f"there is no Python module `{error.name}`"
            raise InputError(message, target.location, "install it, or name a file, as in `net.py:Net`") from None
        raise bad_input(error, f"importing `{target.source}`", packages, target.location) from None
    for part in target.name.split("."):
        try:
            thing = getattr(thing, part)
        except AttributeError:
            hint = suggestion(part, dir(thing)) or _what_it_has(module)
            raise InputError(f"`{target.source}` has no `{target.name}`", target.location, hint) from None
        except (Exception, SystemExit) as error:
            raise bad_input(error, f"importing `{target}`", packages, target.location) from None
    return thing


def _file_module(file: Path, workspace: Workspace) -> ModuleType:
    path, root = Path(os.path.abspath(file)), root_of_package(file)
    parts = path.relative_to(root).with_suffix("").parts
    if len(parts) > 1 and "." not in path.stem:
        return importlib.import_module(".".join(parts).removesuffix(".__init__"))
    name = path.stem.replace(".", "_")
    while name in sys.modules or name in sys.stdlib_module_names:
        if getattr(sys.modules.get(name), "__file__", None) == str(path):
            return sys.modules[name]
        name += "_"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    workspace.modules[name] = module
    return module


def _what_it_has(module: ModuleType) -> str | None:
    own = [name for name, each in vars(module).items() if callable(each) and each.__module__ == module.__name__]
    return f"it has {', '.join(own[:_MOST_LISTED])}" if own else None
