"""Measures a set of cells."""

from typing import NamedTuple

import numpy as np

from capture.compiled import helper, lean_kernel
from capture.segmentation.foreground import Foreground
from capture.segmentation.grid import Array, Image, Indices, Labels, linked, sample

BAND_M = 0.1
_BANDS = 32
_FLANK_M = 0.04


class Silhouette(NamedTuple):
    """Lengths in metres. Its outline is `clear` of what is behind, `touching` it, `covered` by something
    nearer, or `framed` by the edge of the image.

    `bulge` is how far its flanks curve away, on average, in their last 4 cm: 0 for anything flat.
    `breadths` are its mean breadths in bands of 10 cm, from the top down.
    """

    area: float
    bottom: float
    top: float
    clear: float
    touching: float
    covered: float
    framed: float
    bulge: float
    breadths: Array

    @property
    def outline(self) -> float:
        return max(self.clear + self.touching + self.covered, 1e-6)


@helper
def top_of(points: Image, labels: Labels, label: int, window: Indices) -> float:
    """The highest point, to within a cell."""
    top = -np.inf
    for row in range(window[0], window[1]):
        for column in range(window[2] + row % 2, window[3], 2):
            r, c = np.uintp(row), np.uintp(column)  # unsigned, so numba need not allow for negative indices
            if labels[r, c] == label:
                top = max(top, points[r, c, 1])
    return top


@helper
def is_inside(above: Labels, line: Labels, below: Labels, column: int, label: int) -> bool:
    """Whether a cell's four neighbours, in these three rows, all have the label."""
    left, k, right = np.uintp(column - 1), np.uintp(column), np.uintp(column + 1)
    return bool((above[k] == label) & (below[k] == label) & (line[left] == label) & (line[right] == label))


def measure(foreground: Foreground, labels: Labels, label: int, window: Indices) -> Silhouette:
    breadths = np.zeros(_BANDS)
    return Silhouette(*_measure(breadths, foreground, labels, label, window), breadths)


@lean_kernel
def _measure(
    breadths: Array, foreground: Foreground, labels: Labels, label: int, window: Indices
) -> tuple[float, float, float, float, float, float, float, float]:
    z, points, pitch, (rows, columns) = foreground.z, foreground.points, foreground.pitch, foreground.z.shape
    area = clear = touching = covered = framed = bulge = flanks = 0.0
    bottom, top = np.inf, top_of(points, labels, label, window)
    floor_top = foreground.floor_level + foreground.floor_band
    sideways = abs(foreground.axes[0, 1]) > abs(foreground.axes[0, 0])
    for row in range(window[0], window[1]):
        above, line, below = labels[row - 1], labels[row], labels[min(row + 1, rows - 1)]
        depths, pitches, positions = z[row], pitch[row], points[row]
        for column in range(window[2], window[3]):
            k = np.uintp(column)
            if line[k] != label:
                continue
            depth, height = depths[k], positions[k, 1]
            side = depth * pitches[k]
            area, bottom = area + side * side, min(bottom, height)
            band = np.uintp(min(_BANDS - 1, max(0.0, (top - height) * (1 / BAND_M))))
            breadths[band] += side * side * (1 / BAND_M)
            if not (0 < row < rows - 1 and 0 < column < columns - 1):
                framed += side
                continue
            if is_inside(above, line, below, column, label):
                continue
            for r, c in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
                if labels[r, c] == label:
                    continue
                if linked(depth, z[r, c]):
                    touching += side * (points[r, c, 1] > floor_top)
                    continue
                if 0 < z[r, c] < depth:
                    covered += side
                    continue
                beyond_row, beyond_column = (
                    min(max(2 * r - row, 0), rows - 1),
                    min(max(2 * c - column, 0), columns - 1),
                )
                if labels[beyond_row, beyond_column] == label:
                    continue  # a speck, or the line of dropouts round an arm in front
                clear += side
                if (r != row) == sideways:
                    inward = max(1, int(_FLANK_M / side + 0.5))
                    near = sample(z, row + (row - r) * inward, column + (column - c) * inward)
                    far = sample(z, row + (row - r) * inward * 2, column + (column - c) * inward * 2)
                    if max(abs(depth - near), abs(near - far)) < 3 * _FLANK_M:
                        bulge, flanks = bulge + depth - 2 * near + far, flanks + 1
    return area, bottom, top, clear, touching, covered, framed, bulge / max(1.0, flanks)
