"""The loops and pipelines that `init` writes."""

import pytest

import shapez3
from tests.cli.commands import invoke
from tests.frontends.pipeline.models import save
from tests.frontends.pipeline.test_loops import DECODER, FIRST, MERGED, WEIGHTS


def written(source, folder, *options):
    result = invoke("init", str(source), "-o", str(folder / "contract.yaml"), *options)
    assert result.exit_code == 0, result.output
    return folder / "contract.yaml"


def valid_set(path):
    valid = shapez3.bounds(path)
    assert valid.exact
    return valid.condition


def test_a_decoder_gets_its_loop(tmp_path):
    save(tmp_path, "decoder", DECODER, **WEIGHTS)
    path = written(tmp_path / "decoder.onnx", tmp_path, "--dim", "steps=1..99")
    lines = [line.strip() for line in path.read_text().splitlines()]
    assert {"past.*: [batch, 0, 4]", "past.*: present.*", "ids: {shape: [batch, 1], values: 0..4}"} <= set(lines)
    assert "steps: 1..99" in lines
    assert valid_set(path) == "prompt + steps <= 13"


@pytest.mark.parametrize("options", [("--dim", "p=0..5"), ("--input", "mask=[b,p+n]")])
def test_options_that_speak_of_one_call_get_a_contract_for_one(tmp_path, options):
    save(tmp_path, "decoder", DECODER, **WEIGHTS)
    assert "loop:" not in written(tmp_path / "decoder.onnx", tmp_path, *options).read_text()


def test_a_folder_with_a_model_for_the_first_call(tmp_path):
    save(tmp_path, "decoder_model", FIRST, vocabulary=(5, 4), head=(4, 5))
    save(tmp_path, "decoder_with_past_model", DECODER, **WEIGHTS)
    valid = shapez3.bounds(written(tmp_path, tmp_path))
    points = [(p, s) for p in range(1, 16) for s in range(1, 16)]
    assert all(valid.allows(batch=1, prompt=p, steps=s) == (s == 1 or p + s <= 13) for p, s in points)


def test_a_folder_with_an_encoder_and_a_merged_decoder(tmp_path):
    save(tmp_path, "encoder_model", "(float[b, frames, 4] audio) => (float hidden) { hidden = Relu(audio) }")
    merged = MERGED.replace("source", "encoder_hidden_states")
    save(tmp_path, "decoder_model_merged", merged, nothing=(1, 0, 4), table=(9, 1))
    path = written(tmp_path, tmp_path)
    assert "keep:" in path.read_text()
    assert valid_set(path) == "prompt + steps <= 9"


def test_a_folder_for_diffusion(tmp_path):
    denoiser = """(float[b, 4, h, w] sample, float timestep, float[b, n, 1] encoder_hidden_states) => (float out) {
        down = Conv<strides=[2, 1]>(sample, kernel)
        up = ConvTranspose<strides=[2, 1]>(down, kernel)
        both = Concat<axis=1>(up, sample)
        out = Conv(both, mix)
    }"""
    for name, text, weights in (
        ("unet", denoiser, dict(kernel=(4, 4, 2, 1), mix=(4, 8, 1, 1))),
        ("vae_decoder", "(float[b, 4, h, w] latent) => (float image) { image = Relu(latent) }", {}),
        ("text_encoder", "(int64[b, n] ids) => (float hidden) { hidden = Gather(words, ids) }", dict(words=(7, 1))),
    ):
        (tmp_path / name).mkdir()
        save(tmp_path / name, "model", text, **weights)
    path = written(tmp_path, tmp_path)
    assert "values: 0..6" in path.read_text()
    assert valid_set(path) == "latent_height % 2 == 0"


def test_a_folder_with_no_known_export_is_bad_input(tmp_path):
    result = invoke("init", str(tmp_path))
    assert (result.exit_code, "the folder holds no export that is known" in result.output) == (2, True)
