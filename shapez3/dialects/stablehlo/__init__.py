"""The rules of StableHLO's ops."""
