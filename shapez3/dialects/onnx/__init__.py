"""The rules of ONNX ops, one module for each family."""
