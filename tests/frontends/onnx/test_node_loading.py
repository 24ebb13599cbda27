"""What is refused when a model loads: signatures, kernels, opsets and functions, beside ONNX Runtime itself."""

import pytest

from shapez3.analysis.check import check
from shapez3.trace.diagnostics import InputError
from tests.dialects.onnx.oracle import np, onnx, runner
from tests.dialects.onnx.programs import program_of

ARRAYS = {"float": np.float32, "double": np.float64, "float16": np.float16, "int32": np.int32, "uint8": np.uint8}
TRUE = "c = Constant <value = bool {1}> ()"
LOCAL = '"": 18, "l": 1'


def model(body, dtype="float", opsets='"": 18', functions="", shape="2, 3"):
    text = f"<ir_version: 10, opset_import: [{opsets}]> g ({dtype}[{shape}] x) => (y) {{ {body} }} {functions}"
    return onnx.parser.parse_model(text)


def function(body, opsets='"": 18', name="F", domain="l", signature="(a) => (b)"):
    return f'<domain: "{domain}", opset_import: [{opsets}]> {name} {signature} {{ {body} }}'


def dead(nodes):
    """These nodes, which make `q`, in a branch that is never taken."""
    branches = f"then_branch = a () => (p) {{ p = Identity(x) }}, else_branch = b () => (q) {{ {nodes} }}"
    return f"{TRUE} y = If (c) <{branches}>"


def real(proto, dtype="float"):
    """The outputs' shapes, or None if ONNX Runtime refuses the model."""
    try:
        outputs = runner(proto)({"x": np.ones((2, 3), ARRAYS[dtype])})
    except Exception:
        return None
    return [each.shape for each in outputs] if isinstance(outputs, list) else None


def checked(proto, runtime="onnxruntime", **dims):
    return check(program_of(proto, runtime=runtime, **dims))


@pytest.mark.parametrize(
    ("body", "options", "code", "said"),
    [
        ("y = Add(x, x)", dict(dtype="uint8", opsets='"": 13'), "dtype", "Add takes that at opset 14..28"),
        ("h = Cast <to = 10> (x) y = Add(x, h)", {}, "dtype", "`A` and `B` must have one dtype, not f32 and f16"),
        ("y = Erf(x)", dict(dtype="double"), "no-kernel", "no Erf kernel for f64; it has one for f16, f32"),
        ("y = Gelu(x)", dict(dtype="double", opsets='"": 20'), "no-kernel", "--runtime any"),
        ("h = Cast <to = 16> (x) y = Swish(h)", dict(opsets='"": 24'), "no-kernel", "Swish runs as a function"),
        ("y = Swish(x)", dict(opsets='"": 25'), "no-kernel", "it has one at opset 24"),
        ("y = ReduceMean <axes = [0]> (x)", {}, "opset", "valid at opset 7..17"),
        ("k = Constant <value_ints = [0]> () y = ReduceMean(x, k)", dict(opsets='"": 13'), "opset", "has 2 inputs"),
        ("y = Softmax <axes = 0> (x)", {}, "attribute", "no attribute `axes`"),
        ("y = CastLike <saturate = 0> (x, x)", dict(opsets='"": 19'), "no-kernel", "only for an 8-bit float"),
        ("y = Trilu(x)", dict(opsets='"": 11'), "opset", "came in opset 14"),
        ("s = Constant <value_floats = [1.0, 1.0]> () y = Upsample(x, s)", {}, "opset", "deprecated from opset 10"),
        ("y = Relu(x)", dict(opsets='"": 29'), "opset", "loads none after 28"),
        (dead("d = Cast <to = 11> (x) e = Erf(d) q = Cast <to = 1> (e)"), {}, "no-kernel", "Erf"),
        (dead("q = Not(x)"), {}, "dtype", "must be bool"),
        (dead("q = Cast <to = 7> (x)"), {}, "dtype", "one branch gives f32 where the other gives i64"),
        (dead("q = Relu(x)").replace("(q)", "(float16[2, 3] q)"), {}, "dtype", "declares `q` as f16"),
        ("u = l.Unknown(x) v = Cast <to = 11> (u) y = Erf(v)", dict(opsets=LOCAL), "no-kernel", "Erf"),
        ("y = l.F(x)", dict(functions=function("b = Relu(a)")), "opset", "does not import the domain `l`"),
        ("y = l.F(x)", dict(opsets=LOCAL, functions=function("b = Not(a)")), "dtype", "must be bool"),
        (
            "y = l.F(x)",
            dict(opsets=LOCAL, functions=function("b = ReduceSum <axes = [0]> (a)", '"": 11')),
            "opset",
            "at opset 18",
        ),
        ("y = Relu(x)", dict(opsets=LOCAL, functions=function("b = Relu(a, a)")), "opset", "which `F` imports"),
        (
            "y = l.F(x)",
            dict(opsets=LOCAL, functions=function("b = Relu(a) c = Relu(a)", signature="(a) => (b, c)")),
            "not-loaded",
            "all 2 outputs",
        ),
    ],
)
def test_a_model_that_does_not_load_is_refuted(body, options, code, said):
    proto = model(body, **options)
    assert real(proto, options.get("dtype", "float")) is None
    result = checked(proto)
    assert (result.verdict, result.findings[0].code) == ("refuted", code)
    assert said in f"{result.findings[0].message} {result.findings[0].hint}"


@pytest.mark.parametrize(
    ("body", "functions", "said"),
    [
        (dead("q = Relu(x, x)"), "", "it has 2 inputs, and the op has 1"),
        (dead('q = Add(x, "")'), "", "its input `B` is left out"),
        ('y = Concat <axis = 0> (x, "")', "", "its input `inputs` is left out"),
        (dead("q = Concat(x, x)"), "", "it has no attribute `axis`"),
        ("y = Elu <alpha = 1> (x)", "", "has the type INT, not FLOAT"),
        ("y = Softmax <axis = 0, axis = 1> (x)", "", "`axis` twice"),
        ("y = l.F(x, x)", function("b = Relu(a)"), "it has 2 inputs, and the function has 1"),
        ("y, z = l.F(x)", function("b = Relu(a)"), "it has 2 outputs, and the function has 1"),
    ],
)
def test_a_node_that_no_opset_takes_is_bad_input(body, functions, said):
    proto = model(body, opsets=LOCAL, functions=functions)
    assert real(proto) is None
    with pytest.raises(InputError, match=said):
        checked(proto)


@pytest.mark.parametrize(
    ("body", "options"),
    [
        ("y = Erf(x)", dict(dtype="float16")),
        ("y = HardSwish(x)", dict(dtype="float16")),
        ('y = Gelu <approximate = "tanh"> (x)', dict(dtype="double", opsets='"": 20')),
        ("y = com.microsoft.Gelu(x)", {}),
        ("y = com.microsoft.FastGelu(x)", dict(dtype="double")),
        ("s = Constant <value = int64[1] {6}> () y = Reshape(x, s)", dict(opsets='"": 8')),
        ("y = Softmax <__note = 1> (x)", {}),
        (
            "y = com.microsoft.Gelu(x)",
            dict(functions=function("b = Transpose(a)", name="Gelu", domain="com.microsoft")),
        ),
    ],
)
def test_a_model_that_runs_is_proved(body, options):
    proto = model(body, **options)
    result = checked(proto)
    assert (result.verdict, [result.outputs["y"].shape]) == ("proved", real(proto, options.get("dtype", "float")))


def test_any_runtime_is_judged_by_the_spec_alone():
    assert checked(model("y = Erf(x)", "double"), "any").verdict == "proved"
    assert checked(model("y = Relu(x)", opsets='"": 29'), "any").verdict == "proved"
    assert checked(model("y = Sigmoid(x)", "int32"), "any").findings[0].code == "dtype"
    assert checked(model("y = com.microsoft.Gelu(x)"), "any").findings[0].code == "opset"


@pytest.mark.parametrize("runtime", ["onnxruntime", "any"])
@pytest.mark.parametrize("opsets", ['"": 99', '"": 18, "ai.onnx.ml": 9', '"": 18, "ai.onnx.training": 2'])
def test_an_opset_newer_than_the_table_is_unknown(opsets, runtime):
    assert checked(model("y = Relu(x)", opsets=opsets), runtime).verdict == "unknown"


@pytest.mark.parametrize(
    ("first", "dtype", "code"),
    [
        ("u = Erf(x)", "double", "no-kernel"),
        ("u = Sigmoid(x)", "int32", "dtype"),
        ("h = Cast <to = 10> (x) u = Add(x, h)", "float", "dtype"),
        ("v = Softmax <axis = 5> (x) u = Relu(x)", "float", "axis"),
    ],
)
def test_a_fault_at_every_size_does_not_hide_one_of_sizes(first, dtype, code):
    body = f"{first} s = Constant <value_ints = [2, -1]> () y = Reshape(u, s)"
    result = checked(model(body, dtype, shape="n, 3"), n=(1, 4))
    assert [each.code for each in result.findings] == [code, "reshape"]


def test_a_sparse_constant_keeps_its_values():
    proto = model("y = Reshape(x, s)")
    values, places = onnx.numpy_helper.from_array(np.int64([-1]), "s"), onnx.numpy_helper.from_array(np.int64([1]))
    proto.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, places, [2]))
    assert [checked(proto).outputs["y"].shape] == real(proto) == [(2, 3)]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("e = Constant <value = float[0, 5] {}> () y = Concat <axis = 0> (e, x)", "skips an empty operand"),
        ("s = Constant <value = float[2, 1, 1] {1, 1}> () y = PRelu(x, s)", "broadcasts the input"),
    ],
)
def test_a_finding_says_where_only_the_spec_forbids(body, said):
    proto = model(body, shape="2, n")
    assert real(proto) is not None
    assert f"the ONNX spec forbids this, though ONNX Runtime {said}" in checked(proto, n=(3, 3)).findings[0].hint
