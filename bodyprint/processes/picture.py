"""A frame's room, small and cheap enough to send along with its bodies."""

import cv2
import numpy as np

from bodyprint.processes.messages import Picture
from capture.frame import DepthFrame

_WIDEST = 320
_FADE_MM = 3000
_GREY_OF_DEPTH = np.r_[0, 30 + 225 * np.exp(-np.arange(1, 2**16) / _FADE_MM)].astype(np.uint8)


def picture_of(frame: DepthFrame) -> Picture:
    """Nearer is lighter, and no reading is black."""
    step = -(-frame.lens.width // _WIDEST)
    grey = _GREY_OF_DEPTH.take(frame.depth_mm[::step, ::step])
    return Picture(cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes())
