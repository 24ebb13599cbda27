"""The architectures, as the libraries list them, and how each is put to shapez3."""

from __future__ import annotations

import json
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import timm
import torch
from torchvision import models
from transformers import AutoConfig
from transformers.models.auto.modeling_auto import MODEL_MAPPING_NAMES

from shapez3.contract.contract import Contract
from shapez3.contract.overrides import Overrides
from shapez3.frontends.torch.arguments import Parameters
from shapez3.frontends.torch.building import built
from shapez3.load import load

RANGES = {"batch": 64, "H": 2048, "W": 2048, "frames": 8192, "seq": 2**20, "decoder_seq": 2**20, "samples": 2**20}
FEWEST_LAYERS = 2
_DEPTH = re.compile(r"(num_|n_)?(hidden_|encoder_|decoder_)?layers?|depth")
_SMALL_FIRST = ("atto", "femto", "pico", "nano", "xxs", "tiny", "_xs", "_t", "small", "_s", "base")
_PICTURES: list[int | str] = ["batch", 3, "H", "W"]


@dataclass(frozen=True)
class Question:
    contract: Contract
    stated: dict[str, int] = field(default_factory=dict)  # the library's own limits, by its names for them
    is_cut: bool = False  # whether it has fewer layers than its default


def names() -> list[str]:
    quantized = models.list_models(models.quantization)  # the same architectures again
    families = filter(None, (timm.list_models(module=family) for family in timm.list_modules()))
    return [
        *(f"torchvision/{name}" for name in models.list_models() if name not in quantized),
        *(f"timm/{min(family, key=_smallness)}" for family in families),
        *(f"transformers/{name}" for name in MODEL_MAPPING_NAMES),
    ]


def _smallness(name: str) -> tuple[bool, bool, int]:
    """Among a family, the first that has published weights, and is small by its name."""
    rank = next((at for at, word in enumerate(_SMALL_FIRST) if word in name), len(_SMALL_FIRST))
    return not timm.is_model_pretrained(name), name.startswith("test_"), rank


def questions(name: str) -> Iterator[Question]:
    """The ways to ask about an architecture, the cheapest first."""
    library, _, model = name.partition("/")
    if library == "transformers":
        yield from _from_transformers(model)
    else:
        yield _from_timm(model) if library == "timm" else _from_torchvision(model)


def _ranged(bare: Contract) -> Contract:
    dims = [(dim.name, f"1..{RANGES[dim.name]}") for dim in bare.dims]
    return Contract(replace(bare.interface, overrides=Overrides(dims=dims)), bare.body)


def _with_pictures(build: Callable[[], torch.nn.Module], shape: list[int | str], suffix: str = "") -> Contract:
    """Each argument that `forward` needs has the shape."""
    model = built(build).eval()
    inputs = [(name + suffix, shape) for name in Parameters(model).required]
    return _ranged(load(model, Overrides(inputs=inputs)))


def _from_torchvision(name: str) -> Question:
    builder = models.get_model_builder(name)
    task, weights = builder.__module__.split(".")[2], models.get_model_weights(name).DEFAULT
    build = partial(builder, weights_backbone=None) if "weights_backbone" in Parameters(builder).names else builder
    if task == "detection":  # it takes a list of pictures
        return Question(_with_pictures(build, _PICTURES[1:], ".0"))
    if name not in models.list_models(models):
        return Question(_with_pictures(build, ["batch", 3, "frames", "H", "W"] if task == "video" else _PICTURES))
    # `min_size` is that of the default weights, which may choose the architecture's sizes. They are not fetched.
    with patch.object(type(weights), "get_state_dict", return_value={}), patch("torch.nn.Module.load_state_dict"):
        contract = _with_pictures(partial(builder, weights=weights), _PICTURES)
    return Question(contract, {"min_size": weights.meta["min_size"][0]})


def _from_timm(name: str) -> Question:
    settings = timm.get_pretrained_cfg(name)
    sizes = {"input_size": settings.input_size, "min_input_size": settings.min_input_size}
    stated = {key: size[1] for key, size in sizes.items() if size and size[1] == size[2]}
    shape = ["batch", settings.input_size[0], "H", "W"]
    return Question(_with_pictures(partial(timm.create_model, name), shape), stated)


def _from_transformers(model_type: str) -> Iterator[Question]:
    config = AutoConfig.for_model(model_type)
    whole = json.loads(config.to_json_string(use_diff=False))
    positions = getattr(config, "max_position_embeddings", None)
    stated = {"max_position_embeddings": positions} if isinstance(positions, int) and positions > 0 else {}
    cut = with_fewer_layers(whole)
    for settings in [cut, whole] if cut != whole else [whole]:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "config.json").write_text(json.dumps(settings))
            try:
                contract = _ranged(load(f"hf:{folder}", Overrides(args=[("requires_grad", False)])))
            except Exception:
                if settings is whole:
                    raise
                continue
        yield Question(contract, stated, settings is not whole)


def with_fewer_layers(settings: dict[str, Any]) -> dict[str, Any]:
    """Each stack keeps its first layers: enough for one of each kind that the configuration lists."""
    result = {key: with_fewer_layers(each) if isinstance(each, dict) else each for key, each in settings.items()}
    if isinstance(stages := settings.get("depths"), list) and all(type(each) is int for each in stages):
        result["depths"] = [min(each, FEWEST_LAYERS) for each in stages]
    for key, depth in settings.items():
        if _DEPTH.fullmatch(key) and type(depth) is int and depth > FEWEST_LAYERS:
            lists = {name: each for name, each in settings.items() if isinstance(each, list) and len(each) == depth}
            firsts = [each.index(kind) + 1 for each in lists.values() for kind in each]
            dense = [each + 1 for name, each in settings.items() if "dense" in name and type(each) is int]
            result[key] = kept = max(FEWEST_LAYERS, *firsts, *(each for each in dense if each <= depth), 0)
            result |= {name: each[:kept] for name, each in lists.items()}
    return result
