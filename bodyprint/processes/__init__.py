"""Capture, fitter and matcher as three processes over ZeroMQ. docs/architecture.md describes them."""
