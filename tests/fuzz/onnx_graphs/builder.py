"""A random ONNX graph under construction, and the arithmetic on sizes that exporters write."""

import itertools
from typing import NamedTuple

from tests.dialects.onnx.oracle import Input, code_of, np, onnx

END = 2**63 - 1
OPSETS = (9, 10, 11, 12, 13, 14, 16, 17, 18, 19, 21, 22)
# From this opset on, the op takes these as inputs, in this order; before it, as attributes.
INPUTS_SINCE = {"Squeeze": 13, "Unsqueeze": 13, "ReduceSum": 13, "Split": 13, "Pad": 11, "Slice": 10, "TopK": 10}
FACTORS = (0.5, 2, 0.25, 1.5, 3, 0.7, 0.1, 1 / 3, 1.1, 0.6, -0.5, 2.5)


class Value(NamedTuple):
    name: str
    rank: int
    dtype: str = "int64"


class Builder:
    """Knows each value's rank and dtype, and nothing of its sizes: whether they fit is what is being tested."""

    def __init__(self, r, dims):
        self.r, self.dims, self.opset = r, dims, r.choice(OPSETS)
        self.nodes, self.inputs, self.tensors, self.sizes, self.made = [], {}, [], [], []
        self._numbers = itertools.count()

    def pick(self, *choices):
        return self.r.choice(choices)

    def chance(self, share):
        return self.r.random() < share

    def fresh(self, stem, rank, dtype="int64"):
        return Value(f"{stem.lower()}_{next(self._numbers)}", rank, dtype)

    def constant(self, items, dtype="int64"):
        array = np.array(items, dtype)
        value = self.fresh("c", array.ndim, dtype)
        self.inputs[value.name] = array
        return value

    def input(self, rank, dtype="float32", values=None):
        value = self.fresh("x", rank, dtype)
        shape = [self.pick(*self.dims) if self.chance(0.7) else self.pick(1, 2, 3, 4) for _ in range(rank)]
        self.inputs[value.name] = Input(shape, dtype, values)
        return value

    def several(self, op, inputs, results, **attributes):
        """`results` has the rank and the dtype of each."""
        outputs = [self.fresh(op, *each) for each in results]
        names = [[each.name if each else "" for each in values] for values in (inputs, outputs)]
        self.nodes.append(onnx.helper.make_node(op, *names, **attributes))
        self.made += [each for each in outputs if each.rank is not None]
        return outputs

    def op(self, op, *inputs, rank=None, dtype=None, **attributes):
        """By default the result is like that of an elementwise op."""
        rank = max(each.rank for each in inputs if each) if rank is None else rank
        return self.several(op, inputs, [(rank, dtype or inputs[0].dtype)], **attributes)[0]

    def with_axes(self, op, x, axes, rank, **attributes):
        if self.opset >= INPUTS_SINCE.get(op, 18):
            return self.op(op, x, self.constant(axes), rank=rank, **attributes)
        return self.op(op, x, axes=axes, rank=rank, **attributes)

    def cast(self, x, dtype):
        return x if x.dtype == dtype else self.op("Cast", x, dtype=dtype, to=code_of(dtype))

    def unsqueezed(self, x, axis=0):
        return self.with_axes("Unsqueeze", x, [axis], x.rank + 1)

    def flat(self, x):
        return x if x.rank == 1 else self.op("Reshape", x, self.constant([-1]), rank=1)

    def vector(self, items):
        """Of integers and scalars."""
        if all(isinstance(each, int) for each in items):
            return self.constant(items)
        parts = [self.constant([each]) if isinstance(each, int) else self.unsqueezed(each) for each in items]
        return parts[0] if len(parts) == 1 and self.chance(0.7) else self.op("Concat", *parts, axis=0)

    def tensor(self, dtype=None, least=1, most=4):
        """Mostly a recent one."""
        found = [each for each in self.tensors if dtype in (None, each.dtype) and least <= each.rank <= most]
        if found:
            return found[-1] if self.chance(0.6) else self.r.choice(found)
        values = (self.pick(0, 0, -2, 1), self.pick(1, 2, 4)) if dtype == "int64" else None
        self.tensors.append(self.input(self.r.randint(least, max(least, min(most, 2))), dtype or "float32", values))
        return self.tensors[-1]

    def shape(self, x):
        return self.op("Shape", x, rank=1, dtype="int64")

    def dim(self, x, axis):
        if self.opset >= 15 and self.chance(0.3):
            one = self.op("Shape", x, rank=1, dtype="int64", start=axis % x.rank, end=axis % x.rank + 1)
            return self.with_axes("Squeeze", one, [0], 0)
        return self.op("Gather", self.shape(x), self.constant(axis), rank=0)

    def size(self, depth=2):
        """A scalar that is computed from sizes."""
        if depth and self.chance(0.7):
            return self.arithmetic(self.size(depth - 1), depth - 1)
        if self.sizes and self.chance(0.5):
            return self.r.choice(self.sizes[-3:])
        x = self.tensor()
        return self.op("Size", x, rank=0, dtype="int64") if self.chance(0.1) else self.dim(x, self.axis(x))

    def axis(self, x):
        return self.r.randrange(-x.rank if self.opset >= 11 else 0, x.rank)

    def operand(self, depth=0, choices=(1, 1, 2, 2, 3, 4, 7, -1, -2, 0)):
        return self.size(depth) if self.chance(0.35) else self.constant(self.pick(*choices))

    def arithmetic(self, x, depth=0):
        """An elementwise function of integers."""
        way = self.r.random()
        if way < 0.22:
            return self._through_floats(x)
        if way < 0.3:
            return self._narrowly(x)
        if way < 0.4:
            branches = [x, self.operand(depth)]
            self.r.shuffle(branches)
            return self.op("Where", self.condition(x), *branches, dtype="int64")
        if way < 0.45:
            return self.op(self.pick("Neg", "Abs", "Abs", "Sign"), x)
        if way < 0.48 and self.opset >= 12:
            return self.op("Clip", x, self.operand(), self.operand(depth, (2, 3, 5)))
        if way < 0.5 and self.opset >= 18:
            return self.op(self.pick("BitwiseAnd", "BitwiseOr", "BitwiseXor"), x, self.operand())
        if way < 0.52 and self.opset >= 12:
            return self.op("Pow", x, self.constant(self.pick(0, 1, 2, 2, 3)))
        if way < 0.54 and self.opset >= 10:
            vast = self.op(self.pick("Mul", "Add"), x, self.constant(self.pick(END, -END, 6364136223846793005)))
            return self.op("Mod", vast, self.constant(self.pick(3, 5, 8)), fmod=self.pick(0, 1))
        since = {"Mod": 10, "Min": 12, "Max": 12}
        names = ("Add", "Add", "Sub", "Sub", "Mul", "Div", "Div", "Mod", "Mod", "Min", "Max")
        op = self.pick(*(name for name in names if self.opset >= since.get(name, 0)))
        other = self.operand(depth, (2, 2, 3, 4, -2, -3)) if op in ("Div", "Mod") else self.operand(depth)
        attributes = {"fmod": 1} if op == "Mod" and self.chance(0.3) else {}
        return self.op(op, *((other, x) if self.chance(0.15) else (x, other)), **attributes)

    def _narrowly(self, x):
        dtype = self.pick("int32", "int32", "int8", "uint8", "int16", "bool")
        if dtype == "int32":
            wide = self.op("Mul", self.cast(x, dtype), self.constant(self.pick(2, 2**30, 2**29 + 1), dtype))
            return self.cast(self.op("Div", wide, self.constant(2**29, dtype)), "int64")
        scaled = self.op("Mul", x, self.constant(self.pick(1, -1, 50, 64)))
        return self.op("Div", self.cast(self.cast(scaled, dtype), "int64"), self.constant(self.pick(1, 32, 50)))

    def real(self, x, dtype):
        real = self.cast(x, dtype)
        for _ in range(self.pick(1, 1, 2, 3)):
            op = self.pick("Mul", "Mul", "Div", "Div", "Add", "Sub", "Max", "Sqrt", "Log", "Pow", "Reciprocal")
            if op in ("Sqrt", "Log", "Pow", "Reciprocal"):
                real = self.op("Add", self.op("Abs", real), self.constant(op != "Sqrt", dtype))
                real = self.op(op, real, *([self.constant(self.pick(2, 0.5, 1.5, -1), dtype)] if op == "Pow" else []))
            elif self.chance(0.25):
                other = self.cast(self.op("Add", self.op("Abs", self.size(0)), self.constant(1)), dtype)
                real = self.op(op, real, other)
            else:
                real = self.op(op, real, self.constant(self.pick(*FACTORS), dtype))
        return real

    def _through_floats(self, x):
        real = self.real(x, self.pick("float32", "float32", "float32", "float64", "float16"))
        if real.dtype != "float64" and self.chance(0.7):
            real = self.op(self.pick("Floor", "Ceil", "Round" if self.opset >= 11 else "Ceil"), real)
        return self.cast(real, "int64")

    def condition(self, x):
        other = self.operand()
        if self.chance(0.15):
            x, other = self.real(x, "float32"), self.cast(other, "float32")
        names = ("Less", "Greater", "Equal", "LessOrEqual", "GreaterOrEqual")
        flag = self.op(self.pick(*names[: 5 if self.opset >= 12 else self.opset - 8]), x, other, dtype="bool")
        if self.chance(0.15):
            return self.op(self.pick("And", "Or", "Xor"), flag, self.condition(self.size(0)))
        return self.op("Not", flag) if self.chance(0.15) else flag

    def subgraph(self, inputs, body):
        """`body()` gives the outputs. It sees the values made so far, and its own are not seen afterwards."""
        outer = self.nodes, self.made, self.tensors, self.sizes
        self.nodes, self.made, self.tensors, self.sizes = [], [], list(self.tensors), list(self.sizes)
        known = set(self.inputs)
        outputs = [self.op("Identity", each) for each in body()]
        nodes, (self.nodes, self.made, self.tensors, self.sizes) = self.nodes, outer
        own = [name for name, each in self.inputs.items() if name not in known and isinstance(each, np.ndarray)]
        weights = [onnx.numpy_helper.from_array(self.inputs.pop(name), name) for name in own]
        infos = [
            [onnx.helper.make_tensor_value_info(each.name, code_of(each.dtype), [None] * each.rank) for each in values]
            for values in (inputs, outputs)
        ]
        return onnx.helper.make_graph(nodes, "body", *infos, weights)
