"""Reading two models with one set of options. Each option goes to the models that it can be about."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from filecmp import cmp
from pathlib import Path

from shapez3.contract.contract import Contract
from shapez3.contract.document import read_document
from shapez3.contract.overrides import Overrides, Setting
from shapez3.deployment.matching import paired_inputs, places
from shapez3.deployment.model import calls_of, inputs_of
from shapez3.language.limits import FILE_BYTES
from shapez3.load import MODEL_SUFFIXES, Loadable, load, target_of
from shapez3.symbolic import Size, symbols_in
from shapez3.trace.diagnostics import InputError, Location
from shapez3.trace.program import Dim, Variant
from shapez3.trace.walk import empty_graph


def load_pair(old: Loadable, new: Loadable, given: Overrides) -> tuple[Contract, Contract]:
    """`--assume` is about the dims of `old`. A range that is given to a dim is given to its match too."""
    if old == "-" and new == "-":
        raise InputError("standard input can hold only one of the models", Location("<stdin>"), "name a file")
    is_python = [_is_python(old), _is_python(new)]
    shared = replace(given, dims=(), assume=(), asserts=())
    plain = replace(shared, inputs=(), values=())
    if any(is_python):
        plain = replace(plain, args=(), constants=(), training=None)
    own = [replace(shared, values=()) if each else plain for each in is_python]
    first, second = load(old, own[0]), load(new, own[1])
    first, second = _with_inputs(first, second, given), _with_inputs(second, first, given)
    ours = [each for each in given.dims if _has_dim(first, each[0]) or not _has_dim(second, each[0])]
    theirs = [each for each in given.dims if each not in ours]
    first, second = _with(first, dims=ours), _with(second, dims=theirs)
    first, second = (
        _with(first, dims=list(_carried_dims(second, first, theirs)), assume=given.assume, asserts=given.asserts),
        _with(second, dims=list(_carried_dims(first, second, ours)), asserts=given.asserts),
    )
    return first, _with(second, values=list(_carried_values(first, second)))


def _is_python(source: Loadable) -> bool:
    if isinstance(source, Mapping):
        return bool(target_of(str(source.get("model", "")).strip()))
    if not isinstance(source, (str, os.PathLike)):
        return callable(source)
    name = os.fspath(source)
    if target_of(name):
        return True
    with suppress(OSError, ValueError, InputError):  # reading it in earnest tells of these
        if not name.lower().endswith(MODEL_SUFFIXES) and os.path.isfile(name) and os.path.getsize(name) <= FILE_BYTES:
            model = read_document(Path(name).read_bytes(), name).model
            return bool(model and target_of(model.text.strip(), Path(name).parent))
    return False


def _with(contract: Contract, **added: Sequence[object]) -> Contract:
    if not any(added.values()):
        return contract
    return contract.with_overrides(
        lambda old: replace(old, **{name: [*getattr(old, name), *more] for name, more in added.items()})  # type: ignore[arg-type]
    )


def _with_inputs(contract: Contract, other: Contract, given: Overrides) -> Contract:
    """A name that neither model has is left to cause its error."""

    def has(model: Contract, name: str) -> bool:
        return any(each.name == name.strip() for each in model.interface.inputs)

    inputs = [each for each in given.inputs if contract.takes_input(each[0].strip()) or not has(other, each[0])]
    contract = _with(contract, inputs=inputs)
    return _with(contract, values=[each for each in given.values if has(contract, each[0]) or not has(other, each[0])])


def _has_dim(contract: Contract, name: str) -> bool:
    return name.strip() in (*contract.dim_names, *contract.names.values())


def _carried_dims(source: Contract, target: Contract, settings: Sequence[Setting]) -> Iterator[Setting]:
    """The ranges that the settings gave the source's dims, for those of the target that are in the same places."""
    named = {name.strip() for name, _ in settings}
    dims = {dim.name: dim for dim in source.dims if {dim.name, source.names.get(dim.name)} & named}
    if not dims:
        return
    # Over open ranges, as a dim that has one value has no symbol to be known by.
    graphs = [empty_graph(Variant(each, [Dim(dim.name, 0) for dim in each.dims])) for each in (source, target)]
    pairs = list(places(inputs_of(source, graphs[0]), inputs_of(target, graphs[1])))
    pairs += zip(calls_of(source, graphs[0]), calls_of(target, graphs[1]))
    for name, own in graphs[1].sizes.items():
        beside = {_name_of(given) for given, size in pairs if size is own}
        if not any(symbols_in(own)[0] in symbols_in(size) for _, size in pairs):
            beside = {None if any(each.name == name for given, _ in pairs for each in symbols_in(given)) else name}
        if len(beside) == 1 and (dim := dims.get(beside.pop() or "")):
            yield name, _as_setting(dim)


def _name_of(size: Size) -> str | None:
    return next((symbol.name for symbol in symbols_in(size) if size is symbol.expr), None)


def _as_setting(dim: Dim) -> object:
    if dim.choices:
        return {"in": list(dim.choices)}
    return {"min": dim.low, "multiple_of": dim.step} | ({} if dim.high is None else {"max": dim.high})


def _carried_values(old: Contract, new: Contract) -> Iterator[Setting]:
    """What the old model's inputs are said to hold, where nothing is said of the new one's."""
    for a, b in paired_inputs(*(inputs_of(each, empty_graph(each)) for each in (old, new))):
        if a and b and a.dtype is b.dtype and b.value is None and b.values is None:
            if a.value and all(isinstance(item, (int, float)) for item in a.value):
                yield b.name, a.value[0] if len(a.value) == 1 else list(a.value)
            elif a.values and not symbols_in(*(end for end in a.values if end is not None)):
                yield b.name, "..".join("" if end is None else str(end) for end in a.values)


def are_one_model(old: Loadable, new: Loadable, contracts: Sequence[Contract]) -> bool:
    """Whether both are one object, one name, or files with the same bytes."""
    if old is new or (isinstance(old, (str, os.PathLike)) and old == new):
        return True
    if _is_python(old) or _is_python(new) or not all(isinstance(each, (str, os.PathLike)) for each in (old, new)):
        return False
    first, second = (each.files_read for each in contracts)
    files = list(zip(first, second))
    return len(first) == len(second) > 0 and all(a.is_file() and b.is_file() and cmp(a, b, False) for a, b in files)
