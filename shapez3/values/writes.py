"""Writes in place. A tensor is a value, so a write is recorded, and an alias works out what it holds when read."""

from __future__ import annotations

from shapez3.trace.storage import Alias, Write
from shapez3.trace.tensor import Content, Index, Item, Tensor
from shapez3.trace.tracer import branch, data_symbol
from shapez3.trace.walk import current
from shapez3.values.content import Probe, any_position, derived
from shapez3.values.operators import either


def write(target: Tensor, value: Tensor) -> None:
    """Store a value, which has the shape and the dtype of the target, in the target and in all that alias it."""
    if not _is_followed(target):
        return
    while source := _source_of(target):
        value, target = _with_part(read(source), target, value), source
    current().path.writes.append(Write(target, value))


def read(tensor: Tensor) -> Tensor:
    """The tensor as it is now: itself, or an alias that holds what has been written since it was made."""
    writes = current().path.writes
    if not writes or not _is_followed(tensor):
        return tensor
    owners = _possible_owners(tensor)
    now = _now(tensor) if any(each.owner in owners for each in writes) else tensor
    if now is tensor:
        return tensor
    memory, key = current().memory, ("alias", tensor, now)
    if key not in memory:
        alias = memory[key] = now.derive(tensor.shape, content=now.content)
        alias.name, alias.view = tensor.name, Alias(tensor)
    return memory[key]  # type: ignore[no-any-return]


def _is_followed(tensor: Tensor) -> bool:
    """Whether anything is known of its storage, which a write could make untrue."""
    return tensor.dtype.is_discrete or any(each.content or each.free for each in _possible_owners(tensor))


def _possible_owners(tensor: Tensor) -> set[Tensor]:
    found, pending = {tensor}, [tensor]
    while pending:
        if view := pending.pop().view:
            sources = {source for source in view.sources if source not in found}
            found |= sources
            pending += sources
    return found


def _source_of(tensor: Tensor) -> Tensor | None:
    """What it is a view of. The path forks where that depends on the dims."""
    return next((source for where, source in tensor.view.shared() if branch(where)), None) if tensor.view else None


def _now(tensor: Tensor) -> Tensor:
    view, source = tensor.view, _source_of(tensor)
    if view is None or source is None:
        return next((each.value for each in reversed(current().path.writes) if each.owner is tensor), tensor)
    whole = _now(source)
    if whole is source:
        return tensor
    memory, key = current().memory, ("read", tensor, whole)
    if key not in memory:
        content = whole.content and derived(
            tensor.shape, tensor.dtype, [whole], lambda probe, index: probe.element(whole, view.source_index(index))
        )
        memory[key] = whole.derive(tensor.shape, tensor.dtype, content)
    return memory[key]  # type: ignore[no-any-return]


def _with_part(whole: Tensor, part: Tensor, value: Tensor) -> Tensor:
    """The whole, with a value in place of a view of it."""
    view = part.view
    assert view

    def at(probe: Probe, index: Index) -> Item:
        found = view.own_index(index)
        if found is None:
            is_written = data_symbol(f"whether an element of `{whole.name}` is overwritten", 0, 1) == 1
            found = is_written, any_position(value.shape, real=False)
        inside, own = found
        if isinstance(inside, bool):
            return probe.element(value, own) if inside else probe.element(whole, index)
        return either(whole.dtype, inside, probe.element(value, own), probe.element(whole, index))

    is_known = whole.dtype.is_discrete or (whole.content and value.content)
    content: Content | None = derived(whole.shape, whole.dtype, [whole, value], at) if is_known else None
    result = whole.derive(content=content)
    result.from_data = whole.from_data or value.from_data
    return result
