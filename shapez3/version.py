"""The version, which reports state."""

__version__ = "0.1.0"
