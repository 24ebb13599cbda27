"""Values of attributes that decide no shape, but that ONNX Runtime refuses when it makes a node's kernel."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from shapez3.dialects.onnx.node_order import name_of
from shapez3.dialects.onnx.proto import DTYPES, Proto
from shapez3.dialects.onnx.refusals import Refusal

Values = Mapping[str, Any]

_FLAG = (0, 1)
_LARGEST_FLOAT = (2 - 2**-23) * 2**127
_ROUNDINGS = ("up", "down", "nearest")
_COORDINATES = "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric tf_half_pixel_for_nn"
_ACTIVATIONS = "Relu Tanh Sigmoid Affine LeakyRelu ThresholdedRelu ScaledTanh HardSigmoid Elu Softsign Softplus"
# The values that the spec has for an attribute, or for each item of one.
_CHOICES: dict[str, dict[str, Sequence[object]]] = {
    "CumSum": {"exclusive": _FLAG, "reverse": _FLAG},
    "CumProd": {"exclusive": _FLAG, "reverse": _FLAG},
    "Mod": {"fmod": _FLAG},
    "MaxPool": {"storage_order": _FLAG},
    "Gelu": {"approximate": ("none", "tanh")},
    "Cast": {"round_mode": _ROUNDINGS},
    "CastLike": {"round_mode": _ROUNDINGS},
    "Scan": dict.fromkeys(("directions", "scan_input_directions", "scan_output_directions"), _FLAG),
    "Resize": {"coordinate_transformation_mode": (*_COORDINATES.split(), "tf_crop_and_resize")},
    "TreeEnsemble": {"aggregate_function": range(4), "post_transform": range(5)},
}
_POSITIVE = {
    **dict.fromkeys(("GRU", "LSTM"), ("clip",)),
    "LRN": ("alpha", "beta"),
    "Attention": ("scale",),
}
_FIELDS = {1: "f", 2: "i", 3: "s", 4: "t", 6: "floats", 7: "ints", 8: "strings"}  # by AttributeProto.AttributeType


def _cast(values: Values) -> Iterator[str]:
    if values.get("saturate") == 0 and values.get("to") in DTYPES and not DTYPES[values["to"]].label.startswith("f8"):
        yield "`saturate` can be 0 only in a cast to an 8-bit float"


def _clip(values: Values) -> Iterator[str]:
    if not values.get("min", -_LARGEST_FLOAT) <= values.get("max", _LARGEST_FLOAT):
        yield "`min` must not be more than `max`"


def _resize(values: Values) -> Iterator[str]:
    mode, rounding = values.get("mode", "nearest"), values.get("nearest_mode", "floor")
    if mode == "nearest" and values.get("antialias"):
        yield "`antialias` needs linear or cubic interpolation"
    if values.get("exclude_outside") and mode != "cubic" and not values.get("antialias"):
        yield "`exclude_outside` needs cubic interpolation, or `antialias`"
    if mode == "nearest" and rounding not in ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil", ""):
        yield f"`{rounding}` is no `nearest_mode`"


def _recurrent(each_way: int, values: Values) -> Iterator[str]:
    names, needed = values.get("activations", ()), each_way * (1 + (values.get("direction") == "bidirectional"))
    if each_way == 1:  # the plain RNN's default has two, whatever its direction, and it minds capitals
        names, known = names[:needed] if len(names) == 2 else names, _ACTIVATIONS.split()
    else:
        names, known = [name.lower() for name in names], _ACTIVATIONS.lower().split()
    if names and len(names) != needed:
        yield f"it has {len(names)} `activations`, and needs {needed}"
    yield from (f"`{name}` is no activation" for name in names if name not in known)


def _rotary(values: Values) -> Iterator[str]:
    if values.get("num_heads", 0) < 0:
        yield "`num_heads` is negative"


def _trees(values: Values) -> Iterator[str]:
    count, modes = len(values.get("nodes_featureids", ())), values.get("nodes_modes")
    if values.get("n_targets", 0) < 1:
        yield "`n_targets` must be positive"
    if len(values.get("nodes_missing_value_tracks_true", range(count))) != count:
        yield "`nodes_missing_value_tracks_true` must have an item for each node"
    for name in ("tree_roots", "leaf_targetids", "nodes_featureids", "nodes_truenodeids", "nodes_falsenodeids"):
        if min(values.get(name, ()), default=0) < 0:
            yield f"`{name}` has a negative item"
    is_member = 6  # the mode of a node that tests for one of a set of values
    if modes is not None and is_member in (*modes.raw_data, *modes.int32_data) and "membership_values" not in values:
        yield "a node tests membership, and there are no `membership_values`"


def _n_grams(values: Values) -> Iterator[str]:
    pool, starts = values.get("pool_strings") or values.get("pool_int64s"), values.get("ngram_counts", ())
    if not pool:
        yield "it has neither `pool_strings` nor `pool_int64s`"
        return
    if values.get("max_gram_length", 0) > len(starts):
        yield "`max_gram_length` is more than the length of `ngram_counts`"
    for n, (start, end) in enumerate(zip(starts, (*starts[1:], len(pool))), 1):
        if not 0 <= start <= end <= len(pool) or (end - start) % n:
            yield f"`ngram_counts` does not divide the pool into whole {n}-grams"
        elif values.get("min_gram_length", 1) <= n <= values.get("max_gram_length", n):
            grams = [tuple(pool[place : place + n]) for place in range(start, end, n)]
            if len(set(grams)) < len(grams):
                yield f"the pool has a {n}-gram twice"


_CHECKS: dict[str, Callable[[Values], Iterator[str]]] = {
    "Cast": _cast,
    "Clip": _clip,
    "Resize": _resize,
    "RNN": partial(_recurrent, 1),
    "GRU": partial(_recurrent, 2),
    "LSTM": partial(_recurrent, 3),
    "RotaryEmbedding": _rotary,
    "TreeEnsemble": _trees,
    "TfIdfVectorizer": _n_grams,
}
CHECKED_OPS = frozenset((*_CHOICES, *_POSITIVE, *_CHECKS))


def refused_values(node: Proto) -> Iterator[Refusal]:
    """For a node of one of the `CHECKED_OPS`, unless a function's caller gives it attributes."""
    if node.domain not in ("", "ai.onnx", "ai.onnx.ml") or any(each.ref_attr_name for each in node.attribute):
        return
    op, values = node.op_type, {each.name: _value_of(each) for each in node.attribute}
    for name, allowed in _CHOICES.get(op, {}).items():
        given = values.get(name, [])
        if not all(item in allowed for item in (given if isinstance(given, list) else [given])):
            hint = f"it must be one of {', '.join(map(str, allowed))}"
            yield Refusal(name_of(node), op, f"`{name}` is `{given}`", hint, by_spec=True)
    try:
        faults = [f"`{name}` must be positive" for name in _POSITIVE.get(op, ()) if values.get(name, 1) <= 0]
        faults += _CHECKS[op](values) if op in _CHECKS else ()
    except (TypeError, AttributeError):
        return  # an attribute of the wrong type, which is reported as that
    yield from (Refusal(name_of(node), op, fault, "correct the attribute") for fault in faults)


def _value_of(attribute: Proto) -> Any:
    kind = _FIELDS.get(attribute.type, "name")
    value = getattr(attribute, kind)
    if kind == "s":
        return value.decode(errors="replace")
    if kind == "strings":
        return [each.decode(errors="replace") for each in value]
    return value[:] if kind in ("floats", "ints") else value
