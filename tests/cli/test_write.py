import json
from pathlib import Path

import numpy as np
import onnx
import pytest

from tests.cli.commands import invoke

BODY = """
    y = Conv <strides = [2, 2], pads = [1, 1, 1, 1]> (x, w)
    total = ReduceSum <keepdims = 0> (y)
    places = NonZero(y)
    z = Flatten(y)
"""


def saved(body=BODY, path="model.onnx", **options):
    model = onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["": 21, "com.example": 1]>
        g (float["batch.1", 3, H, ?] x) => (float[unk__1, unk__2] z, int64[4, found] places) {{ {body} }}
    """)
    weight = np.random.default_rng(0).normal(size=(16, 3, 3, 3)).astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    Path(path).parent.mkdir(exist_ok=True)
    onnx.save(model, path, **options)


def written(*arguments, status=0):
    """The codes of the warnings."""
    result = invoke("shapes", *arguments, "--format", "json")
    assert result.exit_code == status, result.output
    return [each["code"] for each in json.loads(result.stdout)["warnings"]]


def stored(path):
    graph = onnx.load(path, load_external_data=False).graph
    return {
        info.name: [size.dim_param or size.dim_value or None for size in info.type.tensor_type.shape.dim]
        for info in (*graph.input, *graph.value_info, *graph.output)
        if info.type.tensor_type.HasField("shape")
    }


def assert_runs_alike(before, after):
    onnx.checker.check_model(after, full_check=True)
    runtime = pytest.importorskip("onnxruntime")
    sessions = [runtime.InferenceSession(path) for path in (before, after)]
    for shape in [(1, 3, 1, 1), (2, 3, 7, 4)]:
        x = np.random.default_rng(1).normal(size=shape).astype(np.float32)
        for old, new in zip(*(session.run(None, {"x": x}) for session in sessions)):
            np.testing.assert_array_equal(old, new)


def test_shapes_are_stored_and_the_model_runs_as_before():
    saved()
    original = Path("model.onnx").read_bytes()
    assert written("model.onnx", "--write", "out.onnx") == []
    shapes = stored("out.onnx")
    assert shapes["x"] == ["batch.1", 3, "H", "x_3"]
    assert shapes["y"] == ["batch.1", 16, "(H + 1) // 2", "(x_3 + 1) // 2"]
    assert (shapes["total"], shapes["places"]) == ([], [4, "found"])
    assert eval(shapes["z"][1], {"H": 7, "x_3": 4}) == 16 * 4 * 2
    assert Path("model.onnx").read_bytes() == original
    assert written("out.onnx", "--write", "again.onnx") == []
    assert Path("again.onnx").read_bytes() == Path("out.onnx").read_bytes()
    assert_runs_alike("model.onnx", "out.onnx")


def test_a_pinned_dim_is_fixed_in_the_inputs_and_a_range_is_warned_of():
    saved()
    assert written("model.onnx", "--dim", "H=8", "--write", "out.onnx") == []
    assert (stored("out.onnx")["x"][2], stored("out.onnx")["y"][2]) == (8, 4)
    for narrowing in (["--dim", "H=1..8"], ["--assume", "H % 2 == 0"], ["--assert", "H < 9"]):
        assert written("model.onnx", *narrowing, "--write", "out.onnx") == ["narrowed-shapes"]
    assert written("model.onnx", "--dim", "H=1..8", "--write", "out.onnx", "--ignore", "narrowed-shapes") == []


def test_a_contract_names_the_dims():
    saved()
    Path("c.yaml").write_text("model: model.onnx\ninputs: {x: [N, 3, H, W]}")
    written("c.yaml", "--write", "out.onnx")
    assert stored("out.onnx")["y"] == ["N", 16, "(H + 1) // 2", "(W + 1) // 2"]
    written("c.yaml", "--write", "c.yaml", "--force", status=2)
    written("c.yaml", "--write", "model.onnx", status=2)


def test_its_input_is_replaced_only_when_forced():
    saved()
    Path("link.onnx").symlink_to("model.onnx")
    for target in ("model.onnx", "./model.onnx", "link.onnx"):
        written("model.onnx", "--write", target, status=2)
    assert "y" not in stored("model.onnx")
    written("model.onnx", "--write", "model.onnx", "--force")
    assert "y" in stored("model.onnx")


@pytest.mark.parametrize("target", ["first/out.onnx", "second/out.onnx"])
def test_external_weights_are_kept(target):
    saved(path="first/model.onnx", save_as_external_data=True, location="weights.bin")
    Path("second").mkdir()
    for _ in range(2):
        assert written("first/model.onnx", "--write", target) == []
    assert not onnx.load(target, load_external_data=False).graph.initializer[0].raw_data
    assert_runs_alike("first/model.onnx", target)


def test_no_weights_are_overwritten():
    saved(path="first/model.onnx", save_as_external_data=True, location="weights.bin")
    written("first/model.onnx", "--write", "first/weights.bin", status=2)
    Path("weights.bin").write_bytes(b"another model's")
    written("first/model.onnx", "--write", "out.onnx", status=2)
    assert (Path("weights.bin").read_bytes(), Path("out.onnx").exists()) == (b"another model's", False)


@pytest.mark.parametrize("location", ["missing.bin", "../proved.yaml"])
def test_weights_that_are_not_in_the_models_folder_are_not_copied(location):
    saved(path="first/model.onnx", save_as_external_data=True, location="weights.bin")
    model = onnx.load("first/model.onnx", load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location
    Path("first/model.onnx").write_bytes(model.SerializeToString())
    Path("second/inner").mkdir(parents=True)
    assert written("first/model.onnx", "--write", "second/inner/out.onnx") == ["external-data"]
    assert sorted(path.name for path in Path("second").rglob("*")) == ["inner", "out.onnx"]


def test_what_is_not_known_is_left_as_it_was():
    saved(BODY.replace("Flatten", "com.example.Mystery"))
    assert written("model.onnx", "--write", "out.onnx", status=3) == []
    assert (stored("out.onnx")["z"], stored("out.onnx")["y"][1]) == (["unk__1", "unk__2"], 16)


def test_nothing_is_written_without_shapes_or_a_place_for_them():
    saved()
    assert "not-written" in written("model.onnx", "--input", "x=[1,4,H,W]", "--write", "out.onnx", status=1)
    written("proved.yaml", "--write", "out.onnx", status=2)
    for target in (".", "", "nowhere/out.onnx"):
        written("model.onnx", "--write", target, status=2)
    assert not Path("out.onnx").exists()


def test_a_text_form_is_written_as_its_name_says():
    saved()
    written("model.onnx", "--write", "out.textproto")
    assert stored("out.textproto")["y"][1] == 16


def test_the_copy_computes_the_same_when_a_default_is_overridden():
    runtime = pytest.importorskip("onnxruntime")
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 21]>
        g (float[12] x, int64[2] target) => (int64[2] sizes) <int64[2] target = {3, 4}> {
            y = Reshape(x, target)
            sizes = Shape(y)
        }
    """)
    onnx.save(model, "model.onnx")
    written("model.onnx", "--write", "out.onnx")
    feed = {"x": np.zeros(12, np.float32), "target": np.array([2, 6])}
    assert runtime.InferenceSession("out.onnx").run(None, feed)[0].tolist() == [2, 6]
    assert stored("out.onnx").get("y") != [3, 4]
