"""The tensors that the model's code is given. They have no data: each stands for one of the tracer's own."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch.nn.parameter import UninitializedParameter

from shapez3.frontends.torch import demands, internals
from shapez3.frontends.torch.context import current_call, entry, unsupported
from shapez3.frontends.torch.numbers import float_result, plain_int, wrapped
from shapez3.frontends.torch.sequences import SymbolicSequence
from shapez3.shape_rules.strides import is_contiguous
from shapez3.symbolic import Size, all_of, product
from shapez3.trace.dtypes import DTYPE_NAMES, DType
from shapez3.trace.storage import is_row_major, strides_of
from shapez3.trace.tensor import Strides, Tensor
from shapez3.trace.tracer import branch, data_symbol, known, settle
from shapez3.values.content import Probe
from shapez3.values.writes import read

DTYPES: dict[torch.dtype, DType] = {
    kind: dtype for name, dtype in DTYPE_NAMES.items() if isinstance(kind := getattr(torch, name, None), torch.dtype)
}
TORCH_DTYPES = {dtype: kind for kind, dtype in DTYPES.items()}
_MOST_LISTED = 4096  # elements that `tolist` gives
_aten = torch.ops.aten


class Autograd(NamedTuple):
    """What autograd would know of a tensor. It is not running, but what it would refuse counts."""

    requires_grad: bool = False
    is_leaf: bool = True
    base: SymbolicTensor | None = None  # that it is a view of
    restriction: str | None = None  # why that view may not be changed while gradients are recorded
    version: int = 0  # how often it has been changed in place; of a view, how often its base had been


class Shape(tuple[Any, ...]):
    """Passes for a `torch.Size`, whose `numel` would need plain integers."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return torch.Size

    def numel(self) -> Any:
        return math.prod(self)

    def __getitem__(self, place: Any) -> Any:
        part = super().__getitem__(place)
        return Shape(part) if type(place) is slice else part

    def __add__(self, other: Any) -> Shape:
        return Shape(super().__add__(other))

    def __radd__(self, other: Any) -> Shape:
        return Shape(other + tuple(self)) if isinstance(other, tuple) else NotImplemented

    def __repr__(self) -> str:
        return f"torch.Size({list(self)})"


class SymbolicTensor(torch.Tensor):
    stands_for: Tensor
    autograd: Autograd
    made_in: object  # the call

    __torch_function__ = internals.NO_TORCH_FUNCTION

    @staticmethod
    def of(tensor: Tensor, autograd: Autograd = Autograd()) -> SymbolicTensor:  # noqa: B008
        if tensor.dtype not in TORCH_DTYPES:
            unsupported(f"PyTorch has no tensors of {tensor.dtype}")
        result = internals.tensor_without_data(SymbolicTensor, TORCH_DTYPES[tensor.dtype])
        result.stands_for, result.autograd, result.made_in = tensor, autograd, current_call()
        return result

    @classmethod
    def __torch_dispatch__(cls, operator: Any, *arguments: Any, **keywords: Any) -> Any:  # type: ignore[override]
        unsupported(f"`{operator}` is called where PyTorch's dispatch is turned off")

    @property
    def as_written(self) -> Tensor:
        """What it stands for, with what has been written to it."""
        if self.made_in is not current_call():
            unsupported("a tensor that was kept from an earlier run is used")
        return read(self.stands_for)

    @property
    def shape(self) -> Any:  # type: ignore[override]
        sizes = self.stands_for.shape
        return torch.Size(sizes) if all(type(each) is int for each in sizes) else Shape(map(wrapped, sizes))  # type: ignore[arg-type]

    def size(self, dim: Any = None) -> Any:
        return self.shape if dim is None else wrapped(self.stands_for.shape[self._axis(dim)])

    def _axis(self, dim: Any) -> int:
        rank, axis = self.stands_for.rank, int(dim)
        if not -rank <= axis < rank:
            raise IndexError(
                f"Dimension out of range (expected to be in range of [{-rank}, {rank - 1}], but got {axis})"
            )
        return axis

    def dim(self) -> int:
        return self.stands_for.rank

    ndimension, ndim = dim, property(dim)

    def numel(self) -> Any:
        return wrapped(product(self.stands_for.shape))

    nelement = numel

    @property
    def nbytes(self) -> Any:  # type: ignore[override]
        return self.numel() * self.element_size()

    @entry
    def known_strides(self) -> Strides:
        strides = strides_of(self.stands_for)
        if strides is None:
            unsupported(f"the strides of `{self.stands_for.name}` are not known", "call `.contiguous()` on it first")
        return strides

    @entry
    def stride(self, dim: Any = None) -> Any:
        """Where a size is 0 or 1, the stride has no effect, and PyTorch's depends on the tensor's history."""
        tensor, strides = self.stands_for, list(self.known_strides())
        is_full = all_of(size >= 1 for size in tensor.shape)
        for axis, size in enumerate(tensor.shape):
            if not known(is_full & ((is_row_major(tensor) and tensor.view is None) or size >= 2)):
                any_stride = data_symbol("the stride of an axis of size 0 or 1", 0, None, key=("stride", tensor, axis))
                strides[axis] = strides[axis] if branch(is_full & (size >= 2)) else any_stride
        return tuple(map(wrapped, strides)) if dim is None else wrapped(strides[self._axis(dim)])

    @entry
    def is_contiguous(self, memory_format: torch.memory_format = torch.contiguous_format) -> bool:
        tensor = self.stands_for
        order = None if memory_format is torch.contiguous_format else (0, *range(2, tensor.rank), 1)
        if order and tensor.rank != (4 if memory_format is torch.channels_last else 5):
            return False
        return (order is None and is_row_major(tensor)) or branch(
            is_contiguous(tensor.shape, self.known_strides(), order)
        )

    def contiguous(self, memory_format: torch.memory_format = torch.contiguous_format) -> Any:
        if memory_format is torch.contiguous_format and is_row_major(self.stands_for):
            return self
        return _aten.contiguous.default(self, memory_format=memory_format)

    @property
    def requires_grad(self) -> bool:
        state = self.autograd
        return state.requires_grad or (state.base is not None and state.base.autograd.requires_grad)

    @requires_grad.setter
    def requires_grad(self, is_required: bool) -> None:
        if is_required and self.stands_for.dtype.is_discrete:
            raise RuntimeError("only Tensors of floating point dtype can require gradients")
        if not is_required and not self.is_leaf:
            raise RuntimeError("you can only change requires_grad flags of leaf variables.")
        if self.is_leaf:
            self.autograd = Autograd(is_required)

    def requires_grad_(self, requires_grad: bool = True) -> Any:
        self.requires_grad = requires_grad
        return self

    @property
    def is_leaf(self) -> bool:  # type: ignore[override]
        return not self.requires_grad or (self.autograd.is_leaf and self.autograd.base is None)

    @property
    def grad_fn(self) -> None:  # type: ignore[override]
        if not self.is_leaf:
            unsupported("`.grad_fn` of a tensor that is not a leaf is not followed")

    @property
    def data(self) -> Any:
        return self.detach()

    @data.setter
    def data(self, other: Any) -> None:
        source: Any = (
            other if isinstance(other, SymbolicTensor) else self.new_empty(()).new_empty(other.shape, dtype=other.dtype)
        )
        if source.dtype is not self.dtype:
            unsupported("`.data` is given another dtype")
        self.stands_for = source.stands_for

    def register_hook(self, hook: Any) -> Any:
        if not self.requires_grad:
            raise RuntimeError("cannot register a hook on a tensor that doesn't require gradient")
        return torch.utils.hooks.RemovableHandle(__import__("collections").OrderedDict())

    def retain_grad(self) -> None:
        self.register_hook(None)

    @entry
    def item(self) -> Any:
        tensor = self.as_written
        if not branch(tensor.numel == 1):
            raise RuntimeError(f"a Tensor with {self.numel()} elements cannot be converted to Scalar")
        return _element(tensor, (0,) * tensor.rank)

    @entry
    def tolist(self) -> Any:
        tensor = self.as_written
        if tensor.rank and not isinstance(settle(tensor.shape[0]), int):
            return SymbolicSequence(tensor.shape[0], lambda place: self[place].tolist(), list)
        if not known(tensor.numel <= _MOST_LISTED):
            unsupported(f"`.tolist()` of more than {_MOST_LISTED:,} elements is not followed")

        def nested(index: tuple[int, ...]) -> Any:
            if len(index) == tensor.rank:
                return _element(tensor, index)
            return [nested((*index, n)) for n in range(plain_int(tensor.shape[len(index)]))]

        return nested(())

    def __bool__(self) -> bool:
        if self.numel() != 1:
            raise RuntimeError("Boolean value of Tensor with more than one value is ambiguous")
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __index__(self) -> int:
        if not self.stands_for.dtype.is_discrete or self.numel() != 1:
            raise TypeError("only integer tensors of a single element can be converted to an index")
        return int(self.item())

    def __len__(self) -> int:
        if not self.stands_for.rank:
            raise TypeError("len() of a 0-d tensor")
        return int(self.shape[0])

    def __iter__(self) -> Iterator[Any]:
        if not self.stands_for.rank:
            raise TypeError("iteration over a 0-d tensor")
        return iter(self.unbind(0))

    def __repr__(self) -> str:  # type: ignore[override]
        return f"tensor({self.stands_for!r})"

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if not self.ndim and demands.text_decides() else repr(self)

    def __deepcopy__(self, memo: Any) -> Any:
        return self.detach().clone().requires_grad_(self.requires_grad)


def _element(tensor: Tensor, index: tuple[Size, ...]) -> Any:
    if not tensor.dtype.is_discrete:
        if tensor.dtype.is_complex:
            unsupported("a complex element is made a Python number")
        return float_result(Probe().element(tensor, index) if tensor.content else None)
    item = settle(Probe().element(tensor, index))
    return branch(item != 0) if tensor.dtype is DType.BOOL else wrapped(item)


def _not_followed(name: str) -> Any:
    def method(self: SymbolicTensor, *arguments: object, **keywords: object) -> None:
        if name in ("numpy", "__array__") and self.requires_grad and not keywords.get("force"):
            raise RuntimeError("Can't call numpy() on Tensor that requires grad. Use tensor.detach().numpy() instead.")
        unsupported(f"`.{name.strip('_')}` of a tensor is not followed")

    return method


for _name in (
    "numpy",
    "__array__",
    "__dlpack__",
    "data_ptr",
    "untyped_storage",
    "storage",
    "storage_offset",
    "backward",
):
    setattr(SymbolicTensor, _name, _not_followed(_name))
SymbolicTensor._base = property(_not_followed("_base"))  # type: ignore[assignment]


class LazyTensor(SymbolicTensor, UninitializedParameter):
    """A parameter or a buffer of a lazy module, which gets its shape at the first call."""

    def materialize(self, shape: Any, device: object = None, dtype: object = None) -> None:
        self.__class__ = SymbolicTensor  # type: ignore[assignment]
        self.stands_for = self.declare(shape)  # type: ignore[attr-defined]
