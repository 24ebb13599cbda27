"""The ops of specs, one module for each family, over the shape helpers in `shapes`, which ONNX's ops use too."""
