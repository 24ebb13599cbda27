"""Importing this registers every rule of the default domain."""
