"""Inverts the lens model for every pixel."""

import numpy as np
from numpy.typing import NDArray

from capture.compiled import helper, lean_kernel
from capture.lens.distortion import distort

_NEWTON_STEPS = 20
_CONVERGED = 1e-7
_NUDGE = 1e-6

helper(distort)


def undistort_grid(
    seen_x: NDArray[np.float64], seen_y: NDArray[np.float64], distortion: tuple[float, ...], max_radius: float
) -> NDArray[np.float32]:
    """The (rows, columns, 2) rays that the lens maps onto a grid, NaN where there is none."""
    table = np.full((len(seen_y), len(seen_x), 2), np.nan, np.float32)
    _fill(table, seen_x, seen_y, distortion, max_radius)
    return table


@lean_kernel
def _fill(
    table: NDArray[np.float32],
    seen_x: NDArray[np.float64],
    seen_y: NDArray[np.float64],
    distortion: tuple[float, ...],
    max_radius: float,
) -> None:
    for row in range(len(seen_y)):
        for column in range(len(seen_x)):
            x, y = seen_x[column], seen_y[row]
            if row >= 3 and not np.isnan(table[row - 1, column, 0] + table[row - 3, column, 0]):
                # Extrapolating from the rows above leaves one Newton step at most.
                x = (
                    3.0 * table[row - 1, column, 0]
                    - 3.0 * table[row - 2, column, 0]
                    + table[row - 3, column, 0]
                )
                y = (
                    3.0 * table[row - 1, column, 1]
                    - 3.0 * table[row - 2, column, 1]
                    + table[row - 3, column, 1]
                )
            x, y = _solve(x, y, seen_x[column], seen_y[row], distortion, max_radius)
            table[row, column, 0], table[row, column, 1] = x, y


@helper
def _solve(
    x: float, y: float, seen_x: float, seen_y: float, distortion: tuple[float, ...], max_radius: float
) -> tuple[float, float]:
    for _ in range(_NEWTON_STEPS):
        if not x * x + y * y <= max_radius * max_radius:
            break
        u, v = distort(x, y, distortion)
        miss_x, miss_y = seen_x - u, seen_y - v
        if abs(miss_x) + abs(miss_y) < _CONVERGED:
            return x, y
        ux, vx = distort(x + _NUDGE, y, distortion)
        uy, vy = distort(x, y + _NUDGE, distortion)
        a, b, c, d = ux - u, uy - u, vx - v, vy - v
        scale = _NUDGE / (a * d - b * c)
        x, y = x + (d * miss_x - b * miss_y) * scale, y + (a * miss_y - c * miss_x) * scale
    return np.nan, np.nan
