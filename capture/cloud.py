"""One body in one frame: what capture hands on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from capture.frame import Vector
from capture.lens import Lens


@dataclass(frozen=True, eq=False)
class BodyCloud:
    """A crop of the depth image, a few pixels larger than the body, whose corner is `origin` (column, row).

    `depth_mm` is 0 off the body. `hidden` marks crop pixels off the body where it may still go on unseen:
    behind something nearer, or in the band that was cut away with the floor.
    A point's height above the floor is `up . point + sensor_height`; that is None where no floor was found.
    """

    depth_mm: NDArray[np.uint16]
    hidden: NDArray[np.bool_]
    origin: tuple[int, int]
    lens: Lens
    up: Vector
    sensor_height: float | None
    track: int
    frame: int
    time_s: float

    def rays(self) -> NDArray[np.float32]:
        """The crop's (rows, columns, 2) part of the lens's ray table."""
        (column, row), (rows, columns) = self.origin, self.depth_mm.shape
        return self.lens.rays()[row : row + rows, column : column + columns]

    def points(self) -> NDArray[np.float32]:
        """The body's (n, 3) points in metres, in the row-major order of their pixels."""
        on_body = self.depth_mm > 0
        z = self.depth_mm[on_body].astype(np.float32)[:, None] / np.float32(1000)
        return np.hstack([self.rays()[on_body] * z, z])
