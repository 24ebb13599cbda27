"""The YAML reader and the expression language."""
