"""One body, fitted in one frame: what fitting hands on."""

from dataclasses import dataclass

import numpy as np

from capture.cloud import BodyCloud
from fitting.kinematics import F32, F64


@dataclass(frozen=True, eq=False)
class BodyFit:
    """`pose` is in camera axes, as `fitting.skeleton` lays it out.

    `precision` is the inverse covariance of shape and outfit together, whatever the pose. `residual_mm`
    is the mean distance from the readings to the model. `quality` runs from 0 to 1. `hint` tells the person
    why this view cannot be trusted for recognition, and is None when it can.
    """

    cloud: BodyCloud
    pose: F64
    shape: F32
    outfit: F32
    precision: F32
    residual_mm: float
    quality: float
    hint: str | None

    @property
    def coefficients(self) -> F32:
        return np.concatenate([self.shape, self.outfit])
