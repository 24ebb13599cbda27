"""Importing this registers the rules of `com.microsoft`: what ONNX Runtime's optimisers and quantisers write."""

import shapez3.dialects.onnx.microsoft.attention
import shapez3.dialects.onnx.microsoft.decoders
import shapez3.dialects.onnx.microsoft.experts
import shapez3.dialects.onnx.microsoft.fusions
import shapez3.dialects.onnx.microsoft.quantized
import shapez3.dialects.onnx.microsoft.weights  # noqa: F401
