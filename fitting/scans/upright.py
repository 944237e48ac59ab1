"""Axes in which to show a fitted body."""

import cv2
import numpy as np
from numpy.typing import NDArray

from fitting.kinematics import F64
from fitting.skeleton import ORIENTATION, POSITION

_NEARLY_VERTICAL = np.cos(np.radians(25))


def upright_axes(pose: NDArray[np.floating], level: bool = True) -> F64:
    """As columns, the body's left, down and back. A `level` source may have an axis for down."""
    left, down, _ = cv2.Rodrigues(pose[ORIENTATION])[0].T.astype(np.float64)
    if level and np.abs(down).max() > _NEARLY_VERTICAL:
        down = np.sign(down) * (np.abs(down) == np.abs(down).max())
    back = np.cross(left, down) / np.linalg.norm(np.cross(left, down))
    return np.column_stack([np.cross(down, back), down, back])


def upright(points: NDArray[np.floating], pose: NDArray[np.floating], level: bool = True) -> F64:
    """The points about the pelvis of a body in that pose, which then stands facing a camera."""
    return np.asarray((points - pose[POSITION]) @ upright_axes(pose, level), np.float64)
