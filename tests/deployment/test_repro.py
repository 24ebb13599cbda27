import json
import subprocess
import sys

import pytest

import shapez3
from tests.deployment.drawing import SPECS, executed
from tests.deployment.models import pairs_model, saved

NET = """
import torch

class Net(torch.nn.Module):
    def __init__(self, rows):
        super().__init__()
        self.table = torch.nn.Embedding(rows, 2)

    def forward(self, xs, label):
        assert label == "it's\\n\\"ñ" and self.training
        return {"rows": self.table(xs[0])}
"""


@pytest.fixture(autouse=True)
def imports_kept(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    yield
    sys.modules.pop("tables", None)


@pytest.mark.parametrize("name", ["x", "a'\"\n\\ñ"])
def test_an_onnx_model_fails_in_onnx_runtime_alone(name, tmp_path):
    pytest.importorskip("onnxruntime")
    text = shapez3.emit("repro", pairs_model(tmp_path / "it's\n.onnx", rename={"x": name})).text
    run = subprocess.run([sys.executable, "-"], input=text.encode(), capture_output=True)
    assert b"Reshape" in run.stderr and b"Input shape:{1,1}" in run.stderr and "import shapez3" not in text


def test_the_data_that_fails_is_fed(tmp_path):
    pytest.importorskip("onnxruntime")
    model = saved(tmp_path / "m.onnx", "(float[5] x, int64[n] ids) => (float[n] y)", "y = Gather(x, ids)")
    with pytest.raises(Exception, match="idx=5"):
        executed("repro", model, values={"ids": "0..5"})


def test_an_output_that_is_not_as_declared_fails_an_assertion(tmp_path):
    pytest.importorskip("onnxruntime")
    contract = {"model": str(pairs_model(tmp_path / "m.onnx")), "dims": {"n": "2..2"}, "outputs": {"y": [1, "_", 2]}}
    with pytest.raises(AssertionError, match=r"the shape is \[2, 1, 2\], but is declared as \[1, None, 2\]"):
        executed("repro", contract)


def test_a_module_is_built_and_called_as_it_was_checked(tmp_path):
    pytest.importorskip("torch")
    (tmp_path / "tables.py").write_text(NET, "utf-8")
    options = dict(args={"rows": 7}, constants={"label": "it's\n\"ñ"}, training=True)
    ids = {"shape": ["n"], "values": "0..7"}
    with pytest.raises(IndexError, match="index out of range"):
        executed("repro", f"{tmp_path}/tables.py:Net", inputs={"xs.0": ids}, **options)
    contract = {"model": f"{tmp_path}/tables.py:Net", "inputs": {"xs.0": ids | {"values": "0..6"}}}
    with pytest.raises(AssertionError, match="is declared as"):
        executed("repro", contract | {"outputs": {"output.rows": ["n", 3]}}, run_code=True, **options)


# Each fails at n = 3 and no sooner, so the arguments must all arrive.
FAILING = [
    "x + zeros([min(n, 2)])",
    "where(x > 0, x, zeros([min(n, 2)]))",
    "x @ zeros([min(n, 2)])",
    "x[2 * n - 3]",
    "conv1d(zeros([1, 2, 5 - n]), out=2, kernel=2, dilation=2)",
    "conv_transpose1d(zeros([1, 2, 5 - n]), out=2, kernel=1, padding=1)",
    "max_pool2d(zeros([1, 4 - n, 4]), 2)",
    "avg_pool1d(zeros([1, 4 - n]), 2)",
    "linear(x, zeros([min(n, 2), 4]), weight_layout='in_out')",
    "concat([zeros([1, n]), zeros([1, min(n, 2)])])",
    "reshape(zeros([2]), [n, -1])",
    "topk(zeros([2]), n)",
    "narrow(zeros([2]), 0, 0, n)",
    "embedding(zeros([2, 2]), arange(n))",
    "unfold(zeros([2]), 0, n, 1)",
    "glu(zeros([max(n, 2)]))",
    "group_norm(zeros([1, 2, 4]), n)",
    "pad(zeros([1, 3]), [n, 0], mode='reflect')",
    "einsum('i,i', x, zeros([min(n, 2)]))",
    "split(zeros([2]), [min(n, 2), n % 2])",
    "attention(zeros([1, 1, n]), zeros([1, 1, min(n, 2)]), zeros([1, 1, 1]))",
    "amax(zeros([3 - n]), 0)",
    "expand(x, [2])",
    "pixel_unshuffle(zeros([1, 2, 2]), n)",
    "gather(zeros([2]), 0, arange(n))",
    "unflatten(zeros([2]), 0, [n, -1])",
]


@pytest.mark.parametrize("expression", FAILING)
def test_the_failing_op_of_a_spec_fails_in_pytorch(expression):
    pytest.importorskip("torch")
    spec = {"dims": {"n": "1..3"}, "inputs": {"x": ["n"]}, "graph": {"y": expression}}
    assert shapez3.check(spec).counterexample == {"n": 3}
    with pytest.raises((RuntimeError, IndexError)):
        executed("repro", spec)


def test_what_no_runtime_checks_has_no_script():
    assert shapez3.emit("repro", SPECS / "unet.yaml").verdict == "nothing"
    with pytest.raises(shapez3.InputError, match="a claim that no runtime checks"):
        shapez3.emit("repro", SPECS / "unet.yaml", asserts=["H < 20"])


def test_the_call_of_a_stage_is_made_on_what_the_stages_before_it_give(tmp_path):
    pytest.importorskip("onnxruntime")
    model = saved(tmp_path / "m.onnx", "(float[5] x, int64[n] ids) => (float[n] y)", "y = Gather(x, ids)")
    pipeline = {"models": {"pick": str(model)}, "inputs": {"x": [5]}, "dims": {"n": "1..9"}}
    with pytest.raises(Exception, match="idx=6"):
        executed("repro", pipeline | {"graph": {"y": "pick(x, 2 * arange(n))"}})


def test_a_published_architecture_is_built_from_its_configuration(tmp_path):
    pytest.importorskip("transformers")
    settings = dict(model_type="gpt2", n_layer=1, n_embd=8, n_head=2, vocab_size=9, bos_token_id=0, eos_token_id=0)
    (tmp_path / "config.json").write_text(json.dumps(settings))
    with pytest.raises(IndexError, match="index out of range"):
        executed("repro", f"hf:{tmp_path}", args={"n_positions": 4}, dims={"seq": "1..9"})


def test_the_call_of_a_loop_that_fails_first_is_made(tmp_path):
    pytest.importorskip("onnxruntime")
    model = saved(tmp_path / "m.onnx", "(float[20] x, int64[1] at) => (float[1] y)", "y = Gather(x, at)")
    loop = {"calls": "steps", "index": "step", "inputs": {"at": {"shape": [1], "value": "step"}}}
    contract = {"model": str(model), "dims": {"steps": "30..40"}, "inputs": {"at": {"value": 0}}, "loop": loop}
    with pytest.raises(Exception, match="idx=20 "):
        executed("repro", contract)
