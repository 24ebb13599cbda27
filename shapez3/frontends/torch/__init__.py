"""A PyTorch module, which is called on tensors whose sizes are symbols."""
