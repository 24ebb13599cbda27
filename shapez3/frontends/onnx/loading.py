"""What a runtime checks when it loads a model: each node's signature and kernel, by the types alone.

Sizes play no part, so this is done once for a model, and covers the nodes that a walk never gets to: those of a branch
that is not taken, of a loop that runs no rounds, or after an op that has no rule.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Container, Hashable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

from shapez3.dialects.onnx.node_order import Step, in_running_order
from shapez3.dialects.onnx.proto import MalformedError, Proto
from shapez3.dialects.onnx.runtime import ELSEWHERE
from shapez3.frontends.onnx.conformance import (
    Fault,
    Form,
    Types,
    absence,
    inferred_outputs,
    structure_fault,
    type_fault,
)
from shapez3.frontends.onnx.function_checks import call_fault, function_faults
from shapez3.frontends.onnx.functions import Functions, attributes_of, body_opsets, function_for, runtime_body
from shapez3.frontends.onnx.kernels import (
    empty_name_fault,
    fails_when_run,
    has_kernel,
    missing_kernel,
    runs_between_casts,
)
from shapez3.frontends.onnx.output_types import INFERENCES, UNINFERRED, element_type
from shapez3.frontends.onnx.own_ops import qualified
from shapez3.frontends.onnx.signatures import newest_opsets, signature_of, type_of, versions_of
from shapez3.frontends.onnx.subgraph_types import CONTROL_FLOW
from shapez3.trace.diagnostics import InputError, Location
from shapez3.trace.program import Runtime
from shapez3.trace.walk import current

TypeScope = MutableMapping[str, str | None]


class Judgement(NamedTuple):
    fault: Fault | None
    outputs: Types
    is_well_formed: bool = False  # whether the node has the op's inputs, outputs and attributes, whatever their types
    may_expand: bool = False  # whether the fault is a missing kernel, which the op's function may make up for


@lru_cache(maxsize=4096)
def judge(form: Form) -> Judgement | None:
    """None if the table does not cover the node: its op is in no opset, or its opset is newer than the table."""
    if not versions_of(form.name) or form.opset > newest_opsets("any")[form.domain]:
        return None
    # ONNX Runtime makes an initializer of it. Exporters wrote integer ones long before opset 9 allowed them.
    if form.name == "Constant":
        form = form._replace(opset=newest_opsets("onnxruntime")[""])
    signature, fault = signature_of(form.name, form.opset), absence(form)
    if signature is None or (fault := fault or structure_fault(form, signature)):
        return Judgement(fault, form.outputs)
    form = form._replace(outputs=inferred_outputs(form, signature))
    fault = type_fault(form, signature)
    is_loaded = form.runtime == "onnxruntime" and form.opset <= newest_opsets(form.runtime)[form.domain]
    if is_loaded:
        fault = fault or empty_name_fault(form)
    if fault or not is_loaded or form.name == "Constant" or has_kernel(form, signature):
        return Judgement(fault, form.outputs, True)
    return Judgement(missing_kernel(form, signature), form.outputs, True, signature.is_function)


def name_of(node: Proto) -> str:
    return node.name or next((each for each in node.output if each), node.op_type)  # type: ignore[no-any-return]


def malformed_node(name: str, node: Proto, error: MalformedError, location: Location) -> InputError:
    return InputError(f"the node `{name}` ({node.op_type}) is malformed: {error}", location)


@dataclass
class Loaded:
    """What loading a model found."""

    faults: dict[str, tuple[Proto, Fault]] = field(default_factory=dict)  # the first of each node, by its name
    steps: list[Step] = field(default_factory=list)  # the main graph's nodes in order, so that no walk sorts them again
    is_typed: bool = True  # whether the types of the inputs were known, for every node that has a signature


@dataclass(frozen=True)
class Loader:
    """Checks the nodes of one graph or function body."""

    location: Location
    runtime: Runtime
    opsets: Mapping[str, int]
    functions: Functions
    declared_ops: Container[str]
    loaded: Loaded
    graph: Proto | None = None
    prefix: str = ""  # of the names of nodes in a function
    arguments: Mapping[str, Proto] | None = None  # the attributes that the function was called with

    @cached_property
    def _declared(self) -> dict[str, str | None]:
        infos = (*self.graph.value_info, *self.graph.output) if self.graph else ()
        return {each.name: label for each in infos if (label := type_of(each.type))}

    def load_model(self, graph: Proto, types: TypeScope) -> None:
        for function in self.functions.values() if self.runtime == "onnxruntime" else ():
            for node, fault in function_faults(function):
                self.loaded.faults.setdefault(f"{function.name}/{name_of(node)}", (node, fault))
        self.loaded.steps = self._load_graph(graph, types)

    def _load_graph(self, graph: Proto, types: TypeScope) -> list[Step]:
        """Check a graph whose inputs are in the scope already."""
        given = {each.name for each in graph.input if each.name in types}
        for each in (*graph.initializer, *(each.values for each in graph.sparse_initializer)):
            if each.name not in given:
                types[each.name] = element_type(each.data_type)
        steps = replace(self, graph=graph)._load_nodes(graph.node, types)
        _read(types, [each.name for each in graph.output])
        return steps

    def _load_nodes(self, nodes: Sequence[Proto], types: TypeScope) -> list[Step]:
        current().clock.tick()
        steps: list[Step] = []
        passed: dict[Hashable, str] = {}  # the output's type, for each kind of node that has passed
        for step in in_running_order(nodes, types):
            steps.append(step)
            node, input_names, output_names = step
            inputs = tuple([types[each] if each else "" for each in input_names])
            kind = None if self.arguments is not None or len(output_names) != 1 else _kind_of(node, inputs)
            if kind in passed and output_names[0]:
                types[output_names[0]] = passed[kind]
                continue
            faults = len(self.loaded.faults)
            try:
                outputs = self._load_node(node, inputs, output_names, types)
            except MalformedError as error:
                raise malformed_node(self.prefix + name_of(node), node, error, self.location) from None
            types.update(zip(output_names, outputs))
            if kind and outputs[0] and faults == len(self.loaded.faults) and versions_of(node.op_type):
                passed[kind] = outputs[0]
        return steps

    def _refuse(self, node: Proto, fault: Fault) -> None:
        self.loaded.faults.setdefault(self.prefix + name_of(node), (node, fault))

    def _load_node(self, node: Proto, inputs: Types, output_names: Sequence[str], types: TypeScope) -> Types:
        name, domain = node.op_type, node.domain
        if domain:
            name, domain = qualified(domain, name), "" if domain == "ai.onnx" else domain
        opset = self.opsets.get(domain, 0)
        function = function_for(node, domain, opset, self.functions, self.runtime) if self.functions else None
        # ONNX Runtime imports for itself each domain that it has ops in, a custom library's too.
        if domain not in self.opsets and (function or self.runtime == "any"):
            message = f"the model does not import the domain `{domain or 'ai.onnx'}`"
            self._refuse(node, Fault("opset", message, "add it to the model's `opset_import`"))
            return (None,) * len(output_names)
        if function and name not in self.declared_ops:
            return self._call(function, node, inputs)
        attributes = attributes_of(node, self.arguments)
        kinds = tuple([(key, each.type) for key, each in attributes.items()]) if attributes else ()
        if kinds and self.arguments is None and len(kinds) < len(node.attribute):
            kinds = tuple((each.name, each.type) for each in node.attribute)
        outputs: Types = tuple([None if each else "" for each in output_names])
        form = Form(domain, name, opset, inputs, outputs, kinds, self.runtime)
        judgement = judge(form)
        if judgement is None or (name in self.declared_ops and not signature_of(name, opset)):
            return tuple(map(self._declared.get, output_names))
        if judgement.is_well_formed and (None in judgement.outputs or name in INFERENCES):
            form = form._replace(outputs=self._open_outputs(node, form, judgement.outputs, attributes, types))
            judgement = judge(form) or judgement
        if None in inputs:
            self.loaded.is_typed = False
        if judgement.fault and (fault := self.unless_expanded(node, form, judgement)):
            self._refuse(node, fault)
        return judgement.outputs

    def _open_outputs(
        self, node: Proto, form: Form, known: Types, attributes: Mapping[str, Proto], types: TypeScope
    ) -> Types:
        """The outputs' types, with those that attributes, subgraphs or the file's declarations give."""
        found: Types = ()
        if form.name in INFERENCES:
            found = INFERENCES[form.name](form.inputs, attributes)
        elif form.name in CONTROL_FLOW:
            found, fault = CONTROL_FLOW[form.name](form, attributes, partial(self._load_subgraph, node, types))
            if fault:
                self._refuse(node, fault)
        outputs = list(known)
        for position, label in enumerate(known):
            if label != "" and position < len(found) and found[position]:
                outputs[position] = found[position]
            elif label is None:
                name = node.output[position]
                outputs[position] = self._declared.get(name)
                if (outputs[position], UNINFERRED.get(form.name), self.runtime) == (None, position, "onnxruntime"):
                    message = f"ONNX Runtime cannot infer the dtype of `{name}`, and the model declares none"
                    self._refuse(node, Fault("not-loaded", message, "declare it in the graph's `value_info`"))
        return tuple(outputs)

    def _load_subgraph(self, owner: Proto, outer: TypeScope, graph: Proto, inputs: Types) -> Types:
        if len(graph.input) != len(inputs):
            raise MalformedError(f"its subgraph takes {len(graph.input)} inputs, and is given {len(inputs)}")
        own = {each.name: label or type_of(each.type) for each, label in zip(graph.input, inputs)}
        types = ChainMap(own, outer)
        self._load_graph(graph, types)
        for info in (*graph.input, *graph.value_info, *graph.output):
            if (said := type_of(info.type)) and (label := own.get(info.name)) and said != label:
                message = f"its subgraph declares `{info.name}` as {said}, but that is {label}"
                self._refuse(owner, Fault("dtype", message, "correct the declaration"))
        return tuple(types[each.name] for each in graph.output)

    def _call(self, function: Proto, node: Proto, inputs: Types) -> Types:
        for what, given, most in (("input", inputs, function.input), ("output", node.output, function.output)):
            if len(given) > len(most):
                raise MalformedError(f"it has {len(given)} {what}s, and the function has {len(most)}")
        if self.runtime == "onnxruntime" and (fault := call_fault(function, node)):
            self._refuse(node, fault)
        inner = replace(
            self,
            opsets=body_opsets(function, self.opsets, self.runtime),
            graph=None,
            prefix=f"{self.prefix}{name_of(node)}/",
            arguments={each.name: each for each in function.attribute_proto} | attributes_of(node, self.arguments),
        )
        types: dict[str, str | None] = dict.fromkeys(function.input, "")
        types.update(zip(function.input, inputs))
        inner._load_nodes(function.node, types)
        return _read(types, function.output[: len(node.output)])

    def unless_expanded(self, node: Proto, form: Form, judgement: Judgement) -> Fault | None:
        """The node's fault, unless that is a missing kernel and ONNX Runtime can run the op's function instead."""
        if not judgement.may_expand or judgement.fault is None:
            return judgement.fault
        signature = signature_of(form.name, form.opset)
        if None in form.inputs or signature is None:
            return None
        if fails_when_run(form):
            return judgement.fault
        body = runtime_body(node, attributes_of(node, self.arguments), form.opset, form.inputs)
        if body is None and not signature.kernels and not signature.expands:
            reason = f"ONNX Runtime on the CPU has no {form.name} kernel, and its function depends on declared shapes"
            return Fault("not-followed", reason, ELSEWHERE)
        if body is None:
            return None if runs_between_casts(form._replace(outputs=judgement.outputs), signature) else judgement.fault
        del body.output[len(node.output) :]
        inner = replace(self, functions={}, loaded=Loaded())
        try:
            inner._call(body, node, form.inputs)
        except (InputError, MalformedError):  # the body is not valid at this opset, or for this node
            return judgement.fault
        if not inner.loaded.faults:
            return None
        part, fault = next(iter(inner.loaded.faults.values()))
        if fault.code != "no-kernel" or signature.kernels:
            return judgement.fault
        return Fault("no-kernel", f"{form.name} runs as a function of {part.op_type}, and {fault.message}", ELSEWHERE)


def _kind_of(node: Proto, inputs: Types) -> Hashable:
    """Equal for nodes that load alike and give the same type. None if that takes more to tell."""
    op_type, attributes = node.op_type, node.attribute
    if node.domain or op_type in CONTROL_FLOW or op_type == "Optional" or None in inputs:
        return None
    if op_type in ("Constant", "ConstantOfShape"):
        held = [(each.name, each.type, each.t.data_type) for each in attributes[:]]
        return (op_type, inputs, *held) if held and held[0][2] else None
    return op_type, inputs, *[(each.name, each.type, each.i, each.s) for each in attributes[:]]


def _read(types: TypeScope, names: Sequence[str]) -> Types:
    for name in names:
        if name not in types:
            raise MalformedError(f"`{name}` is used, but nothing makes it")
    return tuple(types[name] for name in names)
