"""Builds every shipped asset, and simulates people. Not part of the wheel."""
