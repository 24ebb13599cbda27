"""Importing this registers the rules of `com.microsoft`: what ONNX Runtime's optimisers and quantisers write."""

import shapez3.onnx.rules.microsoft_attention
import shapez3.onnx.rules.microsoft_decoders
import shapez3.onnx.rules.microsoft_experts
import shapez3.onnx.rules.microsoft_fusions
import shapez3.onnx.rules.microsoft_quantized
import shapez3.onnx.rules.microsoft_weights  # noqa: F401
