"""An ONNX model, as a contract sees it: the inputs that it declares, and a walk from those to its outputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from math import prod
from pathlib import Path

from shapez3.control.containers import OPAQUE, Maybe, Value
from shapez3.dialects.onnx.proto import EXPORT_AGAIN, NEWEST_IR, Declared, MalformedError, Proto, declared
from shapez3.dialects.registry import Op
from shapez3.frontends.onnx.constants import location_of, stored_at
from shapez3.frontends.onnx.declared_types import Annotations
from shapez3.frontends.onnx.functions import opsets_of
from shapez3.frontends.onnx.model_file import ModelFile
from shapez3.frontends.onnx.validate import LimitError, validate
from shapez3.frontends.onnx.walker import Walker
from shapez3.symbolic import Size, Truth
from shapez3.trace.diagnostics import InputError, Location
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import blaming, data_symbol, doubt, provide
from shapez3.values.content import LISTED
from shapez3.values.inputs import declare_input

_OLDEST_IR_WITH_DEFAULTS = 4  # before it every initializer is listed as an input, and none can be fed
_MOST_NAMED = 3


class Model:
    """`file` is its name in messages, and `path` is None if it was given in memory."""

    def __init__(self, proto: Proto, file: str, path: Path | None) -> None:
        self.proto, self.file, self.source = proto, file, ModelFile(proto, path)
        self.location = Location(file)
        functions = {(each.domain, each.name, each.overload): each for each in proto.functions}
        try:
            self._refusals, external = validate(proto, functions)
        except MalformedError as error:
            raise self._malformed(error) from None
        except LimitError as error:
            raise InputError(str(error), self.location) from None
        self._absent = sorted({location_of(each) for each in external if not stored_at(each, self.source)})
        self._walker = Walker(self.location, self.source, opsets_of(proto), functions)
        self._annotations = Annotations(proto, self.location)
        weights = {each.name: each for each in proto.graph.initializer}
        weights |= {each.values.name: each for each in proto.graph.sparse_initializer}
        self.inputs = [declared(each) for each in proto.graph.input if each.name not in weights]
        # An input with an initializer has that as its default, and a contract may give it something else.
        self.defaulted = [declared(each) for each in proto.graph.input if each.name in weights]
        can_be_fed = proto.ir_version >= _OLDEST_IR_WITH_DEFAULTS
        self.relied_on = [each for each in self.defaulted if can_be_fed and _matters(each, weights[each.name].dims[:])]
        self._feeds_defaults = False
        self._optional = {each.name for each in proto.graph.input if each.type.HasField("optional_type")}

    def with_defaults_fed(self) -> Model:
        fed = copy(self)
        fed._feeds_defaults = True
        return fed

    def run(
        self,
        inputs: Mapping[str, Tensor],
        named_sizes: Mapping[str, Size],
        declared_ops: Mapping[str, Op] | None = None,
        prefix: str = "",
    ) -> Mapping[str, Value]:
        """Walk the graph, and give every value by name. `named_sizes` are the sizes of the file's own dim names."""
        self._judge_file()
        scope: dict[str, Value] = {
            name: Maybe(bool(prefix) or _is_given(name), tensor) if name in self._optional else tensor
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
        if defaults := [each for each in self.relied_on if each.name not in scope]:
            if self._feeds_defaults:
                scope |= {each.name: self._fed(each) for each in defaults}
            else:
                provide(_kept([each.name for each in defaults]))
        graph = self.proto.graph
        try:
            replace(self._walker, declared_ops=declared_ops or {}, prefix=prefix).run_graph(graph, scope)
        except MalformedError as error:
            raise self._malformed(error) from None
        self._annotations.compare(scope, inputs, named_sizes)
        return scope

    def _judge_file(self) -> None:
        if self.proto.ir_version > NEWEST_IR:
            with blaming("ir_version", "model", self.location):
                reason = f"the model's IR version is {self.proto.ir_version}, and the newest known is {NEWEST_IR}"
                doubt("not-followed", reason, f"save it with `ir_version={NEWEST_IR}` or older, or upgrade shapez3")
        for each in self._refusals:
            each.report(self.location)
        if self._absent:
            provide(f"the weights in {_listed(self._absent)}, which are not all here, are put beside the model")

    def _fed(self, given: Declared) -> Value:
        """Whatever the file lets a caller give for an input."""
        if given.shape is None or given.dtype is None:
            return OPAQUE
        what = f"a size of `{given.name}`"
        shape = tuple(size if isinstance(size, int) else data_symbol(what, 0, None) for size in given.shape)
        return declare_input(given.name, shape, given.dtype, self.location)

    def _malformed(self, error: MalformedError) -> InputError:
        return InputError(f"the model is malformed: {error}", self.location, EXPORT_AGAIN)


def _matters(given: Declared, default_shape: Sequence[int]) -> bool:
    """Whether feeding an input could change a size. A large weight of fixed shape cannot: it is never read."""
    if given.dtype is None or given.shape != tuple(default_shape):
        return True
    return given.dtype.is_discrete or prod(default_shape) <= LISTED


def _kept(names: Sequence[str]) -> str:
    if len(names) == 1:
        return f"the input `{names[0]}` is not fed, and keeps its default"
    return f"the inputs {_listed(names)} are not fed, and keep their defaults"


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(f"`{name}`" for name in names[:_MOST_NAMED])
    return f"{shown} and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else shown


def _is_given(name: str) -> Truth:
    return data_symbol(f"the presence of the optional input `{name}`", 0, 1, source=(name, "present")) == 1
