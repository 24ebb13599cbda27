"""Importing this registers every rule of the default domain."""

import shapez3.onnx.rules.attention  # noqa: F401
import shapez3.onnx.rules.control
import shapez3.onnx.rules.convolution
import shapez3.onnx.rules.elementwise
import shapez3.onnx.rules.generators  # noqa: F401
import shapez3.onnx.rules.joining
import shapez3.onnx.rules.lookups
import shapez3.onnx.rules.losses  # noqa: F401
import shapez3.onnx.rules.norms
import shapez3.onnx.rules.packing  # noqa: F401
import shapez3.onnx.rules.pooling
import shapez3.onnx.rules.products  # noqa: F401
import shapez3.onnx.rules.quantization
import shapez3.onnx.rules.recurrent
import shapez3.onnx.rules.reductions  # noqa: F401
import shapez3.onnx.rules.reshaping
import shapez3.onnx.rules.resizing
import shapez3.onnx.rules.selecting  # noqa: F401
import shapez3.onnx.rules.sequences
import shapez3.onnx.rules.sources
import shapez3.onnx.rules.spectra  # noqa: F401
import shapez3.onnx.rules.strings  # noqa: F401
import shapez3.onnx.rules.vision  # noqa: F401
