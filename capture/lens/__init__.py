"""The camera model: which ray each pixel sees."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from capture.lens.distortion import distort
from capture.limits import size_problem

type Floats = NDArray[np.floating]


@dataclass(frozen=True)
class Lens:
    """OpenCV's rational model. Rays are (x/z, y/z), and those beyond `max_radius` are invalid.

    Prototype Azure Kinects (Rational6KT) have a `distortion_centre`, and a `cross_factor` of 1.
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    radial: tuple[float, float, float, float, float, float] = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    tangential: tuple[float, float] = (0.0, 0.0)  # p1, p2
    max_radius: float = 100.0
    distortion_centre: tuple[float, float] = (0.0, 0.0)
    cross_factor: float = 2.0

    def __post_init__(self) -> None:
        if problem := size_problem(self.width, self.height):
            raise ValueError(problem)
        numbers = (self.fx, self.fy, self.cx, self.cy, *self._distortion())
        if not all(map(math.isfinite, numbers)) or not (min(self.fx, self.fy) >= 1 and self.max_radius > 0):
            raise ValueError("a lens needs finite parameters and focal lengths in pixels")

    def project(self, points: Floats) -> Floats:
        """Camera-space points (..., 3) to pixel (column, row) positions (..., 2)."""
        x, y = distort(points[..., 0] / points[..., 2], points[..., 1] / points[..., 2], self._distortion())
        return np.stack([x * self.fx + self.cx, y * self.fy + self.cy], axis=-1)

    def turned(self) -> Lens:
        """The lens of its image turned a quarter clockwise, in which x is the old -y and y the old x."""
        (p1, p2), (x, y) = self.tangential, self.distortion_centre
        pinhole = self.height, self.width, self.fy, self.fx, self.height - 1 - self.cy, self.cx
        return Lens(*pinhole, self.radial, (p2, -p1), self.max_radius, (-y, x), self.cross_factor)

    def rays(self) -> NDArray[np.float32]:
        """The read-only (height, width, 2) ray table, NaN where a pixel sees nothing."""
        return _ray_table(self)

    def _distortion(self) -> tuple[float, ...]:
        return tuple(map(float, (*self.radial, *self.tangential, *self.distortion_centre, self.cross_factor)))


@lru_cache(maxsize=8)
def _ray_table(lens: Lens) -> NDArray[np.float32]:
    from capture.lens.undistort import undistort_grid  # numba is slow to import, and matching needs no rays

    seen_x = (np.arange(lens.width) - lens.cx) / lens.fx
    seen_y = (np.arange(lens.height) - lens.cy) / lens.fy
    table = undistort_grid(seen_x, seen_y, lens._distortion(), float(lens.max_radius))
    table.flags.writeable = False
    return table
