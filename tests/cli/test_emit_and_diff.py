import json
from pathlib import Path

import pytest

import shapez3
from tests.cli.commands import invoke
from tests.deployment.drawing import SPECS
from tests.deployment.models import pairs_model, saved

UNET, BROKEN = str(SPECS / "unet.yaml"), str(SPECS / "broken/unet.yaml")
KINDS = ["guard", "tensorrt", "triton", "torch-export", "repro"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_same_text_goes_to_standard_output_to_a_file_and_into_json(kind, tmp_path):
    text, file = shapez3.emit(kind, BROKEN, dims={"H": "16..64"}).text, tmp_path / "out"
    command = ("emit", kind, BROKEN, "--dim", "H=16..64")
    printed, written = invoke(*command), invoke(*command, "-o", file)
    assert (printed.exit_code, printed.stdout, written.stdout, file.read_text()) == (0, text, "", text)
    assert json.loads(invoke(*command, "--format", "json").stdout)["text"] == text
    assert invoke(*command, "-o", file).exit_code == (2 if kind == "triton" else 0)


@pytest.mark.parametrize("kind", KINDS)
def test_unknown_emits_nothing(kind, tmp_path):
    model = saved(
        tmp_path / "m.onnx", "(float[n] x) => (float[n] y)", "y = com.example.Strange(x)", domain="com.example"
    )
    for arguments in ([model], [BROKEN, "--timeout", "1e-9"]):
        result = invoke("emit", kind, *arguments, "-o", tmp_path / "out")
        assert (result.exit_code, result.stdout, (tmp_path / "out").exists()) == (3, "", False)
        assert "nothing is emitted" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["emit", "guard", BROKEN, "--dim", "H=17"], 1),
        (["emit", "repro", UNET], 1),
        (["emit", "guard", BROKEN, "--opt", "H=16"], 2),
        (["emit", "tensorrt", BROKEN, "--opt", "H"], 2),
        (["emit", "onnx", BROKEN], 2),
        (["diff", BROKEN, UNET], 0),
        (["diff", UNET, BROKEN], 1),
        (["diff", UNET, BROKEN, "--assume", "H % 16 == 0 and W % 32 == 0"], 0),
        (["diff", UNET, "missing.yaml"], 2),
        (["diff", UNET, UNET, "--arg", "width=1"], 2),
        (["diff", UNET, BROKEN, "--timeout", "1e-9"], 3),
    ],
)
def test_exit_statuses(arguments, status):
    assert invoke(*arguments).exit_code == status


def test_no_model_is_written_over(tmp_path):
    model, contract = pairs_model(tmp_path / "m.onnx"), tmp_path / "c.yaml"
    contract.write_text("model: m.onnx\n")
    before = model.read_bytes()
    for command in (["emit", "guard", contract], ["diff", contract, contract]):
        assert invoke(*command, "-o", model, "--force").exit_code == 2
    assert model.read_bytes() == before


def test_diff_has_json_and_markdown(tmp_path):
    record = json.loads(invoke("diff", UNET, BROKEN, "--format", "json").stdout)
    assert (record["verdict"], record["lost"]["smallest"]) == ("incompatible", {"batch": 1, "H": 16, "W": 17})
    assert record["lost"]["reason"]["node"] == "d1/decode/joined"
    assert invoke("diff", UNET, BROKEN, "--format", "markdown", "-o", tmp_path / "diff.md").exit_code == 1
    assert Path(tmp_path, "diff.md").read_text().startswith(f"### shapez3: `{BROKEN}` cannot replace `{UNET}`\n")
