"""Cuts a body out of the full-resolution image, and marks where it could go on unseen."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from capture.compiled import helper, lean_kernel
from capture.frame import DepthFrame
from capture.segmentation.foreground import Foreground
from capture.segmentation.grid import Image, Indices, Labels, Mask, Real, max_step
from capture.segmentation.growth import NOBODY
from capture.segmentation.holes import mark_ragged_crown

type Depth = NDArray[np.uint16]

_MARGIN_PIXELS = 6
_IN_FRONT_M = 0.05
_HAIR_M = 0.12
_SMOOTH = np.float32(0.02)  # of the depth
_OWN, _FOREIGN = 1, 2
_MM = np.float32(0.001)


class _FullImage(NamedTuple):
    """The frame, its floor, and where the crop's corner lies in it."""

    depth_mm: Depth
    rays: Image  # each row is flat, x and y in turn, so that loops along it vectorise
    up: tuple[np.float32, np.float32, np.float32]
    sole_level: np.float32
    top: int
    left: int


class _Scratch(NamedTuple):
    """For one row of cells: `kinds` is by cell, and the rest by column of the crop."""

    cell_of: NDArray[np.uintp]
    kinds: NDArray[np.uint8]
    is_near: Mask
    bulk_depths: Image


def crop_body(
    frame: DepthFrame,
    foreground: Foreground,
    stride: int,
    owner: Labels,
    body: int,
    window: Indices,
    sole_level: float,
    fills: Image | None,
) -> tuple[Depth, Mask, tuple[int, int]]:
    """A `BodyCloud`'s depth, hidden mask and origin. Readings below `sole_level` are floor.

    `fills` are the depths that were guessed for holes.
    """
    height, width = frame.depth_mm.shape
    top, bottom, left, right = (window * stride).tolist()
    top, left = max(0, top - _MARGIN_PIXELS), max(0, left - _MARGIN_PIXELS)
    shape = min(height, bottom + _MARGIN_PIXELS) - top, min(width, right + _MARGIN_PIXELS) - left
    image = np.ascontiguousarray(frame.depth_mm).view()
    image.flags.writeable = False  # one array type, so one compilation
    x, y, z = foreground.axes[1].astype(np.float32)
    rays = frame.lens.rays().reshape(height, 2 * width)
    full = _FullImage(image, rays, (x, y, z), np.float32(sole_level), top, left)
    depth_mm, hidden = np.zeros(shape, np.uint16), np.zeros(shape, bool)
    scratch = _scratch(left, shape[1], stride)
    _copy_body(depth_mm, scratch, full, foreground.z, stride, owner, body, window)
    _mark_hidden(hidden, np.zeros(shape[0], np.float32), depth_mm, full, _HAIR_M * frame.lens.fy)
    if fills is not None:
        rows, columns = (
            np.arange(start, start + size) // stride for start, size in zip((top, left), shape, strict=True)
        )
        guessed = (fills * (owner == body))[rows][:, columns] * (
            image[top:, left:][: shape[0], : shape[1]] == 0
        )
        depth_mm += (1000 * guessed).astype(np.uint16)
        hidden |= guessed > 0
    if not image[max(0, top - _MARGIN_PIXELS) : top + 1, left : left + shape[1]].any():
        mark_ragged_crown(depth_mm, hidden, frame.lens.fy)
    return depth_mm, hidden, (left, top)


def _scratch(left: int, columns: int, stride: int) -> _Scratch:
    cell_of = np.arange(left, left + columns, dtype=np.uintp) // stride - left // stride
    kinds = np.zeros(int(cell_of[-1]) + 2, np.uint8)
    return _Scratch(cell_of, kinds, np.empty(columns, bool), np.empty(columns, np.float32))


@helper
def _is_above_floor(full: _FullImage, x: float, y: float, depth: Real) -> bool:
    """False too for a pixel that has no ray."""
    return bool((full.up[0] * x + full.up[1] * y + full.up[2]) * depth > full.sole_level)


@lean_kernel
def _copy_body(
    crop: Depth,
    scratch: _Scratch,
    full: _FullImage,
    z: Image,
    stride: int,
    owner: Labels,
    body: int,
    window: Indices,
) -> None:
    """Pixels amid the body's cells are copied in bulk, and only those beside something else are weighed."""
    cell_of, kinds, is_near, bulk_depths = scratch
    first, end = full.left // stride, full.left // stride + len(kinds)
    columns = slice(full.left, full.left + crop.shape[1])
    for above in range(max(0, window[0] - 1), window[1]):
        below = min(above + 1, z.shape[0] - 1)
        upper, lower = owner[above, first:end], owner[below, first:end]
        upper_z, lower_z = z[above, first:end], z[below, first:end]
        for k in range(len(upper)):
            is_foreign = ((upper[k] != body) & (upper_z[k] > 0)) | ((lower[k] != body) & (lower_z[k] > 0))
            kinds[k] = _OWN * ((upper[k] == body) | (lower[k] == body)) + _FOREIGN * is_foreign
        for c in range(len(cell_of)):
            kind = kinds[cell_of[c]] | kinds[cell_of[c] + np.uintp(1)]
            is_near[c], bulk_depths[c] = kind & _OWN, upper_z[cell_of[c]] * np.float32(kind == _OWN)
        for row in range(max(full.top, above * stride), min((above + 1) * stride, full.depth_mm.shape[0])):
            line, copy = full.depth_mm[row, columns], crop[row - full.top]
            for c in range(len(line)):
                copy[c] = line[c] * np.uint16(
                    abs(np.float32(line[c]) * _MM - bulk_depths[c]) < _SMOOTH * bulk_depths[c]
                )
            for c in range(len(line)):
                if not is_near[c] & (copy[c] != line[c]):
                    continue
                depth, column = np.float32(line[c]) * _MM, full.left + c
                if _nearest_owner(depth, upper_z, lower_z, upper, lower, cell_of[c]) == body:
                    ray = full.rays[row, 2 * column :]
                    is_solid = _is_above_floor(full, ray[0], ray[1], depth)
                    copy[c] = line[c] * (is_solid and not _is_flying(full.depth_mm, row, column))


@helper
def _nearest_owner(
    depth: Real, upper_z: Image, lower_z: Image, upper: Labels, lower: Labels, before: np.uintp
) -> int:
    """A pixel goes with whichever of the four cells around it is nearest in depth."""
    after = min(before + np.uintp(1), np.uintp(len(upper) - 1))
    least, nearest = max_step(depth), NOBODY
    for z, owner in (
        (upper_z[before], upper[before]),
        (upper_z[after], upper[after]),
        (lower_z[before], lower[before]),
        (lower_z[after], lower[after]),
    ):
        is_nearest = (z > 0) & (abs(z - depth) < least)
        least, nearest = abs(z - depth) if is_nearest else least, owner if is_nearest else nearest
    return nearest


@helper
def _is_flying(image: Depth, row: int, column: int) -> bool:
    """Whether an edge pixel hangs between the body and what lies behind, as time-of-flight mixtures do."""
    if not (0 < row < image.shape[0] - 1 and 0 < column < image.shape[1] - 1):
        return False
    depth = image[row, column] * _MM
    for k in range(2):
        a, b = image[row - k, column - 1 + k] * _MM, image[row + k, column + 1 - k] * _MM
        if min(a, b) > 0 and min(depth - min(a, b), max(a, b) - depth) > max_step(depth):
            return True
    return False


@lean_kernel
def _mark_hidden(
    hidden: Mask, body_depths: Image, crop: Depth, full: _FullImage, hair_pixels_at_1_m: float
) -> None:
    _average_rows(body_depths, crop)
    columns = slice(full.left, full.left + crop.shape[1])
    for r in range(crop.shape[0]):
        body, marks, depth = crop[r], hidden[r], body_depths[r]
        line, rays = full.depth_mm[full.top + r, columns], full.rays[full.top + r, 2 * full.left :]
        in_front_mm = np.uint16((depth + _IN_FRONT_M) * 1000)
        for c in range(len(body)):
            is_covered = (line[c] > 0) & (line[c] < in_front_mm)
            marks[c] = (body[c] == 0) & (
                is_covered | (not _is_above_floor(full, rays[2 * c], rays[2 * c + 1], depth))
            )
        if r:
            line_above = full.depth_mm[full.top + r - 1, columns]
            for c in range(len(body)):
                if (line_above[c] == 0) & (body[c] != 0):
                    _mark_hole_above(hidden, r, c, full, int(hair_pixels_at_1_m / depth))


@helper
def _mark_hole_above(hidden: Mask, r: int, c: int, full: _FullImage, limit: int) -> None:
    """Dark hair reads nothing. A short gap with a reading beyond it is a hole rather than empty space."""
    for gap in range(1, min(limit, full.top + r) + 1):
        if full.depth_mm[full.top + r - gap, full.left + c]:
            for row in range(max(0, r - gap + 1), r):
                hidden[row, c] = True
            return


@helper
def _mean_depth(line: Depth) -> float:
    total = count = 0
    for c in range(len(line)):
        total, count = total + int(np.int64(line[c])), count + (line[c] > 0)
    return total / max(1, count) / 1000


@helper
def _average_rows(depths: Image, crop: Depth) -> None:
    """The body's mean depth in each row, carried on into the rows that it does not reach."""
    for r in range(crop.shape[0]):
        depths[r] = _mean_depth(crop[r]) or depths[max(0, r - 1)]
    for r in range(crop.shape[0] - 2, -1, -1):
        depths[r] = depths[r] or depths[r + 1]
