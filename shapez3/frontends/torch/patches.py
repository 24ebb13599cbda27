"""The functions of PyTorch that are replaced while a model is traced, as they never reach the dispatcher whole.

Another thread that calls one meanwhile gets the original.
"""

from __future__ import annotations

import random
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial, wraps
from types import ClassMethodDescriptorType
from typing import Any

import torch

from shapez3.control.speculation import speculate
from shapez3.dialects.aten.table import find_rule
from shapez3.frontends.torch import autograd, internals, real
from shapez3.frontends.torch.context import CALL, current_call, unsupported
from shapez3.frontends.torch.dispatch import call_rule, leaves_of
from shapez3.frontends.torch.numbers import is_symbolic
from shapez3.frontends.torch.regions import run_region
from shapez3.frontends.torch.sequences import SymbolicList, SymbolicRange, SymbolicSequence
from shapez3.frontends.torch.tensors import Autograd
from shapez3.trace.tracer import doubt
from shapez3.trace.walk import Unsupported

Patch = Callable[..., Any]  # of the original function, then its arguments


def _by_rule(name: str, *arguments: Any, targets: list[torch.Tensor] | None = None, **keywords: Any) -> Any:
    rule = find_rule(name, "")
    assert rule
    tensors = [each for each in leaves_of(arguments) if isinstance(each, torch.Tensor)]
    return call_rule(name.strip("_"), rule, arguments, keywords, tensors, targets or ())


def _call_module(original: Any, module: torch.nn.Module, *arguments: Any, **keywords: Any) -> Any:
    call = current_call()
    outer = call.module
    call.module = call.module_paths.get(id(module), outer)
    work = partial(original, module, *arguments, **keywords)
    try:
        # PyTorch's plain layers seldom branch, and saving their state would take as long as their ops.
        is_plain = type(module).__module__.startswith("torch.") and not internals.has_hooks(module)
        if is_plain or call.module_paths.get(id(module)) == "":  # the model's own call is a region already
            return work()
        return run_region(work, [module, type(module).forward, arguments, keywords])
    finally:
        call.module = outer


def _is_symbolic_in(value: Any) -> bool:
    if type(value) is slice:
        return any(map(_is_symbolic_in, (value.start, value.stop, value.step)))
    if isinstance(value, SymbolicSequence):
        return True
    if isinstance(value, (list, tuple)):
        return any(map(_is_symbolic_in, value))
    return not real.is_constant(value) if isinstance(value, torch.Tensor) else is_symbolic(value)


def _index_items(index: Any) -> tuple[Any, ...]:
    """As PyTorch reads an index: a short list that holds more than numbers is a tuple, and another is a tensor."""
    is_tuple = isinstance(index, tuple) or (
        type(index) is not SymbolicRange
        and isinstance(index, list)
        and any(not isinstance(each, int) for each in index[:32])
    )
    return tuple(map(_index_item, index if is_tuple else [index]))


def _index_item(item: Any) -> Any:
    if type(item) is slice:
        return slice(*(None if end is None else _integer(end) for end in (item.start, item.stop, item.step)))
    if item is None or item is ... or isinstance(item, (bool, torch.Tensor)):
        return item
    if type(item) is SymbolicRange:
        return item.as_tensor()
    if isinstance(item, (list, tuple, range)) or (
        not is_symbolic(item) and hasattr(item, "__array__") and getattr(item, "ndim", True)
    ):
        tensor = torch.as_tensor(list(item) if isinstance(item, range) else item)
        return tensor if tensor.dtype is torch.bool else tensor.long()
    if not hasattr(item, "__index__") or isinstance(item, float):
        raise IndexError(
            "only integers, slices (`:`), ellipsis (`...`), None and long or byte Variables are valid indices"
        )
    return _integer(item)


def _integer(number: Any) -> Any:
    if isinstance(number, torch.Tensor) and not number.is_floating_point():
        number = number.item()
    if isinstance(number, (float, torch.Tensor)) or not hasattr(number, "__index__"):
        raise TypeError("slice indices must be integers or None or have an __index__ method")
    return number if is_symbolic(number) else number.__index__()


def _get_item(original: Any, tensor: torch.Tensor, index: Any) -> Any:
    if not _is_symbolic_in((tensor, index)):
        return original(tensor, index)
    items = _index_items(index)
    is_basic = not any(isinstance(each, bool) or (isinstance(each, torch.Tensor) and each.ndim) for each in items)
    return _by_rule("__getitem__" if is_basic else "__getitem_advanced__", tensor, items)


def _set_item(original: Any, tensor: torch.Tensor, index: Any, value: Any) -> None:
    if not _is_symbolic_in((tensor, index, value)) and real.may_change(tensor):
        return original(tensor, index, value)  # type: ignore[no-any-return]
    if not isinstance(value, (torch.Tensor, int, float, complex)):
        raise TypeError(f"can't assign a {type(value).__name__} to a {tensor.type()}")
    _by_rule("__setitem__", tensor, _index_items(index), value, targets=[tensor])
    return None


def _tensor_of(original: Any, data: Any, dtype: torch.dtype | None = None, *more: Any, **keywords: Any) -> Any:
    if not _is_symbolic_in(data):
        return original(data, *more, dtype=dtype, **(keywords | {"device": "cpu"}))
    if type(data) is SymbolicRange and data:
        data = data.as_tensor()
    if isinstance(data, torch.Tensor):
        result = data.to(dtype or data.dtype)
        result = result.detach().clone() if original.__name__ == "tensor" else result
    else:
        result = _by_rule("__tensor__", _listed(data), dtype)
    return result.requires_grad_() if keywords.get("requires_grad") else result


def _listed(data: Any) -> Any:
    if isinstance(data, torch.Tensor):
        return data.item()
    return [_listed(each) for each in data] if isinstance(data, (list, tuple, range)) else data


def _new_tensor(original: Any, tensor: torch.Tensor, data: Any, dtype: Any = None, **keywords: Any) -> Any:
    return torch.tensor(data, dtype=dtype or tensor.dtype, **keywords)


def _join(original: Any, tensors: Any, *arguments: Any, **keywords: Any) -> Any:
    """`cat` or `stack`, of a list whose length may be symbolic."""
    if type(tensors) is not SymbolicList:
        return original(
            list(iter(tensors)) if isinstance(tensors, SymbolicSequence) else tensors, *arguments, **keywords
        )
    axis = arguments[0] if arguments else keywords.get("dim", keywords.get("axis", 0))
    try:
        with speculate() as attempt:
            result = _by_rule("__join__", tensors, axis, original.__name__ == "stack")
            attempt.keep()
    except Unsupported:  # the sizes have no sum in closed form
        current_call().signal = None
        return original(tensors.listed(), *arguments, **keywords)
    is_recorded = bool(tensors) and autograd.is_recording([tensors[-1]])
    result.autograd = Autograd(is_recorded, not is_recorded)
    return result


def _cut(original: Any, *arguments: Any, **keywords: Any) -> Any:
    """`split`, `chunk` or `unbind`. C++ can only return a list, so pieces whose number varies are passed round it."""
    call = current_call()
    outer, call.pieces = call.pieces, []
    try:
        result = original(*arguments, **keywords)
        return call.pieces[0] if call.pieces else result
    finally:
        call.pieces = outer


def _with_data(original: Any, tensor: torch.Tensor, *arguments: Any, **keywords: Any) -> Any:
    """A method that reads a real tensor's memory."""
    if real.is_constant(tensor):
        with internals.no_dispatch():
            result = original(tensor, *arguments, **keywords)
        if original.__name__ == "numpy" and not real.may_change(tensor):
            result.flags.writeable = False
        return result
    return getattr(real.as_symbolic(tensor), original.__name__)(*arguments, **keywords)


def _apply_function(original: Any, function: Any, *arguments: Any, **keywords: Any) -> Any:
    """A custom autograd function. Its results require a gradient if an input does."""
    tensors = [each for each in arguments if isinstance(each, torch.Tensor)]
    call = current_call()
    outer, call.marks = call.marks, {}
    try:
        result, marks = original(function, *arguments, **keywords), call.marks
    finally:
        call.marks = outer
    if not autograd.is_recording(tensors):
        return result
    results = autograd.of_function(result if isinstance(result, tuple) else [result], tensors, marks)
    return tuple(results) if isinstance(result, tuple) else results[0]


def _mark(original: Any, context: Any, *tensors: torch.Tensor) -> None:
    current_call().marks[original.__name__] = tensors
    original(context, *tensors)


def _set_data(tensor: torch.Tensor, other: torch.Tensor) -> None:
    """A real tensor cannot be made to stand for another, but can be written to."""
    if CALL.get() is None or (real.may_change(tensor) and real.is_constant(other)):
        internals.DATA.__set__(tensor, other)
    elif (tensor.dtype, tensor.shape) != (other.dtype, other.shape):
        unsupported("a buffer or a constant is given `.data` of another shape or dtype", "assign the tensor itself")
    elif real.value_of(tensor) is not real.value_of(other):
        with torch.no_grad():
            tensor.copy_(other)


def _mapped(original: Any, *arguments: Any, **keywords: Any) -> None:
    unsupported("`vmap` is not followed")


def _gradient(original: Any, *arguments: Any, **keywords: Any) -> None:
    unsupported("gradients that are computed during the call are not followed")


def _seeded(original: Any, *arguments: Any, **keywords: Any) -> Any:
    """Makes or seeds a generator of Python's or NumPy's. With no seed, each call draws other numbers."""
    if all(each is None or isinstance(each, random.Random) for each in (*arguments, *keywords.values())):
        doubt("not-followed", "the model draws random numbers in Python, and only one draw was followed")
    return original(*arguments, **keywords)


_PATCHES: list[tuple[Any, str, Patch]] = [
    (torch.nn.Module, internals.MODULE_CALL, _call_module),
    (torch.Tensor, "__getitem__", _get_item),
    (torch.Tensor, "__setitem__", _set_item),
    (torch.Tensor, "new_tensor", _new_tensor),
    *((torch.Tensor, name, _with_data) for name in ("tolist", "numpy")),
    *((torch, name, _tensor_of) for name in ("tensor", "as_tensor")),
    *((torch, name, _join) for name in ("cat", "concat", "stack")),
    *((owner, name, _cut) for owner in (torch, torch.Tensor) for name in ("split", "chunk", "unbind")),
    (torch.autograd.Function, "apply", _apply_function),
    *((torch.autograd.function.FunctionCtx, name, _mark) for name in ("mark_dirty", "mark_non_differentiable")),
    (torch.autograd, "grad", _gradient),
    (random.Random, "seed", _seeded),
    (*internals.VMAP, _mapped),
    # The original fills an empty tensor, and that it fills all of it is not followed for any permutation.
    (torch.nn.utils.rnn, "invert_permutation", lambda original, order: None if order is None else order.argsort()),
]


@contextmanager
def patched() -> Iterator[None]:
    with ExitStack() as stack:
        numpy = sys.modules.get("numpy.random")
        for owner, name, patch in [*_PATCHES, *([(numpy, "default_rng", _seeded)] if numpy else [])]:
            own = vars(owner).get(name)
            stack.callback(partial(delattr, owner, name) if own is None else partial(setattr, owner, name, own))
            if isinstance(own, (classmethod, ClassMethodDescriptorType)):
                setattr(owner, name, classmethod(_replacement(partial(_call_on_class, own), patch)))
            else:
                setattr(owner, name, _replacement(getattr(owner, name), patch))
        torch.Tensor.data = property(internals.DATA.__get__, _set_data)  # type: ignore[assignment]
        stack.callback(delattr, torch.Tensor, "data")
        yield


def _call_on_class(method: Any, kind: type, /, *arguments: Any, **keywords: Any) -> Any:
    return method.__get__(None, kind)(*arguments, **keywords)


def _replacement(original: Any, patch: Patch) -> Callable[..., Any]:
    @wraps(original)
    def replacement(*arguments: Any, **keywords: Any) -> Any:
        return original(*arguments, **keywords) if CALL.get() is None else patch(original, *arguments, **keywords)

    return replacement
