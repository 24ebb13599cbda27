"""The memory behind sequences and optionals, for costs. Each is a view of the tensors that were put into it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from shapez3.control.containers import Maybe, TensorList, Value
from shapez3.trace.record import Node
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import hold
from shapez3.trace.walk import current


@dataclass(slots=True)
class _Contents:
    tensors: list[Tensor]
    filler: Node | None  # a loop or a branch that filled it with an amount not yet known


def note_containers(node: Node, inputs: Sequence[Value | None], results: Sequence[Value], has_subgraph: bool) -> None:
    table: dict[Value | None, _Contents] = current().memory.setdefault(_Contents, {})
    read = [table[each] for each in inputs if each in table]
    if node.op == "ConcatFromSequence" and node.outputs and read and (filler := read[0].filler):
        # Joining them shows how much there was.
        whole = Tensor(node.outputs[0].shape, node.outputs[0].dtype)
        whole.name = filler.name
        filler.outputs, filler.moves, read[0].filler = (*filler.outputs, whole), "none", None
        read[0].tensors.append(whole)
        hold([whole], surely=False)  # the items of the rounds that were walked are counted too
    tensors = list(dict.fromkeys(tensor for contents in read for tensor in contents.tensors))
    hold(tensors)
    for result in results:
        if isinstance(result, (TensorList, Maybe)):
            table[result] = _Contents([*tensors, *node.inputs], node if has_subgraph else None)
            node.moves = "unknown" if has_subgraph else "none"
