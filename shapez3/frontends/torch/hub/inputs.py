"""The inputs of a model, from the arguments that its `forward` takes and the sizes in its configuration."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import torch

from shapez3.frontends.torch.arguments import Parameters

DIMS = dict.fromkeys(("batch", "seq", "decoder_seq", "H", "W", "samples", "frames"), "1..") | {"past": "0.."}
_TOKENS, _PIXELS = "input_ids", ("pixel_values", "pixel_values_videos")
_GRID = "grid_thw"
_MEDIA = (*_PIXELS, "input_values", "input_features")
_DIM_OF = {
    "batch_size": "batch",
    "bs": "batch",
    "height": "H",
    "width": "W",
    "frames": "frames",
    "num_frames": "frames",
}
_PLACEHOLDERS = [f"{kind}_token_{word}" for kind in ("image", "audio", "video") for word in ("id", "index")]


def default_inputs(model: Any) -> dict[str, Any]:
    """In plain data, as the API takes them. Empty if the model takes none of the usual kinds."""
    config, parameters = model.config, Parameters(model)
    if _GRID in parameters.required and (packed := _packed_patches(parameters.required[0], model)):
        return packed
    main = [model.main_input_name] if isinstance(model.main_input_name, str) else model.main_input_name
    usual = [name for name in (_TOKENS, *_MEDIA) if name in parameters.names]
    wanted = [name for name in usual if name in main or name in parameters.required] or usual[:1]
    if _TOKENS in usual and (model.can_generate() or _setting([config], *_PLACEHOLDERS) is not None):
        # A language model's other media must match placeholders among its tokens, so they are left out.
        wanted = [name for name in usual if name == _TOKENS or name in parameters.required or name in wanted]
    elif _TOKENS in usual and getattr(config, "text_config", None):  # one tower for text, and one for another medium
        wanted = usual[:2]
    inputs = {name: _declared(name, model) for name in wanted}
    if inputs and "decoder_input_ids" in parameters.names and config.is_encoder_decoder:
        inputs["decoder_input_ids"] = _tokens("decoder_seq", _vocabulary(model, is_decoder=True))
    for name in (*parameters.required, *wanted):
        inputs[name] = inputs.get(name) or _documented(name, model)
    if "bbox" in parameters.names and _TOKENS in inputs:  # a box for each token, of which the empty one is always valid
        inputs["bbox"] = {"shape": ["batch", "seq", 4], "dtype": "i64", "values": "0..0"}
    return {name: each for name, each in inputs.items() if each}


def _packed_patches(name: str, model: Any) -> dict[str, Any] | None:
    """One picture as a row for each patch, with the size of its grid. `H` and `W` count patches."""
    layers = (each for each in model.modules() if isinstance(each, (torch.nn.Linear, torch.nn.Conv2d, torch.nn.Conv3d)))
    if (first := next(layers, None)) is None:
        return None
    return {
        name: {"shape": ["H * W", first.weight.shape[1:].numel()], "dtype": _dtype_label(model.dtype)},
        _GRID: {"shape": [1, 3], "dtype": "i64", "value": [[1, "H", "W"]]},
    }


def _documented(name: str, model: Any) -> dict[str, Any] | None:
    """The docstring of `forward` gives most arguments a type and a shape, in the words of the configuration."""
    entry = re.search(rf"(?m)^\s*{name} \((.*?) of shape `?\(([\w, ]+)\)", model.forward.__doc__ or "")
    words = re.findall(r"\w+", entry[2]) if entry else []
    shape = [_DIM_OF.get(each) or (int(each) if each.isdigit() else _size_called(each, model.config)) for each in words]
    if entry is None or None in shape or shape[0] != "batch":
        return None
    if name.endswith("mask"):
        return {"shape": shape, "dtype": "i64", "values": "0..1"}
    return None if re.search("Long|Int|Bool", entry[1]) else {"shape": shape, "dtype": _dtype_label(model.dtype)}


def _size_called(word: str, config: Any) -> int | str | None:
    if word.endswith("length"):
        return "frames" if "feature" in word else "seq"
    return _setting(_parts(config, "vision_config", "audio_config"), word)


def _declared(name: str, model: Any) -> dict[str, Any] | None:
    if name == _TOKENS:
        return _tokens("seq", _vocabulary(model, is_decoder=False))
    shape = _picture(name, model) if name in _PIXELS else _sound(name, model)
    return {"shape": ["batch", *shape], "dtype": _dtype_label(model.dtype)} if shape else None


def _dtype_label(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.").replace("float", "f")


def _tokens(length: str, vocabulary: int | None) -> dict[str, Any] | None:
    return {"shape": ["batch", length], "dtype": "i64", "values": f"0..{vocabulary - 1}"} if vocabulary else None


def _vocabulary(model: Any, *, is_decoder: bool) -> int | None:
    config = model.config
    parts = _parts(config, "decoder" if is_decoder else "encoder", "text_config", "text_encoder")
    own = ("decoder_vocab_size", "tgt_vocab_size") if is_decoder else ("src_vocab_size",)
    return _setting(parts, *own, "vocab_size")


def _picture(name: str, model: Any) -> list[int | str]:
    parts = _parts(model.config, "vision_config", "encoder", "backbone_config")
    convolutions = (each for each in model.modules() if isinstance(each, (torch.nn.Conv2d, torch.nn.Conv3d)))
    first = next(convolutions, None)
    channels = _setting(parts, "num_channels", "in_channels", "in_chans") or getattr(first, "in_channels", 3)
    is_video = name != _PIXELS[0] or _setting(parts, "num_frames") is not None
    return [*["frames"] * is_video, channels, "H", "W"]


def _sound(name: str, model: Any) -> list[int | str] | None:
    parts = _parts(model.config, "audio_config", "encoder", "encoder_config")
    features = _setting(parts, "num_mel_bins", "input_feat_per_channel", "feature_projection_input_dim")
    if features is None:
        is_padded = {"padding_mask", "padding_cache"}.intersection(Parameters(model).names)
        is_codec = is_padded or _setting(parts, "audio_channels", "codebook_size")  # it takes an axis of channels
        axis = [_setting(parts, "audio_channels") or 1] if is_codec else []
        return [*axis, "samples"] if name == "input_values" else None
    # A spectrogram that goes straight into a 1-D convolution has time last.
    is_time_last = all(_setting(parts, each) for each in ("num_mel_bins", "max_source_positions"))
    return [features, "frames"] if is_time_last else ["frames", features]


def _parts(config: Any, *names: str) -> list[Any]:
    """The nested configurations of these names, then the whole."""
    nested = (getattr(config, name, None) for name in names)
    return [*(part for each in nested if hasattr(each, "model_type") for part in _parts(each, *names)), config]


def _setting(parts: Sequence[Any], *names: str) -> int | None:
    values = (getattr(part, name, None) for part in parts for name in names)
    return next((each for each in values if type(each) is int), None)
