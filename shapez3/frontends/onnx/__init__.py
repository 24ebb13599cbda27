"""From an ONNX file to a graph: the loader, the walk, and thin rules over the shape helpers of `ops`."""
