"""The names that the model's own code has for the operands of an op."""

from __future__ import annotations

import re
from collections.abc import Sequence
from traceback import walk_tb
from types import FrameType

import torch

from shapez3.frontends.torch.context import current_call
from shapez3.frontends.torch.frames import frames_up_to, is_ours, is_the_models
from shapez3.frontends.torch.tensors import SymbolicTensor
from shapez3.trace.record import Node


def label_operands(node: Node, tensors: Sequence[torch.Tensor]) -> None:
    """Note the variable on the node's source line that holds each operand. For a node that may fail, as it is slow."""
    call = current_call()
    frame = next((each for each in frames_up_to(call.root) if is_the_models(each, call.packages)), None)
    if frame and node.location and len(tensors) == len(node.inputs):
        names = {id(tensor): name for name, tensor in reversed(_tensors_on_line(frame, node.location.text))}
        node.labels = tuple(names.get(id(each)) for each in tensors)


def blame_named_tensors(node: Node, error: BaseException) -> None:
    """Python that raises has no operands, so the tensors that its source line names stand for them."""
    packages = current_call().packages
    frames = [frame for frame, _ in walk_tb(error.__traceback__) if not is_ours(frame.f_code)]
    frame = next((each for each in reversed(frames) if is_the_models(each, packages)), None)
    if frame and node.location:
        code = re.sub(r"""(["']).*?\1""", "", node.location.text[node.location.column - 1 :])
        words = re.findall(r"(?<![\w.])(?:self\.)?\w+", code)
        named = {
            name: tensor.stands_for
            for name, tensor in _tensors_on_line(frame, node.location.text)
            if name in words and isinstance(tensor, SymbolicTensor)
        }
        node.inputs, node.labels = tuple(named.values()), tuple(named)


def _tensors_on_line(frame: FrameType, text: str) -> list[tuple[str, torch.Tensor]]:
    """The tensors that a frame's variables hold, those named in the text first."""
    variables = frame.f_locals
    names = dict.fromkeys([*re.findall(r"(?<![\w.])\w+", text), *variables])
    found = [(name, variables.get(name)) for name in names if name.isidentifier()]
    if hasattr(owner := variables.get("self"), "__dict__"):
        found += [(f"self.{name}", vars(owner).get(name)) for name in re.findall(r"\bself\.(\w+)", text)]
    return [(name, value) for name, value in found if isinstance(value, torch.Tensor)]
