"""Seeded random nodes of ONNX Runtime's own ops. Each function draws a likely form, which `drawn` may then spoil.

A form is `(inputs, attributes)`. An input is None, an array, or a list: the shape of an array of float32.
The attribute `outputs` counts or names the outputs, and one that is None is left out.
"""

import random
from functools import cache

from tests.dialects.onnx.oracle import np, onnx, ort

FORMS = {}
NCHWC = "com.microsoft.nchwc"


def form(*ops, domain="com.microsoft"):
    def register(function):
        FORMS.update({(domain, op): function for op in ops})
        return function

    return register


class Dice(random.Random):
    def pick(self, *options):
        return self.choice(options)

    def maybe(self, value, chance=0.5):
        return value if self.random() < chance else None

    def rarely(self, *options):
        return self.maybe(self.choice(options), 0.08)

    def sizes(self, count, most=3):
        return [self.randint(1, most) for _ in range(count)]

    def scale(self):
        return self.pick([], [], [1])

    def zero(self, dtype="uint8"):
        return full(self.scale(), dtype)

    def bytes_(self):
        return self.pick("uint8", "uint8", "int8")


def full(shape, dtype="uint8", value=1):
    return np.full(shape, value, dtype)


def ids(*shape, value=1):
    return full(shape, "int32", value)


def typed(code, *shape):
    return np.zeros(shape, onnx.helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, code)))


def _mask(r, b, s, t):
    shapes = [b], [2 * b], [3 * b + 2], [b, t], [b, t], [b, 1], [1, 1], [b, s], [b, s, t], [b, 1, t, t]
    return r.maybe(ids(*r.choice(shapes)), 0.4)


@form("Attention", "QAttention")
def attention(r, op):
    b, s, n, h, k, p = r.sizes(6)
    v = r.pick(h, h, h + 1) if op == "Attention" else h
    past, columns = r.maybe([2, b, n, p, h], 0.4), n * (2 * h + v)
    t = s + p * bool(past)
    attributes = dict(num_heads=n, outputs=r.pick(1, 2, 2), unidirectional=r.maybe(1), do_rotary=r.rarely(1))
    attributes["past_present_share_buffer"] = shared = r.maybe(1, 0.15)
    if op == "QAttention":
        dtype, each = r.bytes_(), r.pick([], [1], [columns])
        inputs = [full([b, s, k]), full([k, columns], dtype), [columns], r.scale(), each, _mask(r, b, s, t)]
        return [*inputs, r.maybe(r.zero()), r.maybe(full(each, dtype)), past], attributes
    attributes["qkv_hidden_sizes"] = r.maybe([n * h, n * h, n * v], 1 if v != h else 0.3)
    attributes["rotary_embedding_dim"] = r.rarely(2, 32)
    bias, length = r.maybe([r.pick(1, b), r.pick(1, n), s, t], 0.3), r.maybe(ids(value=0), 0.7 if shared else 0.05)
    return [[b, s, k], [k, columns], r.maybe([columns], 0.8), _mask(r, b, s, t), past, bias, length], attributes


@form("MultiHeadAttention")
def multi_head(r, op):
    b, s, n, h, k, p = r.sizes(6)
    v, past = r.pick(h, h, h + 1), r.maybe([b, n, p, h], 0.4)
    t = k + p * bool(past)
    plain, by_head = [[b, s, n * h], [b, k, n * h], [b, k, n * v]], [[b, s, n * h], [b, n, k, h], [b, n, k, v]]
    packed = r.rarely([[b, s, n, 3, h], None, None], [[b, s, n * h], [b, k, n, 2, h], None])
    inputs = [*(packed or r.pick(plain, plain, by_head)), r.maybe([n * (2 * h + v)], 0.3), _mask(r, b, s, t)]
    inputs += [r.maybe([r.pick(1, b), r.pick(1, n), s, t], 0.3), past, past and [b, n, p, r.pick(h, v)]]
    inputs += [r.maybe(ids(1, value=r.pick(0, 1)), 0.15), r.rarely(ids(b, 1, p, value=0), ids(1, b, p, value=0))]
    return inputs, dict(num_heads=n, outputs=r.pick(1, 2, 3, 3, 4), unidirectional=r.maybe(1))


@form("GroupQueryAttention")
def group_query(r, op):
    b, s, kv, h, p = r.pick(1, 1, 2), r.pick(1, 1, 2, 3), r.pick(1, 2), r.pick(8, 16, 16, 32), r.pick(0, 1, 3, 4, 6)
    n, new, bits = kv * r.pick(1, 2), r.pick(s, s, s, s, 0), r.maybe(r.pick(4, 8), 0.2)
    shape = [b, kv, p, h // 2 if bits == 4 else h]
    past = r.maybe(full(shape, "uint8" if bits == 4 else "int8") if bits else shape, 0.85)
    window = r.maybe(r.pick(1, 3), 0.2)
    t = s if past is None else r.pick(p + new, p + new, p + new, p, s, r.randint(1, 9))
    inputs = r.maybe([[b, s, (n + 2 * kv) * h], None, None], 0.2) or [[b, s, n * h], *[[b, new, kv * h]] * 2]
    table = r.maybe([t + r.pick(0, 0, 1, 4), r.pick(8, h // 2)], 0.4)
    last = ids(*r.pick([b], [b], [b, 1], [1, b]), value=r.pick(t - 1, t - 1, t - 1, r.randint(0, 7)))
    inputs += [past, past, last, ids(*r.scale(), value=t), table, table]
    inputs += [r.maybe(full([b, s + r.pick(0, 0, 1)], "int64", r.pick(0, 0, t - 1, t)), 0.25)]
    inputs += [r.maybe([r.pick(1, b), r.pick(1, n), s, t], 0.2), r.maybe([n], 0.2)]
    kind, scale = r.pick(("PER_TENSOR", [1]), ("PER_CHANNEL", [1, kv, 1, h])) if bits else (r.rarely("NONE"), None)
    inputs += [scale, scale, *[r.maybe([h], 0.03)] * 2, r.maybe(ids(b, value=r.randint(0, s)), 0.2)]
    scores = r.maybe(r.pick(1, 2), 0.15)
    attributes = dict(
        num_heads=n, kv_num_heads=kv, outputs=4 if scores else r.pick(1, 1, 2, *[3] * 12), qk_output=scores
    )
    attributes |= dict(do_rotary=r.maybe(1, 0.8 if table else 0.03), causal=r.rarely(0, 1), local_window_size=window)
    attributes |= dict(k_quant_type=kind, v_quant_type=kind, kv_cache_bit_width=bits, smooth_softmax=r.rarely(1))
    attributes |= {r.pick("qk", "q", "k") + "_norm_epsilon": r.rarely(0.0, 0.1), "softcap": r.rarely(1.0, -1.0)}
    return inputs, attributes | dict(sliding_window_cache=window and r.maybe(1, 0.7), rotary_interleaved=r.rarely(1))


@form("RotaryEmbedding")
def rotary(r, op):
    b, s, n, half = r.sizes(4)
    h, rows = 2 * half + r.pick(0, 0, 0, 1, 2), s + r.pick(-1, 0, 1, 3)
    positions = full(r.pick([], [1], [b, s], [b, s]), "int64", r.pick(0, 0, 1))
    attributes = dict(num_heads=r.maybe(n, 0.7), rotary_embedding_dim=r.maybe(r.pick(2 * half, 2 * half, 2, h)))
    attributes |= dict(interleaved=r.maybe(1), is_packed_batching=r.rarely(1))
    return [r.pick([b, s, n * h], [b, n, s, h]), positions, [rows, half], [rows, half]], attributes


@form("SkipLayerNormalization", "SkipSimplifiedLayerNormalization")
def skip(r, op):
    b, s, h = r.sizes(3)
    inputs = [r.pick([b, s, h], [b, s, h], [s, h]), r.pick([b, s, h], [1, s, h], [s, h]), [h], r.maybe([h])]
    return inputs + [r.maybe([h])] * ("Simplified" not in op), dict(
        outputs=r.randint(1, 4), epsilon=r.rarely(0.0, -1.0)
    )


@form("EmbedLayerNormalization", "QEmbedLayerNormalization")
def embed(r, op):
    (b, s, h), segments = r.sizes(3), r.maybe(True)
    tables = [[2, h], [r.pick(s, 4), h], segments and [2, h], [h], [h]]
    given, mask = [ids(b, s), segments and ids(b, s)], r.maybe(ids(b, s))
    if op[0] == "Q":
        parameters = [each and r.scale() for each in tables] + [each and r.zero() for each in tables]
        return [*given, *[each and full(each) for each in tables], mask, *parameters], dict(outputs=2)
    attributes = dict(outputs=r.pick(1, 2, 2, 3), mask_index_type=r.maybe(r.pick(0, 1)), epsilon=r.rarely(0.0, -1.0))
    return [*given, *tables, mask, r.maybe(ids(r.pick(1, b), s, value=0))], attributes


@form("Gelu", "QuickGelu", "FastGelu", "BiasGelu")
def gelu(r, op):
    x = r.sizes(r.randint(0, 3))
    return [x, r.maybe(x[-1:], {"BiasGelu": 1, "FastGelu": 0.5}.get(op, 0))], {}


@form("FusedMatMul", "TransposeMatMul")
def fused_matmul(r, op):
    flags = ["transA", "transB", *["transBatchA", "transBatchB"] * (op == "FusedMatMul")]
    return [[r.pick(2, 2, 2, 1) for _ in range(r.randint(1, 4))] for _ in "ab"], {key: r.maybe(1, 0.3) for key in flags}


def _gemm(r):
    (m, k, n), flags = r.sizes(3), dict(transA=r.maybe(1), transB=r.maybe(1))
    c = r.maybe(r.pick([], [1], [n], [m, 1], [1, n], [m, n]))
    return [k, m] if flags["transA"] else [m, k], [n, k] if flags["transB"] else [k, n], c, n, flags


@form("FusedGemm")
def fused_gemm(r, op):
    *inputs, _, flags = _gemm(r)
    names = "Relu Tanh Sigmoid LeakyRelu Elu HardSigmoid Softplus Softsign Selu ThresholdedRelu ScaledTanh Clip Celu"
    flags |= {f"activation_{key}": r.maybe(0.5, 0.7) for key in ("alpha", "beta", "gamma")}
    return inputs, flags | dict(activation=r.maybe(r.pick(*names.split(), "ParametricSoftplus"), 0.9))


@form("QGemm")
def quantized_gemm(r, op):
    a, b, c, n, flags = _gemm(r)
    each, first, second, result = r.pick([], [1], [n]), r.bytes_(), r.bytes_(), r.maybe(True)
    inputs = [full(a, first), r.scale(), r.zero(first), full(b, second), each, full(each, second)]
    return [*inputs, None if c is None else ids(*c), result and r.scale(), result and r.zero(first)], flags


@form("DynamicQuantizeMatMul", "MatMulIntegerToFloat")
def integer_matmul(r, op):
    (b, m, k, n), dtype = r.sizes(4), r.bytes_()
    a, w = r.pick([k], [m, k], [b, m, k]), r.pick([k, n], [k, n], [b, k, n], [k])
    each = r.pick([], [1], [n], [1, n], [b, 1, n])
    rest = [r.maybe(full(r.pick(each, each, []), dtype)), r.maybe([n])]
    if op == "DynamicQuantizeMatMul":
        return [a, full(w, dtype), each, *rest], {}
    return [full(a), full(w, dtype), r.pick([], [1], [m, 1], [n]), each, r.maybe(r.zero()), *rest], {}


@form("MatMulNBits")
def packed_matmul(r, op):
    n, k, block, bits = r.randint(1, 3), r.pick(16, 24, 64), r.pick(16, 16, 32, 256, 512), r.pick(2, 4, 4, 8)
    blocks = -(-k // block)
    packed = -(-blocks * bits // 8)
    zeros = r.maybe(r.pick(full([n, packed]), full([n * packed]), [n, blocks], [n * blocks]))
    weight, groups = full([r.pick(0, *[n] * 6), blocks, block * bits // 8]), ids(r.pick(k, blocks * block), value=0)
    inputs = [[*r.sizes(r.randint(0, 2)), k], weight, r.pick([n, blocks], [n * blocks]), zeros, r.maybe(groups, 0.3)]
    attributes = dict(K=k, N=n, block_size=block, bits=bits, accuracy_level=r.maybe(r.randint(0, 5), 0.3))
    return [*inputs, r.maybe([n])], attributes | dict(weight_prepacked=r.rarely(0, 1, 2))


@form("MatMulBnb4")
def bnb_matmul(r, op):
    n, k, block, turned = r.randint(1, 3), r.pick(3, 16, 24), r.pick(16, 32, 256, 512), r.rarely(0, 1)
    inputs = [[*r.sizes(r.randint(0, 2)), n if turned == 0 else k], full([-(-n * k // 2)]), [-(-n * k // block)]]
    return inputs, dict(K=k, N=n, block_size=block, quant_type=r.pick(0, 1), transB=turned)


@form("GatherBlockQuantized")
def gather_blocks(r, op):
    code = r.pick("UINT8", "UINT8", "INT4", "UINT4", "FLOAT8E4M3FN", "FLOAT4E2M1")
    shape, block = [r.pick(2, 3, 16, 40) for _ in range(r.pick(2, 2, 3))], r.pick(16, 16, 32, 0)
    axis, bits = r.pick(-1, -1, 1, 0), r.pick(2, 4, 8) if code == "UINT8" else 4
    each, scales = 8 // bits if code == "UINT8" else 1, list(shape)
    scales[axis] = -(-shape[axis] * each // block) if block else 1
    zeros = r.maybe(typed(code, *scales[:-1], -(-scales[-1] // each)), 0.1 if "FLOAT" in code else 0.5)
    if "FLOAT" in code and r.maybe(True):
        scales[r.randrange(len(scales))] = 1
    inputs = [typed(code, *shape), full(r.sizes(r.randint(0, 2)), "int64", r.pick(0, -1)), scales, zeros]
    return inputs, dict(block_size=block, bits=bits, quantize_axis=axis, gather_axis=r.maybe(r.pick(0, 1, -2), 0.3))


@form("MoE", "QMoE")
def experts(r, op):
    (b, s, e), h, i = r.sizes(3), r.pick(8, 32, 64), r.pick(8, 32, 64)
    kind = r.pick("relu", "gelu", "silu", "identity", "swiglu", "swiglu", None)
    prepacked, block = r.maybe(1, 0.25 * (op == "QMoE")), r.maybe(r.pick(16, 32))
    if prepacked:
        kind, block, h, i = "swiglu", r.pick(32, 64, 128), r.pick(32, 64, 128, 128), r.pick(64, 128)
    wide, bits = i * (2 if kind == "swiglu" else 1), r.pick(2, 4, 4, 8) if op == "QMoE" else 8
    layers, legacy = [(wide, h), (h, i), r.rarely((i, h))], r.maybe(True, 0.2)
    attributes = dict(k=r.maybe(r.randint(1, e)), activation_type=kind, use_sparse_mixer=r.rarely(1))
    attributes |= dict(swiglu_fusion=1 if kind == "swiglu" else r.rarely(1, 2), normalize_routing_weights=r.maybe(1))
    attributes |= dict(swiglu_limit_after_activation=r.rarely(0, 1))
    inputs, zeros = [r.pick([b, s, h], [b * s, h]), [b * s, e]], []
    for n, k in filter(None, layers):
        weight = [e, k, n * bits // 8] if legacy else [e, n, k * bits // 8]
        scales = [e, n, -(-k // block)] if block else [e, n]
        inputs += [*([weight] if op == "MoE" else [full(weight), scales]), r.maybe([e, n])]
        zeros.append(r.maybe(full([*scales[:-1], -(-scales[-1] * bits // 8)]), 0.2))
    if op == "QMoE":
        inputs = [*[*inputs, None, None, None][:11], *[*zeros, None][:3], r.rarely([b * s, e]), r.rarely([e])]
        attributes |= dict(expert_weight_bits=bits, block_size=block, weights_prepacked=prepacked or r.rarely(0, 1, -1))
        attributes |= {f"fc{r.randint(1, 3)}_expert_weight_bits": r.rarely(4, 8), "accuracy_level": r.rarely(1, 4)}
        attributes |= dict(quant_type=r.rarely("int", "fp8", "fp4"))
    return inputs, attributes


@form("QuantizeLinear", "DequantizeLinear")
def quantize(r, op):
    x, axis, dtype = r.sizes(r.randint(2, 3)), r.maybe(r.pick(0, 1, -1)), r.pick("uint8", "int8", "int16", "uint16")
    each = r.pick([], [1], [x[1 if axis is None else axis]])
    return [x if op[0] == "Q" else full(x, dtype), each, r.maybe(full(each, dtype), 0.8)], dict(axis=axis)


def _operand(r, shape, dtype):
    return [full(shape, dtype), r.rarely([1]) or [], r.maybe(full(r.rarely([1]) or [], dtype), 0.93)]


@form("QLinearSigmoid", "QLinearLeakyRelu", "QLinearSoftmax")
def activation(r, op):
    dtype = r.bytes_()
    attributes = dict(opset=r.pick(1, 11, 13), axis=r.maybe(r.randint(-2, 2))) if op == "QLinearSoftmax" else {}
    return [*_operand(r, r.sizes(r.randint(0, 3)), dtype), *_operand(r, [], dtype)[1:]], attributes


@form("QLinearAdd", "QLinearMul", "QLinearWhere", "QLinearConcat")
def combination(r, op):
    dtype, shape = r.bytes_(), r.sizes(r.randint(1, 3))
    result = _operand(r, [], dtype)[1:]
    if op == "QLinearConcat":
        parts = [each for _ in range(r.pick(1, 2, 2, 3)) for each in _operand(r, shape, dtype)]
        return result + parts, dict(axis=r.pick(0, -1, 1))
    inputs = [*_operand(r, shape, dtype), *_operand(r, shape[r.randint(0, 2) :], dtype), *result]
    return [full(shape[-1:], "bool")] * (op == "QLinearWhere") + inputs, {}


def _window(r, rank, dilates=True):
    auto_pad = r.maybe(r.pick("SAME_UPPER", "SAME_LOWER", "VALID"), 0.25)
    attributes = dict(kernel_shape=r.sizes(rank), strides=r.maybe(r.sizes(rank)), auto_pad=auto_pad)
    attributes["pads"] = None if auto_pad else r.maybe([r.randint(0, 1) for _ in range(2 * rank)])
    return [r.randint(2, 7) for _ in range(rank)], attributes | dict(dilations=r.maybe(r.sizes(rank, 2), 0.2 * dilates))


@form("QLinearAveragePool", "QLinearGlobalAveragePool", "NhwcMaxPool")
def quantized_pool(r, op):
    (space, attributes), (b, c), dtype = _window(r, r.pick(1, 2, 2, 3, 4), op == "NhwcMaxPool"), r.sizes(2), r.bytes_()
    attributes["ceil_mode"], last = r.maybe(1, 0.3), r.maybe(1)
    if op == "NhwcMaxPool":
        return [full([b, *space, c], dtype)], attributes
    inputs = [*_operand(r, [b, *space, c] if last else [b, c, *space], dtype), *_operand(r, [], dtype)[1:]]
    return inputs, ({} if "Global" in op else attributes | dict(count_include_pad=r.maybe(1))) | dict(
        channels_last=last
    )


def _activation(r):
    name = r.maybe(r.pick("Relu", "Tanh", "Sigmoid", "LeakyRelu", "Clip", "HardSigmoid", "HardSwish", "Elu"))
    count = {"LeakyRelu": 1, "Clip": 2, "HardSigmoid": 2}.get(name)
    return dict(activation=name, activation_params=[0.5] * count if count else r.rarely([0.5]))


@form("QLinearConv", "FusedConv")
def convolution(r, op):
    (space, attributes), (b, c, m, group), last = _window(r, r.pick(1, 2, 2, 3)), r.sizes(4, 2), r.maybe(1)
    w, attributes["group"] = [m * group, c, *attributes["kernel_shape"]], group
    attributes["kernel_shape"] = r.maybe(attributes["kernel_shape"])
    if op == "FusedConv":
        addend = r.maybe([b, w[0], *space], 0.2)
        return [[b, c * group, *space], w, r.maybe(w[:1]), addend], attributes | _activation(r)
    x, each, dtype = [b, *space, c * group] if last else [b, c * group, *space], r.pick([], [1], w[:1]), r.bytes_()
    inputs = [full(x, dtype), r.scale(), r.zero(dtype), full(w, dtype), each, full(each, dtype), [], r.zero(dtype)]
    return [*inputs, r.maybe(ids(w[0]))], attributes | dict(channels_last=last)


@form("DynamicQuantizeLSTM")
def lstm(r, op):
    (s, b, k, h), d = r.sizes(4), r.pick(1, 2)
    each = r.pick([d], [d, 4 * h])
    inputs = [[s, b, k], full([d, k, 4 * h]), full([d, h, 4 * h]), r.maybe([d, 8 * h]), r.maybe(ids(b))]
    inputs += [r.maybe([d, b, h]), r.maybe([d, b, h]), r.maybe([d, 3 * h]), each, full(each), each, full(each)]
    return inputs, dict(hidden_size=h, direction="bidirectional" if d == 2 else "forward", outputs=r.randint(1, 3))


@form("Conv", domain=NCHWC)
def blocked_convolution(r, op):
    (space, attributes), group = _window(r, 2), r.pick(1, 1, 2, 16)
    c, m = (1, 1) if group == 16 else (r.pick(16, 32, *[3] * (group == 1)), 16)
    w = [m * group, c, *attributes["kernel_shape"]]
    inputs = [[2, c * group, *space], w, r.maybe(w[:1]), r.maybe([2, w[0], *space], 0.2)]
    return inputs, attributes | dict(group=group) | _activation(r)


@form("MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool", domain=NCHWC)
def blocked_pool(r, op):
    space, attributes = _window(r, 2)
    return [[r.pick(1, 2), 16, *space]], {} if "Global" in op else attributes | dict(ceil_mode=r.maybe(1, 0.3))


@form("ReorderInput", "ReorderOutput", "Upsample", domain=NCHWC)
def reorder(r, op):
    (b, h, w), last = r.sizes(3), r.maybe(1)
    if op == "Upsample":
        transformation = r.maybe(r.pick("asymmetric", "align_corners", "half_pixel", "other"))
        attributes = dict(scales=[1, 1, *r.sizes(2)], mode=r.maybe(r.pick("nearest", "linear", "cubic")))
        return [[b, 16, h, w]], attributes | dict(coordinate_transformation_mode=transformation)
    if op == "ReorderInput":
        return [[b, h, w, 16] if last else [b, 16, h, w]], dict(channels_last=last)
    return [[b, 16, h, w]], dict(channels=r.pick(9, 13, 16), channels_last=last)


def _reshaped(r, array):
    shape, place = list(array.shape), r.randrange(array.ndim or 1)
    how = r.pick("size", "size", "size", "more", "fewer") if shape else "more"
    if how == "size":
        shape[place] = r.pick(0, 1, shape[place] + 1, max(shape[place] - 1, 0), 2 * shape[place])
    elif how == "more":
        shape.insert(r.pick(0, len(shape)), r.pick(1, 1, 2))
    else:
        del shape[place]
    return full(shape, array.dtype, array.flat[0] if array.size else 0)


def _spoil(r, inputs, attributes):
    """Change one thing: an input's shape or values, a size wherever it occurs, an attribute, or what is given."""
    place = r.choice([n for n, each in enumerate(inputs) if each is not None] or [None])
    array, how = None if place is None else inputs[place], r.random()
    if array is None or how < 0.22:
        key = r.choice(list(attributes) or ["outputs"])
        old = attributes.get(key)
        if key == "outputs":
            attributes[key] = r.randint(1, 4)
        elif isinstance(old, int):
            attributes[key] = r.pick(None, 0, -1, old + 1, old - 1, 2 * old)
        elif isinstance(old, list):
            attributes[key] = r.pick(None, old[1:] or None, old + old[:1], [0 * old[0], *old[1:]])
        else:
            attributes[key] = "other" if isinstance(old, str) and r.maybe(True) else None
    elif how < 0.3:
        inputs[place] = None
    elif how < 0.42 and array.ndim:
        old, new = r.choice(array.shape), r.pick(0, 0, 5)
        for n, each in enumerate(inputs):
            if each is not None and each.size:
                inputs[n] = full([new if size == old else size for size in each.shape], each.dtype, each.flat[0])
    elif how < 0.7 and array.dtype.name in ("int32", "int64"):
        inputs[place] = np.asarray(array + r.pick(-2, -1, 1, 2), array.dtype)
    else:
        inputs[place] = _reshaped(r, array)


@cache
def _schemas():
    return {(each.domain, each.name): each for each in ort.capi._pybind_state.get_all_operator_schema()}


def _stray(r, schema, inputs, attributes):
    """Make a change that the forms do not think of: any attribute, any further input, a dtype, an unnamed output."""
    how, place = r.random(), r.randrange(len(inputs))
    values = {"INT": [-2, -1, 0, 1, 2, 3], "FLOAT": [-1.0, 0.0, 0.5], "STRING": ["", "other"], "INTS": [[1], [2, 2]]}
    if how < 0.55 and schema.attributes:
        key = r.choice(sorted(schema.attributes))
        attributes[key] = r.choice(values.get(schema.attributes[key].type.name, [None]))
    elif how < 0.7:
        place = r.randrange(min(schema.max_input, 21))
        inputs += [None] * (place + 1 - len(inputs))
        inputs[place] = r.choice(inputs)
    elif how < 0.9 and inputs[place] is not None:
        inputs[place] = full(inputs[place].shape, r.pick("float32", "float16", "uint8", "int8", "int32", "int64"))
    else:
        attributes["outputs"] = " ".join(r.pick("_", f"y{n}") if n else "y0" for n in range(schema.max_output))


def drawn(domain, op, seed):
    """The inputs, as arrays or None, and the attributes of one node."""
    r = Dice(f"{op} {seed}")
    inputs, attributes = FORMS[domain, op](r, op)
    dtype = "float16" if r.random() < 0.1 else "float32"
    inputs = [full(each, dtype) if isinstance(each, list) else each for each in inputs]
    for _ in range(r.pick(0, 1, 1, 1, 2)):
        _spoil(r, inputs, attributes)
    if r.random() < 0.25:
        _stray(r, _schemas()[domain, op], inputs, attributes)
    while inputs and inputs[-1] is None:
        inputs.pop()
    return inputs, {key: value for key, value in attributes.items() if value is not None}
