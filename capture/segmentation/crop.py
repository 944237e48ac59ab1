"""Cuts a body out of the full-resolution image, and marks where it could go on unseen."""

import numpy as np
from numpy.typing import NDArray

from capture.compiled import kernel
from capture.frame import DepthFrame
from capture.segmentation.grid import Array, Image, Indices, Labels, Mask, linked, max_step
from capture.segmentation.scene import Scene

Depth = NDArray[np.uint16]

_MARGIN_PIXELS = 6
_IN_FRONT_M = 0.05
_HAIR_M = 0.12
_MM = np.float32(0.001)


def crop_body(
    frame: DepthFrame, scene: Scene, stride: int, owner: Labels, body: int, window: Indices, sole_level: float
) -> tuple[Depth, Mask, tuple[int, int]]:
    """A `BodyCloud`'s depth, hidden mask and origin. Readings below `sole_level` are floor."""
    height, width = frame.depth_mm.shape
    top, bottom, left, right = (window * stride).tolist()
    top, left = max(0, top - _MARGIN_PIXELS), max(0, left - _MARGIN_PIXELS)
    shape = min(height, bottom + _MARGIN_PIXELS) - top, min(width, right + _MARGIN_PIXELS) - left
    image, rays, up = np.ascontiguousarray(frame.depth_mm), frame.lens.rays(), scene.axes[1]
    depth_mm = np.zeros(shape, np.uint16)
    _copy_body(depth_mm, top, left, image, rays, up, sole_level, scene.z, stride, owner, body, window)
    hidden = _hidden(depth_mm, top, left, image, rays, up, sole_level, _HAIR_M * frame.lens.fy)
    return depth_mm, hidden, (left, top)


@kernel
def _copy_body(
    crop: Depth,
    top: int,
    left: int,
    image: Depth,
    rays: Image,
    up: Array,
    sole_level: float,
    z: Image,
    stride: int,
    owner: Labels,
    body: int,
    window: Indices,
) -> None:
    """A pixel goes with whichever of the four cells around it is nearest in depth."""
    for r0 in range(max(0, window[0] - 1), window[1]):
        for c0 in range(max(0, window[2] - 1), window[3]):
            r1, c1 = min(r0 + 1, z.shape[0] - 1), min(c0 + 1, z.shape[1] - 1)
            owned = (owner[r0, c0] == body) + (owner[r0, c1] == body)
            owned += (owner[r1, c0] == body) + (owner[r1, c1] == body)
            if owned == 0:
                continue
            for row in range(r0 * stride, min((r0 + 1) * stride, image.shape[0])):
                for column in range(c0 * stride, min((c0 + 1) * stride, image.shape[1])):
                    depth = image[row, column] * _MM
                    if owned < 4 or not linked(z[r0, c0], depth):
                        least, is_body = max_step(depth), False
                        for r, c in ((r0, c0), (r0, c1), (r1, c0), (r1, c1)):
                            if z[r, c] > 0 and abs(z[r, c] - depth) < least:
                                least, is_body = abs(z[r, c] - depth), owner[r, c] == body
                        level = (up[0] * rays[row, column, 0] + up[1] * rays[row, column, 1] + up[2]) * depth
                        if not (is_body and level > sole_level) or _is_flying(image, row, column):
                            continue
                    if row >= top and column >= left:
                        crop[row - top, column - left] = image[row, column]


@kernel
def _is_flying(image: Depth, row: int, column: int) -> bool:
    """Whether an edge pixel hangs between the body and what lies behind, as time-of-flight mixtures do."""
    if not (0 < row < image.shape[0] - 1 and 0 < column < image.shape[1] - 1):
        return False
    depth = image[row, column] * _MM
    for a, b in (
        (image[row - 1, column], image[row + 1, column]),
        (image[row, column - 1], image[row, column + 1]),
    ):
        if min(a, b) > 0 and min(depth - min(a, b) * _MM, max(a, b) * _MM - depth) > max_step(depth):
            return True
    return False


@kernel
def _hidden(
    crop: Depth,
    top: int,
    left: int,
    image: Depth,
    rays: Image,
    up: Array,
    sole_level: float,
    hair_pixels_at_1_m: float,
) -> Mask:
    hidden, body_depth = np.zeros(crop.shape, np.bool_), _row_depths(crop)
    for r in range(crop.shape[0]):
        row, depth = top + r, body_depth[r]
        nearer_mm = (depth + _IN_FRONT_M) * 1000
        for c in range(crop.shape[1]):
            column = left + c
            level = (up[0] * rays[row, column, 0] + up[1] * rays[row, column, 1] + up[2]) * depth
            is_covered = (image[row, column] > 0) & (image[row, column] < nearer_mm)
            hidden[r, c] = (crop[r, c] == 0) & (is_covered | (not level > sole_level))  # NaN: no ray here
    for r in range(1, crop.shape[0]):
        for c in range(crop.shape[1]):
            if crop[r, c] and not image[top + r - 1, left + c]:
                _mark_hole_above(hidden, r, c, top, left, image, int(hair_pixels_at_1_m / body_depth[r]))
    return hidden


@kernel
def _mark_hole_above(hidden: Mask, r: int, c: int, top: int, left: int, image: Depth, limit: int) -> None:
    """Dark hair reads nothing. A short gap with a reading beyond it is a hole rather than empty space."""
    for gap in range(1, min(limit, top + r) + 1):
        if image[top + r - gap, left + c]:
            hidden[max(0, r - gap + 1) : r, c] = True
            return


@kernel
def _row_depths(crop: Depth) -> Array:
    """The body's mean depth in each row, carried on into the rows that it does not reach."""
    depths = np.zeros(crop.shape[0])
    for r in range(crop.shape[0]):
        total = count = 0
        for c in range(crop.shape[1]):
            total, count = total + np.int64(crop[r, c]), count + (crop[r, c] > 0)
        depths[r] = total / count / 1000 if count else depths[max(0, r - 1)]
    for r in range(crop.shape[0] - 2, -1, -1):
        depths[r] = depths[r] or depths[r + 1]
    return depths
