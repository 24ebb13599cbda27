"""Importing this registers every rule of the default domain."""
import shapez3.onnx.rules.convolution  # noqa: F401
import shapez3.onnx.rules.norms  # noqa: F401
import shapez3.onnx.rules.pooling  # noqa: F401
import shapez3.onnx.rules.quantization  # noqa: F401
import shapez3.onnx.rules.recurrent  # noqa: F401
import shapez3.onnx.rules.resizing  # noqa: F401
import shapez3.onnx.rules.spectra  # noqa: F401
import shapez3.onnx.rules.control  # noqa: F401
import shapez3.onnx.rules.sequences  # noqa: F401
