"""Tells cheaply that an empty room is still empty."""

import cv2
import numpy as np
from numpy.typing import NDArray

from capture.frame import DepthFrame

_SAMPLES_ACROSS = 80
_NEARER_MM = 150
_STIRRED_SAMPLES = 8  # a tenth of a person at the far end of the range
_LONGEST_REST_S = 0.58  # somebody who was missed, and keeps still, gets another chance
_NO_READING = np.uint16(65535)


class Snapshot:
    """A frame in which nobody was found."""

    def __init__(self, frame: DepthFrame) -> None:
        self._frame = frame
        # The nearest of each neighbourhood, so that flickering edges stir nothing.
        self._limit_mm = cv2.erode(_samples(frame), np.ones((3, 3), np.uint8)).astype(np.int32) - _NEARER_MM

    def is_repeated_by(self, frame: DepthFrame) -> bool:
        return (
            0 < frame.time_s - self._frame.time_s < _LONGEST_REST_S
            and frame.lens == self._frame.lens
            and bool(np.count_nonzero(_samples(frame) < self._limit_mm) < _STIRRED_SAMPLES)
        )


def _samples(frame: DepthFrame) -> NDArray[np.uint16]:
    step = max(1, frame.lens.width // _SAMPLES_ACROSS)
    depth_mm = frame.depth_mm[::step, ::step]
    return np.where(depth_mm > 0, depth_mm, _NO_READING)
