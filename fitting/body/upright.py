"""Axes in which to show a fitted body."""

import cv2
import numpy as np
from numpy.typing import NDArray

from capture.arrays import F64
from capture.frame import Vector
from fitting.skeleton import ORIENTATION, POSITION

_NEARLY_VERTICAL = np.cos(np.radians(25))
_ANY_WAY_UP = 0.1  # a cosine; a body that lies down has no left that is sure to be level


def upright_axes(pose: NDArray[np.floating], up: Vector | None = None) -> F64:
    """As columns, the body's left, down and back. Without `up`, one of the source's axes may be vertical."""
    left, down, _ = cv2.Rodrigues(pose[ORIENTATION])[0].T.astype(np.float64)
    if up is not None and down @ up < -_ANY_WAY_UP:
        down = -np.array(up)
    elif np.abs(down).max() > _NEARLY_VERTICAL:
        down = np.sign(down) * (np.abs(down) == np.abs(down).max())
    back = np.cross(left, down) / np.linalg.norm(np.cross(left, down))
    return np.column_stack([np.cross(down, back), down, back])


def upright(points: NDArray[np.floating], pose: NDArray[np.floating], up: Vector | None = None) -> F64:
    """The points about the pelvis of a body in that pose, which then stands facing a camera."""
    return np.asarray((points - pose[POSITION]) @ upright_axes(pose, up), np.float64)
