"""The camera model: which ray each pixel sees."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]

_NEWTON_STEPS = 20
_CONVERGED = 1e-6


@dataclass(frozen=True)
class Lens:
    """OpenCV's rational model. Rays are (x/z, y/z), and those beyond `max_radius` are invalid."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    radial: tuple[float, float, float, float, float, float] = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    tangential: tuple[float, float] = (0.0, 0.0)  # p1, p2
    max_radius: float = 100.0

    def project(self, points: Floats) -> Floats:
        """Camera-space points (..., 3) to pixel (column, row) positions (..., 2)."""
        x, y = self._distort(points[..., 0] / points[..., 2], points[..., 1] / points[..., 2])
        return np.stack([x * self.fx + self.cx, y * self.fy + self.cy], axis=-1)

    def rays(self) -> NDArray[np.float32]:
        """The read-only (height, width, 2) ray table, NaN where a pixel sees nothing."""
        return _ray_table(self)

    def _distort(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        k1, k2, k3, k4, k5, k6 = self.radial
        p1, p2 = self.tangential
        r2 = x * x + y * y
        gain = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        return (
            x * gain + 2 * p1 * x * y + p2 * (r2 + 2 * x * x),
            y * gain + 2 * p2 * x * y + p1 * (r2 + 2 * y * y),
        )


@lru_cache(maxsize=8)
def _ray_table(lens: Lens) -> NDArray[np.float32]:
    rows, columns = np.mgrid[: lens.height, : lens.width]
    seen_x, seen_y = (columns - lens.cx) / lens.fx, (rows - lens.cy) / lens.fy
    x, y, step = seen_x.copy(), seen_y.copy(), 1e-6
    with np.errstate(all="ignore"):
        for _ in range(_NEWTON_STEPS):
            u, v = lens._distort(x, y)
            miss_x, miss_y = seen_x - u, seen_y - v
            valid = (np.hypot(miss_x, miss_y) < _CONVERGED) & (np.hypot(x, y) <= lens.max_radius)
            if valid.all():
                break
            (ux, vx), (uy, vy) = lens._distort(x + step, y), lens._distort(x, y + step)
            a, b, c, d = (ux - u) / step, (uy - u) / step, (vx - v) / step, (vy - v) / step
            x = x + (d * miss_x - b * miss_y) / (a * d - b * c)
            y = y + (a * miss_y - c * miss_x) / (a * d - b * c)
    table = np.where(valid[..., None], np.stack([x, y], axis=-1), np.nan).astype(np.float32)
    table.flags.writeable = False
    return table
