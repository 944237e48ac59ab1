"""Remembers what has stood still and was nobody, to take a chair back out of whoever sits down on it."""

import numpy as np
from numpy.typing import NDArray

from capture.compiled import lean_kernel
from capture.segmentation.grid import Image, Indices, Labels, is_unmoved
from capture.segmentation.growth import NOBODY
from capture.segmentation.silhouette import top_of

type Familiarity = NDArray[np.uint8]
UNKNOWN, FURNITURE, NEW = range(3)

_SETTLE_S = np.float32(1.0)
_MOVED_IN_S = np.float32(5.0)  # something nearer than the remembered scene may be a passer-by who was missed
_IN_FRONT_M = np.float32(0.2)
_UPPER_BODY_M = 0.5


class FurnitureMemory:
    """Bodies never enter it, however long they stand still."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._depth = np.zeros(shape, np.float32)
        self._seen_s = np.zeros(shape, np.float32)
        self._displaced_s = np.zeros(shape, np.float32)

    def recognise(self, solid: Image) -> Familiarity:
        """FURNITURE where a cell shows what it has long shown, NEW where something is in front of it."""
        familiarity = np.empty(solid.shape, np.uint8)
        _recognise(familiarity, solid, self._depth, self._seen_s)
        return familiarity

    def remove_from(self, owner: Labels, windows: Indices, familiarity: Familiarity, points: Image) -> None:
        for body, window in enumerate(windows):
            _remove(owner, body, window, familiarity, points, self._seen_s)

    def learn(self, z: Image, owner: Labels, elapsed_s: float) -> None:
        _learn(z, owner, np.float32(elapsed_s), self._depth, self._seen_s, self._displaced_s)


@lean_kernel
def prevailing(familiarity: Familiarity, labels: Labels, label: int, window: Indices) -> int:
    """What most of a shape's cells are: NEW, FURNITURE, or else UNKNOWN."""
    cells = new = furniture = 0
    for row in range(window[0], window[1], 3):
        for column in range(window[2], window[3], 3):
            if labels[row, column] == label:
                cells += 1
                new += familiarity[row, column] == NEW
                furniture += familiarity[row, column] == FURNITURE
    return NEW if 2 * new > cells else FURNITURE if 2 * furniture > cells else UNKNOWN


@lean_kernel
def _recognise(familiarity: Familiarity, solid: Image, depth: Image, seen_s: Image) -> None:
    for row in range(solid.shape[0]):
        for column in range(solid.shape[1]):
            now, remembered = solid[row, column], depth[row, column]
            is_furniture = is_unmoved(now, remembered) & (seen_s[row, column] > _SETTLE_S)
            familiarity[row, column] = FURNITURE if is_furniture else NEW * (now < remembered - _IN_FRONT_M)


@lean_kernel
def _remove(
    owner: Labels, body: int, window: Indices, familiarity: Familiarity, points: Image, seen_s: Image
) -> None:
    """Where a body's head and chest pass for furniture, it is the memory that was wrong."""
    chest, upper, upper_furniture, furniture = top_of(points, owner, body, window) - _UPPER_BODY_M, 0, 0, 0
    for row in range(window[0], window[1], 2):
        for column in range(window[2], window[3], 2):
            if owner[row, column] == body:
                is_furniture, is_upper = familiarity[row, column] == FURNITURE, points[row, column, 1] > chest
                upper, furniture = upper + is_upper, furniture + is_furniture
                upper_furniture += is_upper & is_furniture
    for row in range(window[0], window[1] if furniture else 0):
        for column in range(window[2], window[3]):
            if owner[row, column] == body and familiarity[row, column] == FURNITURE:
                if 2 * upper_furniture > upper:
                    seen_s[row, column] = 0
                else:
                    owner[row, column] = NOBODY


@lean_kernel
def _learn(
    z: Image, owner: Labels, elapsed_s: np.float32, depth: Image, seen_s: Image, displaced_s: Image
) -> None:
    zero = np.float32(0)
    for row in range(z.shape[0]):
        for column in range(z.shape[1]):  # without branches, so that it vectorises
            now, remembered, seen = z[row, column], depth[row, column], seen_s[row, column]
            is_foreground = (now > zero) & (owner[row, column] == NOBODY)
            agrees = is_foreground & is_unmoved(now, remembered)
            displaced = displaced_s[row, column] + elapsed_s * np.float32(is_foreground)
            replaces = (is_foreground ^ agrees) & ((now > remembered) | (displaced > _MOVED_IN_S))
            share = np.float32(replaces) + np.float32(0.1) * np.float32(agrees)
            depth[row, column] = remembered + share * (now - remembered)
            seen_s[row, column] = (seen + elapsed_s * np.float32(agrees)) * np.float32(not replaces)
            displaced_s[row, column] = displaced * np.float32(not (agrees | replaces))
