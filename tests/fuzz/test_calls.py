"""Every op, called from a spec with arguments of the right and the wrong kinds, values and number."""

import json

from shapez3.dialects.registry import REQUIRED, all_ops
from shapez3.trace.dtypes import DType
from tests.dialects.torch.harness import Data, Draw, Skip
from tests.dialects.torch.test_coverage import built_in_ops, tables
from tests.fuzz.harness import assert_reaches, fuzz

SIZES = ["0", "1", "1", "2", "2", "3", "4", "-1", "-2", "n", "n", "n - 1", "-n", "n / 2", "65", "10**10", "2**200"]
INTEGERS = ["0", "0", "1", "1", "2", "3", "-1", "-2", "-5", "n", "10**10", "-2**200"]
REALS = ["0.5", "0.0", "-1.5", "2.0", "1e308", "1e-320", "1 / n", "n * 0.7", "2**255", "True", "n > 1"]
WORDS = ["", "same", "valid", "none", "mean", "nearest", "bilinear", "reflect", "nhwc", "ij,jk->ik", "a b -> b a", "->"]
WORDS += ["(", "...", "a (b c) -> a b c", "a -> a 0", "{}", "\u00b2", "a ... -> (...) a", "ii", "...,...->..."]
ODD = ["None", "...", "[]", "[[]]", "[None]", "[[1], [0]]", "[0.5]", "['a']", "n > 1", "f32"]


class Call:
    """Arguments as text, with the inputs that they need."""

    def __init__(self, r):
        self.r, self.inputs = r, {}

    def declared(self, shape, dtype, **more):
        name = f"t{len(self.inputs)}"
        self.inputs[name] = {"shape": shape, "dtype": dtype, **more}
        return name

    def tensor(self):
        r = self.r
        if self.inputs and r.random() < 0.3:
            return r.choice(list(self.inputs))
        shape = [r.choice((0, 1, 2, 2, 2, 2, 4, "n", "n", 10**10)) for _ in range(r.randrange(6))]
        dtype = r.choice(("f32", "f32", "f32", "i64", r.choice(list(DType)).label))
        more = r.choice(({}, {}, {}, {"value": r.choice((0, 1, -1))}, {"values": "0..n"} if dtype == "i64" else {}))
        if len(shape) == 4 and r.random() < 0.2:
            more = {"layout": r.choice(("nhwc", "nchw", "hwio", "abcd"))}
        return self.declared(shape, dtype, **more)

    def of_kind(self, kind):
        r = self.r
        if kind in ("Tensors", "Sizes", "Ints", "Scalars", "Pair"):
            item = {"Ints": "int", "Pair": "Ints"}.get(kind, kind[:-1])
            return f"[{', '.join(self.of_kind(item) for _ in range(r.choice((0, 1, 1, 2, 2, 2, 3, 4))))}]"
        if kind in EITHER:
            return self.of_kind(r.choice(EITHER[kind]))
        if kind == "Tensor":
            return self.tensor()
        return repr(r.choice(WORDS)) if kind == "str" else r.choice(SINGLE[kind])

    def written(self, value):
        """An argument that an oracle drew. One size in each tensor may become the dim."""
        if isinstance(value, Data):
            shape = list(value.shape)
            more = {"value": list(value.items)} if value.items else {"layout": value.layout}
            if shape and not value.items and self.r.random() < 0.3:
                shape[self.r.randrange(len(shape))] = "n"
            return self.declared(shape, value.dtype.label, **more)
        if isinstance(value, (list, tuple)):
            return f"[{', '.join(map(self.written, value))}]"
        return value.label if isinstance(value, DType) else repr(value)

    def spec(self, name, positional, keywords):
        call = f"{name}({', '.join([*positional, *(f'{key}={text}' for key, text in keywords.items())])})"
        graph = {self.r.choice(("y",) * 9 + ("y, z",)): call}
        if self.r.random() < 0.3:  # elements are worked out only when they index something
            graph["looked_up"] = "take(arange(3), y.cast(i64))"
        return json.dumps({"dims": {"n": "0..4"}, "inputs": self.inputs, "graph": graph}).encode()


SINGLE = {
    "Size": SIZES, "int": INTEGERS, "real": REALS, "odd": ODD, "bool": ["True", "False", "n > 1"],
    "DType": [dtype.label for dtype in DType],
}  # fmt: skip
EITHER = {
    "Operand": ["Tensor", "Tensor", "Scalar"], "Scalar": ["Size", "real"], "Padding": ["Sizes", "Size", "str"],
    "Split": ["Size", "Sizes"], "object": ["Tensor", "Tensors", "Sizes", "Pair", "str", "odd", "odd", *SINGLE],
}  # fmt: skip


def from_signature(r):
    call, name = Call(r), r.choice([name for name, op in all_ops().items() if op.name in built_in_ops()])
    positional, keywords = [], {}
    for each in all_ops()[name].parameters:
        kind = each.kind if r.random() < 0.95 else "object"
        if each.variadic and not each.keyword_only:
            positional += [call.of_kind(kind) for _ in range(r.randrange(4))]
        elif each.default is REQUIRED and not each.keyword_only:
            positional.append(call.of_kind(kind))
        elif r.random() < (0.97 if each.default is REQUIRED else 0.3):
            keywords[each.name] = call.of_kind(kind)
    if r.random() < 0.06:
        positional = r.choice((positional[:-1], [*positional, call.of_kind("object")]))
    return call.spec(name, positional, keywords)


def test_calls_from_signatures(tmp_path):
    assert_reaches(fuzz(from_signature, "m.yaml", tmp_path, 200), "error", "proved", "refuted")


def from_oracle(r, oracles):
    """A call that is likely to be valid, and so to get deep into its rule, with one argument changed."""
    call, oracle = Call(r), r.choice(oracles)
    try:
        arguments = dict(oracle.draw(Draw(r.random())))  # a copy: some oracles hand out the same one again
    except Skip:
        return from_oracle(r, oracles)
    parameters = all_ops()[oracle.op].parameters
    changed, positional, keywords = r.choice(parameters), [], {}
    for each in parameters:
        if each.variadic and not each.keyword_only:
            positional += [*keywords.values(), *map(call.written, arguments.pop(each.name, ()))]
            keywords.clear()
        elif each is changed:
            arguments.pop(each.name, None)
            keywords[each.name] = call.of_kind(each.kind)
        elif each.name in arguments:
            keywords[each.name] = call.written(arguments.pop(each.name))
    return call.spec(oracle.op, positional, keywords | {key: call.written(each) for key, each in arguments.items()})


def test_calls_with_one_argument_changed(tmp_path):
    oracles = [oracle for table in tables("ORACLES") for oracle in table]
    assert_reaches(fuzz(lambda r: from_oracle(r, oracles), "m.yaml", tmp_path, 150), "proved", "refuted")
