"""Resolving the graph and the blocks: each name defined once, the nodes put in order, and no block calling itself."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from shapez3.contract.op_declarations import OpDeclaration
from shapez3.dialects.registry import Op
from shapez3.language import limits
from shapez3.language.blocks import Assignment, Block, Stage
from shapez3.language.functions import FUNCTIONS
from shapez3.language.nodes import Placed, define
from shapez3.language.ordering import in_order
from shapez3.language.resolver import Resolver
from shapez3.language.syntax import Term
from shapez3.trace.diagnostics import InputError, Notice
from shapez3.trace.tracer import MOST_NODES

DISCARDED = "_"


def define_nodes(defined: dict[str, Placed], graph: list[Assignment]) -> None:
    for assignment in graph:
        for name in assignment.names:
            if name != DISCARDED:
                define(defined, name, assignment.key)


def define_ops(ops: Iterable[OpDeclaration | Stage], blocks: Mapping[str, Block]) -> None:
    """A declared op or a stage hides a built-in op, as a block does, but nothing else that is called."""
    defined: dict[str, Placed] = {}
    for op in ops:
        define(defined, op.name, op.key)
        if op.name in blocks:
            raise InputError(
                f"`{op.name}` is both an op and a block", op.key.location, also=[blocks[op.name].key.location]
            )
        if op.name in FUNCTIONS or op.name == "repeat":
            raise InputError(f"`{op.name}` is a function of the language", op.key.location, "give the op another name")


def link_graph(graph: list[Assignment], resolver: Resolver) -> set[str]:
    """Resolve the nodes, put them in the order in which they run, and give the names that they read."""
    places = {name: at for at, assignment in enumerate(graph) for name in assignment.names}
    used: set[str] = set()
    needs = []
    for assignment in graph:
        names = resolver.uses(assignment.term)
        used.update(names)
        needs.append([places[name] for name in names if name in places])
    hint = "a node cannot need its own result; give each step a new name"
    order = in_order(needs, lambda at: (graph[at].names[0], graph[at].key.location), hint)
    graph[:] = [graph[at] for at in order]
    return used


def link_blocks(
    blocks: Mapping[str, Block], ops: Mapping[str, Op | Stage], shared: Collection[str], outside: Collection[str]
) -> dict[Block, int]:
    """Resolve every block, over the `shared` dims and params. Gives the number of nodes that each expands to."""
    listed = list(blocks.values())
    calls = [_link_block(block, blocks, ops, shared, outside) for block in listed]
    places = {block: at for at, block in enumerate(listed)}
    hint = "a block cannot call itself, and hides an op of the same name; for a loop, use `repeat`"
    needs = [[places[callee] for callee in called] for called in calls]
    sizes: dict[Block, int] = {}
    depths: dict[Block, int] = {}
    for at in in_order(needs, lambda at: (listed[at].name, listed[at].key.location), hint):
        block = listed[at]
        depths[block] = 1 + max((depths[callee] for callee in calls[at]), default=0)
        sizes[block] = block.steps + sum(sizes[callee] for callee in calls[at])
        if depths[block] > limits.BLOCK_DEPTH:
            raise InputError(f"blocks are nested deeper than the limit of {limits.BLOCK_DEPTH}", block.key.location)
    return sizes


def _link_block(
    block: Block,
    blocks: Mapping[str, Block],
    ops: Mapping[str, Op | Stage],
    shared: Collection[str],
    outside: Collection[str],
) -> list[Block]:
    own: dict[str, Placed] = dict.fromkeys((*block.args, *([block.index] if block.index else [])), block.key)
    define_nodes(own, block.graph)
    hidden = outside, "a block sees its arguments, the dims and the params; pass it as an argument"
    resolver = Resolver(own.keys() | shared, blocks, block.args, hidden, ops)
    used = link_graph(block.graph, resolver)
    for term in (*block.asserts, block.returns):
        used.update(resolver.uses(term))
    block.calls = resolver.called
    block.reads_index = block.index in used
    terms = (*(each.term for each in block.graph), *block.asserts)
    block.steps = 1 + _operations(block.returns) + sum(max(1, _operations(term)) for term in terms)
    return resolver.called


def unused_blocks(blocks: Mapping[str, Block], called: Iterable[Block]) -> list[Notice]:
    """A warning for each block that is not `called`, directly or through others."""
    reached, waiting = set(), list(called)
    while waiting:
        if (block := waiting.pop()) not in reached:
            reached.add(block)
            waiting += block.calls
    hint = "call it from the graph, or remove it"
    return [
        Notice(
            "unused-block", f"the block `{name}` is never called, so it is not checked", None, block.key.location, hint
        )
        for name, block in blocks.items()
        if block not in reached
    ]


def _operations(term: Term) -> int:
    return (term.kind in ("op", "stage", "binary", "compare")) + sum(map(_operations, term.parts))


def limit_nodes(count: int, place: Placed) -> None:
    if count > MOST_NODES:
        raise InputError(
            f"the graph has more than the limit of {MOST_NODES:,} nodes once it is expanded", place.location
        )
