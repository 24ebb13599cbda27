"""Where a model and its weights may lie, and the forms that it may be saved in."""

import subprocess
import sys
from pathlib import Path

import pytest

from shapez3.analysis.check import check
from shapez3.load import is_model, load
from shapez3.trace.diagnostics import InputError
from tests.dialects.onnx.oracle import np, onnx, ort
from tests.flags import flags
from tests.frontends.onnx.test_loading import branching, from_array, parsed

pytestmark = pytest.mark.filterwarnings("ignore:The onnxtxt format")
ADD = "(float[n] x, float[3] z) => (y) {y = Add(x, z)}"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save_apart(text, values, path="m.onnx"):
    model = parsed(text)
    model.graph.initializer.append(from_array(np.array(values), "w"))
    onnx.save(model, path, save_as_external_data=True, location="weights", size_threshold=0)


@pytest.mark.parametrize(
    ("nodes", "values", "loads"),
    [
        ("y = Reshape(x, w)", [3, 2], False),
        ("y = Expand(x, w)", [2, 3], False),
        ("y = Tile(x, w)", [1, 2], False),
        ("y = Slice(x, w, w)", [0], False),
        ("y = Unsqueeze(x, w)", [0], False),
        ("y = ReduceSum(x, w)", [0], False),
        ("y = ConstantOfShape(w)", [2], False),
        ("y = Pad(x, w)", [0, 0, 1, 1], False),
        ("y, i = TopK(x, w)", [1], False),
        ('y = Resize(x, "", "", w)', [4, 6], False),
        ("y = Range(w, w, w)", 1, False),
        (None, [2, 3], False),
        ("y = Gather(x, w)", [0], True),
        ("n = Size(x) y = Range(w, n, w)", 1, True),
    ],
)
def test_a_shape_in_external_data_is_refused(nodes, values, loads):
    save_apart(f"(float[2, 3] x) => (y) {{{nodes}}}" if nodes else branching("a = Reshape(x, w)"), values)
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    if loads:
        ort.InferenceSession("m.onnx", options)
    else:
        with pytest.raises(Exception, match="external"):
            ort.InferenceSession("m.onnx", options, enable_fallback=False)
    assert [each.code for each in check(load("m.onnx")).findings] == ([] if loads else ["not-loaded"])
    assert check(load("m.onnx", flags(runtime="any"))).verdict == "proved"


def test_a_proof_says_that_weights_are_absent():
    save_apart("(float[100] x) => (y) {y = Add(x, w)}", np.ones(100, "f"))
    assert check(load("m.onnx")).provisos == ()
    Path("weights").write_bytes(b"\0" * 399)
    assert "`weights`" in check(load("m.onnx")).provisos[0]


def cached(weights_at):
    """A snapshot as the Hugging Face cache lays it out, but with the real weights at this path."""
    snapshot, blobs = Path("hub/models--a--b/snapshots/main/onnx"), Path("hub/models--a--b/blobs")
    for folder in (snapshot, blobs, Path(weights_at).parent):
        folder.mkdir(parents=True, exist_ok=True)
    save_apart("(float[n] x) => (y) {y = Gather(x, w)}", [4])
    Path("m.onnx").rename(blobs / "1")
    if Path("weights").rename(weights_at) != blobs / "2":
        (blobs / "2").symlink_to(Path(weights_at).resolve())
    (snapshot / "model.onnx").symlink_to("../../../blobs/1")
    (snapshot / "weights").symlink_to("../../../blobs/2")
    return load(snapshot / "model.onnx", flags(dims=("n=5..",)))


@pytest.mark.parametrize(
    ("weights_at", "verdict"),
    [("hub/models--a--b/blobs/2", "proved"), ("hub/blobs/ab/abc", "proved"), ("hub/token", "unknown")],
)
def test_links_are_followed_into_the_blobs_of_the_cache_and_nowhere_else(weights_at, verdict):
    contract = cached(weights_at)
    assert check(contract).verdict == verdict
    assert contract.body.model.source.weights_file("weights") == (
        Path(weights_at).resolve() if verdict == "proved" else None
    )
    assert contract.body.model.source.weights_file("../../../blobs/2") is None


def test_a_contract_knows_the_files_that_it_reads():
    save_apart("(float[n] x) => (y) {y = Gather(x, w)}", [4])
    Path("c.yaml").write_text("model: m.onnx")
    assert load("c.yaml").files_read == [Path("c.yaml"), Path("m.onnx"), Path("weights")]


@pytest.mark.parametrize("name", ["m.pb", "m.textproto", "m.pbtxt", "m.onnxtxt", "m.onnxjson", "m.json", "m.bin", "m"])
def test_what_onnx_saves_is_read(name):
    onnx.save(parsed(ADD), name)
    assert check(load(name)).counterexample == {"n": 2}
    assert is_model(Path(name)) == (name not in ("m.bin", "m"))


@pytest.mark.parametrize(
    ("name", "data", "said"),
    [
        ("m.ort", b"\x14\0\0\0ORTM\0\0", "ONNX Runtime's own format"),
        ("m.pt", b"PK\x03\x04\0\0", "a PyTorch file"),
        ("input_0.pb", from_array(np.ones((2, 3), "f")).SerializeToString(), "TensorFlow graphs end in `.pb` too"),
        ("config.pbtxt", b'\nplatform: "onnxruntime_onnx"', "config.pbtxt:2:1"),
    ],
)
def test_another_format_is_named(name, data, said):
    Path(name).write_bytes(data)
    assert not is_model(Path(name))
    with pytest.raises(InputError, match=said):
        load(name)


def test_a_fault_in_a_textual_model_has_its_line():
    Path("m.onnxtxt").write_text("<ir_version: 10>\ng (float[2] x) => (y) {\ny = = Neg(x)}")
    with pytest.raises(InputError, match=r"m\.onnxtxt:3:"):
        load("m.onnxtxt")


HALF_IMPORTED = """
import sys, threading
from shapez3.dialects.onnx.proto import classes
begun, asked = threading.Event(), threading.Event()

class Pause:
    def find_spec(self, name, *rest):
        if name.startswith("onnx.") and not begun.is_set():
            begun.set()
            asked.wait()

sys.meta_path.insert(0, Pause())
threading.Thread(target=__import__, args=["onnx"]).start()
begun.wait()
sys.setswitchinterval(60)
asked.set()
print(classes().ModelProto.__name__)
"""


def test_a_model_is_read_while_another_thread_imports_onnx():
    assert subprocess.check_output([sys.executable, "-c", HALF_IMPORTED], text=True) == "ModelProto\n"
