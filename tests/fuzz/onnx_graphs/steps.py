"""The patterns that a random graph is made of. Each takes a `Builder` and gives a tensor, or None if it cannot."""

from tests.dialects.onnx.oracle import np, onnx
from tests.fuzz.onnx_graphs.builder import END, FACTORS, INPUTS_SINCE, Builder


def _or_size(b, *choices, share=0.4):
    return b.size() if b.chance(share) else b.pick(*choices)


def _filled(b, shape, rank, item, dtype):
    value = onnx.numpy_helper.from_array(np.array([item], dtype))
    return b.op("ConstantOfShape", shape, rank=rank, dtype=dtype, value=value)


def sliced(b, x=None):
    x = x or b.tensor()
    axes = b.r.sample(range(x.rank), b.pick(1, 1, min(2, x.rank)))
    share = 0.4 * (b.opset >= INPUTS_SINCE["Slice"])
    starts = [_or_size(b, 0, 0, 1, 2, -1, -3, END, -END, share=share) for _ in axes]
    ends = [_or_size(b, END, END, 10**9, 2**31 - 1, -1, -2, 0, 3, -END, -END - 1, share=share) for _ in axes]
    if not share:
        return b.op("Slice", x, starts=starts, ends=ends, axes=axes)
    steps = [_or_size(b, 1, 1, 1, 2, 3, -1, -1, -2, share=0.05) for _ in axes]
    return b.op("Slice", x, *map(b.vector, (starts, ends, axes, steps)), rank=x.rank)


def reshaped(b):
    x = b.tensor()
    target = [b.pick(0, b.dim(x, axis)) if b.chance(0.3) else b.dim(x, axis) for axis in range(x.rank)]
    axis, way, from_own = b.r.randrange(x.rank), b.r.random(), True
    if way < 0.4 and x.rank < 4:
        parts = b.pick(2, 2, 3)
        target[axis : axis + 1] = b.op("Div", b.dim(x, axis), b.constant(parts)), parts
    elif way < 0.7 and axis:
        target[axis - 1 : axis + 1] = [b.op("Mul", b.dim(x, axis - 1), b.dim(x, axis))]
    elif way < 0.85:
        target, from_own = [-1, b.size()], False
    if way < 0.7 and b.chance(0.4):
        target[b.r.randrange(len(target))] = -1
    attributes = {"allowzero": 1} if b.opset >= 14 and b.chance(0.3) and from_own else {}
    return b.op("Reshape", x, b.vector(target), rank=len(target), **attributes)


def expanded(b):
    x = b.tensor(most=3)
    target = [_or_size(b, -1, -1, 1, 2, share=0.2) for _ in range(x.rank)]
    target = b.vector([b.size(), *target] if b.chance(0.7) else [*target[:-1], b.size()])
    ones = _filled(b, b.shape(target), 1, 1, "int64")
    if b.opset >= 11:
        kept = b.op("Equal", target, b.op("Mul", ones, b.constant(-1)), dtype="bool")
    else:
        kept = b.op("Less", target, b.constant(0), dtype="bool")
    return b.op("Expand", b.unsqueezed(x), b.op("Where", kept, ones, target, dtype="int64"))


def padded(b, x=None):
    x = x or b.tensor()
    if x.dtype == "bool" or (b.opset < 11 and x.dtype != "float32"):
        return None
    pads = [_or_size(b, 0, 0, 0, 1, 1, 2, -1, share=0.2 * (b.opset >= 11)) for _ in range(2 * x.rank)]
    mode = b.pick("constant", "constant", "reflect", "edge", "wrap" if b.opset >= 19 else "constant")
    if b.opset < 11:
        return b.op("Pad", x, pads=pads, mode=mode)
    vector = b.vector(pads)
    if b.chance(0.3):  # PyTorch lists pairs, from the last axis
        pairs = b.op("Reshape", vector, b.constant([-1, 2]), rank=2)
        pairs = b.op("Slice", pairs, *(b.constant([each]) for each in (-1, -END, 0, -1)))
        vector = b.flat(b.op("Transpose", pairs, perm=[1, 0]))
    return b.op("Pad", x, vector, b.constant(b.pick(0, 2), x.dtype), mode=mode)


def joined(b, x=None):
    x = x or b.tensor()
    other = b.tensor(x.dtype, x.rank, x.rank) if b.chance(0.6) else sliced(b, x)
    return b.op("Concat", x, other, axis=b.axis(x))


def split(b):
    x = b.tensor()
    axis, results = b.axis(x), [(x.rank, x.dtype)] * 2
    if b.opset >= 13 and b.chance(0.5):
        first = b.size()
        sizes = b.vector([first, b.op("Sub", b.dim(x, axis), first)])
        return b.r.choice(b.several("Split", [x, sizes], results, axis=axis))
    count = b.pick(2, 2, 3, 4)
    attributes = {"num_outputs": count} if b.opset >= 18 else {}
    return b.r.choice(b.several("Split", [x], results[:1] * count, axis=axis, **attributes))


def moved(b):
    x, way = b.tensor(), b.r.random()
    if way < 0.25:
        return b.op("Transpose", x, perm=b.r.sample(range(x.rank), x.rank))
    if way < 0.45:
        return b.op("Tile", x, b.vector([_or_size(b, 1, 1, 2, 0, share=0.25) for _ in range(x.rank)]))
    if way < 0.6:
        return b.op("Flatten", x, rank=2, axis=b.r.randint(0, x.rank))
    if way < 0.7 and x.rank >= 2 and b.opset >= 14:
        return b.op("Trilu", x, b.operand(), upper=b.pick(0, 1))
    if way < 0.8 and x.rank >= 2:
        return b.with_axes("Squeeze", x, [b.axis(x)], x.rank - 1)
    return b.unsqueezed(x, b.r.randint(0, x.rank)) if x.rank < 4 else None


def combined(b, x=None):
    x = x or b.tensor()
    if x.dtype == "bool":
        return b.op(b.pick("And", "Or"), x, b.tensor("bool", most=x.rank))
    other = b.tensor(x.dtype, most=x.rank)
    if b.chance(0.2):
        return b.op("Where", b.tensor("bool", most=x.rank), x, other, dtype=x.dtype)
    return b.op(b.pick("Add", "Sub", "Mul"), x, other)


def windowed(b):
    x = b.tensor("float32")
    spatial, op = b.pick(1, 1, 2), b.pick("Conv", "Conv", "ConvTranspose", "MaxPool", "AveragePool")
    while x.rank < spatial + 2:
        x = b.unsqueezed(x, b.pick(0, min(1, x.rank - 1)))
    kernel = [b.pick(1, 2, 3, 3) for _ in range(x.rank - 2)]
    attributes = {"kernel_shape": kernel, "strides": [b.pick(1, 2, 2, 3) for _ in kernel]}
    if b.chance(0.2):
        attributes["auto_pad"] = b.pick("SAME_UPPER", "SAME_LOWER", "VALID")
    else:
        attributes["pads"] = [b.r.randrange(size) for size in kernel * 2]
        if b.opset >= {"MaxPool": 10, "AveragePool": 19}.get(op, 0) and b.chance(0.3):
            attributes["dilations"] = [b.pick(1, 2) for _ in kernel]
    if "Pool" in op:
        return b.op(op, x, **attributes, **({"ceil_mode": b.pick(0, 1)} if b.opset >= 10 else {}))
    return b.op(op, x, b.constant(np.ones([1, 1, *kernel]), "float32"), **attributes)


def resized(b):
    x = b.tensor("float32")
    nothing = b.constant([], "float32") if b.opset < 13 else None
    if b.opset >= 11 and b.chance(0.4):
        sizes = b.vector([b.dim(x, axis) if b.chance(0.5) else b.size() for axis in range(x.rank)])
        return b.op("Resize", x, nothing, nothing, sizes)
    scales = b.constant([abs(b.pick(1, 1, 1, *FACTORS)) for _ in range(x.rank)], "float32")
    if b.chance(0.3):
        wanted = b.vector([b.op("Add", b.dim(x, axis), b.operand()) for axis in range(x.rank)])
        own = b.op("Max", b.cast(b.shape(x), "float32"), b.constant(1, "float32"))
        scales = b.op("Div", b.cast(wanted, "float32"), own)
    if b.opset >= 11:
        return b.op("Resize", x, nothing, scales)
    return b.op("Resize" if b.opset == 10 else "Upsample", x, scales)


def source(b):
    way = b.r.random()
    if way < 0.55 and b.opset >= 11:
        ends = [b.operand(1, (0, 0, 0, 1, -2)), b.size(), b.operand(0, (1, 2, -1)) if b.chance(0.3) else b.constant(1)]
        if b.chance(0.15):
            ends = [b.cast(each, "float32") for each in ends[:2]] + [b.constant(b.pick(1, *FACTORS), "float32")]
        return b.cast(b.op("Range", *ends, rank=1), "int64")
    if way < 0.7:
        rank = b.pick(1, 1, 2)
        return _filled(b, b.vector([b.size() for _ in range(rank)]), rank, b.pick(0, 1, 2), b.pick("int64", "bool"))
    shape = b.pick([5], [8], [70], [200], [3, 4], [9, 9])
    table = np.arange(np.prod(shape)).reshape(shape) // b.pick(1, 1, 3) - b.pick(0, 0, 2)
    if b.chance(0.4):
        table = np.array([b.r.randint(-2, 5) for _ in range(table.size)]).reshape(shape)
    return sliced(b, b.constant(table))


def computed(b):
    x = b.tensor(b.pick("int64", "int64", "int64", "bool"))
    x, way = b.cast(x, "int64"), b.r.random()
    if way < 0.25 and b.opset >= 11:
        return b.op("CumSum", x, b.constant(b.axis(x)), exclusive=b.pick(0, 0, 1), reverse=b.pick(0, 0, 1))
    if way < 0.35 and x.rank == 1:
        return b.op("Sub", b.unsqueezed(x, 0), b.unsqueezed(b.tensor("int64", most=1), 1))
    return b.condition(x) if way < 0.45 else b.arithmetic(x, 1)


def reduced(b):
    x = b.tensor(b.pick("int64", "int64", "float32"))
    axis, keep = b.r.randrange(x.rank), b.pick(0, 1)
    if x.dtype == "float32" and b.opset >= 10 and b.chance(0.5):
        results = [(x.rank, x.dtype), (x.rank, "int64")]
        return b.several("TopK", [x, b.vector([_or_size(b, 1, 2)])], results, axis=axis)[1]
    if x.dtype == "float32":
        return b.op(b.pick("ArgMax", "ArgMin"), x, rank=x.rank - 1 + keep, dtype="int64", axis=axis, keepdims=keep)
    op = b.pick("ReduceSum", "ReduceSum", "ReduceMax", "ReduceMin", "ReduceProd")
    op = b.pick("ReduceL1", "ReduceSumSquare", "ReduceMean") if b.chance(0.15) else op
    x = b.cast(x, b.pick("int64", "int64", "int32", "float32"))
    axes = list(range(x.rank)) if b.chance(0.4) else [axis]
    return b.cast(b.with_axes(op, x, axes, x.rank - len(axes) * (1 - keep), keepdims=keep), "int64")


def looked_up(b):
    indices, way = b.tensor("int64", most=2), b.r.random()
    x = b.tensor(most=3) if b.chance(0.6) else b.constant([b.r.randint(0, 6) for _ in range(b.pick(3, 5, 8, 12))])
    if way < 0.15:
        return b.op("Gather", x, b.size(), rank=x.rank - 1, axis=b.axis(x))
    if way < 0.6 or b.opset < 11:
        return b.op("Gather", x, indices, rank=x.rank + indices.rank - 1, axis=b.axis(x))
    if way < 0.85:
        x = x if x.rank == indices.rank else b.tensor(None, indices.rank, indices.rank)
        if way < 0.75:
            return b.op("GatherElements", x, indices, axis=b.axis(x))
        return b.op("ScatterElements", x, indices, b.cast(indices, x.dtype), axis=b.axis(x))
    rows = b.unsqueezed(b.flat(indices), 1)
    if way < 0.93:
        return b.op("GatherND", x, rows, rank=x.rank)
    return b.op("ScatterND", b.flat(x), rows, b.cast(b.flat(indices), x.dtype), rank=1)


def selected(b):
    way, mask = b.r.random(), b.tensor("bool")
    if b.chance(0.3):
        mask = b.op("Greater", b.tensor("float32"), b.constant(0, "float32"), dtype="bool")
    if way < 0.6:
        places = b.op("NonZero", mask, rank=2, dtype="int64")
        return b.op("Gather", places, b.constant(b.r.randrange(mask.rank)), rank=1) if b.chance(0.7) else places
    if way < 0.85 or b.opset < 11:
        x = b.tensor()
        return b.op("Compress", x, b.flat(mask), axis=b.axis(x))
    return b.r.choice(b.several("Unique", [b.tensor("int64")], [(1, "int64")] * 4))


def _changed(b, x):
    """Another tensor of the same rank and dtype."""
    if x.dtype == "int64" and b.chance(0.4):
        return b.arithmetic(x)
    return b.pick(sliced, sliced, padded, joined, combined, lambda b, x: x)(b, x) or x


def branched(b):
    x = b.tensor()
    flag = b.input(0, "bool") if b.chance(0.2) else b.condition(b.size(1))

    def side():
        if b.chance(0.3):
            add_step(b, PLAIN_STEPS)
        return [_changed(b, x)]

    sides = {"then_branch": b.subgraph([], side), "else_branch": b.subgraph([], side)}
    return b.op("If", flag, rank=x.rank, dtype=x.dtype, **sides)


def looped(b):
    x, start = b.tensor(most=3), b.operand()
    number, goes, state, counter = b.fresh("i", 0), b.fresh("go", 0, "bool"), b.fresh("s", *x[1:]), b.fresh("k", 0)
    is_while, emits = b.chance(0.4), b.chance(0.4)

    def body():
        b.sizes += [number, counter]
        b.tensors.append(state)
        if b.chance(0.5):
            add_step(b, (*PLAIN_STEPS, looked_up, looked_up, branched))
        count = b.op("Add", counter, b.operand()) if b.chance(0.7) else b.arithmetic(counter)
        going = b.condition(b.pick(number, count)) if is_while else goes
        return [going, _changed(b, state), count, *([number] if emits else [])]

    graph = b.subgraph([number, goes, state, counter], body)
    trips = b.size(1) if b.chance(0.8) else b.constant(b.pick(0, 1, 3, 70))
    starts = b.condition(b.size(0)) if b.chance(0.2) else b.constant(True, "bool")
    results = b.several("Loop", [trips, starts, x, start], [x[1:], (0,), *[(1,)] * emits], body=graph)
    b.sizes.append(results[1])
    b.tensors += results[2:]
    return results[0]


def scanned(b):
    x, start = b.tensor("int64", most=2), b.operand()
    state, row = b.fresh("s", 0), b.fresh("row", x.rank - 1)

    def body():
        b.sizes.append(state)
        (b.tensors if row.rank else b.sizes).append(row)
        if b.chance(0.5):
            add_step(b, (looked_up, sliced, source))
        return [b.op("Add", state, b.operand()), b.arithmetic(row)]

    attributes = {"scan_input_axes": [b.r.randrange(x.rank)], "scan_input_directions": [b.pick(0, 1)]}
    attributes |= {"scan_output_axes": [b.r.randrange(x.rank)], "body": b.subgraph([state, row], body)}
    last, stack = b.several("Scan", [start, x], [(0,), (x.rank,)], num_scan_inputs=1, **attributes)
    b.sizes.append(last)
    return stack


def one_hot(b):
    x = b.tensor("int64", most=2)
    values = b.constant([b.pick(0, 1), b.pick(1, 3)])
    return b.op("OneHot", x, b.operand(1, (2, 3)), values, rank=x.rank + 1, axis=b.r.randint(-1, x.rank))


def sequenced(b):
    if b.opset < 11:
        return None
    x = b.tensor(b.pick("float32", "int64"), most=3)
    axis, sequence = b.axis(x), [(None, x.dtype)]
    split, keep = [b.operand(0, (1, 2, 3))] * b.pick(0, 1, 1), x.rank == 1 or b.chance(0.6)
    (items,) = b.several("SplitToSequence", [x, *split], sequence, axis=axis, keepdims=int(keep))
    if not keep:
        x = b.op("SequenceAt", items, b.constant(0), rank=x.rank - 1)
        axis = b.axis(x)
    if b.chance(0.4):
        (items,) = b.several("SequenceInsert", [items, _changed(b, x), *[b.operand()] * b.pick(0, 1)], sequence)
    if b.chance(0.3):
        (items,) = b.several("SequenceErase", [items, *[b.operand()] * b.pick(0, 1)], sequence)
    b.sizes.append(b.op("SequenceLength", items, rank=0, dtype="int64"))
    if b.chance(0.4):
        return b.op("SequenceAt", items, b.operand(), rank=x.rank)
    stacks = b.pick(0, 0, 1)
    return b.op("ConcatFromSequence", items, rank=x.rank + stacks, axis=axis, new_axis=stacks)


PLAIN_STEPS = (
    *(sliced, reshaped, expanded, padded, joined, split, moved, combined, windowed, resized, reduced, selected),
    *(sliced, source, source, source, computed, computed, computed, looked_up, looked_up),
)
STEPS = (*PLAIN_STEPS, branched, looped, looped, scanned, one_hot, sequenced)


def add_step(b, steps=STEPS):
    result = b.r.choice(steps)(b)
    if result is not None and result.rank == 0 and result.dtype == "int64":
        b.sizes.append(result)
    elif result is not None:
        b.tensors.append(result)


def drawn_graph(r):
    """A `Builder` that has a graph, and in `dims` the few values at which to run it."""
    lows = [r.choice((0, 0, 1, 1, 2)) for _ in range(r.choice((1, 2, 2, 2, 3)))]
    width = {1: 11, 2: 4, 3: 2}[len(lows)]
    if len(lows) == 1 and r.random() < 0.3:
        lows = [r.choice((24, 60, 85))]
    b = Builder(r, {name: (low, low + width) for name, low in zip("nmk", lows)})
    for _ in range(r.randint(1, 5)):
        add_step(b)
    b.size()
    return b
