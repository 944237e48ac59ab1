"""Measurements of a fitted shape."""

from capture.arrays import F32, F64
from fitting.body.anthropometry import measure_body
from fitting.body.model import load_model


def measure_mm(shape: F32 | F64) -> dict[str, float]:
    """The 22 measurements of the body under the clothes, barefoot."""
    return {name: round(1000 * metres, 1) for name, metres in measure_body(load_model().body(shape)).items()}
