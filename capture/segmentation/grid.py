"""The subsampled image that segmentation works on: about a centimetre a cell at three metres."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from capture.compiled import kernel
from capture.lens import Lens

Image = NDArray[np.float32]
Labels = NDArray[np.int32]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
Array = NDArray[np.float64]

_CELL_FOCAL_LENGTH = 270
_MAX_RANGE_M = 8.0


@dataclass(frozen=True, eq=False)
class Grid:
    """Every `stride`-th pixel. `pitch` is a cell's side at a depth of 1 m, and 0 where it sees nothing."""

    stride: int
    rays: Image
    pitch: Image

    def depth_m(self, depth_mm: NDArray[np.uint16]) -> Image:
        return _subsample(depth_mm, self.stride, self.pitch)


@lru_cache(maxsize=8)
def grid_of(lens: Lens) -> Grid:
    stride = max(1, min(round(lens.fx / _CELL_FOCAL_LENGTH), min(lens.width, lens.height) // 16))
    rays = lens.rays()[::stride, ::stride]
    pitch = np.sqrt(np.abs(np.gradient(rays[..., 0], axis=1) * np.gradient(rays[..., 1], axis=0)))
    return Grid(stride, np.ascontiguousarray(np.nan_to_num(rays)), np.nan_to_num(pitch))


@kernel
def _subsample(depth_mm: NDArray[np.uint16], stride: int, pitch: Image) -> Image:
    z = np.empty(pitch.shape, np.float32)
    for row in range(z.shape[0]):
        for column in range(z.shape[1]):
            metres = depth_mm[row * stride, column * stride] * np.float32(0.001)
            z[row, column] = metres if pitch[row, column] > 0 and metres < _MAX_RANGE_M else 0
    return z


@kernel
def max_step(z: float) -> float:
    """The largest change of depth between neighbours on one surface: slope, noise and quantisation."""
    return 0.03 + z * (0.01 + 0.002 * z)


@kernel
def linked(z: float, other: float) -> bool:
    return other > 0 and abs(z - other) < max_step(min(z, other))


@kernel
def sample(image: Image, row: float, column: float) -> float:
    """The nearest cell's value, or -1 outside the image."""
    if not (-0.5 < row < image.shape[0] - 0.5 and -0.5 < column < image.shape[1] - 0.5):
        return -1.0
    return float(image[int(row + 0.5), int(column + 0.5)])


@kernel
def level_distance(a: Image | Array, b: Image | Array) -> float:
    """The distance along the floor between two (right, up, forward) points."""
    return math.sqrt((a[0] - b[0]) ** 2 + (a[2] - b[2]) ** 2)
