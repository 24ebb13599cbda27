"""A spec, checked and ready to be walked."""

from __future__ import annotations

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from shapez3.contract.boundary import check_asserts, check_output, make_input, resolve_tensor
from shapez3.contract.declared_ops import declared_ops, share_dims
from shapez3.contract.dims import Dims
from shapez3.contract.document import Document, note_idle, override
from shapez3.frontends.spec.linking import (
    DISCARDED,
    define,
    define_nodes,
    define_ops,
    limit_nodes,
    link_blocks,
    link_graph,
    unused_blocks,
)
from shapez3.frontends.spec.runner import Runner, named_tensors
from shapez3.language.nodes import Placed
from shapez3.language.resolver import Resolver
from shapez3.symbolic import Size
from shapez3.trace.diagnostics import InputError, Location, suggestion
from shapez3.trace.program import Assumption, Overrides
from shapez3.trace.tracer import publish_output
from shapez3.trace.walk import current


@contextmanager
def collector_paused() -> Iterator[None]:
    """A large spec makes millions of small objects that all stay alive, so collecting would only take time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


class Spec:
    """The `Program` of a file with a `graph`."""

    def __init__(self, document: Document, overrides: Overrides) -> None:
        declared, graph = document.declarations, document.graph
        override(declared, overrides)
        self.files_read = [document.file]
        self.names: dict[str, str] = {}
        self._declared, self._graph = declared, graph
        defined: dict[str, Placed] = {dim.name: dim.key for dim in declared.dims if isinstance(dim.key, Placed)}
        for tensor in (*declared.inputs, *declared.params):
            define(defined, tensor.name, tensor.key)
        define_nodes(defined, graph)
        own = defined.keys() - {dim.name for dim in declared.dims}
        self._dims = dims = Dims(declared, own)
        self.file, self.ignored = document.file, declared.ignored
        self.dims, self.pinned, self.notices = dims.free, dims.pinned, dims.notices

        for tensor in (*declared.inputs, *declared.params):
            resolve_tensor(tensor, dims.resolver)
        define_ops(declared.ops, document.blocks)
        ops = declared_ops(declared.ops, dims.names)
        sizes = link_blocks(document.blocks, ops, dims.names | {param.name for param in declared.params}, own)
        resolver = Resolver(own | dims.names, document.blocks, ops=ops)
        used = link_graph(graph, resolver)
        self._unused = [name for node in graph for name in node.names if name not in used and name != DISCARDED]
        for output in declared.outputs:
            if output.name not in own:
                raise InputError(
                    f"there is no tensor `{output.name}`", output.key.location, suggestion(output.name, own)
                )
            resolve_tensor(output, resolver)
        for term in declared.asserts:
            resolver.resolve_assert(term)
        self.notices += note_idle(document) + unused_blocks(document.blocks, resolver.called)
        if resolver.called:
            count = len(graph) + sum(sizes[block] for block in resolver.called)
            limit_nodes(count, max(resolver.called, key=sizes.__getitem__).key)

    def assumptions(self, sizes: Mapping[str, Size]) -> Sequence[Assumption]:
        return self._dims.assumptions(sizes)

    def run(self, sizes: Mapping[str, Size]) -> None:
        try:
            with collector_paused():
                self._run(sizes)
        except RecursionError:
            message = "blocks, lists and expressions are together nested too deeply"
            raise InputError(message, Location(self.file), "give the parts of long expressions names") from None

    def _run(self, sizes: Mapping[str, Size]) -> None:
        declared = self._declared
        current().promotion = declared.promotion
        runner = Runner(self._dims.values(sizes))
        share_dims(runner.shared)
        evaluator = runner.evaluator({})
        for tensor in declared.inputs:
            evaluator.scope[tensor.name] = make_input(tensor, "input", evaluator)
        for tensor in declared.params:
            runner.shared[tensor.name] = make_input(tensor, "param", evaluator)
        runner.run(self._graph, "", evaluator)
        for output in declared.outputs:
            check_output(output, evaluator.scope[output.name], evaluator)
        for name in () if declared.outputs else self._unused:
            for label, result in named_tensors(name, evaluator.scope[name]):
                publish_output(label, result)
        check_asserts(declared.asserts, "", evaluator)
