"""Measures a set of cells, and judges whether it is shaped like a person."""

from typing import NamedTuple

import numpy as np

from capture.compiled import kernel
from capture.segmentation.grid import Array, Image, Indices, Labels, linked
from capture.segmentation.growth import MAX_AREA_M2
from capture.segmentation.scene import NO_FLOOR, Scene

MIN_AREA_M2 = 0.16
_BAND_M = 0.1
_BANDS = 32
_HALF_CHORD_M = 0.06
_MIN_BULGE_M, _ROUND_BULGE_M = 0.001, 0.004
_MAX_RAGGEDNESS = 500  # outline squared over area: a clean body has 100, a pot plant several times that


class Figure(NamedTuple):
    """Lengths in metres. Its outline is `clear` of what is behind, `touching` it, `covered` by something
    nearer, or `framed` by the edge of the image.

    `bulge` is how far its surface stands proud of the chord across a hand's span: 0 for anything flat.
    `breadths` are its mean breadths in bands of 10 cm, from the top down.
    """

    area: float
    bottom: float
    top: float
    clear: float
    touching: float
    covered: float
    framed: float
    bulge: float
    breadths: Array

    @property
    def outline(self) -> float:
        return self.clear + self.touching + self.covered


@kernel
def top_of(points: Image, labels: Labels, label: int, window: Indices) -> float:
    top = -np.inf
    for row in range(window[0], window[1]):
        for column in range(window[2], window[3]):
            if labels[row, column] == label:
                top = max(top, points[row, column, 1])
    return top


@kernel
def measure(scene: Scene, labels: Labels, label: int, window: Indices) -> Figure:
    z, points, pitch, (rows, columns) = scene.z, scene.points, scene.pitch, scene.z.shape
    area = clear = touching = covered = framed = bulge = chords = 0.0
    bottom, top = np.inf, top_of(points, labels, label, window)
    floor_top, breadths = scene.floor_level + scene.floor_band, np.zeros(_BANDS)
    sideways = int(abs(scene.axes[0, 1]) > abs(scene.axes[0, 0]))
    for row in range(window[0], window[1]):
        for column in range(window[2], window[3]):
            if labels[row, column] != label:
                continue
            depth, height = z[row, column], points[row, column, 1]
            side = depth * pitch[row, column]
            area, bottom = area + side * side, min(bottom, height)
            breadths[min(_BANDS - 1, int((top - height) * (1 / _BAND_M)))] += side * side * (1 / _BAND_M)
            if (row | column) & 1 == 0:
                reach = int(_HALF_CHORD_M / side + 0.5)
                r, c = reach * sideways, reach * (1 - sideways)
                if r <= row < rows - r and c <= column < columns - c:  # noqa: SIM102
                    if labels[row - r, column - c] == label and labels[row + r, column + c] == label:
                        sag = (z[row - r, column - c] + z[row + r, column + c]) / 2 - depth
                        bulge, chords = bulge + sag * (abs(sag) < _HALF_CHORD_M), chords + 1
            if not (0 < row < rows - 1 and 0 < column < columns - 1):
                framed += side
                continue
            vertical = (labels[row - 1, column] == label) & (labels[row + 1, column] == label)
            if vertical & (labels[row, column - 1] == label) & (labels[row, column + 1] == label):
                continue
            for r, c in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
                if labels[r, c] == label:
                    continue
                if linked(depth, z[r, c]):
                    touching += side * (points[r, c, 1] > floor_top)
                elif 0 < z[r, c] < depth:
                    covered += side
                else:
                    clear += side
    return Figure(area, bottom, top, clear, touching, covered, framed, bulge / max(1.0, chords), breadths)


def could_be_body(figure: Figure) -> bool:
    """Whether this could be what hangs from a head, or a body that was here a moment ago."""
    return (
        MIN_AREA_M2 < figure.area < MAX_AREA_M2
        and figure.top - figure.bottom > 0.55
        and figure.touching < 0.4 * figure.outline
        and figure.outline**2 < _MAX_RAGGEDNESS * figure.area
        and figure.bulge > _MIN_BULGE_M
    )


def is_person_alone(figure: Figure, floor_level: float) -> bool:
    """The stricter test for a shape with no head to be seen: bent over, arms raised, or cut by the frame."""
    breadths = figure.breadths[figure.breadths > 0]
    narrow, middle, wide = np.sort(breadths)[
        [len(breadths) // 4, len(breadths) // 2, -1 - len(breadths) // 8]
    ]
    is_standing = floor_level == NO_FLOOR or (
        1.25 < figure.top - floor_level < 2.65
        and figure.bottom - floor_level < (0.9 if figure.framed else 0.4)
    )
    return bool(
        is_standing
        and could_be_body(figure)
        and figure.area > 0.28
        and 0.9 < figure.top - figure.bottom < 2.65
        and 0.17 < middle < 0.6
        and narrow < 0.78 * wide
        and figure.clear > 0.8 * figure.outline
        and figure.bulge > _ROUND_BULGE_M
    )
