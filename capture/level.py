"""Axes that follow the floor instead of the sensor."""

import numpy as np
from numpy.typing import NDArray

from capture.frame import Vector

UPRIGHT: Vector = (0.0, -1.0, 0.0)


def level_axes(up: Vector) -> NDArray[np.float64]:
    """Rows right, up and forward, in camera axes: `axes @ point` is the point in level coordinates."""
    x, y, z = up
    flat = np.hypot(x, y)
    rx, ry = (-y / flat, x / flat) if flat > 1e-6 else (1.0, 0.0)  # else it looks straight down
    return np.array([[rx, ry, 0.0], [x, y, z], [-ry * z, rx * z, ry * x - rx * y]])
