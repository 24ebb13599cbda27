"""Importing this registers every built-in op."""
