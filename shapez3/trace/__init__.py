"""Tensors, nodes and obligations: the one record of a graph that front ends write and analyses read."""
