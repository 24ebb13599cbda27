"""The types and shapes that a file declares for the results of its main graph, held against those that they have."""

from __future__ import annotations

from collections.abc import Container, Mapping
from functools import cached_property

from shapez3.control.containers import OPAQUE, Maybe, TensorList, Value
from shapez3.dialects.onnx.buffers import require_room
from shapez3.dialects.onnx.node_order import maker_of
from shapez3.dialects.onnx.proto import DTYPES, Declared, Proto, declared
from shapez3.dialects.onnx.refusals import Refusal
from shapez3.dialects.onnx.runtime import current_runtime
from shapez3.symbolic import Size, any_of, same
from shapez3.trace.diagnostics import Location
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import blaming, doubt, reject, warn_if

_REWRITE = "`shapez3 shapes MODEL --write OUT.onnx` writes the true shapes"


class Annotations:
    def __init__(self, model: Proto, location: Location) -> None:
        graph = model.graph
        self._model, self._graph, self._location = model, graph, location
        self._outputs = {each.name for each in graph.output}
        self._given = {each.name for each in (*graph.input, *graph.initializer)}
        self._shapes: list[Declared] = []
        self._types: dict[str, str] = {}
        # Of two types for one name, ONNX Runtime takes an output's, or else the later.
        for info in (*graph.value_info, *graph.output):
            said = declared(info)
            if said.shape is not None:
                self._shapes.append(said)
            if kind := said.dtype.label if said.dtype and info.type.HasField("tensor_type") else _written(info.type):
                self._types[said.name] = kind
        self._shapes.sort(key=lambda each: each.name not in self._outputs)  # users care most for their warnings

    def compare(self, values: Mapping[str, Value], inputs: Container[str], named_sizes: Mapping[str, Size]) -> None:
        """`named_sizes` are the sizes of the file's own dim names."""
        for name, written in self._types.items():
            value = values.get(name, OPAQUE)
            if name not in self._given and (true := _type_of(value)) and true != written:
                with blaming(*maker_of(self._graph, name), self._location):
                    hint = "correct or remove the declaration; converting to float16, or editing a graph, leaves these"
                    reject(
                        "declared-type", "the file declares `{}` as {}, but it is {}", name, written, true, hint=hint
                    )
        wrong = [
            each
            for each in self._shapes
            if isinstance(tensor := values.get(each.name), Tensor)
            and each.name not in inputs
            and self._may_differ(each, tensor, named_sizes)
        ]
        if wrong and current_runtime() == "onnxruntime":
            if any(_fixes_wrongly(each, values[each.name]) for each in wrong) and self._refusal:
                self._refusal.report(self._location)
            self._check_buffers(wrong, values)

    @cached_property
    def _refusal(self) -> Refusal | None:
        from shapez3.frontends.onnx.stale_shapes import refusal_of_declared_shapes

        return refusal_of_declared_shapes(self._model, f"remove the `value_info` that is out of date; {_REWRITE}")

    def _may_differ(self, said: Declared, tensor: Tensor, named_sizes: Mapping[str, Size]) -> bool:
        """Warn where the tensor is not of the declared shape."""
        shape = said.shape or ()
        claimed = [named_sizes.get(size) if isinstance(size, str) else size for size in shape]
        axes = [n for n, (a, b) in enumerate(zip(tensor.shape, claimed)) if b is not None and a is not b]
        differs = len(shape) != tensor.rank or any_of(tensor.shape[n] != claimed[n] for n in axes)
        if differs is False:
            return False
        hint = "shapez3 does not rely on it, but a runtime or a compiler may"
        if len(shape) == tensor.rank and (names := [shape[n] for n in axes if isinstance(shape[n], str)]):
            hint = f"the export gives the name `{names[0]}` to two sizes, and a runtime may reuse a buffer by that name"
        with blaming(said.name, "output", self._location):
            template = "the file declares `{}` as {}, but it can be {}"
            warn_if(differs, "declared-shape", template, said.name, said.written, tensor, hint=f"{hint}; {_REWRITE}")
        return True

    def _check_buffers(self, wrong: list[Declared], values: Mapping[str, Value]) -> None:
        """Tensors that are declared alike, and are not, fail if they share a buffer."""
        suspect = {each.shape for each in wrong if None not in (each.shape or ())}
        tensors: dict[str, tuple[Tensor, str]] = {}
        for said in self._shapes:
            tensor = values.get(said.name)
            is_inner = said.name not in self._outputs and said.name not in self._given
            if (
                said.shape in suspect
                and is_inner
                and isinstance(tensor, Tensor)
                and tensor.rank == len(said.shape or ())
            ):
                tensors[said.name] = tensor, said.written
        hint = f"the export gave one name or number to sizes that differ; {_REWRITE}"
        require_room(self._graph, tensors, self._location, hint)
        # Another order of the nodes, or an optimisation, pairs them differently.
        firsts: dict[tuple[str, int], str] = {}
        for name, (tensor, written) in tensors.items():
            first = firsts.setdefault((written, tensor.dtype.bits), name)
            reason = f"by the file, both `{first}` and `{name}` are {written}, but they can differ, and share a buffer"
            with blaming(name, "output", self._location):
                doubt("shared-buffer", reason, hint, unless=tensors[first][0].numel == tensor.numel)


def _fixes_wrongly(said: Declared, value: Value) -> bool:
    """Whether its rank or one of its numbers is wrong, rather than only a name."""
    shape = said.shape or ()
    return isinstance(value, Tensor) and (
        len(shape) != value.rank or any(isinstance(a, int) and not same(a, b) for a, b in zip(shape, value.shape))
    )


def _written(kind: Proto) -> str | None:
    """A TypeProto in words; None if it is empty, or of a kind that no rule gives."""
    match kind.WhichOneof("value"):
        case "tensor_type":
            code = kind.tensor_type.elem_type
            return DTYPES[code].label if code in DTYPES else f"the element type {code}, which there is not"
        case "sequence_type" if kind.sequence_type.elem_type.HasField("tensor_type"):
            return f"a sequence of {_written(kind.sequence_type.elem_type)}"
        case "optional_type":
            return "an optional"
    return None


def _type_of(value: Value) -> str | None:
    if isinstance(value, Tensor):
        return value.dtype.label
    if isinstance(value, TensorList):
        return f"a sequence of {value.dtype.label}"
    return "an optional" if isinstance(value, Maybe) else None
