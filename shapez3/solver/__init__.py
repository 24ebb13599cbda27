"""Decides conditions over the dims. The only package that imports z3, and only once a question needs it."""
