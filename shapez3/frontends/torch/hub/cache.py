"""A decoder's cache of keys and values: one that holds `past` tokens goes in, and the one that comes out is kept."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from typing import Any, NamedTuple

import torch
from torch.utils._pytree import tree_leaves, tree_map_only
from transformers import cache_utils
from transformers.modeling_outputs import BaseModelOutput

from shapez3.frontends.torch.arguments import Parameters
from shapez3.frontends.torch.context import CALL
from shapez3.frontends.torch.dispatch import Mode
from shapez3.frontends.torch.heap import Snapshot
from shapez3.frontends.torch.internals import DispatchMode, Operator
from shapez3.frontends.torch.numbers import unwrapped, wrapped
from shapez3.frontends.torch.running import described
from shapez3.frontends.torch.tensors import SymbolicTensor
from shapez3.symbolic import minimum
from shapez3.trace.diagnostics import InputError, Location
from shapez3.trace.tracer import hold

_ARGUMENTS = ("cache", "past_key_values", "cache_params")  # the name differs between releases
PLACEHOLDER = {"shape": ["batch", "past"], "dtype": "bool"}  # one element for each token in the cache
_LABEL = "(the cache)"
_KINDS = (cache_utils.DynamicLayer, cache_utils.DynamicSlidingWindowLayer)
_WITHOUT = "leave out `past`, to check a call with no cache"
_LARGEST_RESULT = 2**22  # elements; what is larger, at one token, is made of weights


class _Entry(NamedTuple):
    """What a layer keeps of each token, as its keys or as its values."""

    heads: int
    width: int
    dtype: torch.dtype


def argument_of(model: Any) -> str | None:
    """The name under which `forward` takes a cache."""
    names = Parameters(model).names
    return next((each for each in _ARGUMENTS if each in names), None)


class FilledCache:
    """Puts a cache in the place of the placeholder among a call's arguments."""

    def __init__(self, model: Any, place: Location) -> None:
        title = f"`{type(model).__name__}`"
        if (argument := argument_of(model)) is None:
            raise InputError(f"{title} takes no cache of keys and values", place, _WITHOUT)
        self.argument, self._config = argument, model.config
        try:
            layers = _layers(_after_one_token(model))
        except Exception as error:
            message = f"cannot tell what {title} keeps in its cache, as a call at one token raises {described(error)}"
            raise InputError(message, place, _WITHOUT) from None
        if not layers:
            raise InputError(f"{title} keeps no cache of keys and values", place, _WITHOUT)
        for kind in (type(each) for each in layers if type(each) not in _KINDS):
            message = f"{title} has a cache of the kind `{kind.__name__}`, which shapez3 cannot fill"
            raise InputError(message, place, f"only keys and values are supported, whole or in a window; {_WITHOUT}")
        if any(each.is_sliding and each.sliding_window < 2 for each in layers):  # the library then keeps every token
            raise InputError(f"{title} has a window of one token, whose cache shapez3 cannot fill", place, _WITHOUT)
        self._layers = [
            (each.sliding_window if each.is_sliding else None, [_entry(each.keys), _entry(each.values)])
            if each.is_initialized
            else (None, [])
            for each in layers
        ]

    def __call__(self, arguments: dict[str, Any]) -> dict[str, Any]:
        placeholder = arguments[self.argument]
        cache = cache_utils.DynamicCache()
        with Mode() if isinstance(placeholder, SymbolicTensor) else nullcontext():  # type: ignore[no-untyped-call]
            cache.layers += [_filled(placeholder, window, entries) for window, entries in self._layers]
        _hold(cache)
        if self._config.is_encoder_decoder:
            cache = cache_utils.EncoderDecoderCache(cache, cache_utils.DynamicCache())
        return {"use_cache": True, **arguments, self.argument: cache}


def _entry(states: torch.Tensor) -> _Entry:
    return _Entry(states.shape[1], states.shape[-1], states.dtype)


def _filled(placeholder: torch.Tensor, window: int | None, entries: list[_Entry]) -> Any:
    layer = cache_utils.DynamicLayer() if window is None else cache_utils.DynamicSlidingWindowLayer(window)
    if entries:
        batch, past = placeholder.shape[0], placeholder.shape[-1]
        length = past if window is None else wrapped(minimum(unwrapped(past), window - 1))
        make = placeholder.new_empty if isinstance(placeholder, SymbolicTensor) else placeholder.new_zeros
        states = [make((batch, each.heads, length, each.width), dtype=each.dtype) for each in entries]
        layer.lazy_initialization(*states)
        layer.keys, layer.values = states
        if window is not None:
            layer.cumulative_length = past
    return layer


def keep_cache(model: torch.nn.Module, arguments: Any, result: Any) -> None:
    """A forward hook. The cache that a call returns is no output, but it takes memory to the end."""
    _hold(_cache_in(result))


def _cache_in(result: Any) -> Any:
    parts = result.values() if isinstance(result, Mapping) else result if type(result) is tuple else ()
    return next((each for each in parts if isinstance(each, cache_utils.Cache)), None)


def _hold(cache: Any) -> None:
    if CALL.get(None):
        hold([each.as_written for each in _tensors(cache) if isinstance(each, SymbolicTensor)], label=_LABEL)


def _tensors(cache: Any) -> Iterator[Any]:
    if isinstance(cache, cache_utils.EncoderDecoderCache):
        yield from _tensors(cache.self_attention_cache)
        yield from _tensors(cache.cross_attention_cache)
    else:
        yield from tree_leaves([vars(each) for each in getattr(cache, "layers", ())])


def _layers(cache: Any) -> list[Any]:
    """A cache of a model's own class counts as a layer of an unknown kind."""
    cache = getattr(cache, "self_attention_cache", cache)
    return [] if cache is None else cache.layers if type(cache) is cache_utils.DynamicCache else [cache]


def _after_one_token(model: Any) -> Any:
    """The configuration does not say what each layer keeps, so the decoder is asked."""
    token = torch.zeros(1, 1, dtype=torch.long)
    arguments: dict[str, Any] = {"input_ids": token}
    if model.config.is_encoder_decoder:
        encoder = getattr(model.get_encoder(), "config", model.config)
        encoded = torch.zeros(1, 1, encoder.hidden_size, dtype=model.dtype)
        arguments = {"decoder_input_ids": token, "encoder_outputs": BaseModelOutput(encoded)}
    snapshot = Snapshot([model])
    try:
        with torch.no_grad(), _Weightless():  # type: ignore[no-untyped-call]
            return _cache_in(model(**arguments, use_cache=True))
    finally:
        snapshot.restore()


class _Weightless(DispatchMode):  # type: ignore[no-untyped-call]
    """An op on a weight that was left out gives zeros, so that the rest can run on the CPU."""

    def __torch_dispatch__(self, op: Operator, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        given = arguments, keywords or {}
        if any(isinstance(each, torch.Tensor) and each.is_meta for each in tree_leaves(given)):
            given = tree_map_only(torch.Tensor, lambda each: each.to("meta"), given)
        result = op(*given[0], **given[1])
        return result if op.is_view else tree_map_only(torch.Tensor, _with_data, result)


def _with_data(tensor: torch.Tensor) -> torch.Tensor:
    return torch.zeros_like(tensor, device="cpu") if tensor.is_meta and tensor.numel() <= _LARGEST_RESULT else tensor
