"""Models as PyTorch exports them, and as ONNX Runtime then optimises and quantises them, checked by running them."""

import itertools
from functools import cache
from pathlib import Path

import pytest

from shapez3.analysis.check import check
from shapez3.load import load
from tests.dialects.onnx.oracle import np, onnx, runner
from tests.flags import flags

torch = pytest.importorskip("torch")
pytest.importorskip("onnxscript")
nn = torch.nn

pytestmark = pytest.mark.filterwarnings("ignore")
HIDDEN, HEADS, POSITIONS = 16, 2, 12


class Encoder(nn.Module):
    """One layer of BERT, written as the transformer optimiser expects it."""

    def __init__(self):
        super().__init__()
        self.words, self.positions = nn.Embedding(20, HIDDEN), nn.Embedding(POSITIONS, HIDDEN)
        self.q, self.k, self.v, self.out, self.up, self.down = (nn.Linear(HIDDEN, HIDDEN) for _ in range(6))
        self.norms = nn.ModuleList(nn.LayerNorm(HIDDEN) for _ in range(3))

    def forward(self, ids, mask):
        x = self.norms[0](self.words(ids) + self.positions(torch.arange(ids.shape[1]).unsqueeze(0)))
        q, k, v = (each(x).view(*x.shape[:2], HEADS, HIDDEN // HEADS) for each in (self.q, self.k, self.v))
        scores = q.permute(0, 2, 1, 3) @ k.permute(0, 2, 3, 1) / 8**0.5
        scores = scores + (1.0 - mask.unsqueeze(1).unsqueeze(2).float()) * -10000.0
        mixed = (scores.softmax(-1) @ v.permute(0, 2, 1, 3)).permute(0, 2, 1, 3).reshape(*x.shape[:2], HIDDEN)
        x = self.norms[1](self.out(mixed) + x)
        return self.norms[2](self.down(nn.functional.gelu(self.up(x))) + x)


class Unet(nn.Module):
    def __init__(self):
        super().__init__()
        self.down, self.up = nn.Conv2d(2, 2, 3, stride=2, padding=1), nn.ConvTranspose2d(2, 2, 2, stride=2)

    def forward(self, x):
        return torch.cat([self.up(self.down(x).relu()), x], 1)


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.head = nn.Conv2d(2, 2, 3, padding=1), nn.Linear(32, 5)

    def forward(self, x):
        x = self.conv(x).sigmoid() + x
        return self.head(nn.functional.avg_pool2d(x, 2, padding=1).flatten(1)).softmax(-1)


class Scripted(nn.Module):
    def __init__(self):
        super().__init__()
        self.steps = nn.Parameter(torch.ones(POSITIONS, 4))

    def forward(self, x):
        state, states = torch.zeros(x.size(0), 4), []
        for t in range(x.size(1)):
            state = torch.tanh(state + x[:, t] * self.steps[t])
            states.append(state)
        return torch.stack(states, 1) if x.size(0) > 1 else torch.cat(states, 0).unsqueeze(0)


TOKENS = torch.ones(2, 5, dtype=torch.long)
# The module, an example of each input, and the dynamic axes that they all have.
MODULES = {
    "encoder": (Encoder, {"ids": TOKENS, "mask": TOKENS.clone()}, {0: "batch", 1: "seq"}),
    "unet": (Unet, {"x": torch.ones(2, 2, 8, 6)}, {0: "batch", 2: "H", 3: "W"}),
    "classifier": (Classifier, {"x": torch.ones(2, 2, 6, 7)}, {0: "batch", 2: "H"}),
    "scripted": (lambda: torch.jit.script(Scripted()), {"x": torch.ones(2, 5, 4)}, {0: "batch", 1: "seq"}),
}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")

    @cache
    def export(name, dynamo=False):
        torch.manual_seed(0)
        make, examples, axes = MODULES[name]
        path, dynamic = str(folder / f"{name}-{dynamo}.onnx"), dict.fromkeys(examples, axes)
        options = {"dynamic_shapes": dynamic} if dynamo else {"dynamic_axes": dynamic, "opset_version": 17}
        arguments = tuple(examples.values())
        torch.onnx.export(make().eval(), arguments, path, input_names=[*examples], dynamo=dynamo, **options)
        return path

    return export


def arrays(model, point):
    types = {each.name: each.type.tensor_type for each in model.graph.input}
    return {
        name: np.ones(
            [size.dim_value or point[size.dim_param] for size in kind.shape.dim],
            onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type),
        )
        for name, kind in types.items()
    }


def confirm(path, smallest, **valid):
    """The counterexample is the first size that fails; each size in the `valid` ranges runs, with the shapes given."""
    model = onnx.load(path)
    run = runner(model)
    refuted = check(load(path))
    assert (refuted.verdict, refuted.counterexample, refuted.minimal) == ("refuted", smallest, True)
    for finding in refuted.findings:
        assert isinstance(run(arrays(model, finding.counterexample)), Exception)
    total = sum(smallest.values())
    for values in itertools.product(range(1, total), repeat=len(smallest)):
        if sum(values) < total:
            assert isinstance(run(arrays(model, dict(zip(smallest, values)))), list), values

    dims = [f"{name}={{min: {each.start}, max: {each[-1]}, multiple_of: {each.step}}}" for name, each in valid.items()]
    proved = check(load(path, flags(dims=tuple(dims))))
    assert proved.verdict == "proved", proved.findings
    for values in itertools.product(*valid.values()):
        point = dict(zip(valid, values))
        predicted = [tuple(eval(str(size), dict(point)) for size in each.shape) for each in proved.outputs.values()]
        assert [each.shape for each in run(arrays(model, point))] == predicted
    return refuted.findings[0]


def confirm_encoder(path):
    return confirm(path, {"batch": 1, "seq": POSITIONS + 1}, batch=range(1, 4), seq=range(1, POSITIONS + 1))


def confirm_classifier(path):
    return confirm(path, {"batch": 1, "H": 1}, batch=range(1, 4), H=range(6, 8))


def ops_of(path):
    return {each.op_type for each in onnx.load(path).graph.node}


@pytest.mark.parametrize("dynamo", [False, True])
def test_an_encoder_runs_out_of_positions(exported, dynamo):
    finding = confirm_encoder(exported("encoder", dynamo))
    assert finding.op == "Gather"
    if dynamo:
        line = 1 + next(n for n, text in enumerate(Path(__file__).read_text().splitlines()) if "arange" in text)
        assert finding.origin == f"module `positions`, {__file__}:{line}"
    else:
        assert finding.node == "/positions/Gather"


@pytest.mark.parametrize("dynamo", [False, True])
def test_a_unet_needs_even_sizes(exported, dynamo):
    even = range(2, 9, 2)
    finding = confirm(exported("unet", dynamo), {"batch": 1, "H": 1, "W": 1}, batch=range(1, 3), H=even, W=even)
    assert finding.op == "Concat"


def test_a_classifier_takes_the_sizes_that_flatten_to_its_head(exported):
    assert confirm_classifier(exported("classifier")).op == "Gemm"


def test_a_scripted_loop_and_branch(exported):
    assert {"Loop", "If"} <= ops_of(exported("scripted"))
    assert confirm_encoder(exported("scripted")).op == "Gather"


def test_after_the_transformer_optimiser(exported, tmp_path):
    optimizer, path = pytest.importorskip("onnxruntime.transformers.optimizer"), str(tmp_path / "fused.onnx")
    fused = optimizer.optimize_model(exported("encoder"), "bert", num_heads=HEADS, hidden_size=HIDDEN, opt_level=0)
    fused.save_model_to_file(path)
    assert {"Attention", "SkipLayerNormalization", "BiasGelu"} <= ops_of(path)
    confirm_encoder(path)

    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(path, tmp_path / "both.onnx", extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT})
    assert {"QAttention", "MatMulInteger"} <= ops_of(tmp_path / "both.onnx")
    confirm_encoder(str(tmp_path / "both.onnx"))


def test_after_the_static_quantiser(exported, tmp_path):
    tools, path = pytest.importorskip("onnxruntime.quantization"), str(tmp_path / "quantized.onnx")

    class Samples(tools.CalibrationDataReader):
        left = iter([{"x": np.random.default_rng(0).random((1, 2, 6, 7), "f")}])

        def get_next(self):
            return next(self.left, None)

    types = dict.fromkeys(("activation_type", "weight_type"), tools.QuantType.QUInt8)
    tools.quantize_static(exported("classifier"), path, Samples(), quant_format=tools.QuantFormat.QOperator, **types)
    assert {"QLinearConv", "QLinearSigmoid", "QLinearAdd", "QLinearAveragePool", "QGemm"} <= ops_of(path)
    confirm_classifier(path)
