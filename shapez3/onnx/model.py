"""An ONNX model, as a contract sees it: the inputs that it declares, and a walk from those to its outputs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from shapez3.graph.source import InputError, Location
from shapez3.graph.tensor import Tensor
from shapez3.graph.tracer import blaming, doubt, publish_output, unknown, warn_if
from shapez3.onnx.proto import EXPORT_AGAIN, MalformedError, Proto, declared
from shapez3.onnx.values import OPAQUE, Maybe, Value
from shapez3.onnx.vetting import LimitError, vet
from shapez3.onnx.walker import Walker, opsets_of
from shapez3.ops.registry import Op
from shapez3.symbolic import Size, Truth, any_of


class Model:
    def __init__(self, proto: Proto, file: str, folder: Path | None) -> None:
        self.proto, self.file = proto, file
        self.location = Location(file)
        functions = {(each.domain, each.name, each.overload): each for each in proto.functions}
        try:
            vet(proto, functions)
        except MalformedError as error:
            raise self._malformed(error) from None
        except LimitError as error:
            raise InputError(str(error), self.location) from None
        self._walker = Walker(self.location, folder, opsets_of(proto), functions)
        weights = {each.name for each in proto.graph.initializer}
        self.inputs = [declared(each) for each in proto.graph.input if each.name not in weights]
        # An input with an initializer has that as its default, and a contract may give it something else.
        self.defaulted = [declared(each) for each in proto.graph.input if each.name in weights]
        self._optional = {each.name for each in proto.graph.input if each.type.HasField("optional_type")}

    def run(
        self,
        inputs: Mapping[str, Tensor],
        named_sizes: Mapping[str, Size],
        declared_ops: Mapping[str, Op] | None = None,
    ) -> Mapping[str, Value]:
        """Walk the graph, and give every value by name. `named_sizes` are the sizes of the file's own dim names."""
        scope: dict[str, Value] = {
            name: Maybe(_is_given(name), tensor) if name in self._optional else tensor
            for name, tensor in inputs.items()
        }
        for each in self.inputs:
            if each.name not in scope:
                scope[each.name] = OPAQUE
                with blaming(each.name, "input", self.location):
                    if each.dtype is None:
                        doubt("not-followed", f"the input `{each.name}` is not a tensor")
                    else:
                        hint = f"give it one: --input '{each.name}=[batch,3]'"
                        doubt("not-followed", f"the file declares no shape for the input `{each.name}`", hint)
        graph = self.proto.graph
        try:
            results = replace(self._walker, declared_ops=declared_ops or {}).run_graph(graph, scope)
        except MalformedError as error:
            raise self._malformed(error) from None
        for info, result in zip(graph.output, results):
            publish_output(info.name, result if isinstance(result, Tensor) else None)
        for info in (*graph.output, *graph.value_info):
            if isinstance(value := scope.get(info.name), Tensor) and info.name not in inputs:
                self._compare(info, value, named_sizes)
        return scope

    def _malformed(self, error: MalformedError) -> InputError:
        return InputError(f"the model is malformed: {error}", self.location, EXPORT_AGAIN)

    def _compare(self, info: Proto, tensor: Tensor, named_sizes: Mapping[str, Size]) -> None:
        shape = declared(info).shape
        if shape is None:
            return
        claimed = [named_sizes.get(size) if isinstance(size, str) else size for size in shape]
        differs = len(shape) != tensor.rank or any_of(
            size != claim for size, claim in zip(tensor.shape, claimed) if claim is not None and claim is not size
        )
        if differs is not False:
            written = f"[{', '.join('?' if size is None else str(size) for size in shape)}]"
            with blaming(info.name, "output", self.location):
                template = "the file declares `{}` as {}, but it can be {}"
                hint = "shapez3 does not rely on it, but a runtime or a compiler may"
                warn_if(differs, "declared-shape", template, info.name, written, tensor, hint=hint)


def _is_given(name: str) -> Truth:
    return unknown(f"the presence of the optional input `{name}`", 0, 1, source=(name, "present")) == 1
