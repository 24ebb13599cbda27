"""The types of outputs that a signature leaves open, as an attribute or a container decides them."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from shapez3.dialects.onnx.proto import MalformedError, Proto, dtype_of
from shapez3.frontends.onnx.conformance import Types
from shapez3.frontends.onnx.signatures import ELEMENT_TYPES, type_of, unwrapped, wrapped

Attributes = Mapping[str, Proto]
Inference = Callable[[Types, Attributes], Types]  # gives the types of the leading outputs


def element_type(code: int) -> str:
    dtype_of(code)
    return ELEMENT_TYPES[code]


def _at(inputs: Types, position: int) -> str | None:
    return inputs[position] if position < len(inputs) else ""


def _named(attributes: Attributes, name: str, default: str | None) -> str | None:
    """The element type whose code an attribute holds. 0 is no type."""
    return element_type(attributes[name].i) if name in attributes and attributes[name].i else default


def _constant(inputs: Types, attributes: Attributes) -> Types:
    for name, attribute in attributes.items():
        if name == "value":
            return (element_type(attribute.t.data_type),)
        if name == "sparse_value":
            return (element_type(attribute.sparse_tensor.values.data_type),)
    return (_listed("value_", attributes),)


def _listed(prefix: str, attributes: Attributes) -> str | None:
    """The type of the values in whichever attribute has this prefix."""
    for name, attribute in attributes.items():
        if name.startswith(prefix):
            if name.endswith("tensor"):
                return element_type(attribute.t.data_type)
            return "string" if "string" in name else "f32" if "float" in name else "i64"
    return None


def _labels(inputs: Types, attributes: Attributes) -> Types:
    return ("string" if "classlabels_strings" in attributes and attributes["classlabels_strings"].strings else "i64",)


def _quantized(inputs: Types, attributes: Attributes) -> Types:
    zero_point = _at(inputs, 2)
    return (_named(attributes, "output_dtype", "u8" if zero_point == "" else zero_point),)


def _optional(inputs: Types, attributes: Attributes) -> Types:
    if inputs == ("",) or not (inputs or "type" in attributes):
        raise MalformedError("it needs either an input that has a name, or no input and a `type`")
    element = _at(inputs, 0) or (type_of(attributes["type"].tp) if "type" in attributes else None)
    return (wrapped("optional", element),)


_INFERENCES: dict[str, Inference] = {
    "Constant": _constant,
    "ConstantOfShape": lambda inputs, attributes: _constant(inputs, attributes) if "value" in attributes else ("f32",),
    "Cast BitCast": lambda inputs, attributes: (_named(attributes, "to", None),),
    "EyeLike Bernoulli RandomNormalLike RandomUniformLike": lambda inputs, attributes: (
        _named(attributes, "dtype", _at(inputs, 0) or None),
    ),
    "RandomNormal RandomUniform": lambda inputs, attributes: (_named(attributes, "dtype", "f32"),),
    "Multinomial": lambda inputs, attributes: (_named(attributes, "dtype", "i32"),),
    "HannWindow HammingWindow BlackmanWindow MelWeightMatrix": lambda inputs, attributes: (
        _named(attributes, "output_datatype", "f32"),
    ),
    "QuantizeLinear com.microsoft::QuantizeLinear": _quantized,
    "DequantizeLinear": lambda inputs, attributes: (_named(attributes, "output_dtype", _at(inputs, 1) or None),),
    "LayerNormalization SimplifiedLayerNormalization": lambda inputs, attributes: (
        None,
        *[_named(attributes, "stash_type", "f32")] * 2,
    ),
    "SequenceEmpty": lambda inputs, attributes: (wrapped("seq", _named(attributes, "dtype", "f32")),),
    "SequenceConstruct SplitToSequence": lambda inputs, attributes: (wrapped("seq", _at(inputs, 0) or None),),
    "SequenceAt ConcatFromSequence": lambda inputs, attributes: (unwrapped("seq", _at(inputs, 0) or None),),
    "Optional": _optional,
    "OptionalGetElement": lambda inputs, attributes: (unwrapped("optional", _at(inputs, 0) or None),),
    "ai.onnx.ml::LinearClassifier ai.onnx.ml::SVMClassifier ai.onnx.ml::TreeEnsembleClassifier": _labels,
    "ai.onnx.ml::LabelEncoder": lambda inputs, attributes: (_listed("values_", attributes),),
    "ai.onnx.ml::CategoryMapper": lambda inputs, attributes: (
        {"string": "i64", "i64": "string"}.get(_at(inputs, 0) or ""),
    ),
    "ai.onnx.ml::ZipMap": lambda inputs, attributes: (f"seq(map({_labels(inputs, attributes)[0]},f32))",),
    "com.microsoft::QGemm": lambda inputs, attributes: ("f32" if _at(inputs, 8) == "" else inputs[8],),
}
INFERENCES = {name: inference for names, inference in _INFERENCES.items() for name in names.split()}

# Outputs, by position, that ONNX Runtime infers no type for: the model must declare one.
UNINFERRED = {"com.microsoft::MultiHeadAttention": 3}
