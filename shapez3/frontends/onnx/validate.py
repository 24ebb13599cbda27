"""One pass over a model before it is walked, for faults of its structure, which no size mends."""

from __future__ import annotations

from collections import ChainMap, Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shapez3.dialects.onnx.external_data import EXTERNAL
from shapez3.dialects.onnx.proto import DTYPES, MalformedError, Proto, declared
from shapez3.dialects.onnx.refusals import Refusal, external_operands, outer_results, repeated_node_names
from shapez3.frontends.onnx.attribute_values import CHECKED_OPS, refused_values
from shapez3.frontends.onnx.constants import require_whole, require_whole_sparse
from shapez3.trace.tensor import show_shape
from shapez3.trace.tracer import MOST_NODES

DEEPEST = 40  # subgraphs and functions inside each other
DEEPEST_LOOPS = 6
_LOOPS = ("Loop", "Scan", "SequenceMap")
_TENSOR, _SPARSE_TENSOR = 4, 11  # of AttributeProto.AttributeType
# The number of each field of an AttributeProto that holds a value, and the type that it is for.
_VALUE_FIELDS = {2: 1, 3: 2, 4: 3, 5: 4, 6: 5, 7: 6, 8: 7, 9: 8, 10: 9, 11: 10, 22: 11, 23: 12, 14: 13, 15: 14}

FunctionKey = tuple[str, str, str]


class LimitError(Exception):
    pass


class Vetted(NamedTuple):
    refusals: Sequence[Refusal]
    external: Sequence[Proto]  # the constants that lie in external data


class _Extent(NamedTuple):
    nodes: int  # with functions expanded, and two rounds of each loop
    loops: int  # inside each other


class _Names(NamedTuple):
    """What a node can see: for the graph that it is in and each one round that, what is defined before it."""

    defined: tuple[set[str], ...]
    constants: ChainMap[str, Proto]


def validate(model: Proto, functions: Mapping[FunctionKey, Proto]) -> Vetted:
    """Raises `MalformedError` for what breaks ONNX's format, and `LimitError` for what unfolds too far."""
    if not model.HasField("ir_version"):
        raise MalformedError("it has no `ir_version`")
    if not model.opset_import:
        raise MalformedError("it imports no opset")
    _require_text([each.domain for each in model.opset_import])
    for key, function in functions.items():
        _require_text([*key, *function.input, *function.output, *(each.domain for each in function.opset_import)])
    for info in (*model.graph.input, *model.graph.output, *model.graph.value_info):
        kind = info.type.optional_type.elem_type if info.type.HasField("optional_type") else info.type
        _require_text([info.name, *(size.dim_param for size in kind.tensor_type.shape.dim)])
    _require_inputs(model.graph)
    survey = _Survey(functions, max((each.version for each in model.opset_import if not each.domain), default=0))
    extent = survey.graph(model.graph, 0, _Names((), ChainMap()), None)
    if extent.loops > DEEPEST_LOOPS:
        raise LimitError(f"loops are nested deeper than the limit of {DEEPEST_LOOPS}")
    if extent.nodes > MOST_NODES:
        raise LimitError(f"the graph has more than the limit of {MOST_NODES:,} nodes once it is expanded")
    if not model.graph.output:
        survey.refusals.append(Refusal(model.graph.name, "graph", "the graph has no outputs", "name at least one"))
    return Vetted(survey.refusals, survey.external)


def _require_inputs(graph: Proto) -> None:
    """Each input has a type, which its default has too."""
    defaults = {each.name: each for each in graph.initializer}
    for info in graph.input:
        kind, default = info.type.WhichOneof("value"), defaults.get(info.name)
        if (kind is None and default is None) or (kind == "tensor_type" and not declared(info).dtype):
            raise MalformedError(f"the input `{info.name}` has no type")
        if kind is None or default is None:
            continue
        said, sizes = declared(info), default.dims[:]
        fits = said.shape is None or (
            len(said.shape) == len(sizes) and all(a == b for a, b in zip(said.shape, sizes) if isinstance(a, int))
        )
        if not fits or info.type.tensor_type.elem_type != default.data_type:
            held = f"{DTYPES.get(default.data_type, '')}{show_shape(sizes)}"
            written = f"{said.dtype or 'no tensor'}{'' if said.shape is None else said.written}"
            raise MalformedError(f"the input `{info.name}` is declared as {written}, but its initializer is {held}")


class _Survey:
    def __init__(self, functions: Mapping[FunctionKey, Proto], opset: int) -> None:
        self.refusals: list[Refusal] = []
        self.external: list[Proto] = []
        self._functions, self._opset = functions, opset
        self._extents: dict[FunctionKey, _Extent] = {}

    def graph(self, graph: Proto, depth: int, outer: _Names, owner: Proto | None) -> _Extent:
        inputs = [each.name for each in graph.input]
        weights = [each.name for each in graph.initializer] + [each.values.name for each in graph.sparse_initializer]
        _require_text([*inputs, *weights, *(each.name for each in graph.output)])
        for names in (inputs, weights):
            if len(set(names)) < len(names):
                raise _defined_twice(Counter(names).most_common(1)[0][0])
        constants = dict(zip(weights, graph.initializer))
        for name, constant in constants.items():
            self._constant(constant, name)
        for sparse in graph.sparse_initializer:
            require_whole_sparse(sparse, sparse.values.name)
        own = {*inputs, *weights}
        extent = self._nodes(graph.node, depth, _Names((own, *outer.defined), outer.constants.new_child(constants)))
        if owner is not None:
            self.refusals += outer_results(graph, own, owner)
        return extent

    def _constant(self, constant: Proto, name: str) -> None:
        require_whole(constant, name)
        if constant.data_location == EXTERNAL:
            self.external.append(constant)

    def _nodes(self, nodes: Sequence[Proto], depth: int, seen: _Names) -> _Extent:
        if depth > DEEPEST:
            raise LimitError(f"functions or subgraphs nest deeper than the limit of {DEEPEST}, or one calls itself")
        count, loops = len(nodes), 0
        names: list[str | bytes] = []
        node_names: list[str] = []
        for node in nodes:
            op_type, outputs, inner = node.op_type, node.output[:], []
            node_names.append(node.name)
            names += (op_type, node.domain, *node.input[:], *outputs)
            for attribute in node.attribute[:]:
                names.append(attribute.name)
                _require_one_value(attribute, op_type)
                if attribute.HasField("g"):
                    inner.append(self.graph(attribute.g, depth + 1, seen, node))
                elif (kind := attribute.type) in (_TENSOR, _SPARSE_TENSOR) and not attribute.ref_attr_name:
                    name = outputs[0] if outputs else op_type
                    if kind == _SPARSE_TENSOR:
                        require_whole_sparse(attribute.sparse_tensor, name)
                    else:
                        self._constant(attribute.t, name)
                    if op_type == "Constant":
                        seen.constants[name] = attribute.t
            if op_type in CHECKED_OPS:
                self.refusals += refused_values(node)
            for output in filter(None, outputs):
                for defined in seen.defined:
                    if output in defined:
                        raise _defined_twice(output)
                seen.defined[0].add(output)
            if self._functions and (key := (node.domain, op_type, node.overload)) in self._functions:
                inner.append(self._function(key, depth + 1))
            for extent in inner:
                is_loop = op_type in _LOOPS
                count, loops = count + (1 + is_loop) * extent.nodes, max(loops, extent.loops + is_loop)
        _require_text([*names, *node_names])
        self.refusals += repeated_node_names(nodes, node_names)
        if self.external:
            self.refusals += external_operands(nodes, seen.constants, self._opset)
        return _Extent(count, loops)

    def _function(self, key: FunctionKey, depth: int) -> _Extent:
        if key not in self._extents:
            function = self._functions[key]
            for default in function.attribute_proto:
                if default.type == _TENSOR:
                    self._constant(default.t, default.name)
            self._extents[key] = self._nodes(function.node, depth, _Names((set(function.input),), ChainMap()))
        return self._extents[key]


def _require_one_value(attribute: Proto, op_type: str) -> None:
    kind = attribute.type
    for field, _ in attribute.ListFields():
        if kind and _VALUE_FIELDS.get(field.number, kind) != kind:
            which = f"the attribute `{attribute.name}` of a {op_type} node"
            raise MalformedError(f"{which} holds a value in `{field.name}`, which is not the field of its type")


def _defined_twice(name: str) -> MalformedError:
    return MalformedError(f"`{name}` is defined twice")


def _require_text(names: Sequence[str | bytes]) -> None:
    """Protobuf gives bytes for a string that is not UTF-8."""
    if bytes in map(type, names):
        damaged = next(name for name in names if isinstance(name, bytes))
        raise MalformedError(f"the name `{damaged.decode(errors='replace')}` is not UTF-8 text")
