"""Remembers what has stood still and was nobody, to take a chair back out of whoever sits down on it."""

import numpy as np

from capture.compiled import kernel
from capture.segmentation.bodies import Bodies
from capture.segmentation.grid import Image, Indices, Labels, Mask
from capture.segmentation.growth import NOBODY

_SETTLE_S = 1.0
_MOVED_IN_S = 5.0  # something nearer than the remembered scene may be a passer-by who was missed
_MAX_FURNITURE_SHARE = 0.5
_UPPER_BODY_M = 0.5


class FurnitureMemory:
    """Bodies never enter it, however long they stand still."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._depth = np.zeros(shape, np.float32)
        self._seen_s = np.zeros(shape, np.float32)
        self._displaced_s = np.zeros(shape, np.float32)

    def recognise(self, solid: Image) -> Mask:
        """The cells that show what they have long shown."""
        return _recognise(solid, self._depth, self._seen_s)

    def remove_from(self, bodies: Bodies, furniture: Mask, heights: Image) -> None:
        """Where a body's head and chest pass for furniture, it is the memory that was wrong."""
        for body, window in enumerate(bodies.windows):
            _remove(bodies.owner, body, window, furniture, heights, self._seen_s)

    def learn(self, z: Image, owner: Labels, elapsed_s: float) -> None:
        _learn(z, owner, np.float32(elapsed_s), self._depth, self._seen_s, self._displaced_s)


@kernel
def _is_same(z: float, remembered: float) -> bool:
    return bool(abs(z - remembered) < np.float32(0.015) + np.float32(0.003) * z * z)


@kernel
def _recognise(solid: Image, depth: Image, seen_s: Image) -> Mask:
    furniture = np.empty(solid.shape, np.bool_)
    for row in range(solid.shape[0]):
        for column in range(solid.shape[1]):
            is_same = _is_same(solid[row, column], depth[row, column])
            furniture[row, column] = is_same & (seen_s[row, column] > _SETTLE_S)
    return furniture


@kernel
def _remove(
    owner: Labels, body: int, window: Indices, furniture: Mask, heights: Image, seen_s: Image
) -> None:
    top, upper, upper_furniture = -np.inf, 0, 0
    for stage in range(3):
        is_mistaken = upper_furniture > _MAX_FURNITURE_SHARE * upper
        for row in range(window[0], window[1]):
            for column in range(window[2], window[3]):
                if owner[row, column] != body:
                    continue
                if stage == 0:
                    top = max(top, heights[row, column])
                elif stage == 1 and heights[row, column] > top - _UPPER_BODY_M:
                    upper, upper_furniture = upper + 1, upper_furniture + furniture[row, column]
                elif stage == 2 and furniture[row, column]:
                    if is_mistaken:
                        seen_s[row, column] = 0
                    else:
                        owner[row, column] = NOBODY


@kernel
def _learn(
    z: Image, owner: Labels, elapsed_s: np.float32, depth: Image, seen_s: Image, displaced_s: Image
) -> None:
    for row in range(z.shape[0]):
        for column in range(z.shape[1]):
            now, remembered = z[row, column], depth[row, column]
            if now <= 0 or owner[row, column] != NOBODY:
                continue
            if _is_same(now, remembered):
                depth[row, column] += np.float32(0.1) * (now - remembered)
                seen_s[row, column] += elapsed_s
                displaced_s[row, column] = 0
                continue
            displaced_s[row, column] += elapsed_s
            if now > remembered or displaced_s[row, column] > _MOVED_IN_S:
                depth[row, column], seen_s[row, column], displaced_s[row, column] = now, 0, 0
