"""One frame with its floor and walls taken out, and the rest split into connected pieces."""

from typing import NamedTuple

import numpy as np

from capture.compiled import helper, kernel
from capture.segmentation.floor import Floor
from capture.segmentation.grid import Array, Grid, Image, Indices, Labels, linked

NO_FLOOR = -100.0
_RANGE_M = np.float32(0.5), np.float32(6)


class Scene(NamedTuple):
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


def build_scene(z: Image, grid: Grid, axes: Array, floor: Floor | None, wall_slabs: Image) -> Scene:
    level, band = (-floor.sensor_height, floor.band) if floor else (NO_FLOOR, 0.0)
    points, solid = _unproject(z, grid.rays, axes.astype(np.float32), np.float32(level + band), wall_slabs)
    piece, count = _label(solid)
    measures = _measure(piece, count, solid, grid.pitch, points)
    return Scene(z, solid, grid.rays, grid.pitch, axes, level, band, points, piece, *measures)


@kernel
def _unproject(
    z: Image, rays: Image, axes: Image, lowest: np.float32, wall_slabs: Image
) -> tuple[Image, Image]:
    points, solid = np.empty((z.shape[0], z.shape[1], 3), np.float32), np.empty(z.shape, np.float32)
    rx, ry, rz = axes[0, 0], axes[0, 1], axes[0, 2]
    ux, uy, uz = axes[1, 0], axes[1, 1], axes[1, 2]
    fx, fy, fz = axes[2, 0], axes[2, 1], axes[2, 2]
    # Flat views have strides that the compiler knows, so the loop vectorises.
    depths, xy, xyz, solids, slabs = (
        z.ravel(),
        rays.ravel(),
        points.ravel(),
        solid.ravel(),
        wall_slabs.ravel(),
    )
    nearest, farthest = slabs[: z.size], slabs[z.size :]
    for i in range(len(depths)):
        depth, x, y = depths[i], xy[2 * i], xy[2 * i + 1]
        height = (ux * x + uy * y + uz) * depth
        xyz[3 * i] = (rx * x + ry * y + rz) * depth
        xyz[3 * i + 1] = height
        xyz[3 * i + 2] = (fx * x + fy * y + fz) * depth
        off_wall = (depth <= nearest[i]) | (depth >= farthest[i])
        in_range = (depth > _RANGE_M[0]) & (depth < _RANGE_M[1])
        solids[i] = depth * np.float32(off_wall & in_range & (height > lowest))
    return points, solid


@helper
def _root(parents: Labels, label: int) -> int:
    while parents[label] != label:
        parents[label] = parents[parents[label]]
        label = parents[label]
    return label


@kernel
def _label(solid: Image) -> tuple[Labels, int]:
    """Union-find over runs of linked cells."""
    piece, parents, runs = np.full(solid.shape, -1, np.int32), np.empty(solid.size, np.int32), 0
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
    return piece, count


@kernel
def _measure(
    piece: Labels, count: int, solid: Image, pitch: Image, points: Image
) -> tuple[Array, Image, Image, Indices]:
    area, window = np.zeros(count), np.zeros((count, 4), np.int64)
    low, high = np.full((count, 3), np.inf, np.float32), np.full((count, 3), -np.inf, np.float32)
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
    return area, low, high, window
