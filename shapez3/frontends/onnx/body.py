"""A contract: an ONNX model, with what a file or the command line says of its dims and inputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import fields, replace
from pathlib import Path

from shapez3.contract.boundary import check_asserts, check_output, declared_dtype, make_input, resolve_tensor
from shapez3.contract.declarations import TensorDeclaration
from shapez3.contract.declared_ops import declared_ops, share_dims
from shapez3.contract.dims import Dims
from shapez3.contract.document import Declarations, Document, override
from shapez3.control.containers import Value
from shapez3.dialects.onnx.proto import Declared, Proto, read_model
from shapez3.frontends.onnx.model import Model
from shapez3.frontends.onnx.model_inputs import FileInputs, identifier
from shapez3.frontends.onnx.own_ops import op_names
from shapez3.frontends.spec.body import collector_paused
from shapez3.language.arithmetic import Arithmetic
from shapez3.language.evaluator import Evaluator
from shapez3.language.nodes import Text
from shapez3.language.resolver import Resolver
from shapez3.language.syntax import Term, names_in
from shapez3.symbolic import Size, same
from shapez3.trace.diagnostics import InputError, Notice, suggestion
from shapez3.trace.dtypes import DType
from shapez3.trace.program import Assumption, Overrides
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import blaming, doubt, require, warn_if
from shapez3.trace.walk import current
from shapez3.values.floats import Float, computed


def contract_in(document: Document, overrides: Overrides) -> Contract:
    assert document.model
    path = Path(document.file).parent / document.model.text.strip()
    model = Model(read_model(str(path), document.model.location), str(path), path)
    return Contract(document.file, model, document.declarations, overrides)


def bare_model(source: str | Proto, overrides: Overrides) -> Contract:
    """A model with no contract, from its path or as it is in memory."""
    if isinstance(source, str):
        model = Model(read_model(source), source, Path(source))
    else:
        model = Model(source, "<model>", None)
    return Contract(model.file, model, Declarations(), overrides)


class Contract:
    """The `Program` of an ONNX model."""

    def __init__(self, file: str, model: Model, declared: Declarations, overrides: Overrides) -> None:
        self.file, self.model, self._declared = file, model, declared
        self._as_written, self._overrides = _copied(declared), overrides
        self._in_file = {each.name: each for each in (*model.inputs, *model.defaulted)}
        self.file_inputs = FileInputs(model.inputs, model.file, [dim.name for dim in declared.dims])
        kept = {each.name: each for each in self.file_inputs.declarations()}
        given = {self._input_name(each): each for each in declared.inputs}
        declared.inputs = list((kept | {name: replace(each, name=name) for name, each in given.items()}).values())
        override(declared, self._with_identifiers(overrides), self._in_file)
        declared.inputs = [self._completed(each, kept) for each in declared.inputs]

        self._dims = dims = Dims(declared, ())
        self.dims, self.pinned, self.notices, self.ignored = dims.free, dims.pinned, dims.notices, declared.ignored
        self.names = {new: old for new, old in self.file_inputs.names.items() if new in dims.names}
        self._note_unused_dims()
        self._ops = declared_ops(declared.ops, dims.names)
        self._note_unused_ops()
        for tensor in declared.inputs:
            resolve_tensor(tensor, dims.resolver)
        self._tensors: dict[str, str] = {}  # the model's name for each name that an expression may use
        if declared.outputs or declared.asserts:
            self._resolve_claims()

    def _input_name(self, given: TensorDeclaration) -> str:
        if given.name in self._in_file:
            return given.name
        names = [each.name for each in self.model.inputs]
        hint = suggestion(given.name, names) or f"its inputs are {', '.join(names[:20]) or 'none'}"
        raise InputError(f"the model has no input `{given.name}`", given.key.location, hint)

    def _with_identifiers(self, overrides: Overrides) -> Overrides:
        """`--dim` takes a dim by the file's name for it too."""
        identifiers = {old: new for new, old in self.file_inputs.names.items()}
        pairs = (text.partition("=") for text in overrides.dims)
        return replace(overrides, dims=tuple(identifiers.get(a.strip(), a) + equals + b for a, equals, b in pairs))

    def _completed(self, given: TensorDeclaration, kept: Mapping[str, TensorDeclaration]) -> TensorDeclaration:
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

    def _note_unused_dims(self) -> None:
        """A range for `seq` bounds nothing where the model calls it `sequence_length`."""
        used = self._dims.stood_on(name.value for each in self._declared.inputs for name in _names_of(each))
        mentioned = {
            name.value for term in (*self._declared.assume, *self._declared.asserts) for name in names_in(term)
        }
        for dim in self.dims:
            if dim.name not in used | self._dims.stood_on(mentioned & set(self._dims.names)):
                hint = suggestion(dim.name, used) or "name it in a shape under `inputs`"
                self.notices.append(
                    Notice("unused-dim", f"no input has the dim `{dim.name}`", None, dim.location, hint)
                )

    def _note_unused_ops(self) -> None:
        used = op_names(self.model.proto) if self._ops else set()
        for op in self._declared.ops:
            if op.name not in used:
                same_type = [name for name in sorted(used) if name.rpartition(":")[2] == op.name.rpartition(":")[2]]
                hint = f"did you mean `{same_type[0]}`?" if same_type else suggestion(op.name, used)
                self.notices.append(Notice("unused-op", f"no node has the op `{op.name}`", None, op.key.location, hint))

    def _resolve_claims(self) -> None:
        graph = self.model.proto.graph
        names = [*self._in_file, *(output for node in graph.node for output in node.output if output)]
        self._tensors = {identifier(name): name for name in names} | {n: n for n in names if identifier(n) == n}
        resolver = Resolver(self._tensors.keys() | self._dims.names)
        for output in self._declared.outputs:
            if output.name not in names:
                hint = suggestion(output.name, [each.name for each in graph.output])
                raise InputError(f"the model has no tensor `{output.name}`", output.key.location, hint)
            resolve_tensor(output, resolver)
        for term in self._declared.asserts:
            resolver.resolve_assert(term)

    @property
    def files_read(self) -> list[Path]:
        """The contract, the model and its external data, which nothing may be written over."""
        source = self.model.source
        if source.path is None:
            return []
        weights = [source.path.parent / location for location in source.locations if "\0" not in location]
        return list(dict.fromkeys([Path(self.file), source.path, *weights]))

    def reshaped(self, shapes: Mapping[str, str]) -> Contract:
        """The same, with these shapes for inputs, as `--input` gives them."""
        inputs = (*self._overrides.inputs, *(f"{name}={shape}" for name, shape in shapes.items()))
        return Contract(self.file, self.model, _copied(self._as_written), replace(self._overrides, inputs=inputs))

    def with_defaults_fed(self) -> Contract:
        """The same, but an input that has a default may hold whatever a caller can give it."""
        fed = copy(self)
        fed.model = self.model.with_defaults_fed()
        return fed

    @property
    def is_narrowed(self) -> bool:
        """Whether anything is said of the inputs that their shapes alone do not say."""
        declared = self._declared
        return bool(
            any(dim.low != dim.high and (dim.low > 1 or dim.high or dim.step > 1) for dim in self.dims)
            or any(each.value or each.values for each in declared.inputs)
            or any(each.shape for each in declared.outputs)
            or declared.assume
            or declared.asserts
        )

    def assumptions(self, sizes: Mapping[str, Size]) -> Sequence[Assumption]:
        return self._dims.assumptions(sizes)

    def run(self, sizes: Mapping[str, Size]) -> None:
        current().runtime = self._declared.runtime
        with collector_paused():
            evaluator = Evaluator(self._dims.values(sizes), Arithmetic(require))
            share_dims(evaluator.scope)
            inputs = {each.name: make_input(each, "input", evaluator, _as_float) for each in self._declared.inputs}
            for each in self._declared.inputs:
                _compare(each, inputs[each.name], self._in_file[each.name])
            self._check_claims(self.model.run(inputs, self._named_sizes(inputs), self._ops), evaluator)

    def _named_sizes(self, inputs: Mapping[str, Tensor]) -> dict[str, Size]:
        """What each of the file's dim names stands for, where the inputs agree on that."""
        found: dict[str, list[Size]] = {}
        for name, tensor in inputs.items():
            for written, size in zip(self._in_file[name].shape or (), tensor.shape):
                if isinstance(written, str):
                    found.setdefault(written, []).append(size)
        return {name: sizes[0] for name, sizes in found.items() if all(same(size, sizes[0]) for size in sizes)}

    def _check_claims(self, values: Mapping[str, Value], evaluator: Evaluator) -> None:
        declared, scope = self._declared, evaluator.scope
        for name, own in self._tensors.items():
            if name not in scope and isinstance(values.get(own), Tensor):
                scope[name] = values[own]
        needed = [name for output in declared.outputs for name in _names_of(output)]
        needed += [name for term in declared.asserts for name in names_in(term)]
        unseen = [(name.value, name.location) for name in needed if name.value not in scope]
        unseen += [(o.name, o.key.location) for o in declared.outputs if not isinstance(values.get(o.name), Tensor)]
        for name, location in unseen[:1]:
            with blaming(name, "output", location):
                return doubt("not-followed", f"the shape of `{name}` is not known, so nothing is proved of it")
        for output in declared.outputs:
            check_output(output, values[output.name], evaluator)
        check_asserts(declared.asserts, "", evaluator)


def _as_float(size: Size, dtype: DType) -> Float:
    return computed("cast", dtype, size)


def _copied(declared: Declarations) -> Declarations:
    """A copy whose lists can be changed, as overrides do."""
    return replace(declared, **{each.name: copy(getattr(declared, each.name)) for each in fields(declared)})


def _names_of(tensor: TensorDeclaration) -> list[Term]:
    ends = (tensor.values.low, tensor.values.high) if tensor.values else ()
    return [name for term in (tensor.shape, tensor.value, *ends) if term for name in names_in(term)]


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
