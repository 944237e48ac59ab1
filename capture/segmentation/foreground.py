"""One frame with its floor and walls taken out, and the rest split into connected pieces."""

from typing import NamedTuple

import numpy as np

from capture.compiled import helper, lean_kernel
from capture.segmentation.floor import Floor
from capture.segmentation.grid import Array, Grid, Image, Indices, Labels, linked

NO_FLOOR = -100.0
_RANGE_M = np.float32(0.5), np.float32(6)


class Foreground(NamedTuple):
    """`z` is every cell's depth; `solid` is the same with 0 for floor and walls. Kernels take this whole.

    `points` are (right, up, forward) from the sensor, along `axes`; the floor is at `floor_level`.
    `piece` labels each solid cell, and is -1 elsewhere. By piece: `area` facing the sensor, the `low` and
    `high` corners of its points, and its `window` of cells as top, bottom, left, right, ends excluded.
    """

    z: Image
    solid: Image
    rays: Image
    pitch: Image
    axes: Array
    floor_level: float
    floor_band: float
    points: Image
    piece: Labels
    area: Array
    low: Image
    high: Image
    window: Indices


def build_foreground(z: Image, grid: Grid, axes: Array, floor: Floor | None, wall_slabs: Image) -> Foreground:
    level, band = (-floor.sensor_height, floor.band) if floor else (NO_FLOOR, 0.0)
    points, solid = np.empty((*z.shape, 3), np.float32), np.empty_like(z)
    # Flat views have strides that the compiler knows, so the loop vectorises.
    flat = points.ravel(), solid.ravel(), z.ravel(), grid.rays.ravel()
    _unproject(*flat, wall_slabs.reshape(2, -1), axes.astype(np.float32), np.float32(level + band))
    piece = np.full(z.shape, -1, np.int32)
    count = _label(piece, np.empty(z.size, np.int32), solid)
    area, window = np.zeros(count), np.zeros((count, 4), np.int64)
    low, high = np.full((count, 3), np.inf, np.float32), np.full((count, 3), -np.inf, np.float32)
    foreground = Foreground(
        z, solid, grid.rays, grid.pitch, axes, level, band, points, piece, area, low, high, window
    )
    _measure_pieces(foreground)
    return foreground


@lean_kernel
def _unproject(
    xyz: Image, solids: Image, depths: Image, xy: Image, slabs: Image, axes: Image, lowest: np.float32
) -> None:
    rx, ry, rz = axes[0, 0], axes[0, 1], axes[0, 2]
    ux, uy, uz = axes[1, 0], axes[1, 1], axes[1, 2]
    fx, fy, fz = axes[2, 0], axes[2, 1], axes[2, 2]
    nearest, farthest = slabs[0], slabs[1]
    for i in range(len(depths)):
        depth, x, y = depths[i], xy[2 * i], xy[2 * i + 1]
        height = (ux * x + uy * y + uz) * depth
        xyz[3 * i] = (rx * x + ry * y + rz) * depth
        xyz[3 * i + 1] = height
        xyz[3 * i + 2] = (fx * x + fy * y + fz) * depth
        off_wall = (depth <= nearest[i]) | (depth >= farthest[i])
        in_range = (depth > _RANGE_M[0]) & (depth < _RANGE_M[1])
        solids[i] = depth * np.float32(off_wall & in_range & (height > lowest))


@helper
def _root(parents: Labels, label: int) -> int:
    while parents[label] != label:
        parents[label] = parents[parents[label]]
        label = parents[label]
    return label


@lean_kernel
def _label(piece: Labels, parents: Labels, solid: Image) -> int:
    """Union-find over runs of linked cells. Returns the number of pieces."""
    runs = 0
    for row in range(solid.shape[0]):
        joined = -1
        for column in range(solid.shape[1]):
            depth = solid[row, column]
            if depth <= 0:
                continue
            if not (column and linked(depth, solid[row, column - 1])):
                parents[runs], runs, joined = runs, runs + 1, -1
            piece[row, column] = runs - 1
            if row and piece[row - 1, column] != joined and linked(depth, solid[row - 1, column]):
                joined = piece[row - 1, column]
                a, b = _root(parents, runs - 1), _root(parents, joined)
                parents[max(a, b)] = min(a, b)
    count = 0
    for run in range(runs):  # a parent comes before its children, so it already holds its final label
        if parents[run] == run:
            parents[run], count = count, count + 1
        else:
            parents[run] = parents[parents[run]]
    for row in range(solid.shape[0]):
        for column in range(solid.shape[1]):
            if piece[row, column] >= 0:
                piece[row, column] = parents[piece[row, column]]
    return count


@lean_kernel
def _measure_pieces(foreground: Foreground) -> None:
    piece, solid, pitch, points = foreground.piece, foreground.solid, foreground.pitch, foreground.points
    area, low, high, window = foreground.area, foreground.low, foreground.high, foreground.window
    for row in range(piece.shape[0]):
        for column in range(piece.shape[1]):
            k = piece[row, column]
            if k < 0:
                continue
            if window[k, 1] == 0:
                window[k, 0], window[k, 2] = row, column
            window[k, 1] = row + 1
            window[k, 2], window[k, 3] = min(window[k, 2], column), max(window[k, 3], column + 1)
            area[k] += (solid[row, column] * pitch[row, column]) ** 2
            for axis in range(3):
                low[k, axis] = min(low[k, axis], points[row, column, axis])
                high[k, axis] = max(high[k, axis], points[row, column, axis])
