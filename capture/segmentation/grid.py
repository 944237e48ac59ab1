"""The subsampled image that segmentation works on: about a centimetre a cell at three metres."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from capture.compiled import helper, lean_kernel
from capture.lens import Lens

type Image = NDArray[np.float32]
type Labels = NDArray[np.int32]
type Indices = NDArray[np.int64]
type Mask = NDArray[np.bool_]
type Array = NDArray[np.float64]
type Real = float | np.float32  # kernels stay in single precision where they can

_CELL_FOCAL_LENGTH = 270
_MAX_RANGE_M = np.float32(8)
_STEP = np.float32(0.03), np.float32(0.01), np.float32(0.002)


@dataclass(frozen=True, eq=False)
class Grid:
    """Every `stride`-th pixel. `pitch` is a cell's side at a depth of 1 m, and 0 where it sees nothing."""

    stride: int
    rays: Image
    pitch: Image

    def depth_m(self, depth_mm: NDArray[np.uint16]) -> Image:
        z = np.empty_like(self.pitch)
        _to_metres(z, np.array(depth_mm[:: self.stride, :: self.stride], order="C"), self.pitch)
        return z


@lru_cache(maxsize=8)
def grid_of(lens: Lens) -> Grid:
    stride = max(1, min(round(lens.fx / _CELL_FOCAL_LENGTH), min(lens.width, lens.height) // 16))
    rays = lens.rays()[::stride, ::stride]
    pitch = np.sqrt(np.abs(np.gradient(rays[..., 0], axis=1) * np.gradient(rays[..., 1], axis=0)))
    return Grid(stride, np.ascontiguousarray(np.nan_to_num(rays)), np.nan_to_num(pitch))


@lean_kernel
def _to_metres(z: Image, depth_mm: NDArray[np.uint16], pitch: Image) -> None:
    for row in range(z.shape[0]):
        for column in range(z.shape[1]):
            metres = np.float32(depth_mm[row, column]) * np.float32(0.001)
            z[row, column] = metres * np.float32((pitch[row, column] > 0) & (metres < _MAX_RANGE_M))


@helper
def max_step(z: Real) -> Real:
    """The largest change of depth between neighbours on one surface: slope, noise and quantisation."""
    return _STEP[0] + z * (_STEP[1] + _STEP[2] * z)


@helper
def linked(z: float, other: float) -> bool:
    return bool(other > 0 and abs(z - other) < max_step(min(z, other)))


@helper
def is_unmoved(z: float, earlier: float) -> bool:
    """Whether two readings of one cell differ by no more than noise."""
    return bool(abs(z - earlier) < np.float32(0.015) + np.float32(0.003) * z * z)


@helper
def sample(image: Image, row: float, column: float) -> float:
    """The nearest cell's value, or -1 outside the image."""
    if not (-0.5 < row < image.shape[0] - 0.5 and -0.5 < column < image.shape[1] - 0.5):
        return -1.0
    return float(image[int(row + 0.5), int(column + 0.5)])
