"""An interface and a body, joined into the program that the analyses walk."""

from __future__ import annotations

import gc
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from shapez3.contract.body import Body, Call, Outcome
from shapez3.contract.boundary import check_asserts, check_output, make_input, output_tensor, resolve_tensor
from shapez3.contract.declarations import DimDeclaration, TensorDeclaration, names_used_by
from shapez3.contract.declared_ops import declared_ops, share_dims
from shapez3.contract.dims import Dims
from shapez3.contract.interface import Interface
from shapez3.contract.names import assigned
from shapez3.contract.overrides import Overrides
from shapez3.language.arithmetic import Arithmetic, Value
from shapez3.language.evaluator import Evaluator
from shapez3.language.syntax import Term, names_in
from shapez3.symbolic import Size
from shapez3.trace.clock import Clock
from shapez3.trace.diagnostics import InputError, Location, Notice, suggestion
from shapez3.trace.facts import Facts
from shapez3.trace.program import Assumption, FixStyle
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import blaming, doubt, publish_output, require
from shapez3.trace.trials import RealCall, Trial
from shapez3.trace.walk import Walk, current, empty_graph


@contextmanager
def collector_paused() -> Iterator[None]:
    """A large graph makes millions of small objects that all stay alive, so collecting would only take time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def _expanded(interface: Interface, body: Body) -> Interface:
    """With a declaration for each input that a `*` matches, and that has none of its own."""
    patterns = {each.name: each for each in interface.inputs if "*" in each.name}
    if not patterns:
        return interface
    plain = {each.name: each for each in interface.inputs if each.name not in patterns}
    signature = body.signature(replace(interface, inputs=list(plain.values())))
    names = dict.fromkeys([*signature.input_names, *(each.name for each in signature.inputs)])
    found = assigned(((name, each.key.location) for name, each in patterns.items()), names, "input")
    matched = {name: replace(patterns[found[name]], name=name) for name in names if name in found}
    return replace(interface, inputs=list((matched | plain).values()))


def _with_dims(interface: Interface, defaults: Sequence[DimDeclaration]) -> Interface:
    if not defaults:
        return interface
    used = {name.value for each in interface.inputs for name in names_used_by(each)}
    used -= {dim.name for dim in interface.dims}
    return replace(interface, dims=[*interface.dims, *(dim for dim in defaults if dim.name in used)])


class Contract:
    """The `Program` of any model. Its `interface` has the body's own inputs and the overrides worked in."""

    def __init__(self, interface: Interface, body: Body) -> None:
        self.body, self._as_given = body, interface
        interface = _expanded(interface, body)
        self.signature = signature = body.signature(interface)
        self._written = {each.name for each in interface.inputs}
        stated = {name.value for each in interface.inputs for name in names_used_by(each)}
        self.stated_dims = stated | {dim.name for dim in interface.dims}  # as against those that only the model names
        inputs = {each.name: each for each in (*signature.inputs, *interface.inputs)}
        interface = replace(interface, inputs=list(inputs.values()))
        interface = interface.overridden(signature.optional_inputs, signature.dim_names)
        interface = replace(interface, inputs=list(map(signature.complete, interface.inputs)))
        self.interface = interface = _with_dims(interface, signature.dims)

        self.declared_dims = dims = Dims(interface, signature.reserved)
        for tensor in (*interface.inputs, *interface.params):
            resolve_tensor(tensor, dims.resolver)
        self.ops = declared_ops(interface.ops, dims.names)
        self.file, self.ignored, self.dims, self.pinned = interface.file, interface.ignored, dims.free, dims.pinned
        self.names = {new: old for new, old in signature.dim_names.items() if new in dims.names}
        self.notices = [*dims.notices, *(self._unused_dims() if interface.of_model else ())]
        self.notices += body.link(interface, dims.names, self.ops)
        self.fix_style: FixStyle = "yaml" if interface.is_written else body.fix_style

    def _unused_dims(self) -> Iterator[Notice]:
        """A range for `seq` bounds nothing where the model calls it `sequence_length`."""
        interface, dims = self.interface, self.declared_dims
        used = dims.stood_on(name.value for each in interface.inputs for name in names_used_by(each))
        claimed = (*interface.assume, *interface.asserts)
        mentioned = dims.stood_on(name.value for term in claimed for name in names_in(term))
        mentioned |= dims.stood_on(self.signature.dims_read)
        for dim in self.dims:
            if dim.name not in used | mentioned:
                hint = suggestion(dim.name, used) or "name it in a shape under `inputs`"
                yield Notice("unused-dim", f"no input has the dim `{dim.name}`", None, dim.location, hint)

    @property
    def files_read(self) -> list[Path]:
        own = [self.file] if self.interface.is_written else []
        return list(dict.fromkeys(map(Path, (*own, *self.body.files_read))))

    def is_exported(self, location: Location) -> bool:
        return self.body.is_exported(location)

    def with_inputs(self, inputs: Mapping[str, object]) -> Contract | None:
        given = self._as_given
        if not given.of_model or not inputs.keys() <= {each.name for each in self.interface.inputs}:
            return None
        added = (*given.overrides.inputs, *inputs.items())
        return Contract(replace(given, overrides=replace(given.overrides, inputs=added)), self.body)

    def takes_input(self, name: str) -> bool:
        """Whether an override may declare it."""
        return name in self.signature.optional_inputs or any(each.name == name for each in self.interface.inputs)

    @property
    def dim_names(self) -> Collection[str]:
        """The derived ones too."""
        return self.declared_dims.names

    def with_overrides(self, change: Callable[[Overrides], Overrides]) -> Contract:
        """The same body, which is not read or built again."""
        return Contract(replace(self._as_given, overrides=change(self._as_given.overrides)), self.body)

    def can_make(self, name: str) -> bool:
        """Whether a call may leave an input out, to be as it is declared. A spec's inputs are all operands."""
        return name in self._written and (self.interface.of_model or self.signature.loop is not None)

    def with_body(self, body: Body) -> Contract:
        return Contract(self._as_given, body)

    def assumptions(self, sizes: Mapping[str, Size]) -> Sequence[Assumption]:
        return self.declared_dims.assumptions(sizes)

    def derived(self, sizes: Mapping[str, Size]) -> Mapping[str, Size]:
        return self.declared_dims.derived(sizes)

    def run(self, sizes: Mapping[str, Size]) -> None:
        try:
            with collector_paused():
                self._run(sizes)
        except RecursionError:
            message = "blocks, lists and expressions are together nested too deeply"
            raise InputError(message, Location(self.file), "give the parts of long expressions names") from None

    @property
    def confirm(self) -> Callable[[Trial], RealCall | None] | None:
        return self.body.confirm and partial(self._real_call, self.body.confirm)

    def _real_call(self, confirm: Callable[[Call, Trial], RealCall | None], trial: Trial) -> RealCall | None:
        sizes = trial.sizes
        # The inputs are made as in any walk, whose record is dropped.
        calls: list[RealCall | None] = []
        Walk(empty_graph(self, sizes), Facts(), Clock()).run(lambda: calls.append(confirm(self._call_at(sizes), trial)))
        return calls[0] if calls else None

    def _call_at(self, sizes: Mapping[str, Size]) -> Call:
        interface, walk = self.interface, current()
        walk.promotion, walk.runtime = interface.promotion, interface.runtime
        dims = self.declared_dims.values(sizes)
        share_dims(dims)
        evaluator, as_float = Evaluator(dims, Arithmetic(require)), self.signature.as_float
        inputs = {each.name: make_input(each, "input", evaluator, as_float) for each in interface.inputs}
        return Call(interface, inputs, dims, self.ops)

    def _run(self, sizes: Mapping[str, Size]) -> None:
        call = self._call_at(sizes)
        outcome = self.body.walk(call)
        current().path.returned = tuple(outcome.outputs)
        for name, tensor in outcome.outputs.items():
            publish_output(name, tensor)
        self.check_claims(outcome, call.dims)

    def check_claims(self, outcome: Outcome, dims: Mapping[str, Value], prefix: str = "") -> dict[str, Tensor]:
        """Gives the outputs that the interface names. With a prefix, this is a call within a larger body."""
        outputs, asserts = self._outputs_of(outcome), self.interface.asserts
        needed = [name for output in outputs for name in names_used_by(output)]
        needed += [name for term in asserts for name in names_in(term)]
        unseen = [(each.value, each.location) for each in needed if each.value not in dims]
        unseen += [(output.name, output.key.location) for output in outputs]
        for name, location in unseen:
            if name not in outcome.named:
                with blaming(prefix + name, "output", location):
                    doubt("not-followed", f"the shape of `{name}` is not known, so nothing is proved of it")
                return {}
        scope = {name: outcome.named[name] for name, _ in unseen}
        evaluator = Evaluator(scope | dict(dims), Arithmetic(require), outcome.blocks)
        tensors = {}
        for output in outputs:
            tensor = tensors[output.name] = output_tensor(output, scope[output.name])
            if not prefix:
                publish_output(output.name, tensor)
            check_output(output, tensor, evaluator, prefix)
        for budget in filter(_is_budget, asserts) if prefix else ():
            with blaming(f"{prefix}assert", "assert", budget.location):
                doubt("not-followed", "a budget is checked only in the outermost file", "move it there")
        check_asserts([each for each in asserts if not (prefix and _is_budget(each))], prefix, evaluator)
        return tensors

    def _outputs_of(self, outcome: Outcome) -> Sequence[TensorDeclaration]:
        """The interface's outputs, with each `*` matched. Only a walk shows what outputs a model has."""
        outputs = self.interface.outputs
        patterns = {each.name: each for each in outputs if "*" in each.name}
        found = assigned(((name, each.key.location) for name, each in patterns.items()), outcome.outputs, "output")
        plain = {each.name: each for each in outputs if each.name not in patterns}
        matched = [replace(patterns[found[name]], name=name) for name in outcome.outputs if name in found]
        return [
            *(each for each in outputs if each.name in plain),
            *(each for each in matched if each.name not in plain),
        ]


def _is_budget(term: Term) -> bool:
    return term.kind == "cost" or any(map(_is_budget, term.parts))
