"""A script that makes a failing call of a model in ONNX Runtime."""

from __future__ import annotations

from pathlib import Path

from shapez3.contract.scripts import FailingCall, Feed, claim_check, literal
from shapez3.frontends.onnx.formats import TEXT_FORMATS
from shapez3.trace.diagnostics import InputError
from shapez3.trace.dtypes import DType

_NUMPY_KINDS = ("int", "uint", "float", "complex")
_NUMPY_DTYPES: dict[DType, str] = {
    DType.BOOL: "np.bool_",
    DType.STRING: "object",
    **{
        each: f"np.{each.kind}{each.bits}"
        for each in DType
        if each.kind in _NUMPY_KINDS and each.bits >= (16 if each.is_float else 8) and each is not DType.BF16
    },
}


def runtime_script(path: Path | None, call: FailingCall) -> str:
    is_text = path is not None and path.suffix.lower() in TEXT_FORMATS
    model = literal(str(path or "model.onnx"))
    feeds = ["feeds = {", *(f"    {literal(each.name)}: {_array(each, call.needs_data)}," for each in call.feeds), "}"]
    run = [*feeds, "results = session.run(None, feeds)"]
    if claim := call.claim:
        if claim.name not in call.path.returned:
            raise InputError(f"`{claim.name}` is no output of the model, so a run does not show it")
        tensor = f"session.run([{literal(claim.name)}], feeds)[0]"
        run = [*feeds, *claim_check(claim, tensor, claim.dtype and _NUMPY_DTYPES.get(claim.dtype))]
    if call.needs_data:
        run = [
            "random = np.random.default_rng(0)",
            "for mean, spread in [(0, 1), (0, 0), (1, 0), (-1, 0), (0, 100), (100, 1), (-100, 1)]:  # data decides",
            *(f"    {line}" for line in run),
        ]
    return "\n".join(
        [
            "import numpy as np",
            *["import onnx"] * is_text,
            "import onnxruntime as ort",
            "",
            f"model = onnx.load({model}).SerializeToString()" if is_text else f"model = {model}",
            *["# The model was given in memory: save it under that name."] * (path is None),
            "options = ort.SessionOptions()",
            "options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL",
            'session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])',
            *run,
        ]
    )


def _array(feed: Feed, varies: bool) -> str:
    if feed.dtype not in _NUMPY_DTYPES:
        raise InputError(f"`{feed.name}` is {feed.dtype}, of which NumPy makes no arrays")
    shape, dtype = literal(feed.shape), _NUMPY_DTYPES[feed.dtype]
    if feed.dtype is DType.STRING:
        return f'np.full({shape}, "", object)'
    if feed.elements and len(feed.elements) > 1:
        return f"np.array({literal(list(feed.elements))}, {dtype}).reshape({shape})"
    if feed.elements or not varies:
        fill = feed.elements[0] if feed.elements else feed.low if feed.dtype.is_discrete else 1
        return f"np.full({shape}, {literal(fill)}, {dtype})"
    data = f"random.normal(mean, spread, {shape})"
    return f"np.array({f'np.clip({data}, {feed.low}, {feed.high})' if feed.dtype.is_discrete else data}, {dtype})"
