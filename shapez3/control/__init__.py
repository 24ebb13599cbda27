"""Branches and loops, for every front end."""
