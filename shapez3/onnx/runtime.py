"""Which runtime a model is judged for."""

from __future__ import annotations

from shapez3.graph.program import Runtime
from shapez3.graph.walk import current


def current_runtime() -> Runtime:
    """`onnxruntime` for its CPU kernels, or `any` for the ONNX spec alone."""
    return current().runtime
