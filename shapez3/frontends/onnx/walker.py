"""The walk over an ONNX graph, its subgraphs and its functions."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Container, Hashable, Iterable, Mapping, MutableMapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from shapez3.control.containers import OPAQUE, Value
from shapez3.control.speculation import speculate
from shapez3.dialects.onnx.node_order import Step, in_running_order
from shapez3.dialects.onnx.proto import Declared, MalformedError, Proto
from shapez3.dialects.onnx.rule_table import NEWEST_OPSET, OLDEST_OPSET, Rule, find_rule
from shapez3.dialects.onnx.runtime import current_runtime
from shapez3.dialects.registry import Op, registered_op
from shapez3.frontends.onnx.admission import admitted, input_types, judge_opsets, opsets_in_force, record_fault, retyped
from shapez3.frontends.onnx.conformance import Form
from shapez3.frontends.onnx.constants import constant_tensor, sparse_tensor
from shapez3.frontends.onnx.functions import (
    Functions,
    attributes_of,
    body_opsets,
    function_for,
    is_unchanged,
    standard_body,
)
from shapez3.frontends.onnx.liveness import note_containers
from shapez3.frontends.onnx.loading import Loaded, Loader, malformed_node
from shapez3.frontends.onnx.model_file import ModelFile
from shapez3.frontends.onnx.origins import module_of, origin_of
from shapez3.frontends.onnx.own_ops import apply_own_op, qualified
from shapez3.frontends.onnx.validate import DEEPEST
from shapez3.symbolic import Truth, ite
from shapez3.trace.diagnostics import Location
from shapez3.trace.record import Frequency, Hold
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import AXIS_ITEMS, blaming, doubt, past_failure, publish, run_node
from shapez3.trace.walk import DeadPath, Unsupported, current

Scope = MutableMapping[str, Value]


@dataclass(frozen=True, slots=True)
class Walker:
    """Runs the nodes of one graph or function body."""

    location: Location
    source: ModelFile
    opsets: Mapping[str, int]
    functions: Functions
    prefix: str = ""  # of the names of nodes in a function, or in a stage of a larger body
    arguments: Mapping[str, Proto] | None = None  # the attributes that the function was called with
    depth: int = 0
    declared_ops: Mapping[str, Op] = field(default_factory=dict)
    loaders: dict[Hashable, Loader] = field(default_factory=dict)  # kept from one walk to the next
    suspect: Loader | None = None  # set if loading found a fault, or could not tell some types

    def run_graph(self, graph: Proto, scope: Scope) -> list[Value]:
        """Load a model's graph, whose inputs are in the scope already, run it, and give its outputs."""
        judge_opsets(self.opsets, self.location)
        loader = self._load(graph, input_types(graph, scope))
        for name, (node, fault) in loader.loaded.faults.items():
            record_fault(name, node, fault, self.location)
        is_sound = loader.loaded.is_typed and not loader.loaded.faults
        walker = replace(self, opsets=loader.opsets, suspect=None if is_sound else loader)
        walker.add_weights(graph, scope, {each.name for each in graph.input if each.name in scope})
        walker._run_nodes(loader.loaded.steps, scope)
        return [scope[output.name] for output in graph.output]

    def _load(self, graph: Proto, types: dict[str, str | None]) -> Loader:
        runtime, declared = current_runtime(), frozenset(self.declared_ops)
        key = (runtime, declared, *types.items())
        if key not in self.loaders:
            loader = Loader(self.location, runtime, opsets_in_force(self.opsets), self.functions, declared, Loaded())
            loader.load_model(graph, types)
            self.loaders[key] = loader
        return self.loaders[key]

    def add_weights(self, graph: Proto, scope: Scope, given: Container[str] = ()) -> None:
        for proto in graph.initializer:
            if proto.name not in given:
                scope[proto.name] = self._weight(proto.name, partial(constant_tensor, proto, self.source, proto.name))
        for sparse in graph.sparse_initializer:
            if (name := sparse.values.name) not in given:
                scope[name] = self._weight(name, partial(sparse_tensor, sparse, self.source, name))

    def run_body(self, graph: Proto, scope: Scope) -> list[Value]:
        self._run_nodes(in_running_order(graph.node, scope), scope)
        return [scope[output.name] for output in graph.output]

    def _weight(self, name: str, make: Callable[[], Tensor]) -> Tensor:
        node = run_node(name, "param", self.location, (), lambda: (make(),))
        when = node.frequency.when
        node.flops, node.frequency = int, Frequency(ite(when, 1, 0), when)  # a loop's body makes its weights once
        return node.outputs[0]

    def _run_nodes(self, steps: Iterable[Step], scope: Scope) -> None:
        if self.depth > DEEPEST:
            raise MalformedError(f"functions or subgraphs are nested more than {DEEPEST} deep, or one calls itself")
        for node, input_names, output_names in steps:
            name = self.prefix + (node.name or next((each for each in output_names if each), node.op_type))
            inputs = [scope[each] if each else None for each in input_names]
            run = partial(self._run, node, name, inputs, output_names, scope)
            try:
                results = run() if self.depth else past_failure(run) or ()
            except MalformedError as error:
                raise malformed_node(name, node, error, self.location) from None
            for n, output in enumerate(output_names):
                if output:
                    result = scope[output] = results[n] if n < len(results) else OPAQUE
                    if isinstance(result, Tensor):
                        result.name = output if result.name == name else result.name
                        if not self.depth:
                            publish(self.prefix + output, result)

    def _run(
        self, node: Proto, name: str, inputs: list[Value | None], outputs: list[str], scope: Scope
    ) -> Sequence[Value]:
        """The node's results. Those that are missing are opaque."""
        op_type, domain = node.op_type, "" if node.domain == "ai.onnx" else node.domain
        full_name = qualified(domain, op_type)
        if own := self.declared_ops.get(full_name) or (domain and registered_op(full_name)):
            if OPAQUE in inputs:
                return ()
            return apply_own_op(own, name, self.location, inputs, attributes_of(node, self.arguments), outputs)
        opset = self.opsets.get(domain, 0)
        if self.functions and (function := function_for(node, domain, opset, self.functions, current_runtime())):
            return self._call(function, node, name, inputs)
        if OPAQUE in inputs:
            return ()
        if self.suspect is None:
            return self._run_op(node, name, domain, opset, inputs, outputs, scope)
        types = tuple(each.dtype.label if isinstance(each, Tensor) else "" if each is None else None for each in inputs)
        kinds = tuple((key, each.type) for key, each in attributes_of(node, self.arguments).items())
        wanted = tuple(None if each else "" for each in outputs)
        form = Form(domain, full_name, opset, types, wanted, kinds, current_runtime())
        mended = admitted(self.suspect, name, node, form, inputs)
        if mended is None:
            return ()
        results = self._run_op(node, name, domain, opset, mended[0], outputs, scope)
        return [*map(retyped, results, mended[1])] if mended[1] else results

    def _run_op(
        self, node: Proto, name: str, domain: str, opset: int, inputs: list[Any], outputs: list[str], scope: Scope
    ) -> Sequence[Value]:
        op_type = node.op_type
        if not domain and opset < OLDEST_OPSET and is_unchanged(op_type, opset, OLDEST_OPSET):
            opset = OLDEST_OPSET
        is_known = bool(domain) or OLDEST_OPSET <= opset <= NEWEST_OPSET
        found = find_rule(domain, op_type, opset) if is_known else None
        if found is not None:
            return self._apply(found, node, name, inputs, outputs, scope, opset)
        if is_known and (function := standard_body(node, domain, opset, inputs)) is not None:
            return self._call(function, node, name, inputs)
        hint = "declare its shapes under `ops:` in a contract"
        if not is_known:
            hint = f"convert the model to an opset in {OLDEST_OPSET}..{NEWEST_OPSET}"
        with blaming(name, op_type, self.location):
            doubt("unknown-op", f"there is no rule for `{qualified(domain, op_type)}` at opset {opset}", hint)
        return ()

    def _apply(
        self, found: Rule, node: Proto, name: str, inputs: list[Any], outputs: list[str], scope: Scope, opset: int
    ) -> Sequence[Value]:
        signature = found.signature
        keywords: dict[str, Any] = {}
        unread = []
        for key, attribute in attributes_of(node, self.arguments).items():
            if key in signature.attributes:
                _check_type(key, attribute, signature.kinds[key])
                keywords[signature.attributes[key]] = self._attribute(attribute, name, scope)
            elif key not in found.ignores and not key.startswith("_"):
                unread.append(key)
        if signature.required and (missing := signature.required - keywords.keys()):
            raise MalformedError(f"it has no attribute `{min(missing)}`")
        if signature.context:
            context = {"opset": opset, "outputs": len(outputs), "wanted": [bool(each) for each in outputs]}
            keywords.update((key, context[key]) for key in signature.context)
        tensors = [each for each in inputs if isinstance(each, Tensor)]
        if len(tensors) < len(inputs) or len(inputs) != signature.most:
            inputs = _fitted(inputs, found)
        results: list[Value] = []

        def apply() -> Sequence[Tensor]:
            running = current().node
            running.origin, running.module = partial(origin_of, node), partial(module_of, node)
            try:
                if unread:
                    raise Unsupported(f"the attribute `{unread[0]}` of {node.op_type} is not one that its rule knows")
                result = found.function(*inputs, **keywords)
            except Unsupported as stop:
                doubt("not-followed", stop.reason, stop.hint)
                return ()
            results.extend(result[: len(outputs)] if isinstance(result, (list, tuple)) else (result,))
            if any(outputs[len(results) :]):
                raise MalformedError(f"it has {len(outputs)} outputs, and the op gives {len(results)}")
            return [each for each in results if isinstance(each, Tensor)]

        record = run_node(name, node.op_type, self.location, tensors, apply, found.moves, found.reads)
        if results and (flops := found.flops):
            record.flops = lambda: flops(
                record.outputs[0] if record.outputs else None, *_filled(inputs, found), **keywords
            )
        if found.any_values:
            note_containers(record, inputs, results, any(isinstance(each, Subgraph) for each in keywords.values()))
        adopted = iter(record.outputs)
        return [next(adopted) if isinstance(each, Tensor) else each for each in results]

    def _attribute(self, attribute: Proto, name: str, scope: Scope) -> Any:
        kind = attribute.type
        if kind in _PLAIN:
            return _PLAIN[kind](attribute)
        if kind == attribute.TENSOR:
            return constant_tensor(attribute.t, self.source, name)
        if kind == attribute.GRAPH:
            return Subgraph(replace(self, depth=self.depth + 1), attribute.g, scope)
        if kind == attribute.SPARSE_TENSOR:
            return sparse_tensor(attribute.sparse_tensor, self.source, name)
        return attribute.tp

    def _call(self, function: Proto, node: Proto, name: str, inputs: list[Value | None]) -> list[Value]:
        arguments = {each.name: each for each in function.attribute_proto} | attributes_of(node, self.arguments)
        opsets = body_opsets(function, self.opsets, current_runtime())
        inner = replace(self, opsets=opsets, prefix=f"{name}/", arguments=arguments, depth=self.depth + 1)
        # An optional input that the caller leaves out is left out of the body's nodes too.
        scope: dict[str, Any] = dict.fromkeys(function.input) | dict(zip(function.input, inputs))
        inner._run_nodes(in_running_order(function.node, scope), scope)
        return [scope[output] for output in function.output[: len(node.output)]]


_PLAIN: dict[int, Callable[[Proto], Any]] = {
    1: lambda attribute: attribute.f,
    2: lambda attribute: attribute.i,
    3: lambda attribute: attribute.s.decode(errors="replace"),
    6: lambda attribute: list(attribute.floats),
    7: lambda attribute: list(attribute.ints),
    8: lambda attribute: [each.decode(errors="replace") for each in attribute.strings],
}


def _check_type(name: str, attribute: Proto, wanted: str) -> None:
    given = attribute.AttributeType.Name(attribute.type)
    if given != wanted and (given, wanted) != ("SPARSE_TENSOR", "TENSOR"):
        raise MalformedError(f"its attribute `{name}` has the type {given}, not {wanted}")
    if name in ("axes", "perm") and len(attribute.ints) > AXIS_ITEMS:
        raise MalformedError(f"its attribute `{name}` has more than the limit of {AXIS_ITEMS} items")


def _fitted(inputs: list[Any], found: Rule) -> list[Any]:
    """The inputs, checked against the rule's signature, with defaults for those left out."""
    least, most, defaults = found.signature[:3]
    while inputs and inputs[-1] is None:
        inputs = inputs[:-1]
    if len(inputs) < least or (most is not None and len(inputs) > most) or any(each is None for each in inputs[:least]):
        raise MalformedError(f"it does not have the inputs that the op takes ({least} to {most or 'any number'})")
    if not found.signature.takes_gaps and any(each is None for each in inputs[least + len(defaults) :]):
        raise MalformedError("one of its inputs is left out, and is not optional")
    if not found.any_values and not all(each is None or isinstance(each, Tensor) for each in inputs):
        raise MalformedError("one of its inputs is a sequence or an optional, where the op takes a tensor")
    optional = zip(inputs[least:], defaults)
    return [
        *inputs[:least],
        *(default if each is None else each for each, default in optional),
        *inputs[least + len(defaults) :],
    ]


def _filled(inputs: list[Any], found: Rule) -> list[Any]:
    return [*inputs, *found.signature.defaults[len(inputs) - found.signature.least :]]


@dataclass(frozen=True, slots=True, eq=False)
class Subgraph:
    """The `Region` of a graph attribute, with the values that it can see."""

    walker: Walker
    graph: Proto
    outer: Scope

    @property
    def depth(self) -> int:
        return self.walker.depth

    @property
    def location(self) -> Location:
        return self.walker.location

    def inferred_shapes(self) -> Mapping[str, Declared]:
        return self.walker.source.inferred_shapes(self.graph)

    def skip(self, *inputs: Value) -> None:
        if current_runtime() == "any":
            return
        # Inference is slow to start, so a walk first tells whether there may be anything for it to find.
        with speculate():
            obligations = current().path.obligations
            start = len(obligations)
            with suppress(DeadPath, Unsupported, MalformedError):
                self._walk(inputs)
                if not any(each.holds is False for each in obligations[start:]):
                    return
        self._report_refusals()

    def __call__(self, *inputs: Value) -> list[Value]:
        try:
            return self._walk(inputs)
        except DeadPath:
            if current_runtime() == "onnxruntime":
                self._report_refusals()
            raise

    def _report_refusals(self) -> None:
        for refusal in self.walker.source.refusals_in(self.graph):
            refusal.report(self.location)

    def _walk(self, inputs: Sequence[Value]) -> list[Value]:
        names = [each.name for each in self.graph.input]
        if len(names) != len(inputs):
            raise MalformedError(f"its subgraph takes {len(names)} inputs, and is given {len(inputs)}")
        memory = current().memory
        if self not in memory:  # the first round makes the weights, so that a loop counts them once
            self.walker.add_weights(self.graph, memory.setdefault(self, {}))
        nodes = current().path.nodes
        start = len(nodes)
        results = self.walker.run_body(self.graph, ChainMap(dict(zip(names, inputs)), memory[self], self.outer))
        # What it reads from outside stays in memory for as long as it runs.
        own = {*inputs, *(tensor for node in nodes[start:] for tensor in node.outputs)}
        read: dict[Truth, list[Tensor]] = {}
        for node in nodes[start:]:
            read.setdefault(node.frequency.when, []).extend(each for each in node.inputs if each not in own)
        current().path.holds += [Hold(len(nodes) - 1, tensors, when, True) for when, tensors in read.items() if tensors]
        return results
