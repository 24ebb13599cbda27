"""All use of PyTorch's private names, so that a new version of it is met in one place."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, NamedTuple, TypeAlias, TypeVar

import torch
from torch.utils._python_dispatch import TorchDispatchMode

Operator: TypeAlias = Any  # one overload of an op, as the dispatcher passes it
T = TypeVar("T", bound=torch.Tensor)

MODULE_CALL = "_call_impl"  # the method of a module that runs its hooks and `forward`
ARGUMENT_PARSER = "python_arg_parser.h"  # the C++ file that asks for a plain number where an op takes no symbol
NO_TORCH_FUNCTION: Any = torch._C._disabled_torch_function_impl
DATA: Any = vars(torch._C.TensorBase)["data"]  # the descriptor of `tensor.data`
VMAP = (torch._functorch.apis, "vmap_impl")  # what each way to call `vmap` comes to
_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd


class DispatchMode(TorchDispatchMode):  # type: ignore[no-untyped-call]
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise the first op imports the compiler, which takes seconds."""
        return False


def below_autograd() -> AbstractContextManager[object]:
    """Inside, an op such as `linear` reaches a mode whole, and not as the ops that autograd would make of it."""
    return torch._C._AutoDispatchBelowADInplaceOrView()


def no_dispatch() -> AbstractContextManager[object]:
    """Inside, ops on real tensors run as they would without a mode."""
    return torch._C._DisableTorchDispatch()


def tensor_without_data(kind: type[T], dtype: torch.dtype) -> T:
    """A tensor on the CPU whose sizes and strides C++ asks the mode for."""
    return torch.Tensor._make_wrapper_subclass(kind, (0,), dtype=dtype, dispatch_sizes_strides_policy="sizes")


def mark_as_parameter(tensor: torch.Tensor) -> None:
    """Makes it an instance of `nn.Parameter`."""
    tensor._is_param = True


def storage_of(tensor: torch.Tensor) -> int:
    """A number that the tensors which share a storage have in common."""
    return torch._C._storage_id(tensor)  # type: ignore[attr-defined, no-any-return]


def owns_memory(tensor: torch.Tensor) -> bool:
    """False where it is shared with an array of NumPy's."""
    return tensor.untyped_storage().resizable()


def parameters_of(module: torch.nn.Module) -> dict[str, Any]:
    return module._parameters


def buffers_of(module: torch.nn.Module) -> dict[str, Any]:
    return module._buffers


def has_hooks(module: torch.nn.Module) -> bool:
    return bool(module._forward_hooks or module._forward_pre_hooks)


class Schema(NamedTuple):
    namespace: str
    name: str
    overload: str
    arguments: tuple[str, ...]
    written: tuple[int, ...]  # the places of the arguments that it changes
    outs: tuple[str, ...]  # the keywords among those, which receive its results
    returns_list: bool
    is_random: bool


@cache
def schema_of(operator: Operator) -> Schema:
    schema = operator._schema
    written = [(n, each) for n, each in enumerate(schema.arguments) if each.alias_info and each.alias_info.is_write]
    namespace, _, name = schema.name.partition("::")
    return Schema(
        namespace,
        name,
        schema.overload_name,
        tuple(each.name for each in schema.arguments),
        tuple(n for n, _ in written),
        tuple(each.name for _, each in written if each.kwarg_only),
        len(schema.returns) == 1 and isinstance(schema.returns[0].type, torch.ListType),
        torch.Tag.nondeterministic_seeded in operator.tags,
    )


@cache
def composite_of(operator: Operator) -> Callable[..., Any] | None:
    """The C++ function that a CPU runs for an op which is made of others, if it is."""
    name = operator.name()
    if not torch._C._dispatch_has_kernel(name) or torch._C._dispatch_has_kernel_for_dispatch_key(name, "CPU"):
        return None
    if not torch._C._dispatch_has_kernel_for_dispatch_key(name, _COMPOSITE):
        return None
    return lambda *arguments, **keywords: operator._op_dk(_COMPOSITE, *arguments, **keywords)
