"""Gives a body back the parts that came away from it: loose limbs, and feet lost with the floor."""

import numpy as np

from capture.compiled import lean_kernel
from capture.segmentation.foreground import NO_FLOOR, Foreground
from capture.segmentation.grid import Array, Image, Indices, Labels, Mask, linked
from capture.segmentation.growth import NOBODY, OVERHEAD_M, claim, take
from capture.segmentation.silhouette import is_inside, measure

_HOLE_M = 0.12  # a belt, a collar or a beard that reads nothing
_SAME_SURFACE_M = 0.15
_IN_FRONT_M, _BEHIND_M = 0.65, 0.45
_LIMB_REACH_M, _REACH_BEHIND_M, _LEGS_REACH_M = 0.85, 0.6, 0.7
_MIN_LIMB_M2, _MAX_LIMB_M2, _MAX_LEGS_M2 = 0.0015, 0.15, 0.5
_LINKS = 2  # a leg may border only the bag that cuts it off
_CLOSENESS, _BODY, _FARTHER = range(3)
_FOOT_LENGTH_M = 0.2
_MIN_SOLE_M = 0.012


def attach_limbs(
    foreground: Foreground, owner: Labels, windows: Indices, crowns: Array, taken: Labels
) -> None:
    """Adds each small piece that borders a body, within its reach. The `taken` pieces have owners."""
    is_free = foreground.area > _MIN_LIMB_M2
    is_free[taken] = False
    searches = list(enumerate(windows.copy()))
    for _ in range(_LINKS):
        claims = np.zeros((len(is_free), 3))
        for body, window in searches:
            _claim_neighbours(foreground, owner, body, window, is_free, claims)
        searches = []
        for piece in np.flatnonzero(claims[:, _CLOSENESS]).tolist():
            body, is_free[piece] = int(claims[piece, _BODY]), False
            if _is_limb(foreground, piece, crowns[body], claims[piece, _FARTHER]):
                claim(foreground, piece, body, owner, windows)
                searches.append((body, foreground.window[piece]))


@lean_kernel
def _claim_neighbours(
    foreground: Foreground, owner: Labels, body: int, window: Indices, is_free: Mask, claims: Array
) -> None:
    """Looks outwards from the outline, across holes and specks. A piece goes to the body nearest in depth."""
    z, pieces, pitch, area = foreground.z, foreground.piece, foreground.pitch, foreground.area
    for row in range(max(1, window[0]), min(z.shape[0] - 1, window[1])):
        above, line, below = owner[row - 1], owner[row], owner[row + 1]
        for column in range(max(1, window[2]), min(z.shape[1] - 1, window[3])):
            if line[np.uintp(column)] != body or is_inside(above, line, below, column, body):
                continue
            for row_step, column_step in ((-1, 0), (1, 0), (0, -1), (0, 1)):
                r, c = row, column
                for _ in range(int(_HOLE_M / (z[row, column] * pitch[row, column])) + 1):
                    r, c = r + row_step, c + column_step
                    if not (0 <= r < z.shape[0] and 0 <= c < z.shape[1] and owner[r, c] == NOBODY):
                        break
                    piece, farther = pieces[r, c], z[r, c] - z[row, column]
                    if z[r, c] <= 0 or (piece >= 0 and area[piece] <= _MIN_LIMB_M2):
                        continue
                    closeness = 1 - abs(farther)
                    is_near = -_IN_FRONT_M < farther < _BEHIND_M
                    if piece >= 0 and is_free[piece] and is_near and closeness > claims[piece, _CLOSENESS]:
                        claims[piece, _CLOSENESS], claims[piece, _FARTHER] = closeness, farther
                        claims[piece, _BODY] = body
                    break


def _is_limb(foreground: Foreground, piece: int, crown: Array, farther: float) -> bool:
    """`farther` is how far behind the body the piece lies, where the two come closest."""
    (left, _, near), (right, top, far) = (
        (foreground.low[piece] - crown).tolist(),
        (foreground.high[piece] - crown).tolist(),
    )
    reach = max(-left, right, -near, far)
    is_legs = abs(farther) < _SAME_SURFACE_M and top < -0.3 and max(-left, right) < _LEGS_REACH_M
    if foreground.area[piece] > (_MAX_LEGS_M2 if is_legs else _MAX_LIMB_M2) or top > OVERHEAD_M:
        return False
    if reach > (_LIMB_REACH_M if farther < _SAME_SURFACE_M else _REACH_BEHIND_M):
        return False
    silhouette = measure(foreground, foreground.piece, piece, foreground.window[piece])
    is_flying_pixels = silhouette.area < 0.005 * silhouette.outline
    is_bump_on_wall = silhouette.touching > 0.1 * silhouette.outline
    is_seen_through_gap = silhouette.clear < 0.4 * silhouette.outline and near > 0.25
    return not (is_flying_pixels or is_bump_on_wall or is_seen_through_gap)


def attach_feet(foreground: Foreground, owner: Labels, windows: Indices, body: int) -> float:
    """Grows a body down into the floor's band, as far as it stands proud of the floor right there.

    Returns the level below which a reading is floor.
    """
    if foreground.floor_level == NO_FLOOR:
        return NO_FLOOR
    band_top = foreground.floor_level + foreground.floor_band
    queue = np.empty((owner.size, 3), np.int64)
    ankles = _queue_ankles(queue, foreground.points, owner, body, windows[body], band_top + 0.02)
    if not ankles:
        return band_top
    sole = min(band_top, _floor_top_around(foreground, *queue[ankles - 1, :2].tolist()))
    _flood_feet(queue, ankles, foreground, owner, windows, body, sole)
    return sole


@lean_kernel
def _queue_ankles(
    queue: Indices, points: Image, owner: Labels, body: int, window: Indices, level: float
) -> int:
    """Lists the body's cells below `level`, as row, column and own place in the queue. Returns how many."""
    count = 0
    for row in range(window[0], window[1]):
        for column in range(window[2], window[3]):
            r, c = np.uintp(row), np.uintp(column)
            if points[r, c, 1] < level and owner[r, c] == body:
                queue[count, 0], queue[count, 1], queue[count, 2] = row, column, count
                count += 1
    return count


def _floor_top_around(foreground: Foreground, row: int, column: int) -> float:
    """Sensors warp the floor by a centimetre or two, so its level and noise are taken from close by."""
    reach = int(0.4 / (foreground.z[row, column] * foreground.pitch[row, column]))
    cells = np.s_[
        max(0, row - reach // 3) : row + reach // 3 : 2, max(0, column - reach) : column + reach : 2
    ]
    levels = foreground.points[cells][..., 1]
    levels = np.sort(levels[np.abs(levels - foreground.floor_level) < foreground.floor_band])
    if len(levels) < 20:
        return foreground.floor_level + foreground.floor_band
    # A standard deviation apart, and below any shoe.
    low, middle = levels[len(levels) // 6], levels[len(levels) // 2]
    return float(middle + max(_MIN_SOLE_M, 3 * (middle - low)))


@lean_kernel
def _flood_feet(
    queue: Indices,
    count: int,
    foreground: Foreground,
    owner: Labels,
    windows: Indices,
    body: int,
    sole: float,
) -> None:
    """Each cell that it queues keeps the place of the ankle that it grew from."""
    z, points, band_top = foreground.z, foreground.points, foreground.floor_level + foreground.floor_band
    for position in range(len(queue)):
        if position == count:
            break
        row, column, k = queue[position, 0], queue[position, 1], queue[position, 2]
        for r, c in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
            if not (0 <= r < z.shape[0] and 0 <= c < z.shape[1] and owner[r, c] == NOBODY):
                continue
            if sole < points[r, c, 1] <= band_top and linked(z[row, column], z[r, c]):
                ankle = points[queue[k, 0], queue[k, 1]]
                if abs(points[r, c, 0] - ankle[0]) + abs(points[r, c, 2] - ankle[2]) < _FOOT_LENGTH_M:
                    take(owner, windows, r, c, body)
                    queue[count, 0], queue[count, 1], queue[count, 2] = r, c, k
                    count += 1
