"""The `shapez3` command: arguments in, report out. Installed as `shapez3_cli`."""
