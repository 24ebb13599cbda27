"""The ops of PyTorch's dispatcher, as their CPU kernels behave. Most pass their work on to the rules that specs use."""
