"""What ONNX Runtime refuses in the structure of a graph, though it can be walked."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from shapez3.dialects.onnx.external_data import EXTERNAL
from shapez3.dialects.onnx.node_order import name_of
from shapez3.dialects.onnx.proto import Proto
from shapez3.dialects.onnx.runtime import ELSEWHERE, current_runtime
from shapez3.trace.diagnostics import Location
from shapez3.trace.tracer import blaming, reject

_REDUCTIONS = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare"
# The inputs whose values ONNX Runtime reads while it infers shapes, which is before it opens external data.
_READ_AT_LOAD: dict[str, Sequence[int]] = {
    **dict.fromkeys(("ConstantOfShape", "BlackmanWindow", "HammingWindow", "HannWindow"), (0,)),
    **dict.fromkeys(("Reshape", "Expand", "Tile", "Squeeze", "Unsqueeze", "Split", "SplitToSequence"), (1,)),
    **dict.fromkeys(("TopK", "OneHot", "Upsample", "AffineGrid", "CenterCropPad"), (1,)),
    **{f"Reduce{kind}": (1,) for kind in _REDUCTIONS.split()},
    **dict.fromkeys(("Col2Im", "DFT"), (1, 2)),
    **dict.fromkeys(("Pad", "STFT"), (1, 3)),
    "Resize": (2, 3),
    "Slice": (1, 2, 3, 4),
    "Range": (0, 1, 2),
    "MelWeightMatrix": (0, 1),
}
_READ_TOGETHER = ("Slice", "Range", "MelWeightMatrix")  # only if all of them are constants


class Refusal(NamedTuple):
    node: str
    op: str
    message: str
    hint: str
    by_spec: bool = False  # whether the ONNX spec forbids it too

    def report(self, location: Location) -> None:
        with blaming(self.node, self.op, location):
            if self.by_spec:
                reject("attribute", "{}", self.message, hint=self.hint)
            elif current_runtime() == "onnxruntime":
                hint = f"{self.hint}\n\n{ELSEWHERE}"
                reject("not-loaded", "ONNX Runtime refuses the model: {}", self.message, hint=hint)


def repeated_node_names(nodes: Sequence[Proto], names: Sequence[str]) -> Iterator[Refusal]:
    """Constant nodes do not count, as they are made into initializers first."""
    if len(set(names)) == len(names):
        return
    named = [node for node, name in zip(nodes, names) if name and node.op_type != "Constant"]
    counts = Counter(node.name for node in named)
    for node in named:
        if (count := counts.pop(node.name, 0)) > 1:
            message = f"{count} nodes of one graph are named `{node.name}`"
            yield Refusal(node.name, node.op_type, message, "give each node its own name, or none")


def outer_results(graph: Proto, own: set[str], owner: Proto) -> Iterator[Refusal]:
    """`own` are the names that the subgraph defines."""
    for name in (each.name for each in graph.output if each.name not in own):
        message = f"a subgraph gives `{name}`, a value from outside it, as its result"
        yield Refusal(name_of(owner), owner.op_type, message, "pass it through an Identity node inside the subgraph")


def external_operands(nodes: Sequence[Proto], constants: Mapping[str, Proto], opset: int) -> Iterator[Refusal]:
    """Nodes whose shape depends on a constant that lies in external data."""
    external = {name for name, each in constants.items() if each.data_location == EXTERNAL and len(each.dims) <= 1}
    for node in nodes if external else ():
        if node.op_type not in _READ_AT_LOAD or node.domain not in ("", "ai.onnx"):
            continue
        places = (1,) if node.op_type == "Resize" and opset < 11 else _READ_AT_LOAD[node.op_type]
        read = [name for place, name in enumerate(node.input) if name and place in places]
        if node.op_type in _READ_TOGETHER and not all(name in constants for name in read):
            continue
        if name := next((name for name in read if name in external), None):
            message = f"`{name}` decides a shape, and lies in external data, which is not read in time for that"
            hint = "keep small constants in the model: save it with `size_threshold=1024`, the default of `onnx.save`"
            yield Refusal(name_of(node), node.op_type, message, hint)
