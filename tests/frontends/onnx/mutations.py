"""Small seeded changes to graphs that run, judged by shapez3 and by ONNX Runtime.

    python -m tests.frontends.onnx.mutations COUNT [FOLDER ...]

prints the tally and each disagreement, for the graphs here and the small models in the folders.
"""

import copy
import random
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from shapez3.analysis.check import check
from shapez3.frontends.onnx.model_file import subgraphs_in
from shapez3.load import load
from shapez3.trace.diagnostics import InputError
from tests.dialects.onnx.isolated import isolated_runtime
from tests.dialects.onnx.oracle import np, onnx
from tests.flags import flags

MOST_NODES, MOST_BYTES = 400, 2_000_000
DTYPES = (1, 2, 3, 6, 7, 9, 10, 11)
# Each `W[...]` becomes a weight of that shape.
GRAPHS = {
    "classifier": """(float[b, 2, 8, 8] x) => (float[b, 3] y) {
        c = Conv <pads = [1, 1, 1, 1], kernel_shape = [3, 3], group = 1> (x, W[4, 2, 3, 3], W[4])
        n = BatchNormalization <epsilon = 0.001> (c, W[4], W[4], W[4], W[4])  r = Relu(n)
        p = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (r)  a = GlobalAveragePool(p)  f = Flatten <axis = 1> (a)
        l = Gemm <transB = 1> (f, W[3, 4], W[3])  y = Softmax <axis = -1> (l)}""",
    "unet": """(float[1, 2, h, h] x) => (float[1, 2, h, h] y) <float[4] two = {1, 1, 2, 2}> {
        d = AveragePool <kernel_shape = [2, 2], strides = [2, 2]> (x)  u = Resize <mode = "linear"> (d, "", two)
        t = ConvTranspose <strides = [2, 2]> (d, W[2, 2, 2, 2])  j = Concat <axis = 1> (u, t)
        i = InstanceNormalization(j, W[4], W[4])  a, b = Split <axis = 1> (i)  s = Sigmoid(a)  y = Mul(s, b)}""",
    "attention": """(int64[b, s] ids, bool[b, 1, 1, s] mask) => (float[b, s, 4] y)
        <int64[4] heads = {0, 0, 2, 2}, int64[3] flat = {0, 0, -1}, float low = {-100}, float[b, s, 4] e> {
        e = Gather(W[9, 4], ids)  n = LayerNormalization <axis = -1> (e, W[4], W[4])  p = MatMul(n, W[4, 4])
        r = Reshape(p, heads)  q = Transpose <perm = [0, 2, 1, 3]> (r)  k = Transpose <perm = [0, 2, 3, 1]> (r)
        d = MatMul(q, k)  m = Where(mask, d, low)  w = Softmax(m)
        v = Einsum <equation = "bhqk,bhkd->bqhd"> (w, q)  f = Reshape(v, flat)  y = Add(f, e)}""",
    "recurrent": """(float[t, b, 2] x) => (int64[b] y) <int64[1] first = {0}> {
        every, h = LSTM <hidden_size = 3, direction = "forward"> (x, W[1, 12, 2], W[1, 12, 3], W[1, 24])
        again, g = GRU <hidden_size = 2> (h, W[1, 6, 3], W[1, 6, 2])
        s = Squeeze(g, first)  y = ArgMax <axis = 1, keepdims = 0> (s)}""",
    "control": """(float[n, 2] x) => (float[n, 2] y, float[2] total) <int64 zero = {0}, bool yes = {1}> {
        shape = Shape(x)  count = Gather(shape, zero)  some = Greater(count, zero)
        total, rows = Loop(count, yes, W[2]) <body = round (int64 i, bool go, float[2] sum)
            => (bool on, float[2] next, float[2] row) {on = Identity(go)  row = Gather(x, i)  next = Add(sum, row)}>
        y = If(some) <then_branch = t () => (float[n, 2] a) {a = Tanh(rows)},
                      else_branch = e () => (float[n, 2] b) {b = Sub(x, total)}>}""",
    "quantised": """(float[n, 4] x) => (float16[n, 1] y) <float scale = {0.5}, uint8 point = {1}, int64[1] k = {2}> {
        q = QuantizeLinear(x, scale, point)  d = DequantizeLinear(q, scale, point)  c = Clip(d, scale)
        top, places = TopK <axis = 1> (c, k)  e = GatherElements <axis = 1> (x, places)
        m = ReduceMean <axes = [1], keepdims = 1> (e)  y = Cast <to = 10> (m)}""",
}


class Base(NamedTuple):
    """A model that runs, and is proved, with each dim at `size` and each integer input filled with `fill`."""

    name: str
    model: object
    size: int
    fill: int


class Outcome(NamedTuple):
    what: str
    verdict: str  # also "bad input"
    said: str
    error: str | None  # ONNX Runtime's


def built(text):
    pieces = text.split("W[")
    weights = [np.ones(eval(f"[{piece.partition(']')[0]}]"), "f") for piece in pieces[1:]]
    text = pieces[0] + "".join(f"w{n}{piece.partition(']')[2]}" for n, piece in enumerate(pieces[1:]))
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> g {text}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(each, f"w{n}") for n, each in enumerate(weights))
    return model


def _graphs(model):
    return [model.graph, *subgraphs_in(model.graph.node)]


def _node(model, draw):
    return draw.choice([node for graph in _graphs(model) for node in graph.node])


def _drop_input(model, draw):
    node = _node(model, draw)
    place = draw.randrange(len(node.input))
    if draw.random() < 0.5:
        node.input[place] = ""
        return f"input {place} of {node.op_type} left out"
    del node.input[place]
    return f"input {place} of {node.op_type} removed"


def _change_dtype(model, draw):
    graph, code = draw.choice(_graphs(model)), draw.choice(DTYPES)
    if graph.initializer and draw.random() < 0.4:
        tensor = draw.choice(graph.initializer)
        with np.errstate(all="ignore"):
            array = onnx.numpy_helper.to_array(tensor).astype(onnx.helper.tensor_dtype_to_np_dtype(code))
        tensor.CopyFrom(onnx.numpy_helper.from_array(array, tensor.name))
        return f"the constant {tensor.name} made type {code}"
    info = draw.choice([*graph.input, *graph.output, *graph.value_info[:3]])
    info.type.tensor_type.elem_type = code
    return f"{info.name} declared as type {code}"


def _change_attribute(model, draw):
    node = draw.choice([node for graph in _graphs(model) for node in graph.node if node.attribute])
    attribute, how = draw.choice(node.attribute), draw.random()
    what = f"{attribute.name} of {node.op_type}"
    if how < 0.2:
        node.attribute.remove(attribute)
        return f"{what} removed"
    if how < 0.3:
        attribute.name = draw.choice(["axis", "axes", "alpha", "mode", "keepdims"])
        return f"{what} renamed {attribute.name}"
    if attribute.type == attribute.INT:
        attribute.i = draw.choice([attribute.i + 1, attribute.i - 1, 0, -1, 2, 7])
    elif attribute.type == attribute.INTS and how < 0.8:
        attribute.ints[draw.randrange(len(attribute.ints))] += draw.choice([-2, -1, 1])
    elif attribute.type == attribute.INTS:
        attribute.ints.pop() if how < 0.9 else attribute.ints.append(1)
    elif attribute.type == attribute.FLOAT:
        attribute.f = draw.choice([0.0, -1.0, 2.0])
    elif attribute.type == attribute.STRING:
        attribute.s = draw.choice([b"", b"nearest", b"VALID", b"reverse", attribute.s.upper(), attribute.s[:-1]])
    else:
        attribute.CopyFrom(onnx.helper.make_attribute(attribute.name, 1))
    return f"{what} made {onnx.helper.get_attribute_value(attribute)}"


def _change_name(model, draw):
    node, other, how = _node(model, draw), _node(model, draw), draw.random()
    if how < 0.1:
        node.name = other.name = "twin"
        return f"{node.op_type} and {other.op_type} given one name"
    if how < 0.3:
        before, node.op_type, node.domain = node.op_type, other.op_type, other.domain
        return f"{before} made {node.op_type}"
    names, side = (node.input, "input") if how < 0.8 else (node.output, "output")
    place = draw.randrange(len(names))
    names[place] = draw.choice([*other.input, *other.output])
    return f"{side} {place} of {node.op_type} made `{names[place]}`"


def _change_opset(model, draw):
    imported = draw.choice(model.opset_import)
    if draw.random() < 0.1:
        model.opset_import.remove(imported)
        return f"the import of `{imported.domain}` removed"
    imported.version = draw.randint(0, 6) if imported.domain else draw.randint(6, 28)
    return f"the opset of `{imported.domain}` made {imported.version}"


CHANGES = (_drop_input, _change_dtype, _change_attribute, _change_name, _change_opset)


def outcome_of(model, base, run, what):
    defaults = {each.name for each in model.graph.initializer}
    feeds = {}
    for info in (each for each in model.graph.input if each.name not in defaults):
        kind = info.type.tensor_type
        shape = [size.dim_value if size.dim_value > 0 else base.size for size in kind.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
        feeds[info.name] = np.full(shape, base.fill if dtype.kind in "iub" else 1, dtype)
    overrides = flags(
        inputs=tuple(f"{name}={list(array.shape)}" for name, array in feeds.items()),
        values=tuple(f"{name}={base.fill}" for name, array in feeds.items() if array.dtype.kind in "iub"),
    )
    try:
        result = check(load(model, overrides), 20)
        verdict, said = result.verdict, "; ".join(f"{each.op}: {each.message}" for each in result.findings[:1])
    except InputError as error:
        verdict, said = "bad input", error.message
    real = run(model, feeds)
    return Outcome(f"{base.name}, {what}", verdict, said, real if isinstance(real, str) else None)


def base_of(name, model, run):
    """None if no simple inputs suit it."""
    if all(each.type.HasField("tensor_type") for each in (*model.graph.input, *model.graph.output)):
        for size, fill in ((2, 1), (2, 0), (1, 0), (4, 1), (32, 1)):
            found = outcome_of(model, base := Base(name, model, size, fill), run, "unchanged")
            if found.verdict == "proved" and found.error is None:
                return base
    return None


def sweep(bases, run, seeds):
    for seed in seeds:
        draw, what = random.Random(seed), None
        while what is None:
            base = draw.choice(bases)
            model = copy.deepcopy(base.model)
            try:
                what = draw.choice(CHANGES)(model, draw)
            except (IndexError, ValueError):  # it has nothing of that kind to change
                continue
        yield outcome_of(model, base, run, f"seed {seed}: {what}")


def main(count, folders):
    models = {name: built(text) for name, text in GRAPHS.items()}
    for path in sorted(path for folder in folders for path in Path(folder).rglob("*.onnx")):
        if path.stat().st_size <= MOST_BYTES:
            model = onnx.load(path, load_external_data=False)
            if len(model.graph.node) <= MOST_NODES:
                models[str(path)] = model
    tally = Counter()
    with isolated_runtime() as run:
        bases = [base for name, model in models.items() if (base := base_of(name, model, run))]
        print(f"{len(bases)} of {len(models)} graphs run and are proved", flush=True)
        for each in sweep(bases, run, range(count)):
            real = "runs" if each.error is None else "fails"
            tally[each.verdict, real] += 1
            if (each.verdict == "proved") != (real == "runs"):
                error = " ".join((each.error or "").split())[-200:]
                print(f"{each.verdict}, and it {real} | {each.what} | {each.said} | {error}", flush=True)
    for (verdict, real), total in sorted(tally.items()):
        print(f"{total:6} {verdict}, and it {real}")


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
