"""One depth image, as every source delivers it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from capture.lens import Lens

type Vector = tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class DepthFrame:
    """`depth_mm` is (height, width) Z with 0 for no reading. `up` is a unit vector, if an IMU gave one."""

    depth_mm: NDArray[np.uint16]
    lens: Lens
    index: int
    time_s: float
    up: Vector | None = None


def is_unit(vector: Vector) -> bool:
    return abs(math.hypot(*vector) - 1) < 1e-3
