"""Whether a graph loads: its names, its constants and what it declares, compared with ONNX Runtime."""

import itertools
import random

import pytest

from shapez3.analysis.check import check
from shapez3.dialects.onnx.proto import DTYPES, NEWEST_IR
from shapez3.frontends.onnx.body import OnnxBody
from shapez3.load import load
from shapez3.trace.diagnostics import InputError
from tests.dialects.onnx.oracle import np, onnx, runner
from tests.flags import flags

pytest.importorskip("onnx.parser")
helper, from_array = onnx.helper, onnx.numpy_helper.from_array
# No inference sees through this Reshape, so what is declared for its result is believed.
STALE = "(float[2, 3] x) => (y) <%s> {s = Shape(x) t = Abs(s) a = Reshape(x, t) y = Add(a, x)}"


def parsed(text, ir=10):
    return onnx.parser.parse_model(f'<ir_version: {ir}, opset_import: ["": 21]> g {text}')


def runs(model, **dims):
    """Whether ONNX Runtime runs it on inputs of ones."""
    defaults = {each.name for each in model.graph.initializer}
    feeds = {
        each.name: np.ones(
            [dims.get(size.dim_param, size.dim_value) for size in each.type.tensor_type.shape.dim],
            helper.tensor_dtype_to_np_dtype(each.type.tensor_type.elem_type or 1),
        )
        for each in model.graph.input
        if each.name not in defaults
    }
    return not isinstance(runner(model)(feeds), Exception)


def checked(model, runtime=None, **dims):
    return check(load(model, flags(dims=tuple(f"{name}={size}" for name, size in dims.items()), runtime=runtime)))


def branching(then, result="a", x="[2, 3]"):
    branches = f"then_branch = t () => ({result}) {{{then}}}, else_branch = e () => (a) {{a = Neg(x)}}"
    return f"(float{x} x, bool c) => (y) {{y = If(c) <{branches}>}}"


def scanning(takes, gives, width=3):
    body = f"body = b ({takes}) => ({gives}) {{o = Add(s, e)}}"
    return f"(float[{width}] x, float[4, {width}] r) => (y) {{y = Scan(x, r) <num_scan_inputs = 1, {body}>}}"


def growing(nodes):
    body = f"body = b (int64 i, bool k, float[1] s) => (bool d, o) {{d = Identity(k) {nodes}}}"
    return f"(float[1] x, float[n] z) => (y) <bool c = {{1}}> {{m = Size(z) y = Loop(m, c, x) <{body}>}}"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("(float[2] x) => (y) {y = Neg(x) y = Abs(x)}", "`y` is defined twice"),
        ("(float[2] x, float[2] x) => (y) {y = Neg(x)}", "`x` is defined twice"),
        ("(float[2] x, float[2] z) => (y) {z = Neg(x) y = Neg(z)}", "`z` is defined twice"),
        ("(float[2] x) => (y) <float[1] z = {1}> {z = Neg(x) y = Neg(z)}", "`z` is defined twice"),
        ("(float[2] x) => (y) <float[1] z = {1}, float[2] z = {1, 2}> {y = Neg(z)}", "`z` is defined twice"),
        (branching("x = Constant <value_float = 1.0> ()", "x"), "`x` is defined twice"),
        ("(float[2] x, q) => (y) {y = Neg(x)}", "`q` has no type"),
    ],
)
def test_a_fault_in_the_names_is_bad_input(text, said):
    assert not runs(parsed(text))
    with pytest.raises(InputError, match=said):
        load(parsed(text))


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("(float[2] x) => (int64[2] y) {y = Neg(x)}", "declared-type"),
        ("(float[2] x) => (y) <float16[2] a> {a = Neg(x) y = Neg(a)}", "declared-type"),
        ("(float[2] x) => (seq(float[2]) y) {y = Neg(x)}", "declared-type"),
        ("(float[2] x) => (optional(float[2]) y) {y = Neg(x)}", "declared-type"),
        ("(float[2] x) => (float[2] y) {y = SequenceConstruct(x)}", "declared-type"),
        ("(float[2] x) => (seq(int64[2]) y) {y = SequenceConstruct(x)}", "declared-type"),
        ("(float[2] x) => (y) {[same] a = Neg(x) [same] y = Neg(a)}", "not-loaded"),
        ("(float[2] x) => () {y = Neg(x)}", "not-loaded"),
        (branching("", "x"), "not-loaded"),
        (STALE % "float[5, 3] a", "not-loaded"),
        (STALE % "float[2, 3, 4] a", None),
        (STALE % "float[1, 3] a", None),
        ("(float[2, 3] x) => (y) <float[5, 3] a> {a = Neg(x) y = Add(a, x)}", None),
        (scanning("float[1] s, float[3] e", "o"), "frozen-size"),
        ("(float[2] x) => (float[3] y) {y = Neg(x)}", None),
        ("(float[2] x) => (float[2, 1] y) {y = Neg(x)}", None),
        ("(float[2] x) => (y) <int64[2] x, int64[2] unused> {y = Neg(x)}", None),
        ("(float[2] x) => (float[2] y) <int64[2] y> {y = Neg(x)}", None),
        ("(float[2] x) => (y) <int64[2] a, float[2] a> {a = Neg(x) y = Neg(a)}", None),
        (branching("y = Neg(x)", "y"), None),
        ("(float[2] x) => (y) {[same] a = Constant <value_float = 1.0> () [same] y = Add(a, x)}", None),
        ("(float[1, 1, 1] x) => (y) <float[1, 1, 1] w = {1}> {y = RNN(x, w, w)}", "no-kernel"),
        (branching("a = Neg(x)", "float[2, 4] a"), None),
        (scanning("s, e", "float[4] o"), None),
    ],
)
def test_what_a_file_declares_is_refuted_only_if_the_runtime_refuses_it(text, code):
    result = checked(parsed(text))
    assert runs(parsed(text)) == (code is None)
    assert (result.verdict, [each.code for each in result.findings[:1]]) == (
        ("refuted", [code]) if code else ("proved", [])
    )


def test_a_wrong_type_does_not_hide_a_fault_of_sizes():
    result = checked(parsed("(float[n] x, float[3] z) => (int64[3] y) {y = Add(x, z)}"))
    assert {each.code for each in result.findings} == {"declared-type", "broadcast"}


@pytest.mark.parametrize(
    ("text", "valid"),
    [
        (branching("a = Neg(x)", "float[2, 3] a", "[n, 3]"), [2]),
        (branching("a = Neg(x)", "float[2, w] a", "[n, w]"), [1, 2, 3]),
        (scanning("float[3] s, float[3] e", "o", "n"), [3]),
        (scanning("s, e", "float[3] o", "n"), [3]),
        (growing("o = Concat <axis = 0> (s, x)"), [1, 2, 3]),
        (growing("a = Neg(x) b = Neg(a) t = Mul(s, b) o = Concat <axis = 0> (t, x)"), [1]),
    ],
)
def test_a_size_that_a_subgraph_declares_is_named_as_frozen(text, valid):
    model = parsed(text)
    for n in (1, 2, 3):
        assert runs(model, n=n, w=3) == (n in valid)
        assert checked(model, n=n).verdict == ("proved" if n in valid else "refuted")
    result = checked(model)
    assert all("froze" in each.hint for each in result.findings[:1])
    assert checked(model, "any").verdict == "proved"


def test_a_growing_state_that_is_declared_fixed_gets_a_warning():
    (warning,) = checked(parsed(growing("o = Concat <axis = 0> (s, x)"))).warnings
    assert "declares `s` as [1]" in warning.message
    assert "froze" in warning.hint


def test_tensors_that_are_declared_alike_fail_where_they_share_a_buffer():
    """Chains of nodes that lengthen or keep a tensor, each result of which is declared as `[n]`."""
    steps = ["Neg({})", "Relu({})", "Identity({})", "Concat <axis = 0> ({}, x)"]
    draw, seen = random.Random(0), set()
    for _ in range(60):
        chain = draw.choices(steps, (4, 2, 1, 2), k=draw.randint(2, 5))
        names = ["x", *(f"v{n}" for n in range(len(chain)))]
        nodes = " ".join(f"{new} = {step.format(old)}" for step, old, new in zip(chain, names, names[1:]))
        infos = ", ".join(f"float[n] {name}" for name in names[1:])
        model = parsed(f"(float[n] x) => (y) <{infos}> {{{nodes} y = Abs({names[-1]})}}")
        seen.add((runs(model, n=2), checked(model).verdict))
    assert seen == {(True, "proved"), (True, "unknown"), (False, "refuted")}


@pytest.mark.parametrize("code", sorted(DTYPES))
def test_a_constant_of_any_type_must_be_whole(code):
    dtype = helper.tensor_dtype_to_np_dtype(code)
    array = np.array(["a"] * 9, object) if dtype.kind == "O" else np.ones(9, dtype)
    forms = [from_array(array, "w"), helper.make_tensor("w", code, [9], array)]
    for tensor, length, is_node in itertools.product(forms, (9, 17, 4), (False, True)):
        model, tensor.dims[0] = parsed("(float[2] x) => (y) {y = Shape(w)}"), length
        if is_node:
            model.graph.node.insert(0, helper.make_node("Constant", [], ["w"], value=tensor))
        else:
            model.graph.initializer.append(tensor)
        if length == 9:
            load(model)
        else:
            with pytest.raises(InputError, match=f"`w` does not hold the {length} elements"):
                load(model)


@pytest.mark.parametrize(
    ("code", "shape", "loads"),
    [(1, [3], True), (1, ["k"], True), (1, None, True), (1, [4], False), (1, [1, 3], False), (7, [3], False)],
)
def test_an_input_must_fit_its_initializer(code, shape, loads):
    model = parsed("(float[3] x) => (y) <float[3] w = {1, 2, 3}> {y = Add(x, w)}")
    model.graph.input.append(helper.make_tensor_value_info("w", code, shape))
    assert runs(model) == loads
    if loads:
        assert checked(model).verdict == "proved"
    else:
        with pytest.raises(InputError, match=r"its initializer is f32\[3\]"):
            load(model)


def test_a_model_must_import_an_opset():
    model = parsed("(float[2] x) => (y) {y = Neg(x)}")
    model.ClearField("opset_import")
    assert not runs(model)
    with pytest.raises(InputError, match="imports no opset"):
        load(model)


def test_an_ir_that_is_newer_than_the_known_ones_is_not_proved():
    text = "(float[2] x) => (y) {y = Neg(x)}"
    assert onnx.IR_VERSION <= NEWEST_IR
    assert [checked(parsed(text, ir)).verdict for ir in (NEWEST_IR, NEWEST_IR + 1)] == ["proved", "unknown"]
    model = parsed(text)
    model.ClearField("ir_version")
    assert not runs(model)
    with pytest.raises(InputError, match="ir_version"):
        load(model)


DEFAULTED = "(float[6] x, int64[2] target = {2, 3}) => (y) {y = Reshape(x, target)}"


def test_a_proof_says_that_it_relies_on_a_default():
    assert checked(parsed(DEFAULTED)).provisos == ("the input `target` is not fed, and keeps its default",)
    assert checked(parsed(DEFAULTED, ir=3)).provisos == ()
    assert check(load(parsed(DEFAULTED), flags(values=("target=[3,2]",)))).provisos == ()


def test_a_weight_that_can_be_fed_needs_no_proviso():
    model = parsed("(float[100] x, float[100] w) => (y) {y = Add(x, w)}")
    model.graph.initializer.append(from_array(np.ones(100, "f"), "w"))
    assert (checked(model).verdict, checked(model).provisos) == ("proved", ())


def test_with_its_defaults_fed_a_model_has_only_the_shapes_that_always_hold():
    contract = load(parsed(DEFAULTED))
    fed = contract.with_body(OnnxBody(contract.body.model.with_defaults_fed()))
    assert check(fed).outputs["y"].shape == (None, None)


@pytest.mark.parametrize("indices", [[1, 2], [[0, 1], [1, 0]]])
@pytest.mark.parametrize("is_node", [False, True])
def test_a_sparse_constant_keeps_its_values(indices, is_node):
    model = parsed("(float[n] x) => (y) {y = Gather(x, w)}")
    sparse = helper.make_sparse_tensor(from_array(np.array([4, 1]), "w"), from_array(np.array(indices)), [2, 2])
    if is_node:
        model.graph.node.insert(0, helper.make_node("Constant", [], ["w"], sparse_value=sparse))
    else:
        model.graph.sparse_initializer.append(sparse)
    for n, is_valid in ((4, False), (5, True)):
        assert runs(model, n=n) == is_valid
        assert checked(model, n=n).verdict == ("proved" if is_valid else "refuted")


@pytest.mark.parametrize(("indices", "said"), [([1, 4], "outside its shape"), ([1], "one index for each")])
def test_a_sparse_constant_needs_a_place_for_each_value(indices, said):
    model = parsed("(float[n] x) => (y) {y = Gather(x, w)}")
    values = from_array(np.array([0, 0]), "w")
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, from_array(np.array(indices)), [2, 2]))
    assert not runs(model, n=1)
    with pytest.raises(InputError, match=said):
        load(model)
