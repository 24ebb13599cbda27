"""An ONNX model as a body: how its inputs, dims and tensors meet an interface."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from shapez3.contract.body import Call, Outcome, Signature
from shapez3.contract.boundary import declared_dtype, resolve_claims
from shapez3.contract.declarations import TensorDeclaration
from shapez3.contract.interface import Interface
from shapez3.contract.names import identifier, matching
from shapez3.dialects.onnx.proto import Declared, Proto
from shapez3.dialects.registry import Op
from shapez3.frontends.onnx.model import Model
from shapez3.frontends.onnx.model_inputs import FileInputs
from shapez3.frontends.onnx.own_ops import op_names
from shapez3.frontends.onnx.reading import read_model
from shapez3.language.nodes import Text
from shapez3.language.resolver import Resolver
from shapez3.symbolic import Size, same
from shapez3.trace.diagnostics import InputError, Location, Notice, suggestion
from shapez3.trace.dtypes import DType
from shapez3.trace.program import FixStyle
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import blaming, refuse, require, warn_if
from shapez3.values.floats import Float, computed

if TYPE_CHECKING:
    from shapez3.contract.scripts import FailingCall


def read_body(source: str | Proto, named_at: Location | None = None) -> OnnxBody:
    """A model from its path, or as it is in memory."""
    if isinstance(source, str):
        return OnnxBody(Model(read_model(source, named_at), source, Path(source)))
    return OnnxBody(Model(source, "<model>", None))


class OnnxBody:
    confirm = None

    def __init__(self, model: Model) -> None:
        self.model = model
        self.fix_style: FixStyle = "flags" if model.source.path else "yaml"
        self._in_file = {each.name: each for each in (*model.inputs, *model.defaulted)}

    @property
    def files_read(self) -> list[Path]:
        """The model and its external data."""
        source = self.model.source
        if source.path is None:
            return []
        return [source.path, *(source.path.parent / each for each in source.locations if "\0" not in each)]

    def is_exported(self, location: Location) -> bool:
        return location == self.model.location

    def signature(self, interface: Interface) -> Signature:
        for given in interface.inputs:
            if given.name not in self._in_file:
                names = [each.name for each in self.model.inputs]
                hint = suggestion(given.name, names) or f"its inputs are {', '.join(names[:20]) or 'none'}"
                raise InputError(f"the model has no input `{given.name}`", given.key.location, hint)
        in_file = FileInputs(self.model.inputs, self.model.file, [dim.name for dim in interface.dims])
        inputs = in_file.declarations()
        complete = partial(self._completed, {each.name: each for each in inputs})
        names = [each.name for each in self.model.inputs]
        signature = Signature(inputs, self._in_file, complete, in_file.names, as_float=_as_float)
        return replace(signature, input_names=names, required_inputs=names)

    def _completed(self, kept: Mapping[str, TensorDeclaration], given: TensorDeclaration) -> TensorDeclaration:
        """What a contract leaves out of an input comes from the file."""
        name, place = given.name, given.key.location
        dtype = self._in_file[name].dtype
        if dtype is None:
            raise InputError(f"the model's input `{name}` is not a tensor", place, "leave it out of `inputs`")
        if isinstance(given.dtype, Text) and declared_dtype(given) is not dtype:
            hint = "leave `dtype` out, as the model has it"
            raise InputError(f"the model's input `{name}` is {dtype}", given.dtype.location, hint)
        if given.shape is None and name not in kept and self._in_file[name].is_fixed:  # it has a default
            kept = {name: next(iter(FileInputs([self._in_file[name]], self.model.file, []).declarations()))}
        if given.shape is None and name not in kept:
            raise InputError(f"`{name}` has no shape", place, "give one, as in `[batch, 3]`, or `[]`")
        return replace(given, dtype=dtype, shape=given.shape or kept[name].shape)

    def link(self, interface: Interface, dims: Collection[str], ops: Mapping[str, Op]) -> list[Notice]:
        for output in interface.outputs:
            if "*" in output.name:
                matching(
                    output.name, [each.name for each in self.model.proto.graph.output], "output", output.key.location
                )
            elif output.name not in self._tensor_names:
                hint = suggestion(output.name, [each.name for each in self.model.proto.graph.output])
                raise InputError(f"the model has no tensor `{output.name}`", output.key.location, hint)
        if interface.outputs or interface.asserts:
            resolve_claims(interface, Resolver({*self._identifiers, *dims}))
        return list(self._unused_ops(interface))

    @cached_property
    def _tensor_names(self) -> list[str]:
        return [*self._in_file, *(name for node in self.model.proto.graph.node for name in node.output if name)]

    @cached_property
    def _identifiers(self) -> dict[str, str]:
        """The model's name for each name that an expression may use."""
        names = self._tensor_names
        return {identifier(name): name for name in names} | {name: name for name in names if identifier(name) == name}

    def _unused_ops(self, interface: Interface) -> Iterator[Notice]:
        used = op_names(self.model.proto) if interface.ops else set()
        for op in interface.ops:
            if op.name not in used:
                same_type = [name for name in sorted(used) if name.rpartition(":")[2] == op.name.rpartition(":")[2]]
                hint = f"did you mean `{same_type[0]}`?" if same_type else suggestion(op.name, used)
                yield Notice("unused-op", f"no node has the op `{op.name}`", None, op.key.location, hint)

    def walk(self, call: Call) -> Outcome:
        interface, inputs = call.interface, call.inputs
        if call.prefix:
            for name, tensor in inputs.items():
                _require_accepted(tensor, self._in_file[name], call.prefix + name, self.model.location)
        else:
            for each in interface.inputs:
                _compare(each, inputs[each.name], self._in_file[each.name])
        values = self.model.run(inputs, self._named_sizes(inputs), call.ops, call.prefix)
        tensors = {name: value for name, value in values.items() if isinstance(value, Tensor)}
        outputs = {each.name: tensors.get(each.name) for each in self.model.proto.graph.output}
        if interface.outputs or interface.asserts:
            tensors |= {name: tensors[own] for name, own in self._identifiers.items() if own in tensors}
        return Outcome(outputs, tensors)

    def reproducer(self, call: FailingCall) -> str:
        from shapez3.frontends.onnx.script import runtime_script

        return runtime_script(self.model.source.path, call)

    def _named_sizes(self, inputs: Mapping[str, Tensor]) -> dict[str, Size]:
        """What each of the file's dim names stands for, where the inputs agree on that."""
        found: dict[str, list[Size]] = {}
        for name, tensor in inputs.items():
            for written, size in zip(self._in_file[name].shape or (), tensor.shape):
                if isinstance(written, str):
                    found.setdefault(written, []).append(size)
        return {name: sizes[0] for name, sizes in found.items() if all(same(size, sizes[0]) for size in sizes)}


def _as_float(size: Size, dtype: DType) -> Float:
    return computed("cast", dtype, size)


def _require_accepted(tensor: Tensor, in_file: Declared, name: str, location: Location) -> None:
    """A runtime refuses what a stage or a loop gives it, unless that is as the file declares."""
    with blaming(name, "input", location, [tensor]):
        if in_file.dtype and tensor.dtype is not in_file.dtype:
            refuse("dtype", "the model takes {}, not {}", in_file.dtype.label, tensor.dtype.label)
        template = "the model takes {}, not {}"
        require(in_file.shape is None or len(in_file.shape) == tensor.rank, "rank", template, in_file.written, tensor)
        for fixed, size in zip(in_file.shape or (), tensor.shape):
            require(not isinstance(fixed, int) or size == fixed, "shape", template, in_file.written, tensor)


def _compare(given: TensorDeclaration, tensor: Tensor, in_file: Declared) -> None:
    """A runtime refuses an input that is not as the file declares it."""
    if in_file.shape is None or given.shape is None:
        return
    if len(in_file.shape) != tensor.rank:
        message = f"the model's input `{given.name}` has {len(in_file.shape)} axes, not {tensor.rank}"
        raise InputError(message, given.shape.location, f"the file declares it as {in_file.written}")
    with blaming(given.name, "input", given.shape.location):
        for axis, (fixed, size) in enumerate(zip(in_file.shape, tensor.shape)):
            if isinstance(fixed, int):
                template = "the file fixes axis {} of `{}` at {}, and here it can be {}"
                hint = "the graph is checked at the new sizes, but a runtime refuses them until the file allows them"
                warn_if(size != fixed, "fixed-input-size", template, axis, given.name, fixed, size, hint=hint)
