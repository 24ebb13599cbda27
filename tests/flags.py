"""Overrides, written as the command line takes them."""

from shapez3_cli.flags import Flags


def flags(**typed):
    return Flags(**typed).parsed()
