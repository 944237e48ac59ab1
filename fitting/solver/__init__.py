"""Robust Gauss-Newton, and the terms that pair the model with a depth view."""
