"""Which inputs are shape tensors: those whose elements decide the size of some tensor."""

from __future__ import annotations

from copy import copy
from dataclasses import replace

from shapez3.analysis.session import Session
from shapez3.contract.overrides import option_text
from shapez3.deployment.model import Input, TracedModel
from shapez3.language.syntax import Term, parse
from shapez3.values.content import is_listable


def is_shape_input(model: TracedModel, tensor: Input) -> bool:
    """Whether more sizes are known with its elements given than without them."""
    if not (tensor.dtype.is_integer and len(tensor.shape) <= 1 and is_listable(tensor.shape)):
        return False
    if tensor.value is not None:
        return _known_shapes(model.session) > _known_shapes(_holding(model, tensor, None))
    if not any(model.graph.data_symbols_in(*each.shape) for path in model.paths for each in path.makers()):
        return False
    declared = next(each.values for each in model.contract.interface.inputs if each.name == tensor.name)
    value = (declared and (declared.high or declared.low)) or parse(option_text("--value", "1"))
    return _known_shapes(_holding(model, tensor, value)) > _known_shapes(model.session)


def _holding(model: TracedModel, tensor: Input, value: Term | None) -> Session:
    contract = copy(model.contract)
    inputs = [
        replace(each, value=value, values=None) if each.name == tensor.name else each
        for each in contract.interface.inputs
    ]
    contract.interface = replace(contract.interface, inputs=inputs)
    return Session(contract, model.session.clock)


def _known_shapes(session: Session) -> int:
    graph = session.graph
    tensors = [(node.name, each) for path in graph.paths for node in path.nodes for each in node.outputs]
    return len({name for name, _ in tensors} - {name for name, each in tensors if graph.data_symbols_in(*each.shape)})
