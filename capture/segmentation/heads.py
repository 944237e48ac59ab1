"""Finds heads: a round knob of the right width, clear of its surroundings, on top of a solid trunk."""

import math
from typing import NamedTuple

import numpy as np

from capture.compiled import helper, lean_kernel
from capture.segmentation.foreground import NO_FLOOR, Foreground
from capture.segmentation.grid import Array, Image, Indices, linked, sample

_TOP_HEIGHT_M = (0.95, 2.25)
_MIN_PIECE_M2 = 0.012
_HEAD_WIDTH_M = (0.12, 0.29)
_MIN_NECK_M, _MIN_TRUNK_M = 0.06, 0.18
_TRUNK_OVER_NECK, _TRUNK_OVER_CUT_HEAD = 1.35, 1.8
_HEAD_DROPS_M = (0.045, 0.085, 0.125)
_NECK_DROPS_M = (0.165, 0.205, 0.245)
_TRUNK_DROPS_M = (0.33, 0.4, 0.47, 0.54)
_HEAD_LEAN_M, _TRUNK_LEAN_M, _ARM_IN_FRONT_M = 0.2, 0.45, 0.6
_MIN_BULGE_M, _MAX_SLANT_M = 0.004, 0.1
_LONE_TRUNK_M = 0.5  # anything wider may take in a neighbour
_HOLE_M = 0.03
_ARC_SAMPLES, _ARC_RADIUS_M, _FACE_RADIUS_M, _CLEARANCE_M = 13, 0.17, 0.045, 0.11
_MIN_SPACING_M = 0.26
_MAX_CANDIDATES = 512


class _View(NamedTuple):
    """The surroundings of a summit: metres across and down from it, as the sensor sees them."""

    row: float
    column: float
    down_row: float  # cells per metre
    down_column: float
    cell_m: float
    depth: float
    recession: float  # how much deeper a plumb line gets for each metre that it seems to drop
    foreshortening: float
    skew: float  # how much nearer a ball's outline gets for each metre across


def find_heads(foreground: Foreground) -> list[Indices]:
    """For each head, the (n, 2) rows and columns of a line of cells from the crown down the trunk."""
    spines = np.empty((_MAX_CANDIDATES, len(_HEAD_DROPS_M + _NECK_DROPS_M + _TRUNK_DROPS_M), 2), np.int64)
    scores = np.empty(_MAX_CANDIDATES)
    count = _scan(foreground, spines, scores)
    heads: list[Indices] = []
    taken: list[list[list[float]]] = []
    for spine in spines[np.argsort(-scores[:count], kind="stable")]:
        cells = spine[spine[:, 0] >= 0]
        ends = [foreground.points[row, column, ::2].tolist() for row, column in (cells[0], cells[-1])]
        # A raised fist can pass for a head, but its spine runs into the same trunk.
        if all(min(map(math.dist, ends, other, strict=True)) > _MIN_SPACING_M for other in taken):
            heads.append(cells)
            taken.append(ends)
    return heads


@lean_kernel
def _scan(foreground: Foreground, spines: Indices, scores: Array) -> int:
    solid, z, points, piece, area = (
        foreground.solid,
        foreground.z,
        foreground.points,
        foreground.piece,
        foreground.area,
    )
    rays, pitch, up = foreground.rays, foreground.pitch, foreground.axes[1]
    sideways = abs(up[0]) > abs(up[1])  # a sensor mounted on its side
    up_row, up_column = (0, 1 if up[0] > 0 else -1) if sideways else (1 if up[1] > 0 else -1, 0)
    lowest, highest, count = -np.inf, np.inf, 0
    if foreground.floor_level != NO_FLOOR:
        lowest, highest = foreground.floor_level + _TOP_HEIGHT_M[0], foreground.floor_level + _TOP_HEIGHT_M[1]
    for row in range(1, solid.shape[0] - 1):
        for column in range(1, solid.shape[1] - 1):
            depth = solid[row, column]
            if depth <= 0:
                continue
            r, c = row + up_row, column + up_column
            at_edge = r == 0 or c == 0 or r == solid.shape[0] - 1 or c == solid.shape[1] - 1
            if not at_edge and linked(depth, z[r, c]):
                continue
            if not (lowest < points[row, column, 1] < highest and area[piece[row, column]] > _MIN_PIECE_M2):
                continue
            rise = int(0.03 / (depth * pitch[row, column]) + 1)
            if abs(sample(solid, row + rise * up_row, column + rise * up_column) - depth) < _CLEARANCE_M:
                continue  # a quick form of _is_summit
            view = _view(row, column, depth, rays, pitch, up)
            if count < len(scores) and view.foreshortening > 0.3 and _is_summit(solid, view):
                for k in range(count):
                    if math.hypot(spines[k, 0, 0] - row, spines[k, 0, 1] - column) * view.cell_m < 0.12:
                        break  # another summit of a head already found
                else:
                    scores[count] = _trace(solid, z, view, spines[count])
                    count += scores[count] > 0
    return count


@helper
def _view(row: int, column: int, depth: float, rays: Image, pitch: Image, up: Array) -> _View:
    x, y = rays[row, column, 0] * up[2] - up[0], rays[row, column, 1] * up[2] - up[1]
    length, cell_m = math.hypot(x, y), float(depth * pitch[row, column])
    scale = 1 / (length * cell_m)
    skew = (rays[row, column, 0] * y - rays[row, column, 1] * x) / length
    steps, slope = (y * scale, x * scale), (-up[2] / length, min(1.0, length), skew)
    return _View(float(row), float(column), *steps, cell_m, float(depth), *slope)


@helper
def _cell(view: _View, across: float, drop: float) -> tuple[float, float]:
    return (
        view.row + drop * view.down_row - across * view.down_column,
        view.column + drop * view.down_column + across * view.down_row,
    )


@helper
def _at(image: Image, view: _View, across: float, drop: float) -> float:
    row, column = _cell(view, across, drop)
    return sample(image, row, column)


@helper
def _is_summit(solid: Image, view: _View) -> bool:
    for across in (-0.045, 0.0, 0.045):
        if abs(_at(solid, view, across, -0.03) - view.depth) < _CLEARANCE_M:
            return False
    return True


@helper
def _trace(solid: Image, z: Image, view: _View, spine: Indices) -> float:
    """Follows the shape down from a summit, filling `spine`. Returns 0 unless it is a head on a trunk."""
    middle = head_width = bulge = slant = 0.0
    for k, drop in enumerate(_HEAD_DROPS_M):
        if not abs(_at(solid, view, middle, drop) - view.depth) < _HEAD_LEAN_M:
            return 0.0
        left, right, left_depth, right_depth = _span(solid, view, middle, drop)
        if not _MIN_NECK_M < right - left < _HEAD_WIDTH_M[1]:
            return 0.0
        middle, head_width = (left + right) / 2, max(head_width, right - left)
        depth = _mark(spine, k, solid, view, middle, drop, _HEAD_LEAN_M)
        bulge += ((left_depth + right_depth) / 2 - depth) / len(_HEAD_DROPS_M) if depth > 0 else 0.0
        slant += (right_depth - left_depth + 0.8 * view.skew * (right - left)) / len(_HEAD_DROPS_M)
    if head_width < _HEAD_WIDTH_M[0] or bulge < _MIN_BULGE_M or abs(slant) > _MAX_SLANT_M or spine[0, 0] < 0:
        return 0.0
    clearance, is_cut = _clearance(z, view, middle)
    if clearance < 0.6:
        return 0.0

    neck_width = right - left
    for k, drop in enumerate(_NECK_DROPS_M, len(_HEAD_DROPS_M)):
        # A beard or a collar can read nothing.
        if _mark(spine, k, solid, view, middle, drop, _TRUNK_LEAN_M) > 0:
            left, right, _, _ = _span(solid, view, middle, drop)
            neck_width = min(neck_width, right - left)
            middle = (left + right) / 2 if right - left < _HEAD_WIDTH_M[1] else middle

    trunk_width, trunk_rows, rows_in_view = 0.0, 0, 0
    for k, drop in enumerate(_TRUNK_DROPS_M, len(_HEAD_DROPS_M) + len(_NECK_DROPS_M)):
        width, shift = _trunk_row(solid, view, middle, drop * view.foreshortening)
        middle += min(max(shift, -0.05), 0.05) if width < _LONE_TRUNK_M else 0.0
        rows_in_view += _at(solid, view, middle, drop * view.foreshortening) >= 0
        trunk_width, trunk_rows = max(trunk_width, width), trunk_rows + (width > _MIN_TRUNK_M)
        _mark(spine, k, solid, view, middle, drop * view.foreshortening, _TRUNK_LEAN_M)
    least_trunk = _TRUNK_OVER_CUT_HEAD * head_width if is_cut else _TRUNK_OVER_NECK * neck_width
    if trunk_rows < max(2, rows_in_view - 1) or trunk_width < least_trunk:
        return 0.0
    return 1 + clearance + trunk_width + trunk_rows / 4 - 4 * abs(head_width - 0.17)


@helper
def _mark(
    spine: Indices, k: int, solid: Image, view: _View, across: float, drop: float, lean: float
) -> float:
    """Puts a cell on the spine and returns its depth, if it is within `lean` of the plumb line; else 0."""
    depth, (row, column) = _at(solid, view, across, drop), _cell(view, across, drop)
    is_near = depth > 0 and abs(depth - view.depth - drop * view.recession) < lean
    spine[k, 0], spine[k, 1] = (int(row + 0.5), int(column + 0.5)) if is_near else (-1, -1)
    return depth if is_near else 0.0


@helper
def _span(solid: Image, view: _View, middle: float, drop: float) -> tuple[float, float, float, float]:
    """Where one surface ends to the left and to the right, and its depth at each end."""
    left, left_depth = _end(solid, view, middle, drop, -view.cell_m)
    right, right_depth = _end(solid, view, middle, drop, view.cell_m)
    return left, right, left_depth, right_depth


@helper
def _end(solid: Image, view: _View, start: float, drop: float, step: float) -> tuple[float, float]:
    depth, end, across = _at(solid, view, start, drop), start, start + step
    while abs(across - start) < _HEAD_WIDTH_M[1] + abs(step):
        other = _at(solid, view, across, drop)
        if linked(depth, other):
            depth, end = other, across
        elif other != 0 or abs(across - end) > _HOLE_M:
            break
        across += step
    return end + step / 2, depth


@helper
def _clearance(z: Image, view: _View, middle: float) -> tuple[float, bool]:
    """How much of an arc from ear to ear is clear, and whether the frame cuts the head.

    The share is 0 unless the face is one surface.
    """
    drop, clear, face = _HEAD_DROPS_M[1], 0.0, 0
    depth = _at(z, view, middle, drop)
    for k in range(_ARC_SAMPLES):
        across, rise = math.cos(math.pi * k / (_ARC_SAMPLES - 1)), math.sin(math.pi * k / (_ARC_SAMPLES - 1))
        around = _at(z, view, middle + _ARC_RADIUS_M * across, drop - _ARC_RADIUS_M * rise)
        clear += 1.0 if around <= 0 or around > depth + _CLEARANCE_M else 0.5 * (around < depth - 0.3)
        face += (
            abs(_at(z, view, middle + _FACE_RADIUS_M * across, drop + _FACE_RADIUS_M * rise) - depth)
            < _CLEARANCE_M
        )
    # Many sensors leave a blank border inside the frame.
    is_cut = _at(z, view, middle, -0.03) <= 0 and _at(z, view, middle, -0.03 - 12 * view.cell_m) < 0
    return clear / _ARC_SAMPLES * (face >= 0.7 * _ARC_SAMPLES), is_cut


@helper
def _trunk_row(solid: Image, view: _View, middle: float, drop: float) -> tuple[float, float]:
    """The width of the unbroken stretch under the head, arms in front included, and its centre's offset."""
    plumb = view.depth + drop * view.recession
    start = _at(solid, view, middle, drop)
    if start <= 0 or not -_ARM_IN_FRONT_M < start - plumb < _TRUNK_LEAN_M:
        return 0.0, 0.0
    farthest, left, right, breaks = max(start, plumb) + 0.2, 0.0, 0.0, 0
    for step in (-view.cell_m, view.cell_m):
        across, end, previous = step, 0.0, start
        while abs(across) < 0.32 and abs(across - end) < _HOLE_M + abs(step):
            depth = _at(solid, view, middle + across, drop)
            if depth > 0 and plumb - _ARM_IN_FRONT_M < depth < farthest:
                breaks += abs(across) < 0.15 and not linked(previous, depth)
                end, previous = across, depth
            across += step
        left, right = min(left, end), max(right, end)
    return (right - left + view.cell_m) * (breaks <= 2), (left + right) / 2
