"""The graph and the blocks of a spec, as a body."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING

from shapez3.contract.body import Call, Outcome, Signature
from shapez3.contract.boundary import make_input, resolve_claims
from shapez3.contract.document import Document
from shapez3.contract.interface import Interface
from shapez3.dialects.registry import Op
from shapez3.frontends.spec.linking import (
    DISCARDED,
    define_nodes,
    define_ops,
    limit_nodes,
    link_blocks,
    link_graph,
    unused_blocks,
)
from shapez3.frontends.spec.reading import read_block, read_graph
from shapez3.frontends.spec.runner import Runner, named_tensors
from shapez3.language.blocks import Stage
from shapez3.language.nodes import Placed, define, entries_of
from shapez3.language.resolver import Resolver
from shapez3.trace.diagnostics import InputError, Location, Notice, suggestion
from shapez3.trace.program import FixStyle

if TYPE_CHECKING:
    from shapez3.contract.scripts import FailingCall


class SpecBody:
    fix_style: FixStyle = "yaml"
    confirm = None

    def __init__(self, document: Document, stages: Sequence[Stage] = ()) -> None:
        self.stages = {stage.name: stage for stage in stages}
        _, blocks = document.entries.get("blocks", (None, None))
        self._blocks = {block.name: block for block in starmap(read_block, entries_of(blocks, "`blocks`"))}
        key, graph = document.entries.get("graph", (None, None))
        self._graph, self._graph_key = read_graph(graph), key
        self._own: set[str] = set()  # the names of its inputs, params and nodes
        self._results: list[str] = []  # the nodes that nothing reads, unless the interface names the outputs

    @property
    def files_read(self) -> list[str | Path]:
        return [file for stage in self.stages.values() for file in stage.files_read]

    def is_exported(self, location: Location) -> bool:
        return False

    def signature(self, interface: Interface) -> Signature:
        defined: dict[str, Placed] = {dim.name: dim.key for dim in interface.dims if isinstance(dim.key, Placed)}
        for tensor in (*interface.inputs, *interface.params):
            define(defined, tensor.name, tensor.key)
        define_nodes(defined, self._graph)
        define_ops([*interface.ops, *self.stages.values()], self._blocks)
        self._own = defined.keys() - {dim.name for dim in interface.dims}
        return Signature(reserved=self._own)

    def link(self, interface: Interface, dims: Collection[str], ops: Mapping[str, Op]) -> list[Notice]:
        graph, own = self._graph, self._own
        callees: dict[str, Op | Stage] = {**ops, **self.stages}
        sizes = link_blocks(self._blocks, callees, {*dims, *(param.name for param in interface.params)}, own)
        resolver = Resolver(own.union(dims), self._blocks, ops=callees)
        used = link_graph(graph, resolver) | {DISCARDED}
        if not interface.outputs:
            self._results = [name for node in graph for name in node.names if name not in used]
        for output in interface.outputs:
            if output.name not in own:
                hint = suggestion(output.name, own)
                raise InputError(f"there is no tensor `{output.name}`", output.key.location, hint)
        resolve_claims(interface, resolver)
        notices = self._note_idle(interface) + unused_blocks(self._blocks, resolver.called)
        notices += [notice for stage in self.stages.values() for notice in stage.notices]
        if resolver.called:
            count = len(graph) + sum(sizes[block] for block in resolver.called)
            limit_nodes(count, max(resolver.called, key=sizes.__getitem__).key)
        return notices

    def _note_idle(self, interface: Interface) -> list[Notice]:
        """A spec with no node and no claim is proved, though nothing is checked.

        An empty `graph` is a mistake. With none at all, the spec may be meant for `shapes` or `cost`.
        """
        if self._graph or interface.asserts or any(output.shape or output.dtype for output in interface.outputs):
            return []
        place, hint = Location(interface.file), "give `graph` a node, as in `y: relu(x)`; a contract names its `model`"
        if self._graph_key:
            raise InputError("`graph` is empty, so the spec has nothing to check", self._graph_key.location, hint)
        if not (interface.dims or interface.inputs or interface.outputs):
            raise InputError("the spec has nothing to check", place, hint)
        return [Notice("no-graph", "the spec has no `graph`, so no op is checked", None, place, hint)]

    def reproducer(self, call: FailingCall) -> str:
        from shapez3.frontends.spec.script import op_script

        return op_script(call)

    def walk(self, call: Call) -> Outcome:
        runner = Runner(dict(call.dims))
        evaluator = runner.evaluator(dict(call.inputs))
        for param in call.interface.params:
            runner.shared[param.name] = make_input(replace(param, name=call.prefix + param.name), "param", evaluator)
        runner.run(self._graph, call.prefix, evaluator)
        named = runner.shared | evaluator.scope
        outputs = dict(pair for name in self._results for pair in named_tensors(name, named[name]))
        return Outcome(outputs, named, runner)
