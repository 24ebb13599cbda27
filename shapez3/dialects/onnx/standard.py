"""Importing this registers every rule of the default domain."""

import shapez3.dialects.onnx.attention
import shapez3.dialects.onnx.control
import shapez3.dialects.onnx.convolution
import shapez3.dialects.onnx.elementwise
import shapez3.dialects.onnx.generators
import shapez3.dialects.onnx.joining
import shapez3.dialects.onnx.lookups
import shapez3.dialects.onnx.losses
import shapez3.dialects.onnx.norms
import shapez3.dialects.onnx.packing
import shapez3.dialects.onnx.pooling
import shapez3.dialects.onnx.products
import shapez3.dialects.onnx.quantization
import shapez3.dialects.onnx.recurrent
import shapez3.dialects.onnx.reductions
import shapez3.dialects.onnx.reshaping
import shapez3.dialects.onnx.resizing
import shapez3.dialects.onnx.selecting
import shapez3.dialects.onnx.sequences
import shapez3.dialects.onnx.sources
import shapez3.dialects.onnx.spectra
import shapez3.dialects.onnx.strings
import shapez3.dialects.onnx.vision  # noqa: F401
