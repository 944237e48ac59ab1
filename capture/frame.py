"""One depth image, as every source delivers it, and the axes that follow its floor."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from capture.lens import Lens

type Vector = tuple[float, float, float]
UPRIGHT: Vector = (0.0, -1.0, 0.0)


@dataclass(frozen=True, eq=False)
class DepthFrame:
    """`depth_mm` is (height, width) Z with 0 for no reading. `up` is a unit vector, if an IMU gave one."""

    depth_mm: NDArray[np.uint16]
    lens: Lens
    index: int
    time_s: float
    up: Vector | None = None


def is_unit(vector: Vector) -> bool:
    return abs(math.hypot(*vector) - 1) < 1e-3


def level_axes(up: Vector) -> NDArray[np.float64]:
    """Rows right, up and forward, in camera axes: `axes @ point` is the point in level coordinates."""
    x, y, z = up
    flat = np.hypot(x, y)
    rx, ry = (-y / flat, x / flat) if flat > 1e-6 else (1.0, 0.0)  # else it looks straight down
    return np.array([[rx, ry, 0.0], [x, y, z], [-ry * z, rx * z, ry * x - rx * y]])
