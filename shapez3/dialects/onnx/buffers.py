"""ONNX Runtime's reuse of buffers, which trusts the shapes that a file declares.

It puts a result in the buffer of a dead tensor that is declared alike, and fails if that turns out to be smaller.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping

from shapez3.dialects.onnx.node_order import captured, maker_of
from shapez3.dialects.onnx.proto import Proto
from shapez3.trace.diagnostics import Location
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import blaming, require

_VIEWS = ("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze")
_IN_PLACE = "Relu LeakyRelu ThresholdedRelu Elu Selu Celu Sigmoid HardSigmoid Tanh Softplus Softsign Clip Cast Dropout"


def require_room(graph: Proto, tensors: Mapping[str, tuple[Tensor, str]], location: Location, hint: str) -> None:
    """`tensors` has, by name, each that may share a buffer, with the shape that the runtime takes it to have."""
    template = "by the file, both `{}` and `{}` are {}, so ONNX Runtime gives them one buffer, but they are {} and {}"
    kinds = {name: (written, tensor.dtype.bits) for name, (tensor, written) in tensors.items()}
    for name, owner in _reuses(graph, kinds) if kinds else ():
        (small, written), large = tensors[owner], tensors[name][0]
        if (fits := large.numel <= small.numel) is not True:
            with blaming(*maker_of(graph, name), location):
                require(fits, "shared-buffer", template, owner, name, written, small, large, hint=hint)


def _reuses(graph: Proto, kinds: Mapping[str, Hashable]) -> Iterator[tuple[str, str]]:
    """Each result with the earlier tensor whose buffer it takes, if nodes run in the file's order.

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
            if first and node.op_type in _VIEWS:
                owners[name] = first
            elif kind is None or node.op_type in _VIEWS:
                continue
            else:
                is_in_place = first and not place and node.op_type in _IN_PLACE.split() and waiting[first] == 1
                owners[name] = first if first and is_in_place and kinds[first] == kind else (free[kind] or [name]).pop()
                if owners[name] != name:
                    yield name, owners[name]
            waiting[owners[name]] += readers[name] + 1
        for owner in (owners[name] for name in (*inputs, *node.output) if name in owners):
            waiting[owner] -= 1
            if not waiting[owner]:
                free[kinds[owner]].append(owner)
