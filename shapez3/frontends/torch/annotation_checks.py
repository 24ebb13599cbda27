"""What it takes for the arguments and the result of one call to match their annotations, as jaxtyping defines it."""

from __future__ import annotations

import re
import typing
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any, NamedTuple

import torch

from shapez3.frontends.torch.numbers import is_symbolic, unwrapped, wrapped
from shapez3.frontends.torch.sequences import SymbolicList, SymbolicSequence
from shapez3.frontends.torch.type_hints import Axis, allows_dtype, axes_of, has_array, is_array, options_of
from shapez3.symbolic import Size, Truth, all_of, ite, negate
from shapez3.trace.tracer import branch


class Demand(NamedTuple):
    condition: Truth
    template: str
    arguments: tuple[object, ...]
    tensors: tuple[tuple[str, torch.Tensor], ...] = ()  # that it is about, with their names


class UnreadableError(Exception):
    """An annotation cannot be checked."""


class _Bound(NamedTuple):
    sizes: tuple[Size, ...]
    source: tuple[str, torch.Tensor]
    is_bound: Truth = True  # `#n` binds nothing where the size is 1
    broadcasts: bool = False  # of a variadic name


@dataclass
class Scope:
    """The dims of one call."""

    arguments: Mapping[str, Any]
    dims: dict[str, _Bound] = field(default_factory=dict)
    variadics: dict[str, _Bound] = field(default_factory=dict)

    def demands(self, name: str, value: Any, annotation: Any) -> Iterator[Demand]:
        """Parts of the annotation that are not about tensors are left to a type checker."""
        options = options_of(annotation)
        fitting = [each for each in options if _may_be(value, each)]
        if not all(map(has_array, fitting)):
            return
        if not fitting:
            kind = (
                "a tensor"
                if isinstance(value, torch.Tensor)
                else "None"
                if value is None
                else f"a {type(value).__name__}"
            )
            yield Demand(False, "{} is {}, which its annotation does not allow", (_quoted(name), kind))
            return
        for option in fitting[:-1]:  # the first that matches binds its dims
            trial = replace(self, dims=dict(self.dims), variadics=dict(self.variadics))
            if branch(all_of([each.condition for each in trial.demands(name, value, option)])):
                self.dims, self.variadics = trial.dims, trial.variadics
                return
        if is_array(fitting[-1]):
            yield from self._of_tensor(name, value, fitting[-1])
        else:
            yield from self._of_items(name, value, fitting[-1])

    def _of_items(self, name: str, value: Any, annotation: Any) -> Iterator[Demand]:
        origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
        items: Any = ()
        if isinstance(value, (SymbolicList, SymbolicSequence)):
            raise UnreadableError("the number of its items depends on the dims")
        if origin is tuple and parts[-1] is not ...:
            template = "{} has {} items, but is annotated with {}"
            yield Demand(len(value) == len(parts), template, (_quoted(name), len(value), len(parts)))
            items = zip(range(len(parts)), value, parts)
        elif isinstance(value, Mapping):
            items = ((repr(key), each, parts[-1]) for key, each in value.items())
        elif isinstance(value, (list, tuple)):
            items = ((n, each, parts[0]) for n, each in enumerate(value))
        for key, item, part in items:
            yield from self.demands(f"{name}[{key}]", item, part)

    def _of_tensor(self, name: str, tensor: torch.Tensor, array: Any) -> Iterator[Demand]:
        source, axes, shape = (name, tensor), axes_of(array), tuple(map(unwrapped, tensor.shape))
        if not allows_dtype(array, tensor.dtype):
            words = _quoted(name), str(tensor.dtype).removeprefix("torch."), array.dtype.__name__
            yield Demand(False, "{} is {}, but is annotated as `{}`", words, (source,))
        start = next((n for n, axis in enumerate(axes) if axis.is_variadic), None)
        extra = len(shape) - len(axes)
        if extra != 0 if start is None else extra < -1:
            wanted = len(axes) if start is None else f"at least {len(axes) - 1}"
            template = '{} has rank {}, but its annotation "{}" has rank {}'
            yield Demand(False, template, (_quoted(name), len(shape), array.dim_str, wanted), (source,))
            return
        for n, axis in enumerate(axes):
            place = n if start is None or n < start else n + extra
            if axis.text and not axis.is_variadic:
                yield from self._of_axis(source, place, shape[place], axis)
        if start is not None and axes[start].text:
            yield from self._of_variadic(source, shape[start : start + extra + 1], axes[start])

    def _of_axis(self, source: tuple[str, torch.Tensor], place: int, size: Size, axis: Axis) -> Iterator[Demand]:
        is_excused = axis.broadcasts and size == 1
        words = place, _quoted(source[0]), size, axis.text
        if axis.text.isidentifier():
            if (old := self.dims.get(axis.text)) is None:
                self.dims[axis.text] = _Bound((size,), source, negate(is_excused))
                return
            template = "axis {} of {} is {}, but is annotated as `{}`, which is {} in {}"
            holds = is_excused | negate(old.is_bound) | (size == old.sizes[0])
            yield Demand(holds, template, (*words, old.sizes[0], _quoted(old.source[0])), (source, old.source))
            bound = ite(old.is_bound, old.sizes[0], size)
            self.dims[axis.text] = _Bound((bound,), old.source, old.is_bound | negate(is_excused))
        elif axis.text.isdigit():
            yield Demand(
                is_excused | (size == int(axis.text)), "axis {} of {} is {}, but is annotated as {}", words, (source,)
            )
        elif is_excused is not True:
            wanted, is_defined = self._evaluated(axis.text)
            yield Demand(is_excused | is_defined, "`{}` uses a dim that no earlier axis gives", (axis.text,), (source,))
            template = "axis {} of {} is {}, but is annotated as `{}`, which is {}"
            yield Demand(is_excused | (size == wanted), template, (*words, wanted), (source,))

    def _evaluated(self, text: str) -> tuple[Size, Truth]:
        """The value of an expression such as `seq+{extra}`, and whether the dims in it are bound."""
        names: dict[str, Any] = {name: wrapped(each.sizes[0]) for name, each in self.dims.items()}

        def filled(field: re.Match[str]) -> str:
            value = eval(field[1], dict(self.arguments))
            if not is_symbolic(value):
                return str(value)
            names[stand_in := f"_{len(names)}"] = value
            return stand_in

        try:
            code = compile(re.sub(r"\{([^{}]*)\}", filled, text), "<annotation>", "eval")
            value = eval(code, dict(names))
            if not isinstance(value, int):  # `n/2` matches only where it is whole
                value = value.__trunc__() if value == value.__trunc__() else -1
        except Exception as error:
            raise UnreadableError(f"`{text}` raises {type(error).__name__}: {error}") from None
        return unwrapped(value), all_of(self.dims[each].is_bound for each in code.co_names if each in self.dims)

    def _of_variadic(self, source: tuple[str, torch.Tensor], sizes: tuple[Size, ...], axis: Axis) -> Iterator[Demand]:
        old = self.variadics.setdefault(axis.text, new := _Bound(sizes, source, broadcasts=axis.broadcasts))
        if old is new:
            return
        # A shape that broadcasts may be shorter than the other, and may have 1 for any size.
        pairs = list(zip_longest(sizes[::-1], old.sizes[::-1], fillvalue=1))[::-1]
        ranks_fit = (new.broadcasts or len(sizes) == len(pairs)) and (old.broadcasts or len(old.sizes) == len(pairs))
        fits = all_of((a == b) | (new.broadcasts and a == 1) | (old.broadcasts and b == 1) for a, b in pairs)
        words = axis.text, sizes, _quoted(source[0]), old.sizes, _quoted(old.source[0])
        yield Demand(ranks_fit and fits, "`*{}` is {} in {}, but {} in {}", words, (source, old.source))
        if old.broadcasts:
            self.variadics[axis.text] = new._replace(sizes=tuple(ite(a == 1, b, a) for a, b in pairs))


def _quoted(name: str) -> str:
    return f"`{name}`" if not name.startswith("return") or name[6:7] not in ("", "[") else f"the result{name[6:]}"


def _may_be(value: Any, annotation: Any) -> bool:
    """Whether a value is of the annotation's class, whatever its shape and its items."""
    if is_array(annotation):
        return isinstance(value, torch.Tensor)
    kind = typing.get_origin(annotation) or annotation
    if isinstance(value, SymbolicSequence):
        return isinstance(kind, type) and issubclass(kind, Sequence)
    try:
        return isinstance(value, (int, float) if kind is float else kind)
    except TypeError:  # `Any`, a type variable or a protocol
        return True
