"""Measures a set of cells, and judges whether it is shaped like a person."""

from typing import NamedTuple

import numpy as np

from capture.compiled import kernel
from capture.segmentation.grid import Indices, Labels, linked
from capture.segmentation.growth import MAX_AREA_M2
from capture.segmentation.scene import NO_FLOOR, Scene

MIN_AREA_M2 = 0.16
_BAND_M = 0.1
_BANDS = 32


class Figure(NamedTuple):
    """Lengths in metres. The outline is `clear` of what lies behind, `touching` it, or `covered` by something nearer.

    `girth` is the middle of its breadths at each height, and `taper` its narrowest quarter over its widest.
    """

    area: float
    bottom: float
    top: float
    breadth: float
    clear: float
    touching: float
    covered: float
    girth: float
    taper: float

    @property
    def outline(self) -> float:
        return self.clear + self.touching + self.covered


@kernel
def measure(scene: Scene, labels: Labels, label: int, window: Indices) -> Figure:
    z, points, pitch = scene.z, scene.points, scene.pitch
    area = clear = touching = covered = 0.0
    bottom, top, left, right = np.inf, -np.inf, np.inf, -np.inf
    floor_top, band_areas = scene.floor_level + scene.floor_band, np.zeros(_BANDS)
    for row in range(window[0], window[1]):
        for column in range(window[2], window[3]):
            if labels[row, column] != label:
                continue
            depth, height = z[row, column], points[row, column, 1]
            side = depth * pitch[row, column]
            area += side * side
            band_areas[int(height / _BAND_M + 1000) % _BANDS] += side * side
            bottom, top = min(bottom, height), max(top, height)
            left, right = min(left, points[row, column, 0]), max(right, points[row, column, 0])
            for r, c in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
                if not (0 <= r < z.shape[0] and 0 <= c < z.shape[1]) or labels[r, c] == label:
                    continue
                if linked(depth, z[r, c]):
                    touching += side * (points[r, c, 1] > floor_top)
                elif 0 < z[r, c] < depth:
                    covered += side
                else:
                    clear += side
    breadths = np.sort(band_areas[band_areas > 0]) / _BAND_M
    count = len(breadths)
    girth = breadths[count // 2] if count else 0.0
    taper = breadths[count // 4] / breadths[count - 1 - count // 8] if count else 1.0
    return Figure(area, bottom, top, right - left, clear, touching, covered, girth, taper)


def suits_a_head(figure: Figure) -> bool:
    """Whether this could be what hangs from a head, or from a body that was here a moment ago."""
    return (
        MIN_AREA_M2 < figure.area < MAX_AREA_M2
        and figure.top - figure.bottom > 0.55
        and figure.touching < 0.35 * figure.outline
        and figure.outline**2 < 500 * figure.area
    )


def is_person_alone(figure: Figure, floor_level: float) -> bool:
    """The stricter test for a shape with no head to be seen: bent over, arms raised, or cut by the frame."""
    is_standing = floor_level == NO_FLOOR or (
        1.25 < figure.top - floor_level < 2.65 and figure.bottom - floor_level < 0.9
    )
    return (
        is_standing
        and suits_a_head(figure)
        and figure.area > 0.28
        and 0.9 < figure.top - figure.bottom < 2.65
        and 0.17 < figure.girth < 0.6
        and figure.taper < 0.75
        and figure.clear > 0.8 * figure.outline
        and figure.outline**2 < 350 * figure.area
    )
