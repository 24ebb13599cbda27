"""The dtypes that an op's signature fixes for an input, where its rule has no other reason to look at them."""

from __future__ import annotations

from collections.abc import Sequence

from shapez3.graph.dtypes import DType
from shapez3.graph.tensor import Tensor
from shapez3.ops.promotion import require_dtype

_FLOATS = frozenset(each for each in DType if each.is_float)
_ALLOWED = {"l": {DType.I64}, "i": {DType.I32}, "b": {DType.I8, DType.U8}, "f": _FLOATS, "s": _FLOATS | {DType.I32}}

# A letter of `_ALLOWED` for each input, or a dot for any dtype; then the ops.
_STANDARD = {
    "l": "ConstantOfShape Loop Scan",
    ".l": "AffineGrid Expand GatherND Pad ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean "
    "ReduceMin ReduceProd ReduceSum ReduceSumSquare Reshape ReverseSequence ScatterND Split Squeeze Tile TopK Trilu "
    "Unpack Unsqueeze",
    ".ll": "Col2Im MaxUnpool",
    "..l": "DFT NonMaxSuppression RoiAlign TensorScatter",
    "...l": "Resize RotaryEmbedding",
    "......l": "Attention",
    ".f": "Dropout",
    ".s": "QuantizeLinear",
}
_MICROSOFT = {
    "fff.ffi": "Attention",
    "bbfff.bbf": "QAttention",
    ".....ii..l": "GroupQueryAttention",
    "..fffffi": "EmbedLayerNormalization",
    ".fb.fbfb": "QLinearAdd QLinearMul",
    ".fbfb": "QLinearAveragePool QLinearGlobalAveragePool QLinearLeakyRelu QLinearSigmoid QLinearSoftmax",
    "f": "DynamicQuantizeMatMul",
    ".b": "MatMulBnb4 MatMulNBits",
}
_LETTERS = {
    (domain, op_type): letters
    for domain, table in (("", _STANDARD), ("com.microsoft", _MICROSOFT))
    for letters, op_types in table.items()
    for op_type in op_types.split()
}
_ANY_SINCE = {"GatherND": 29, "ScatterND": 29, "Scan": 9}


def require_input_types(domain: str, op_type: str, opset: int, inputs: Sequence[object]) -> None:
    letters = _LETTERS.get((domain, op_type))
    if letters and opset < _ANY_SINCE.get(op_type, opset + 1):
        for letter, given in zip(letters, inputs):
            if letter != "." and isinstance(given, Tensor) and given.dtype not in _ALLOWED[letter]:
                require_dtype(given.dtype, _ALLOWED[letter], f"`{given.name}`")
