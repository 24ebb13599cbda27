"""ONNX Runtime's reuse of buffers, which trusts the shapes that a file declares.

It puts a result in the buffer of a dead tensor that is declared alike, and fails if that turns out to be smaller.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping

from shapez3.onnx.ordering import captured
from shapez3.onnx.proto import Proto

_VIEWS = ("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze")
_IN_PLACE = "Relu LeakyRelu ThresholdedRelu Elu Selu Celu Sigmoid HardSigmoid Tanh Softplus Softsign Clip Cast Dropout"


def reuses(graph: Proto, kinds: Mapping[str, Hashable]) -> Iterator[tuple[Proto, str, str]]:
    """Each node, with a result of it and the earlier tensor whose buffer that takes, if nodes run in the file's order.

    Only tensors of one kind share a buffer, and those that have no kind are left out.
    """
    reads = [[*node.input, *captured(node)] for node in graph.node]
    readers = Counter(name for names in reads for name in names)
    owners: dict[str, str] = {}  # the tensor that each one's buffer was made for
    waiting: Counter[str] = Counter()  # by owner, the reads of a buffer that are still to come
    free: dict[Hashable, list[str]] = defaultdict(list)
    for node, inputs in zip(graph.node, reads):
        first = owners.get(inputs[0]) if inputs else None
        for place, name in enumerate(node.output):
            kind = kinds.get(name)
            if first and not place and node.op_type in _VIEWS:
                owners[name] = first
            elif kind is None:
                continue
            else:
                is_in_place = first and not place and node.op_type in _IN_PLACE.split() and waiting[first] == 1
                owners[name] = first if first and is_in_place and kinds[first] == kind else (free[kind] or [name]).pop()
                if owners[name] != name:
                    yield node, name, owners[name]
            waiting[owners[name]] += readers[name] + 1
        for owner in (owners[name] for name in (*inputs, *node.output) if name in owners):
            waiting[owner] -= 1
            if not waiting[owner]:
                free[kinds[owner]].append(owner)
