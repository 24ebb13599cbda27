"""The names that the model's own code has for the operands of an op."""

from __future__ import annotations

import re
from collections.abc import Sequence
from types import FrameType

import torch

from shapez3.frontends.torch.context import current_call
from shapez3.frontends.torch.frames import frames_up_to, is_the_models
from shapez3.trace.record import Node


def label_operands(node: Node, tensors: Sequence[torch.Tensor]) -> None:
    """Note the variable on the node's source line that holds each operand. For a node that may fail, as it is slow."""
    call = current_call()
    frame = next((each for each in frames_up_to(call.root) if is_the_models(each, call.packages)), None)
    if frame and node.location and len(tensors) == len(node.inputs):
        names = {id(tensor): name for name, tensor in reversed(_tensors_on_line(frame, node.location.text))}
        node.labels = tuple(names.get(id(each)) for each in tensors)


def _tensors_on_line(frame: FrameType, text: str) -> list[tuple[str, torch.Tensor]]:
    """The tensors that a frame's variables hold, those named in the text first."""
    variables = frame.f_locals
    names = dict.fromkeys([*re.findall(r"(?<![\w.])\w+", text), *variables])
    found = [(name, variables.get(name)) for name in names if name.isidentifier()]
    if hasattr(owner := variables.get("self"), "__dict__"):
        found += [(f"self.{name}", vars(owner).get(name)) for name in re.findall(r"\bself\.(\w+)", text)]
    return [(name, value) for name, value in found if isinstance(value, torch.Tensor)]
