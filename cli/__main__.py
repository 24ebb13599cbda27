"""`python -m shapez3_cli`."""

from .app import main

main()
