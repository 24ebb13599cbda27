"""Shape arithmetic that the ops of specs and of ONNX share. Each formula stands here once."""
