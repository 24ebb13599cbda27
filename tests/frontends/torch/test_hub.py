"""`hf:NAME`: inputs, caches, and what is said of a model that cannot be had. The hub is a server of the tests' own."""

import json
import re
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

import shapez3
from tests.cli.commands import invoke
from tests.test_docs import ROOT, blocks, replay

torch = pytest.importorskip("torch")

PAGE = ROOT / "docs" / "published-models.md"
SMALL = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4}
DECODER = {**SMALL, "model_type": "mistral", "vocab_size": 700, "num_key_value_heads": 2, "head_dim": 8}
DECODER |= {"architectures": ["MistralForCausalLM"], "sliding_window": None, "torch_dtype": "bfloat16"}
LEARNED = {"model_type": "gpt2", "n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": 40, "vocab_size": 99}
SPEECH = {"model_type": "whisper", "d_model": 24, "encoder_layers": 1, "decoder_layers": 1, "num_mel_bins": 8}
SPEECH |= {"max_source_positions": 10, "max_target_positions": 12}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def transformers():
    return pytest.importorskip("transformers", "5")


@pytest.fixture
def folder(transformers):
    def save(settings):
        Path("model").mkdir(exist_ok=True)
        Path("model/config.json").write_text(settings if isinstance(settings, str) else json.dumps(settings))
        return "hf:./model"

    return save


def refusal(*arguments):
    result = invoke("check", *arguments)
    assert result.exit_code == 2, result.output
    return " ".join(result.output.split())


@pytest.mark.parametrize(
    ("settings", "valid", "invalid"),
    [
        (LEARNED, {"seq": 40}, {"seq": 41}),
        ({**SMALL, "model_type": "vit", "image_size": 32, "num_channels": 1}, {"H": 32, "W": 32}, {"H": 32, "W": 48}),
        ({**SMALL, "model_type": "wav2vec2", "conv_dim": [4] * 7}, {"samples": 400}, {"samples": 399}),
        (SPEECH, {"frames": 20, "decoder_seq": 12}, {"frames": 20, "decoder_seq": 13}),
        ({"model_type": "patchtst", "num_input_channels": 3, "context_length": 32}, {"seq": 32}, {"seq": 33}),
    ],
    ids=["text", "pictures", "sound", "spectrogram", "documented"],
)
def test_inputs_come_from_the_model(folder, settings, valid, invalid):
    result = shapez3.bounds(folder(settings))
    assert result.exact and result.allows(batch=3, **valid) and not result.allows(batch=3, **invalid)


def test_packed_patches_come_with_their_grid(folder):
    settings = {"model_type": "qwen3_5_vision", "depth": 1, "hidden_size": 32, "num_heads": 2, "spatial_merge_size": 2}
    assert shapez3.bounds(folder(settings), dims={"H": "1..64", "W": "1..64"}).condition == "H % 2 == 0 and W % 2 == 0"


def test_the_class_and_the_dtype_are_the_configurations(folder):
    logits = shapez3.check(folder(DECODER)).outputs["output.logits"]
    assert (logits.shape, logits.dtype) == (("batch", "seq", 700), "bf16")


def test_flags_replace_settings_and_inputs(folder):
    name = folder(LEARNED)
    assert shapez3.bounds(name, args={"max_position_embeddings": 7}).condition == "seq <= 7"
    assert shapez3.bounds(name, inputs={"input_ids": [1, "2 * n"]}).condition == "n <= 20"
    assert shapez3.check(name, dims={"seq": 4}, values={"input_ids": "0..99"}).verdict == "refuted"
    assert "did you mean `n_positions`" in refusal(name, "--arg", "n_position=7")


def test_init_writes_a_contract_that_is_proved(folder):
    Path("contracts").mkdir()
    assert invoke("init", folder(LEARNED), "--dim", "past=0..64", "-o", "contracts/a.yaml").exit_code == 0
    assert "input_ids: {shape: [batch, seq], dtype: i64, values: 0..98}" in Path("contracts/a.yaml").read_text()
    result = shapez3.check("contracts/a.yaml", run_code=True)
    assert result.verdict == "proved" and "seq + past <= 40" in result.domain


def test_the_cache_counts_toward_the_positions(folder):
    assert shapez3.bounds(folder(LEARNED), dims={"past": "0..64"}).condition == "seq + past <= 40"
    result = shapez3.check(folder(SPEECH), dims={"past": "0..64", "frames": 20, "decoder_seq": 1})
    assert result.counterexample["past"] == 12 and result.confirmed.device == "cpu"


@pytest.mark.parametrize(("window", "past"), [(None, 0), (None, 30), (8, 3), (8, 30)])
def test_the_cache_takes_the_memory_of_a_real_one(folder, transformers, window, past):
    name = folder(DECODER | {"sliding_window": window})
    model = transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.from_pretrained("model"))
    cache = transformers.DynamicCache(config=model.config)
    for length in filter(None, (past, 5)):
        model(torch.zeros(3, length, dtype=torch.long), None, None, cache)
    real = sum(each.untyped_storage().nbytes() for layer in cache.layers for each in (layer.keys, layer.values))
    for dims in ({"past": past, "seq": 5}, {"past": f"0..{past}", "seq": "1..5"}):
        peak = shapez3.cost(name, dims={"batch": 3, **dims}).peak
        assert peak.node.startswith("lm_head") and dict(peak.alive)["(the cache)"] == real
        assert peak.parameter_bytes == 2 * model.num_parameters()


def test_the_largest_context_that_fits_is_where_the_peak_crosses_the_budget(folder):
    name, dims = folder(DECODER), {"batch": 2, "seq": 1}
    result = shapez3.bounds(name, dims=dims | {"past": "0.."}, asserts=["cost.peak_bytes <= 1 * MiB"])
    most = result.dims["past"].max
    fits, exceeds = (shapez3.cost(name, dims=dims | {"past": n}).peak_bytes.max for n in (most, most + 1))
    assert result.exact and fits <= 2**20 < exceeds


def test_a_cache_that_cannot_be_filled_is_refused(folder):
    recurrent = {"model_type": "mamba", "hidden_size": 16, "num_hidden_layers": 1, "vocab_size": 9}
    assert "which shapez3 cannot fill" in refusal(folder(recurrent), "--dim", "past=4")
    assert "a window of one token" in refusal(folder(DECODER | {"sliding_window": 1}), "--dim", "past=4")
    assert "takes no cache" in refusal(folder({**SMALL, "model_type": "vit"}), "--dim", "past=4")


def test_remote_code_is_never_run(folder):
    name = folder({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}})
    Path("model/own.py").write_text("open('ran', 'w')")
    assert "needs remote code" in refusal(name)
    assert "needs remote code" in refusal(folder(LEARNED | {"architectures": ["Own"], "auto_map": {"A": "own.Own"}}))
    assert not Path("ran").exists()


def test_a_kernel_from_the_hub_is_never_asked_for(folder, hub):
    assert shapez3.bounds(folder(LEARNED | {"attn_implementation": "someone/kernel"})).exact
    assert "PyTorch's own kernels" in refusal("hf:./model", "--arg", "attn_implementation=someone/kernel")
    assert not hub


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('{"model_type":\n  gpt2}', "config.json:2:3"),
        ("[]", "no model's configuration"),
        ({}, "has no `model_type`"),
        ({"model_type": "gtp2"}, "has no model of the type `gtp2`"),
        (LEARNED | {"architectures": ["pipeline"]}, "has no model class `pipeline`"),
        (LEARNED | {"n_head": 5}, "cannot build this configuration"),
    ],
)
def test_a_bad_configuration_is_explained(folder, settings, message):
    assert message in refusal(folder(settings))


def test_a_folder_must_hold_a_configuration(transformers):
    assert "there is no folder `./model`" in refusal("hf:./model")
    Path("model").mkdir()
    assert "has no config.json" in refusal("hf:model")


def test_without_transformers_the_install_command_is_given(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert 'pip install "shapez3[hf]"' in refusal("hf:someone/model")


def point_at(port, monkeypatch):
    from huggingface_hub import constants

    address = f"http://127.0.0.1:{port}"
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(Path("cache").resolve()))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # between retries


@pytest.fixture
def hub(transformers, monkeypatch):
    """The paths that it was asked for."""
    asked, body = [], json.dumps(LEARNED).encode()
    errors = {"gated": (401, "GatedRepo"), "missing": (404, "RepoNotFound"), "adapter": (404, "EntryNotFound")}

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            status, code = errors.get(self.path.split("/")[2], (200, ""))
            self.send_response(status)
            headers = {"X-Error-Code": code, "X-Repo-Commit": "a" * 40, "ETag": '"b"', "Content-Length": len(body)}
            for each in headers.items():
                self.send_header(*each)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        point_at(server.server_port, monkeypatch)
        yield asked
        server.shutdown()


def test_only_the_configuration_is_fetched_and_then_it_serves_offline(hub, monkeypatch):
    assert shapez3.bounds("hf:someone/model").condition == "seq <= 40"
    assert {path.rpartition("/")[2] for path in hub} == {"config.json"}
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert shapez3.bounds("hf:someone/model").condition == "seq <= 40"
    assert "HF_HUB_OFFLINE is set" in refusal("hf:someone/other")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("someone/missing", "has no model `someone/missing`"),
        ("someone/gated", "is gated"),
        ("someone/adapter", "has no config.json"),
        ("a/b/c", "neither a folder nor a name"),
    ],
)
def test_a_name_that_cannot_be_had_is_explained(hub, name, message):
    assert message in refusal(f"hf:{name}")


def test_no_network_is_explained(transformers, monkeypatch):
    with socket.socket() as deaf:  # bound, but not listening
        deaf.bind(("127.0.0.1", 0))
        point_at(deaf.getsockname()[1], monkeypatch)
        assert "check the network" in refusal("hf:someone/model")


@pytest.mark.parametrize("transcript", blocks(PAGE, "shellsession"), ids=lambda text: text.split()[3])
def test_the_page_shows_what_is_printed(transformers, transcript):
    Path("llama-70b").mkdir()
    Path("llama-70b/config.json").write_text(*blocks(PAGE, "json"))
    for name in re.findall(r"hf:(\w\S+)", transcript):
        try:
            transformers.AutoConfig.from_pretrained(name)
        except OSError as error:
            pytest.skip(f"the configuration cannot be fetched: {error}")
    replay(transcript)
