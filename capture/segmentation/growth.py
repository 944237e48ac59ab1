"""Grows bodies outwards from their seeds, so that people who touch are parted where they meet."""

from collections import defaultdict

import numpy as np

from capture.compiled import helper, lean_kernel
from capture.segmentation.foreground import Foreground
from capture.segmentation.grid import Array, Image, Indices, Labels, linked

NOBODY = -1
REACH_M = 1.25
OVERHEAD_M = 0.7
_FURNISHED_REACH_M, _FURNISHED_OVERHEAD_M = 0.5, 0.2
_UNFURNISHED_AREA_M2 = 1.15
_MAX_SWEEPS = 8


def grow(foreground: Foreground, seeds: list[Indices], crowns: Array) -> tuple[Labels, Indices]:
    """Each cell's body, and each body's window. A body's seed is some (n, 2) rows and columns of its cells.

    `crowns` holds each body's (right, up, forward): where its trunk stands, and the top of its head.
    """
    owner = np.full(foreground.z.shape, NOBODY, np.int32)
    windows = np.array([[foreground.z.shape[0], 0, foreground.z.shape[1], 0]] * len(seeds))
    seeded: defaultdict[int, list[tuple[int, int, int]]] = defaultdict(list)
    for body, cells in enumerate(seeds):
        for row, column in cells.tolist():
            seeded[foreground.piece.item(row, column)].append((row, column, body))
    for piece, starts in seeded.items():
        bodies = sorted({body for _, _, body in starts})
        is_furnished = not _could_be_people(foreground, piece, crowns[bodies])
        if len(bodies) == 1 and not is_furnished:
            claim(foreground, piece, bodies[0], owner, windows)
        else:
            limits = (_FURNISHED_REACH_M, _FURNISHED_OVERHEAD_M) if is_furnished else (REACH_M, OVERHEAD_M)
            cost = np.full(owner.shape, np.inf, np.float32)
            _share_out(foreground, piece, np.array(starts), crowns, limits, cost, owner, windows)
    return owner, windows


@lean_kernel
def _share_out(
    foreground: Foreground,
    piece: int,
    starts: Indices,
    crowns: Array,
    limits: tuple[float, float],
    cost: Image,
    owner: Labels,
    windows: Indices,
) -> None:
    for k in range(len(starts)):
        cost[starts[k, 0], starts[k, 1]] = 0
        take(owner, windows, starts[k, 0], starts[k, 1], starts[k, 2])
    for sweep in range(_MAX_SWEEPS):
        changes = _sweep(foreground, piece, 1 - 2 * (sweep % 2), crowns, limits, cost, owner, windows)
        if sweep and not changes:
            break


@helper
def take(owner: Labels, windows: Indices, row: int, column: int, body: int) -> None:
    owner[row, column] = body
    windows[body, 0], windows[body, 1] = min(windows[body, 0], row), max(windows[body, 1], row + 1)
    windows[body, 2], windows[body, 3] = min(windows[body, 2], column), max(windows[body, 3], column + 1)


@lean_kernel
def claim(foreground: Foreground, piece: int, body: int, owner: Labels, windows: Indices) -> None:
    """Gives a whole piece to a body."""
    top, bottom, left, right = foreground.window[piece]
    pieces = foreground.piece
    for row in range(top, bottom):
        line, owners = pieces[row, left:right], owner[row, left:right]
        for k in range(len(line)):
            owners[k] = body if line[k] == piece else owners[k]
    windows[body, 0], windows[body, 1] = min(windows[body, 0], top), max(windows[body, 1], bottom)
    windows[body, 2], windows[body, 3] = min(windows[body, 2], left), max(windows[body, 3], right)


def _could_be_people(foreground: Foreground, piece: int, crowns: Array) -> bool:
    beyond = (
        np.maximum(crowns.min(axis=0) - foreground.low[piece], 0),
        foreground.high[piece] - crowns.max(axis=0),
    )
    (left, _, near), (right, above, far) = beyond[0].tolist(), beyond[1].tolist()
    is_within_reach = max(left, right, near, far) < REACH_M and above < OVERHEAD_M
    return bool(is_within_reach and foreground.area[piece] < _UNFURNISHED_AREA_M2 * len(crowns))


@helper
def _sweep(
    foreground: Foreground,
    piece: int,
    direction: int,
    crowns: Array,
    limits: tuple[float, float],
    cost: Image,
    owner: Labels,
    windows: Indices,
) -> int:
    """One raster pass of a geodesic distance in which going up or down is cheap.

    Returns how many cells changed hands.
    """
    top, bottom, left, right = foreground.window[piece]
    pieces, solid, points, changes = foreground.piece, foreground.solid, foreground.points, 0
    for line in range(bottom - top):
        row = top + line if direction > 0 else bottom - 1 - line
        for count in range(right - left):
            column = left + count if direction > 0 else right - 1 - count
            if pieces[row, column] != piece:
                continue
            x, y, z = points[row, column, 0], points[row, column, 1], points[row, column, 2]
            for r, c in ((row - direction, column), (row, column - direction)):
                if not (top <= r < bottom and left <= c < right and cost[r, c] < cost[row, column]):
                    continue
                step = abs(x - points[r, c, 0]) + 0.15 * abs(y - points[r, c, 1])
                step += 30 * (z - points[r, c, 2]) ** 2  # a crease costs far more than a slope
                if cost[r, c] + step >= cost[row, column] or not linked(solid[row, column], solid[r, c]):
                    continue
                body = owner[r, c]
                distance_squared = (x - crowns[body, 0]) ** 2 + (z - crowns[body, 2]) ** 2
                if distance_squared < limits[0] ** 2 and y < crowns[body, 1] + limits[1]:
                    cost[row, column] = cost[r, c] + step
                    if owner[row, column] != body:
                        take(owner, windows, row, column, body)
                        changes += 1
    return changes
