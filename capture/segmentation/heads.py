"""Finds heads: a knob of the right width, clear of its surroundings, on top of something wider."""

import math

import numpy as np

from capture.compiled import kernel
from capture.segmentation.grid import Array, Image, level_distance, linked, sample
from capture.segmentation.scene import NO_FLOOR, Scene

_TOP_HEIGHT_M = (0.8, 2.25)
_MIN_PIECE_M2 = 0.012
_HEAD_WIDTH_M = (0.12, 0.29)
_MIN_NECK_M = 0.06
_MIN_TRUNK_M = 0.19
_TRUNK_OVER_NECK = 1.4
_HEAD_DROPS_M = (0.045, 0.085, 0.125)
_NECK_DROPS_M = (0.165, 0.205, 0.245)
_TRUNK_DROPS_M = (0.34, 0.44, 0.54)
_HEAD_DEPTH_M, _TRUNK_DEPTH_M = 0.25, 0.45
_HOLE_M = 0.03
_MIN_SPACING_M = 0.28
_ARC_SAMPLES, _ARC_RADIUS_M, _FACE_RADIUS_M, _CLEARANCE_M = 13, 0.17, 0.045, 0.11
_MAX_CANDIDATES = 512

SPINE_CELLS = len(_HEAD_DROPS_M + _NECK_DROPS_M + _TRUNK_DROPS_M)


@kernel
def find_heads(scene: Scene) -> list[Array]:
    """For each head, the (n, 2) rows and columns of a line of cells from the crown down the trunk."""
    solid, points, up = scene.solid, scene.points, scene.axes[1]
    sideways = abs(up[0]) > abs(up[1])  # a sensor mounted on its side
    up_row, up_column = (0, int(np.sign(up[0]))) if sideways else (int(np.sign(up[1])), 0)
    lowest, highest = -np.inf, np.inf
    if scene.floor_level != NO_FLOOR:
        lowest, highest = scene.floor_level + _TOP_HEIGHT_M[0], scene.floor_level + _TOP_HEIGHT_M[1]
    spines, scores, count = np.zeros((_MAX_CANDIDATES, SPINE_CELLS, 2)), np.zeros(_MAX_CANDIDATES), 0
    piece, area, pitch = scene.piece, scene.area, scene.pitch
    for row in range(1, solid.shape[0] - 1):
        for column in range(1, solid.shape[1] - 1):
            depth = solid[row, column]
            if depth <= 0 or not lowest < points[row, column, 1] < highest or count == _MAX_CANDIDATES:
                continue
            at_edge = sample(solid, row + 2 * up_row, column + 2 * up_column) < 0
            if not at_edge and linked(depth, solid[row + up_row, column + up_column]):
                continue
            cell_m = depth * pitch[row, column]
            if area[piece[row, column]] > _MIN_PIECE_M2 and _is_summit(
                solid, row, column, up_row, up_column, cell_m
            ):
                scores[count] = _trace(scene, row, column, spines[count])
                count += scores[count] > 0
    heads: list[Array] = []
    for _ in range(count):
        best = scores.argmax()
        scores[best], crown = 0, points[int(spines[best, 0, 0]), int(spines[best, 0, 1])]
        for head in heads:
            if level_distance(crown, points[int(head[0, 0]), int(head[0, 1])]) < _MIN_SPACING_M:
                break
        else:
            heads.append(spines[best][spines[best, :, 0] >= 0])
    return heads


@kernel
def _is_summit(solid: Image, row: int, column: int, up_row: int, up_column: int, cell_m: float) -> bool:
    """Whether nothing of about the same depth lies just above."""
    rise = 0.03 / cell_m
    for across in (-rise * 1.5, 0.0, rise * 1.5):
        other = sample(
            solid, row + up_row * rise + up_column * across, column + up_column * rise + up_row * across
        )
        if other > 0 and abs(other - solid[row, column]) < _CLEARANCE_M:
            return False
    return True


@kernel
def _trace(scene: Scene, top_row: int, top_column: int, spine: Array) -> float:
    """Follows the shape down from a summit, filling `spine`. Returns 0 unless it is a head on a trunk."""
    solid, points, up = scene.solid, scene.points, scene.axes[1]
    depth, x, y = (
        solid[top_row, top_column],
        scene.rays[top_row, top_column, 0],
        scene.rays[top_row, top_column, 1],
    )
    down_column, down_row = x * up[2] - up[0], y * up[2] - up[1]
    foreshortening = math.hypot(down_column, down_row)
    if foreshortening < 0.3:
        return 0.0
    down_column, down_row = down_column / foreshortening, down_row / foreshortening
    cell_m = depth * scene.pitch[top_row, top_column]
    row, column, previous_drop, crown = float(top_row), float(top_column), 0.0, points[top_row, top_column]
    head_width, neck_width, trunk_width, clear_ends, trunk_rows, rows_seen = 0.0, np.inf, 0.0, 0, 0, 0
    spine[:] = -1
    for k, drop in enumerate(_HEAD_DROPS_M + _NECK_DROPS_M + _TRUNK_DROPS_M):
        is_head, is_trunk = drop <= _HEAD_DROPS_M[-1], drop >= _TRUNK_DROPS_M[0]
        step = (drop - previous_drop) / cell_m * (min(1.0, foreshortening) if is_trunk else 1.0)
        row, column, previous_drop = row + down_row * step, column + down_column * step, drop
        if sample(solid, row, column) < 0:
            break
        rows_seen += is_trunk
        reach = _HEAD_DEPTH_M if is_head else _TRUNK_DEPTH_M
        if is_trunk:
            width, shift = _breadth(solid, points, crown, row, column, -down_column, down_row, cell_m)
            trunk_width, trunk_rows = max(trunk_width, width), trunk_rows + (width > _MIN_TRUNK_M)
            shift = min(max(shift, -0.06 / cell_m), 0.06 / cell_m)
        elif _is_near(solid, points, crown, row, column, reach):
            left, left_clear = _run(solid, scene.z, row, column, down_column, -down_row, cell_m)
            right, right_clear = _run(solid, scene.z, row, column, -down_column, down_row, cell_m)
            width = (left + right + 1) * cell_m
            shift = (right - left) / 2 if width < _HEAD_WIDTH_M[1] else 0.0
            if is_head:
                if not _MIN_NECK_M < width < _HEAD_WIDTH_M[1]:
                    return 0.0
                head_width, clear_ends = max(head_width, width), clear_ends + left_clear + right_clear
            if drop >= _HEAD_DROPS_M[-1]:
                neck_width = min(neck_width, width)
        elif is_head:
            return 0.0
        else:
            continue  # a beard or a collar can read nothing
        row, column = row - down_column * shift, column + down_row * shift
        if _is_near(solid, points, crown, row, column, reach):
            spine[k] = int(row + 0.5), int(column + 0.5)
        if drop == _HEAD_DROPS_M[-1] and (head_width < _HEAD_WIDTH_M[0] or clear_ends < 3):
            return 0.0
        if drop == _HEAD_DROPS_M[-1] and not _stands_clear(scene.z, spine[1], down_row, down_column, cell_m):
            return 0.0
    is_trunk = trunk_rows >= max(1, rows_seen - 1) and trunk_width > _TRUNK_OVER_NECK * neck_width
    if not is_trunk or spine[0, 0] < 0:
        return 0.0
    return 1 + clear_ends / 6 + trunk_width - 4 * abs(head_width - 0.17) + 0.5 * (crown[1] + 2)


@kernel
def _stands_clear(z: Image, centre: Array, down_row: float, down_column: float, cell_m: float) -> bool:
    """Whether the face is one surface, and an arc over it from ear to ear shows mostly what lies well behind."""
    depth, clear, face = sample(z, centre[0], centre[1]), 0, 0
    for k in range(_ARC_SAMPLES):
        angle = math.pi * k / (_ARC_SAMPLES - 1)
        rise, across = math.sin(angle) / cell_m, math.cos(angle) / cell_m
        row_step, column_step = (
            across * down_column - rise * down_row,
            -across * down_row - rise * down_column,
        )
        around = sample(z, centre[0] + _ARC_RADIUS_M * row_step, centre[1] + _ARC_RADIUS_M * column_step)
        clear += around <= 0 or around > depth + _CLEARANCE_M
        within = sample(z, centre[0] - _FACE_RADIUS_M * row_step, centre[1] - _FACE_RADIUS_M * column_step)
        face += abs(within - depth) < _CLEARANCE_M
    return depth > 0 and min(clear, face) >= 0.7 * _ARC_SAMPLES


@kernel
def _is_near(solid: Image, points: Image, crown: Image, row: float, column: float, reach: float) -> bool:
    if sample(solid, row, column) <= 0:
        return False
    return level_distance(points[int(row + 0.5), int(column + 0.5)], crown) < reach


@kernel
def _run(
    solid: Image, z: Image, row: float, column: float, row_step: float, column_step: float, cell_m: float
) -> tuple[int, bool]:
    """How many cells the surface goes on in one direction, and whether it then ends against something farther."""
    depth, length = sample(solid, row, column), 0
    for step in range(1, int(_HEAD_WIDTH_M[1] / cell_m) + 2):
        other = sample(solid, row + step * row_step, column + step * column_step)
        if linked(depth, other):
            depth, length = other, step
            continue
        beyond = sample(z, row + step * row_step, column + step * column_step)
        if beyond != 0 or (step - length) * cell_m > _HOLE_M:
            return length, beyond == 0 or beyond > depth
    return length, False


@kernel
def _breadth(
    solid: Image,
    points: Image,
    crown: Image,
    row: float,
    column: float,
    row_step: float,
    column_step: float,
    cell_m: float,
) -> tuple[float, float]:
    """How much of a line across the trunk is filled, in metres, and where its middle is, in cells."""
    filled = moment = 0
    for step in range(-int(0.3 / cell_m), int(0.3 / cell_m) + 1):
        if _is_near(solid, points, crown, row + step * row_step, column + step * column_step, _TRUNK_DEPTH_M):
            filled, moment = filled + 1, moment + step
    return filled * cell_m, moment / max(1, filled)
