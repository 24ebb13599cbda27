"""A graph that is written in YAML."""
