"""Importing this registers every rule of the default domain."""

import shapez3.onnx.rules.attention
import shapez3.onnx.rules.control
import shapez3.onnx.rules.convolution
import shapez3.onnx.rules.elementwise
import shapez3.onnx.rules.generators
import shapez3.onnx.rules.joining
import shapez3.onnx.rules.lookups
import shapez3.onnx.rules.losses
import shapez3.onnx.rules.norms
import shapez3.onnx.rules.packing
import shapez3.onnx.rules.pooling
import shapez3.onnx.rules.products
import shapez3.onnx.rules.quantization
import shapez3.onnx.rules.recurrent
import shapez3.onnx.rules.reductions
import shapez3.onnx.rules.reshaping
import shapez3.onnx.rules.resizing
import shapez3.onnx.rules.selecting
import shapez3.onnx.rules.sequences
import shapez3.onnx.rules.sources
import shapez3.onnx.rules.spectra
import shapez3.onnx.rules.strings
import shapez3.onnx.rules.vision  # noqa: F401
