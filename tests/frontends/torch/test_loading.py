"""Naming, importing and building a model, and what bad input is told."""

import json
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import shapez3
from shapez3.load import load
from tests.cli.commands import invoke, spawn

torch = pytest.importorskip("torch")

EXAMPLES = Path(__file__).parents[3] / "examples"
X = ("--input", "x=[n,4]")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text, header="import os, sys, time, torch\nfrom torch import nn\n"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(header + textwrap.dedent(text).lstrip("\n"))


def answer(*arguments):
    result = invoke(*arguments, "--format", "json")
    return result.exit_code, json.loads(result.stdout)


KINDS = """
class Net(nn.Module):
    def __init__(self, width=3):
        super().__init__()
        self.linear = nn.Linear(4, width)
    def forward(self, x):
        return self.linear(x)
def make(width=5):
    return Net(width)
def function(x):
    return x.repeat(1, 2)
instance = Net(7)
class Holder:
    Inner = Net
"""


@pytest.mark.parametrize(
    ("name", "flags", "width"),
    [
        ("net.py:Net", (), 3),
        ("net.py:Net", ("--arg", "width=9"), 9),
        ("net.py:make", (), 5),
        ("net.py:make", ("--arg", "width=2"), 2),
        ("net.py:function", (), 8),
        ("net.py:instance", (), 7),
        ("net.py:Holder.Inner", (), 3),
        ("net:Net", (), 3),
    ],
)
def test_what_may_stand_after_the_colon(name, flags, width):
    write("net.py", KINDS)
    status, record = answer("check", name, *X, *flags)
    assert (status, record["outputs"]["output"]["shape"]) == (0, ["n", width])


def test_two_folders_have_files_of_the_same_names():
    for folder, width in (("a", 2), ("b", 3)):
        write(f"{folder}/sizes.py", f"WIDTH = {width}")
        write(f"{folder}/late.py", f"ROWS = {width + 10}")
        text = "import sizes\ndef f(x):\n    import late\n    return x.new_zeros(late.ROWS, sizes.WIDTH)"
        write(f"{folder}/model.py", text)
    path, modules = list(sys.path), {"sizes", "late", "model"} & sys.modules.keys()
    results = shapez3.check_many(["a/model.py:f", "b/model.py:f"], inputs={"x": [1]})
    assert [each.outputs["output"].shape for each in results] == [(12, 2), (13, 3)]
    assert (sys.path, {"sizes", "late", "model"} & sys.modules.keys()) == (path, modules)
    assert not list(Path().rglob("__pycache__"))


def test_a_file_in_a_package_may_import_relatively():
    write("pack/__init__.py", "")
    write("pack/layers.py", KINDS)
    write("pack/net.py", "from .layers import Net")
    assert answer("check", "pack/net.py:Net", *X)[0] == 0


def test_values_are_typed_as_in_json():
    wanted = {"a": 1, "b": 0.5, "c": True, "d": None, "e": "relu", "f": "8", "g": [1, [2.0]], "h": {"k": False}}
    write("net.py", f"def make(**given):\n    assert repr(given) == {repr(wanted)!r}, given\n    return nn.ReLU()")
    texts = ["a=1", "b=0.5", "c=true", "d=null", "e=relu", 'f="8"', "g=[1,[2.0]]", 'h={"k":false}']
    flags = [part for text in texts for part in ("--arg", text)]
    assert invoke("init", "net.py:make", "--input", "input=[n]", *flags, "-o", "c.yaml").exit_code == 0
    assert answer("check", "c.yaml", "--run-code")[0] == 0


def test_a_contract_runs_python_only_when_allowed():
    write("models/net.py", "open('ran', 'w').close()\ndef f(x):\n    return x")
    write("models/c.yaml", "model: net.py:f\ninputs: {x: [n]}", header="")
    for arguments in (["check", "models"], ["check", "--changed", "models/net.py"], ["bounds", "models/c.yaml"]):
        result = invoke(*arguments)
        assert (result.exit_code, "--run-code" in result.output, Path("ran").exists()) == (2, True, False)
    with pytest.raises(shapez3.InputError, match="--run-code"):
        shapez3.check({"model": "models/net.py:f", "inputs": {"x": ["n"]}})
    assert (invoke("check", "models", "--run-code").exit_code, Path("ran").exists()) == (0, True)


@pytest.mark.parametrize(
    ("source", "flags", "line", "words"),
    [
        ("x = 1 / 0", X, 3, "importing `net.py` raises ZeroDivisionError"),
        ("def Net(:", X, 3, "SyntaxError"),
        ("import no_such_library", X, 3, "No module named 'no_such_library'"),
        ("sys.exit(0)", X, 3, "exits the program"),
        ("os._exit(0)", X, 3, "exits the program"),
        ("class Nett: pass", X, None, "has no `Net`"),
        ("class Net(nn.Module): pass", X, None, "has no `forward`"),
        ("Net = torch.jit.script(nn.ReLU())", X, None, "TorchScript"),
        (KINDS, ("--input", "x={shape: [1], dtype: i4}"), 1, "no tensors of i4"),
        ("Net = 3", X, None, "`int`, and no model"),
        ("def Net():\n    return 3", X, 3, "gives a `int`"),
        ("def Net():\n    raise ValueError('no')", X, 4, "building `Net` raises ValueError: no"),
        ("class Net(nn.Module):\n    def __init__(self, width): pass", X, 4, "needs the argument `width`"),
        ("class Net(nn.Module):\n    def __init__(self): pass", X, 4, "building `Net` raises AttributeError"),
        (KINDS, (*X, "--arg", "widht=1"), 1, "takes no argument `widht`"),
        (KINDS, ("--input", "y=[1]"), 1, "takes no input `y`"),
        (KINDS, (*X, "--constant", "k=1"), 1, "takes no argument `k`"),
        (KINDS, (*X, "--constant", "x=1"), 1, "both an input and a constant"),
        (KINDS, ("--input", "x.1=[1]"), 1, "but no `x.0`"),
        (KINDS, (*X, "--input", "x.0=[1]"), 1, "both whole and in parts"),
        (KINDS, (), 7, "`Net.forward` needs `x`"),
        (KINDS, (*X, "--assert", "output.logits.ndim == 2"), 1, "no output `output.logits`"),
        ("def Net(x):\n    sys.exit(0)", X, 4, "calling the model exits the program"),
    ],
)
def test_bad_input_has_its_line(source, flags, line, words):
    write("net.py", source)
    status, record = answer("check", "net.py:Net", *flags)
    [finding] = record["findings"]
    assert (status, finding["code"], finding["line"]) == (2, "input", line)
    assert words in finding["message"]


@pytest.mark.parametrize("name", ["missing.py:Net", "no.such.module:Net", "net.py", "net.py:"])
def test_a_name_that_leads_nowhere_is_bad_input(name):
    write("net.py", KINDS)
    assert answer("check", name, *X)[0] == 2


def test_the_flags_of_a_module_are_refused_for_a_spec():
    write("s.yaml", "inputs: {x: [n]}\ngraph: {y: x}", header="")
    assert [invoke("check", "s.yaml", flag).exit_code for flag in ("--run-code", "--training", "--arg=a=1")] == [
        0,
        2,
        2,
    ]


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("while True: pass", [3]),
        ("def Net():\n    time.sleep(1000)", [4]),
        ("def Net(x):\n    while True:\n        try: time.sleep(1000)\n        except: pass", [4, 5, 6]),
        ("def Net(x):\n    while type(x) is torch.Tensor: pass\n    return x", [4]),
    ],
    ids=["import", "build", "walk", "real call"],
)
def test_code_that_never_returns_is_stopped(source, lines):
    shapez3.check(lambda x: x, inputs={"x": [1]})  # so that the limit is not spent on imports
    write("net.py", source)
    status, record = answer("check", "net.py:Net", *X, "--timeout", "0.3")
    [finding] = record["findings"]
    assert (status, finding["code"], finding["file"]) == (3, "timeout", "net.py")
    assert finding["line"] in lines


def test_what_a_model_prints_stays_out_of_the_report():
    loud = """
    import atexit, ctypes
    def say():
        print("python"), os.write(1, b"descriptor"), sys.__stdout__.write("original")
        os.name == "posix" and ctypes.CDLL(None).puts(b"c")
    say(), atexit.register(say)
    def Net():
        say()
        return lambda x: (say(), x)[1]
    """
    write("net.py", loud)
    out, _ = spawn("check", "net.py:Net", "./net.py:Net", *X, "--format", "json").communicate()
    assert [json.loads(line)["verdict"] for line in out.splitlines()] == ["proved", "proved"]


def test_without_pytorch_a_spec_is_checked_and_a_module_gets_the_install_command():
    write("s.yaml", "inputs: {x: [n]}\ngraph: {y: x}", header="")
    program = "import sys, shapez3; shapez3.check('s.yaml'); assert 'torch' not in sys.modules;"
    program += "sys.modules['torch'] = None; print(shapez3.check_many('net.py:Net')[0])"
    out = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert 'pip install "shapez3[torch]"' in out


@pytest.mark.parametrize("fails_at", ["import", "walk"])
def test_another_version_of_pytorch_that_fails_is_named(fails_at, monkeypatch):
    monkeypatch.setattr(torch, "__version__", "2.4.1")
    if fails_at == "import":
        monkeypatch.setitem(sys.modules, "shapez3.frontends.torch.body", None)
    else:
        monkeypatch.delattr(torch._C, "_AutoDispatchBelowADInplaceOrView")
    with pytest.raises(shapez3.InputError, match=r"PyTorch 2\.4\.1.*install PyTorch 2\.13 or 2\.14"):
        shapez3.check(torch.nn.ReLU(), inputs={"input": [1]})


def test_large_parameters_are_not_built_and_buffers_are():
    source = """
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.tokens, self.head = nn.Embedding(50_000, 4096), nn.Linear(4096, 50_000)
            self.head.weight = self.tokens.weight
            self.extra = nn.Parameter(torch.randn(4096, 4096) * 0.02)
            nn.init.trunc_normal_(self.extra)
            self.register_buffer("positions", torch.arange(6))
            self.to("cpu")
        def forward(self, x):
            return self.head(self.tokens(self.positions[: x.shape[0]]) + x[:, :1])
    """
    write("net.py", source)
    model = load("net.py:Net", shapez3.api._overrides({"inputs": {"x": [1, 4]}})).body.subject.model
    assert all(each.is_meta for each in model.parameters())
    assert model.head.weight is model.tokens.weight and model.positions.tolist() == [0, 1, 2, 3, 4, 5]
    _, record = answer("check", "net.py:Net", *X)
    assert (record["counterexample"], record["confirmed"]) == ({"n": 7}, "cpu")


@pytest.mark.parametrize(
    "line",
    [
        "self.rows = int(self.linear.weight.isfinite().sum()) // 8000",
        "self.register_buffer('rows', torch.tensor(5, device=self.linear.weight.device))",
        "self.register_buffer('rows', self.linear.weight.detach().isfinite().sum() // 8000)",
    ],
)
def test_a_constructor_may_need_the_data_of_a_parameter(line):
    source = f"""
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.linear = nn.Linear(200, 200)
            {line}
        def forward(self, x):
            return x[int(self.rows)]
    """
    write("net.py", source)
    assert shapez3.bounds("net.py:Net", inputs={"x": ["n"]}).condition == "n >= 6"


def test_every_command_takes_a_module():
    shutil.copytree(EXAMPLES, "examples")
    flags = ["examples/decoder.py:Decoder", "--arg", "context=8", "--constant", "causal=true", "--training"]
    flags += ["--input", "ids=[batch,seq]", "--value", "ids=0..9", "--run-code"]
    assert [invoke(command, *flags).exit_code for command in ("shapes", "bounds", "cost", "smt")] == [0] * 4
    assert "file=examples/decoder.py,line=32," in invoke("check", *flags, "--format", "github").output
    [result] = json.loads(invoke("check", *flags, "--format", "sarif").stdout)["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == 32
    assert invoke("init", *flags, "-o", "examples/decoder.py", "--force").exit_code == 2
    assert Path("examples/decoder.py").read_text() == (EXAMPLES / "decoder.py").read_text()
    assert invoke("init", *flags, "-o", "examples/new.yaml").exit_code == 0
    assert "training: true" in Path("examples/new.yaml").read_text()
    assert answer("check", "examples/new.yaml", "--run-code")[1]["domain"] == ["batch in 1..", "seq in 1..8"]


def test_a_file_is_imported_again_only_if_something_has_changed():
    write("sizes.py", "WIDTH = 2")
    write("net.py", "import sizes\nopen('log', 'a').write('.')\ndef f(x):\n    return x.repeat(sizes.WIDTH)")
    shapes = [shapez3.check("net.py:f", inputs={"x": [1]}).outputs["output"].shape for _ in range(2)]
    assert (shapes, Path("log").read_text()) == ([(2,), (2,)], ".")
    write("sizes.py", "WIDTH = 3")
    assert shapez3.check("net.py:f", inputs={"x": [1]}).outputs["output"].shape == (3,)
