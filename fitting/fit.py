"""One body, fitted in one frame: what fitting hands on."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from capture.arrays import F32, F64
from capture.cloud import BodyCloud
from fitting.body.model import COEFFICIENTS, OUTFIT_SIZE, SHAPE_SIZE, SKIN_POINTS
from fitting.skeleton import ORIENTATION, POSE_SIZE, POSITION

SIDES = 8
FACING = (SIDES - 1, 0, 1)
_SHAPES = {
    "pose": (POSE_SIZE,),
    "shape": (SHAPE_SIZE,),
    "outfit": (OUTFIT_SIZE,),
    "precision": (COEFFICIENTS, COEFFICIENTS),
    "surface_residuals": (2, SKIN_POINTS),
}
_LARGEST, _WILDEST_POSE = 1e9, 30.0


@dataclass(frozen=True, eq=False)
class BodyFit:
    """`pose` is in camera axes, as `fitting.skeleton` lays it out.

    `precision` is the inverse covariance of shape and outfit together, whatever the pose. The solver's
    module of that name explains `surface_residuals`. `residual_mm` is the mean distance from the readings to
    the model. `quality` runs from 0 to 1. `hint` tells the person why this view cannot be trusted for
    recognition, and is None when it can.
    """

    cloud: BodyCloud
    pose: F64
    shape: F32
    outfit: F32
    precision: F32
    surface_residuals: F32
    residual_mm: float
    quality: float
    hint: str | None
    swelling: float = 0.0  # how far the sensor moved the outline outwards

    @property
    def coefficients(self) -> F32:
        return np.concatenate([self.shape, self.outfit])

    @cached_property
    def side(self) -> int:
        """Which of SIDES the sensor sees: 0 is the front, and they go on round the person's left."""
        x, _, z = -self.pose[POSITION] @ cv2.Rodrigues(self.pose[ORIENTATION])[0]
        return round(math.atan2(x, -z) / math.tau * SIDES) % SIDES

    @property
    def is_facing(self) -> bool:
        return self.side in FACING

    def check(self) -> None:
        """Raises ValueError unless a fitter could have made it. For fits that come from another process."""
        for name, shape in _SHAPES.items():
            values = getattr(self, name)
            if values.shape != shape or values.dtype.kind != "f" or not np.abs(values).max() < _LARGEST:
                raise ValueError(f"the fit's {name} is not {shape} ordinary numbers")
        if not (0 <= self.quality <= 1 and np.abs(self.pose).max() < _WILDEST_POSE):
            raise ValueError("the fit's quality or pose is out of range")
        if not (
            self.pose[POSITION].any()
            and self.surface_residuals[1].min() >= 0
            and 0 <= self.residual_mm < _LARGEST
        ):
            raise ValueError("the fit's position or residuals are impossible")
        np.linalg.cholesky(self.precision)  # its error is a ValueError
