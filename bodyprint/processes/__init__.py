"""Capture, fitter and matcher as three processes over ZeroMQ. docs/processes.md describes them."""
