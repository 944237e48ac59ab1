"""Frames whose background was already removed. The body is taken whole, in any pose."""

import numpy as np

from capture.segmentation.foreground import NO_FLOOR, Foreground
from capture.segmentation.grid import Indices, Labels
from capture.segmentation.growth import NOBODY, REACH_M
from capture.segmentation.likeness import MAX_AREA_M2, MIN_AREA_M2

_HEIGHT_M = (0.7, 2.75)
_SPECK_SHARE = 0.05
_STRAY_M = 0.5


def is_cut_out(foreground: Foreground) -> bool:
    """Whether the frame holds one body-sized thing and nothing else: no floor, no walls, no furniture."""
    if foreground.floor_level != NO_FLOOR or not MIN_AREA_M2 < foreground.area.sum() < MAX_AREA_M2:
        return False
    if np.count_nonzero(foreground.solid > 0) < 0.95 * np.count_nonzero(foreground.z > 0):
        return False
    sizeable = foreground.area >= _SPECK_SHARE * foreground.area.max()
    width, height, depth = foreground.high[sizeable].max(axis=0) - foreground.low[sizeable].min(axis=0)
    return bool(_HEIGHT_M[0] < height < _HEIGHT_M[1] and max(width, depth) < 2 * REACH_M)


def whole_cut_out(foreground: Foreground) -> tuple[Labels, Indices]:
    """Each cell's owner, and the one window: everything but specks that lie far from the body."""
    largest = foreground.area.argmax()
    gaps = np.maximum(
        foreground.low - foreground.high[largest], foreground.low[largest] - foreground.high
    ).max(axis=1)
    kept = (gaps < _STRAY_M) | (foreground.area >= _SPECK_SHARE * foreground.area[largest])
    owner = np.append(np.where(kept, 0, NOBODY), NOBODY).astype(np.int32).take(foreground.piece)
    first, last = foreground.window[kept].min(axis=0), foreground.window[kept].max(axis=0)
    return owner, np.array([[first[0], last[1], first[2], last[3]]])
