"""Models as the ops of a graph."""

from pathlib import Path

import numpy as np
import pytest

import shapez3
from tests.frontends.pipeline.models import compare, joined, save, write, zeros

EXAMPLES = Path(__file__).parents[3] / "specs" / "pipelines"
IMAGE = "float[b, 2, h]"
SAMPLING = """
models: {encode: encode.onnx, denoise: denoise.onnx, decode: decode.onnx}
dims: {H: 2..20, steps: 1..4}
inputs: {image: [1, 2, H]}
blocks:
  step:
    args: [x]
    index: t
    graph:
      noise: denoise(concat([x, x], axis=0), timestep=t)
      plain, guided: chunk(noise, 2, axis=0)
    returns: x - plain - 7.5 * (guided - plain)
graph:
  latent: encode(image).mean
  cleaned: repeat(step, steps, latent)
  error: image - decode(z=cleaned)
"""


@pytest.fixture
def models(tmp_path):
    encode = f"({IMAGE} x) => (float spread, float mean) {{ mean = Conv<strides=[2]>(x, w)  spread = Neg(x) }}"
    denoise = f"""({IMAGE} sample, int64[1] timestep) => (float y) {{
        down = Conv<strides=[2]>(sample, w)
        up = ConvTranspose<strides=[2]>(down, w)
        joined = Concat<axis=1>(up, sample)
        time = Gather(table, timestep)
        mixed = Conv(joined, mix)
        y = Add(mixed, time)
    }}"""
    decode = f"({IMAGE} z) => (float y) {{ y = ConvTranspose<strides=[2]>(z, w) }}"
    return (
        save(tmp_path, "encode", encode, w=(2, 2, 2)),
        save(tmp_path, "denoise", denoise, w=(2, 2, 2), mix=(2, 4, 1), table=(3,)),
        save(tmp_path, "decode", decode, w=(2, 2, 2)),
    )


def test_a_denoiser_in_a_repeat_with_its_batch_doubled(tmp_path, models):
    encode, denoise, decode = models

    def real(H, steps):
        image = zeros(1, 2, H)
        x = encode({"x": image})["mean"]
        for t in range(steps):
            x = x - denoise({"sample": np.concatenate([x, x]), "timestep": np.array([t])})["y"][:1]
        return {"error": joined(image, decode({"z": x})["y"])}

    compare(write(tmp_path, SAMPLING), real, dict(H=range(2, 21), steps=range(1, 5)))


def test_a_finding_names_the_stage_and_the_round_and_weights_count_once(tmp_path, models):
    path = write(tmp_path, SAMPLING)
    checked = shapez3.check(path, dims={"H": 8, "steps": 1000})
    assert checked.findings[0].node == "cleaned/step[3]/noise/denoise/time"
    assert checked.nodes < 100
    assert shapez3.cost(path, dims={"H": 8, "steps": "1..3"}).parameters.formula == str(8 + (8 + 8 + 3) + 8)


HALVING = """
dims: {n: 2..6, width: {min: 2, multiple_of: 2}}
assume: [n != 4]
inputs: {x: [2 * n, width], ids: {shape: [1], dtype: i64, values: 0..3}}
graph: {y: "x[:n]"}
outputs: {y: [n, width]}
assert: [width <= 8]
"""


@pytest.mark.parametrize(
    ("dims", "values", "message"),
    [
        ({}, "0..3", None),
        ({"a": 5}, "0..3", "its input `x` is [5, 2], and its contract declares [4, 2]"),
        ({"a": 14}, "0..3", "its dim `n` is 7, and its contract allows 2..6"),
        ({"a": 8}, "0..3", "its contract assumes `n != 4`, which is false"),
        ({"b": 3}, "0..3", "its dim `width` is 3, and its contract allows only multiples of 2"),
        ({"b": 10}, "0..3", "`width <= 8` is false: the sides are 10 and 8"),
        ({}, "0..4", "4 is in `ids`, whose contract allows 0..3"),
    ],
)
def test_all_that_a_contract_says_holds_at_each_call(tmp_path, dims, values, message):
    write(tmp_path, HALVING, "half")
    text = f"""
    models: {{half: half.yaml}}
    dims: {{a: {{in: [4, 6, 12]}}, b: 2}}
    inputs: {{x: [a, b], ids: {{shape: [1], dtype: i64, values: {values}}}}}
    graph: {{y: "half(x, ids)"}}
    """
    checked = shapez3.check(write(tmp_path, text), dims=dims)
    assert [each.message for each in checked.findings[:1]] == ([message] if message else [])
    assert checked.verdict == ("refuted" if message else "proved")


def test_a_spec_can_be_the_model_of_a_loop(tmp_path):
    write(tmp_path, "{dims: {n: 1..9}, inputs: {x: [n]}, graph: {y: 'concat([x, x[:1]])'}}", "grow")
    text = """
    model: grow.yaml
    dims: {steps: 1..}
    inputs: {x: [2]}
    loop: {calls: steps, feed: {x: y}}
    outputs: {y: [steps + 2]}
    """
    checked = shapez3.check(write(tmp_path, text))
    assert (checked.counterexample, checked.findings[0].node) == ({"steps": 9}, "grow[8]/contract")
    assert shapez3.check(tmp_path / "contract.yaml", dims={"steps": "1..8"}).verdict == "proved"


@pytest.mark.parametrize(
    ("operand", "code"), [("cast(image, f64)", "dtype"), ("image[0]", "rank"), ("image[:, :1]", "shape")]
)
def test_an_operand_that_the_runtime_refuses(tmp_path, models, operand, code):
    checked = shapez3.check(write(tmp_path, SAMPLING.replace("encode(image)", f"encode({operand})")))
    assert (checked.findings[0].code, checked.findings[0].node) == (code, "latent/encode/x")


LAYERS = """(float[n] past__0__key, float[n] past__0__value, float[n] past__1__key)
    => (float present__0, float present__1) {
    present__0 = Concat<axis=0>(past__0__key, past__0__value)
    present__1 = Concat<axis=0>(past__1__key, past__0__value)
}"""


def test_a_star_stands_for_many_inputs_and_outputs(tmp_path):
    save(tmp_path, "layers", LAYERS)
    path = write(tmp_path, "{model: layers.onnx, inputs: {past.*.key: [2], past.*: [3]}, outputs: {present.*: [5]}}")
    assert shapez3.check(path).verdict == "proved"
    assert shapez3.check(path, inputs={"past.1.*": [4]}).findings[0].node == "present.1"


LOOP = "model: layers.onnx\ndims: {n: 1..3, steps: 1..9}\nloop:\n  calls: steps\n  index: i\n"
PIPELINE = "models:\n  f: layers.onnx\ninputs: {x: [2]}\ngraph:\n"


@pytest.mark.parametrize(
    ("text", "line", "message", "hint"),
    [
        ("model: layers.onnx\ninputs:\n  pst.*.key: [2]", 3, "no input matches `pst.*.key`", "`past.*.key`?"),
        ("model: layers.onnx\noutputs:\n  presnt.*: [2]", 3, "no output matches `presnt.*`", "`present.*`?"),
        (LOOP + "  feed: {past.*.key: presnt.*}", 6, "no output matches `presnt.*`", "`present.*`?"),
        (LOOP + "  feed: {past.0.key: present.2}", 6, "the model has no output `present.2`", "did you mean"),
        (LOOP + "  feed: {past.0.kye: present.0}", 6, "the model has no input `past.0.kye`", "`past.0.key`?"),
        (LOOP + "  feed: {past.0.key: present.*}", 6, "`present.*` has 1 `*`, and `past.0.key` has 0", "each `*`"),
        (LOOP + "  feed: {past.0.key: i + 1}", 6, "`past.0.key` is fed", "`value`"),
        (LOOP + "  feed:\n    past.0.key: present.0[:windw]", 7, "unknown name `windw`", ""),
        (LOOP + "  feed: {past.*: present.0}\n  inputs: {past.*: [1]}", 6, "says twice", "keep one"),
        (LOOP + "  inputs: {past.*: [j]}", 6, "unknown name `j`", ""),
        (LOOP.replace("1..9}", "1..9, m: n + 1}") + "  dims: {n: 1..2}", 2, "`m` is derived from `n`", "shapes"),
        (LOOP + "  fed: {}", 6, "unknown key `fed`", "`feed`?"),
        (LOOP.replace("  calls: steps\n", ""), 3, "how many calls", "calls: steps"),
        (LOOP.replace("index: i", "index: n"), 5, "both the index and a dim", "first call"),
        (PIPELINE.replace("layers", "layer") + "  y: f(x)", 2, "cannot read", "`layers.onnx`?"),
        (PIPELINE.replace("layers.onnx", "contracts.yaml") + "  y: f(x)", 2, "cannot read", "`contract.yaml`?"),
        (PIPELINE.replace("layers.onnx", "contract.yaml") + "  y: f(x)", 2, "calls itself", "`loop`"),
        (PIPELINE.replace("layers.onnx", "net.py:Net") + "  y: f(x)", 2, "names Python code", "--run-code"),
        (PIPELINE.replace("layers.onnx", "{model: net.py:Net}") + "  y: f(x)", 2, "names Python code", "--run-code"),
        (PIPELINE.replace("layers.onnx", '"a\\0.yaml"') + "  y: f(x)", 2, "null character", ""),
        (PIPELINE + "  y: f_(x)", 5, "unknown op or block `f_`", "`f`?"),
        (PIPELINE + "  y: f(x, x)", 5, "`f` needs `past.1.key`", "it takes"),
        (PIPELINE + "  y: f(x, x, x, x)", 5, "at most 3 operands", "it takes"),
        (PIPELINE + "  y: f(x, x, past_1_kye=x)", 5, "`f` has no input `past_1_kye`", "`past_1_key`?"),
        (PIPELINE + "  y: f(x, x, x, past_0_key=x)", 5, "gets `past.0.key` twice", ""),
        (PIPELINE + "  y: f(past=[x, x])", 5, "takes 3 tensors", ""),
        (PIPELINE + "  y: f(x, x, x).presnt_0", 5, "has no output `presnt_0`", "`present_0`?"),
        (PIPELINE + "  y: x.present", 5, "has no `present`", "only what a stage gives"),
    ],
)
def test_a_mistake_gets_its_line_and_a_hint(tmp_path, text, line, message, hint):
    save(tmp_path, "layers", LAYERS)
    with pytest.raises(shapez3.InputError) as raised:
        shapez3.check(write(tmp_path, text))
    error = raised.value
    assert (error.location.line, message in error.message, hint in (error.hint or "")) == (line, True, True), error


def test_a_folder_is_checked_through_the_pipeline_that_names_its_models(tmp_path, models):
    write(tmp_path, SAMPLING)
    assert [each.file for each in shapez3.check_many([tmp_path])] == [str(tmp_path / "contract.yaml")]


NETS = """
import torch

class Step(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.nn.Embedding(6, 4)

    def forward(self, x, past=None):
        whole = x if past is None else torch.cat([past, x], 1)
        return {"y": whole + self.table(torch.arange(whole.shape[1])), "present": whole}

class Hoarder(Step):
    def forward(self, x):
        self.cache = super().forward(x, getattr(self, "cache", None))["present"]
        return x

def halve(x):
    return x.view(x.shape[0], -1, 8)
"""


def test_pytorch_models_as_stages_and_in_loops(tmp_path):
    pytest.importorskip("torch")
    (tmp_path / "nets.py").write_text(NETS)
    loop = """
    model: nets.py:Step
    dims: {n: 1.., steps: 1..}
    inputs: {x: [1, n, 4]}
    loop: {calls: steps, feed: {past: output.present}, inputs: {x: [1, 1, 4]}}
    """
    write(tmp_path, loop, "loop")
    text = """
    models: {run: loop.yaml, halve: "nets.py:halve"}
    dims: {n: 1..9, steps: 1..9}
    inputs: {x: [1, n, 4]}
    graph: {y: halve(run(x).y)}
    """
    path = write(tmp_path, text)
    with pytest.raises(shapez3.InputError, match="names Python code"):
        shapez3.check(path)
    valid = shapez3.bounds(path, run_code=True)
    assert valid.exact
    assert all(valid.allows(n=n, steps=s) == (n + s in (3, 5, 7)) for n in range(1, 10) for s in range(1, 10))


def test_a_module_that_keeps_its_own_state_is_not_proved_in_a_loop(tmp_path):
    pytest.importorskip("torch")
    (tmp_path / "nets.py").write_text(NETS)
    path = write(
        tmp_path, '{model: "nets.py:Hoarder", dims: {steps: 1..9}, inputs: {x: [1, 1, 4]}, loop: {calls: steps}}'
    )
    checked = shapez3.check(path, run_code=True)
    assert checked.verdict == "unknown"
    assert "changes its own state" in checked.findings[0].message


def test_a_contract_in_place_sets_no_limit_on_the_dims_round_it(tmp_path):
    text = """
    models: {f: {inputs: {x: [n]}, graph: {y: "x[shift:]"}}}
    dims: {n: 1..9, shift: n - 8}
    inputs: {x: [n]}
    graph: {y: f(x)}
    """
    assert shapez3.check(write(tmp_path, text)).verdict == "proved"


def test_two_calls_do_not_share_the_data_of_an_input_that_they_leave_out(tmp_path):
    save(tmp_path, "fill", "(int64[1] n) => (float y) { y = ConstantOfShape(n) }")
    text = "{models: {f: {model: fill.onnx, inputs: {n: {values: 2..3}}}}, graph: {y: f() + f()}}"
    assert shapez3.check(write(tmp_path, text)).verdict != "proved"


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.yaml")), ids=lambda path: path.stem)
def test_an_example_is_proved_outright(path):
    checked = shapez3.check(path)
    assert (checked.verdict, checked.warnings, checked.unchecked_indices) == ("proved", (), ())


EFFECTS = """
import torch

width = 2

class Late(torch.nn.Module):
    cache = None

    def forward(self, x):
        if x.shape[0] > 4:
            self.cache = torch.zeros(x.shape) if self.cache is None else self.cache
            x = x + self.cache
        return torch.cat([x, x[:1]])

def turn(x):
    x.t_()
    return x @ torch.zeros(2, 2)

def widen(x):
    global width
    width = 3
    return x

def use(x):
    return x + torch.zeros(width)

class Learn(torch.nn.Linear):
    def __init__(self):
        super().__init__(2, 2)

class Freeze(Learn):
    def forward(self, x):
        return super().forward(x.requires_grad_(False))

def store(x):
    return torch.add(x, 1, out=torch.empty_like(x))

def alike(x, y):
    return x + torch.zeros(3 if x is y else 2)
"""


@pytest.mark.parametrize(
    "text",
    [
        'model: "nets.py:Late"\ninputs: {x: [1]}\nloop: {calls: steps, feed: {x: output}}',
        'model: "nets.py:turn"\ninputs: {x: [2, 3]}\nloop: {calls: steps}',
        'models: {a: "nets.py:widen", b: "nets.py:use"}\ninputs: {x: [2]}\ngraph: {y: b(a(x))}',
        'models: {a: "nets.py:widen", b: "nets.py:use"}\ninputs: {x: [3]}\ngraph: {y: b(a(x))}',
    ],
)
def test_what_a_python_call_leaves_behind_is_not_proved_away(tmp_path, text):
    pytest.importorskip("torch")
    (tmp_path / "nets.py").write_text(EFFECTS)
    assert shapez3.check(write(tmp_path, f"dims: {{steps: 1..99}}\n{text}"), run_code=True).verdict == "unknown"


@pytest.mark.parametrize(
    ("graph", "verdict"),
    [
        ("store(learn(x))", "refuted"),
        ("store(learn(x) + 1)", "unknown"),
        ("learn(x) + store(x)", "proved"),
        ("learn(store(x + 1))", "proved"),
        ("alike(x, x)", "refuted"),
        ("alike(x, x + 1)", "proved"),
    ],
)
def test_a_python_call_gets_its_operands_as_the_calls_before_left_them(tmp_path, graph, verdict):
    pytest.importorskip("torch")
    (tmp_path / "nets.py").write_text(EFFECTS)
    models = 'models: {learn: "nets.py:Learn", store: "nets.py:store", alike: "nets.py:alike"}'
    path = write(tmp_path, f'{models}\ninputs: {{x: [2]}}\ngraph: {{y: "{graph}"}}')
    assert shapez3.check(path, run_code=True).verdict == verdict


def test_a_fed_result_still_requires_a_gradient(tmp_path):
    pytest.importorskip("torch")
    (tmp_path / "nets.py").write_text(EFFECTS)
    text = 'model: "nets.py:Freeze"\ndims: {steps: 1..99}\ninputs: {x: [2]}\nloop: {calls: steps, feed: {x: output}}'
    assert shapez3.bounds(write(tmp_path, text), run_code=True).condition == "steps == 1"
