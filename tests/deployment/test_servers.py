"""TensorRT's profiles and Triton's configuration."""

import re
import runpy
import subprocess
from itertools import product
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from google.protobuf.text_format import Parse

import shapez3
from tests.deployment.drawing import SEEDS, SPECS, draw_spec, profiles_in, spec_of
from tests.deployment.models import integers, pairs_model, saved

RANGES = {"batch": "1..4", "n": "1..9"}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_profile_has_valid_corners_and_tells_of_what_fails_inside(seed):
    spec, valid = draw_spec(Random(seed))
    spec["inputs"], spec["graph"] = {"x": ["a", "b", "c"]}, {"y": "relu(x)"}
    result = shapez3.emit("tensorrt", spec)
    assert (result.text is None) == (not valid)
    for corners in profiles_in(result.text or ""):
        low, middle, high = (each["x"] for each in corners)
        assert {low, middle, high} <= valid and all(a <= b <= c for a, b, c in zip(low, middle, high))
        assert not any(point != high and all(map(int.__ge__, point, high)) for point in valid)
        box = set(product(*(range(a, c + 1) for a, c in zip(low, high))))
        assert result.needs_guard == ("guard is needed" in result.text) == (not box <= valid)
        assert ("in no profile" in result.text) == (not valid <= box)


def test_a_decoder_has_a_profile_for_the_prompt_and_one_for_the_steps():
    result = shapez3.emit("tensorrt", SPECS / "gpt2.yaml", dims={"batch": 1}, opt={"seq": 100, "past": 7})
    sizes = [[(each["cache"][4], each["ids"][1]) for each in corners] for corners in profiles_in(result.text)]
    assert sizes == [[(0, 1), (0, 100), (0, 1024)], [(0, 1), (7, 1), (1023, 1)]]
    assert re.findall(r"--profile=(\d) \\\n  --minShapes", result.text) == ["0", "1"]


def test_onnx_runtime_runs_each_corner(tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    model = pairs_model(tmp_path / "m.onnx")
    [corners] = profiles_in(shapez3.emit("tensorrt", model, dims=RANGES).text)
    assert [each["x"] for each in corners] == [(1, 2), (3, 6), (4, 8)]
    for each in corners:
        runtime.InferenceSession(model).run(None, {"x": np.zeros(each["x"], np.float32)})


def test_a_shape_input_gets_its_values_and_any_other_its_shape(tmp_path):
    nodes = "y = Expand(x, size) z = Add(step, step)"
    model = saved(
        tmp_path / "m.onnx", "(float[1] x, int64[2] size, int64[2] step) => (float[?,?] y, int64[2] z)", nodes
    )
    contract = {"model": str(model), "dims": {"n": "2..8"}}
    contract["inputs"] = {"size": {"value": ["n", 3]}, "step": {"value": [5, 6]}}
    [corners] = profiles_in(shapez3.emit("tensorrt", contract).text)
    assert [(each["size"], each["step"]) for each in corners] == [((2, 3), (2,)), ((5, 3), (2,)), ((8, 3), (2,))]
    [corners] = profiles_in(shapez3.emit("tensorrt", model, values={"size": "1..5"}).text)
    assert [each["size"] for each in corners] == [(1, 1), (3, 3), (5, 5)]


@pytest.mark.parametrize("kind", ["tensorrt", "triton"])
def test_a_missing_maximum_names_the_flag(kind, tmp_path):
    with pytest.raises(shapez3.InputError, match=r"`batch` has no upper limit.*--dim batch=1\.\.MAX"):
        shapez3.emit(kind, pairs_model(tmp_path / "m.onnx"))


@pytest.mark.parametrize("opt", [{"n": 3}, {"n": 20}, {"m": 2}])
def test_an_optimum_is_a_valid_size(opt, tmp_path):
    with pytest.raises(shapez3.InputError, match="--opt"):
        shapez3.emit("tensorrt", pairs_model(tmp_path / "m.onnx"), dims=RANGES, opt=opt)


@pytest.mark.parametrize(("name", "passed"), [("x:0", "'x:0'"), ('$(echo a) "ñ" `b`\\', '$(echo a) "ñ" `b`\\')])
def test_a_name_passes_through_the_shell(name, passed, tmp_path):
    model = pairs_model(tmp_path / "m\nexit 3\n.onnx", rename={"x": name})
    script = 'trtexec() { printf "%s\\n" "$@"; }\n' + shapez3.emit("tensorrt", model, dims=RANGES).text
    words = subprocess.check_output(["sh", "-c", script, "sh", "--fp16"]).decode().splitlines()
    assert words[:2] == ["--fp16", f"--minShapes={passed}:1x2"]


@pytest.mark.parametrize("name", ["a,b", "it's", "a\nb"])
def test_a_name_that_trtexec_cannot_read_is_refused(name, tmp_path):
    with pytest.raises(shapez3.InputError, match="cannot be given the name"):
        shapez3.emit("tensorrt", pairs_model(tmp_path / "m.onnx", rename={"x": name}), dims=RANGES)


def config_of(source, **options):
    """`max_batch_size`, and for each tensor its dims and whether it is reshaped."""
    text = re.sub(r"(?m)^#.*", "", shapez3.emit("triton", source, **options).text)
    ports = re.findall(r'name: "(.*)"\n.*\n +dims: (.*)\n( +reshape)?', text)
    return int(re.search(r"max_batch_size: (\d+)", text)[1]), {n: (eval(dims), bool(r)) for n, dims, r in ports}


@pytest.mark.parametrize("seed", SEEDS)
def test_every_batch_up_to_the_limit_runs(seed):
    spec, valid = draw_spec(Random(seed))
    if valid:
        most, ports = config_of(spec)
        rests = {point[1:] for point in valid}
        limit = next(a for a in range(1, 99) if any((a, *rest) not in valid for rest in rests)) - 1
        assert most == (limit if len({a for a, _, _ in valid}) > 1 else 0)
        fixed = [min(each) if len(set(each)) == 1 and min(each) else -1 for each in zip(*valid)]
        assert ports["x"][0] == ports["y0"][0] == fixed[bool(most) : 2]


@pytest.mark.parametrize(
    ("shapes", "most", "dims"),
    [
        ({"x": ["batch", 8], "z": ["batch"]}, 4, ([1], True)),
        ({"x": ["batch", 8], "z": [2, "batch", 128]}, 0, ([2, -1, 128], False)),
        ({"x": ["batch", 8], "z": ["batch", "batch"]}, 0, ([-1, -1], False)),
        ({"x": ["batch", 8], "z": []}, 0, ([1], False)),
    ],
)
def test_the_batch_comes_first_in_every_tensor_and_dims_are_never_empty(shapes, most, dims):
    found, ports = config_of(spec_of({"batch": "1..4"}, shapes))
    assert (found, ports["z"]) == (most, dims)


def test_an_output_that_mixes_the_batch_forbids_batching(tmp_path):
    model = saved(tmp_path / "m.onnx", "(float[batch, 4] x) => (float[?] y)", integers("s", -1) + "y = Reshape(x, s)")
    assert config_of(model) == (0, {"x": ([-1, 4], False), "y": ([-1], False)})


def test_first_axes_of_two_names_are_one_batch_if_they_must_be_equal(tmp_path):
    model = saved(tmp_path / "m.onnx", "(float[a, 4] x, float[b, 4] z) => (float[?, 8] y)", "y = Concat<axis=1>(x, z)")
    assert config_of(model, dims={"a": "1..8", "b": "1..6"})[0] == 6


@pytest.mark.parametrize("name", ["x:0", 'a"b\\', "}\n]#", "ñ\U0001f600"])
def test_triton_reads_the_configuration(name, tmp_path):
    # The package round these classes needs gRPC, and they do not.
    messages = SimpleNamespace(
        **runpy.run_path(f"{pytest.importorskip('tritonclient').__path__[0]}/grpc/model_config_pb2.py")
    )
    text = shapez3.emit("triton", pairs_model(tmp_path / "m\n.onnx", rename={"x": name}), dims=RANGES).text
    config = Parse(text, messages.ModelConfig())
    assert (config.max_batch_size, config.input[0].name, config.output[0].dims) == (4, name, [-1, 2])
    assert config.input[0].data_type == messages.TYPE_FP32
