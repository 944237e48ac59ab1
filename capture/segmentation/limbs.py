"""Gives a body back the parts that came away from it: loose limbs, and feet lost with the floor."""

import numpy as np

from capture.compiled import kernel
from capture.segmentation.figure import measure
from capture.segmentation.grid import Array, Indices, Labels, linked
from capture.segmentation.growth import NOBODY, OVERHEAD_M, claim, take
from capture.segmentation.scene import NO_FLOOR, Scene

_HOLE_M = 0.12  # a belt, a collar or a beard that reads nothing
_SAME_SURFACE_M = 0.15
_IN_FRONT_M, _BEHIND_M = 0.65, 0.45
_LIMB_REACH_M = 0.85
_LIMB_AREA_M2, _LEGS_AREA_M2 = (0.0015, 0.2), 0.5
_FOOT_LENGTH_M = 0.2
_MIN_SOLE_M = 0.012


@kernel
def attach_limbs(scene: Scene, owner: Labels, windows: Indices, crowns: Array, taken: Labels) -> None:
    """Adds each small piece that borders a body, within its reach. `taken` lists the pieces that have owners."""
    z, pieces, pitch = scene.z, scene.piece, scene.pitch
    max_area, gap = np.zeros(len(scene.area)), np.full(len(scene.area), np.inf)
    claimant = np.full(len(scene.area), NOBODY)
    for body in range(len(crowns)):
        for row in range(windows[body, 0], windows[body, 1]):
            for column in range(windows[body, 2], windows[body, 3]):
                if owner[row, column] != body:
                    continue
                for row_step, column_step in ((-1, 0), (1, 0), (0, -1), (0, 1)):
                    r, c, steps = row + row_step, column + column_step, 1
                    while 0 <= r < z.shape[0] and 0 <= c < z.shape[1] and owner[r, c] == NOBODY:
                        if z[r, c] > 0:
                            piece, farther = pieces[r, c], z[r, c] - z[row, column]
                            if piece >= 0 and -_IN_FRONT_M < farther < _BEHIND_M:
                                spans_hole = steps > 1 and row_step != 0 and abs(farther) < _SAME_SURFACE_M
                                max_area[piece] = max(
                                    max_area[piece], _LEGS_AREA_M2 if spans_hole else _LIMB_AREA_M2[1]
                                )
                                if abs(farther) < gap[piece]:
                                    gap[piece], claimant[piece] = abs(farther), body
                            break
                        if steps * z[row, column] * pitch[row, column] > _HOLE_M:
                            break
                        r, c, steps = r + row_step, c + column_step, steps + 1
    claimant[taken] = NOBODY
    for piece in np.flatnonzero(claimant != NOBODY):
        body = claimant[piece]
        if _LIMB_AREA_M2[0] < scene.area[piece] < max_area[piece] and _is_limb(scene, piece, crowns[body]):
            claim(scene, piece, body, owner, windows)


@kernel
def _is_limb(scene: Scene, piece: int, crown: Array) -> bool:
    low, high = scene.low[piece], scene.high[piece]
    reach = max(crown[0] - low[0], high[0] - crown[0], crown[2] - low[2], high[2] - crown[2])
    if reach > _LIMB_REACH_M or high[1] > crown[1] + OVERHEAD_M:
        return False
    figure = measure(scene, scene.piece, piece, scene.window[piece])
    is_flying_pixels = figure.area < 0.006 * (figure.clear + figure.covered)
    is_bump_on_wall = figure.touching > 0.1 * (figure.clear + figure.covered)
    return not (is_flying_pixels or is_bump_on_wall)


@kernel
def attach_feet(scene: Scene, owner: Labels, windows: Indices, body: int) -> float:
    """Grows a body down into the floor's band, as far as it stands proud of the floor right there.

    Returns the level below which a reading is floor.
    """
    z, points, band_top = scene.z, scene.points, scene.floor_level + scene.floor_band
    if scene.floor_level == NO_FLOOR:
        return NO_FLOOR
    ankles = [
        (row, column, row, column)
        for row in range(windows[body, 0], windows[body, 1])
        for column in range(windows[body, 2], windows[body, 3])
        if owner[row, column] == body and points[row, column, 1] < band_top + 0.02
    ]
    if not ankles:
        return band_top
    sole = min(band_top, _floor_top_around(scene, ankles[-1][0], ankles[-1][1]))
    for row, column, first_row, first_column in ankles:  # the list grows as it is read
        for r, c in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
            if not (0 <= r < z.shape[0] and 0 <= c < z.shape[1] and owner[r, c] == NOBODY):
                continue
            if sole < points[r, c, 1] <= band_top and linked(z[row, column], z[r, c]):
                across = abs(points[r, c, 0] - points[first_row, first_column, 0])
                if across + abs(points[r, c, 2] - points[first_row, first_column, 2]) < _FOOT_LENGTH_M:
                    take(owner, windows, r, c, body)
                    ankles.append((r, c, first_row, first_column))
    return sole


@kernel
def _floor_top_around(scene: Scene, row: int, column: int) -> float:
    """Sensors warp the floor by a centimetre or two, so its level and noise are taken from close by."""
    z, points = scene.z, scene.points
    reach = int(0.4 / (z[row, column] * scene.pitch[row, column]))
    levels = np.array(
        [
            points[r, c, 1]
            for r in range(max(0, row - reach // 3), min(z.shape[0], row + reach // 3), 2)
            for c in range(max(0, column - reach), min(z.shape[1], column + reach), 2)
            if z[r, c] > 0 and abs(points[r, c, 1] - scene.floor_level) < scene.floor_band
        ]
    )
    if len(levels) < 20:
        return scene.floor_level + scene.floor_band
    level = np.median(levels)
    return float(level + max(_MIN_SOLE_M, 4.5 * np.median(np.abs(levels - level))))
