"""One depth image, as every source delivers it, and the axes that follow its floor."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from capture.lens import Lens

type Vector = tuple[float, float, float]
UPRIGHT: Vector = (0.0, -1.0, 0.0)
TURNS = (90, 180, 270)
_GRAVITY_RANGE = (7.0, 12.5)  # m/s^2; outside it the sensor is being shaken, or the sample is junk


@dataclass(frozen=True, eq=False)
class DepthFrame:
    """`depth_mm` is (height, width) Z with 0 for no reading. `up` is a unit vector, if an IMU gave one."""

    depth_mm: NDArray[np.uint16]
    lens: Lens
    index: int
    time_s: float
    up: Vector | None = None

    def turned(self, degrees: int) -> DepthFrame:
        """Clockwise, by a multiple of 90 degrees."""
        if not degrees:
            return self
        lens, up = self.lens, self.up
        for _ in range(degrees // 90):
            lens, up = lens.turned(), up and (-up[1], up[0], up[2])
        depth_mm = np.ascontiguousarray(np.rot90(self.depth_mm, -degrees // 90))
        return DepthFrame(depth_mm, lens, self.index, self.time_s, up)


def is_unit(vector: Vector) -> bool:
    return abs(math.hypot(*vector) - 1) < 1e-3


def level_axes(up: Vector) -> NDArray[np.float64]:
    """Rows right, up and forward, in camera axes: `axes @ point` is the point in level coordinates."""
    x, y, z = up
    flat = np.hypot(x, y)
    rx, ry = (-y / flat, x / flat) if flat > 1e-6 else (1.0, 0.0)  # else it looks straight down
    return np.array([[rx, ry, 0.0], [x, y, z], [-ry * z, rx * z, ry * x - rx * y]])


def up_from(accelerations: ArrayLike) -> Vector | None:
    """The up direction from (n, 3) accelerometer samples, where they can be trusted."""
    if not np.size(accelerations):
        return None
    reaction = np.mean(np.asarray(accelerations, np.float64), axis=0)
    if not _GRAVITY_RANGE[0] < (strength := np.linalg.norm(reaction)) < _GRAVITY_RANGE[1]:
        return None
    x, y, z = (reaction / strength).tolist()
    return x, y, z
