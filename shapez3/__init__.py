"""A shape checker for tensor programs."""

__version__ = "0.1.0"
