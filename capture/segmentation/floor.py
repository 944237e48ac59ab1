"""The floor: the largest level plane that has next to nothing beneath it."""

import math
from dataclasses import dataclass

import numpy as np

from capture.frame import UPRIGHT, Vector
from capture.segmentation.grid import Array, Grid, Image
from capture.segmentation.planes import find_patches

_PATCH_RADIUS_M = 0.03
_MAX_TILT_DEGREES, _MAX_IMU_ERROR_DEGREES, _NORMAL_NOISE_DEGREES = 55, 10, 20
_SENSOR_HEIGHT_M = (0.25, 3.5)
_MIN_AREA_M2 = 0.25
_SUNKEN_M = 0.12
_MAX_SUNKEN_SHARE = 0.1  # a polished floor mirrors a little of the room
_PROPOSALS = 24


@dataclass(frozen=True)
class Floor:
    """A point's height is `up . point + sensor_height`. `roughness` is the floor's own scatter, in metres."""

    up: Vector
    sensor_height: float
    roughness: float

    @property
    def band(self) -> float:
        """Whatever is lower than this could be floor."""
        return 0.03 + 3 * self.roughness

    def plane(self) -> Array:
        return np.array([-part / self.sensor_height for part in self.up])


def find_floor(z: Image, grid: Grid, gravity_up: Vector | None, previous: Floor | None) -> Floor | None:
    """The `previous` floor stands while it is hidden, until the scene or the IMU contradicts it.

    A floor that is in view outranks a gravity under which there is none.
    """
    if gravity_up := plausible(gravity_up):
        floor = _floor_under(z, grid, gravity_up, previous)
        if floor or abs(gravity_up[0]) > abs(gravity_up[1]):  # on its side, a wall would pass for the floor
            return floor
    return _floor_under(z, grid, None, previous)


def plausible(gravity_up: Vector | None) -> Vector | None:
    """A sensor that looked straight down or up would see nobody, so such a reading is a placeholder."""
    return gravity_up if gravity_up and abs(gravity_up[2]) < _cos(15) else None


def _floor_under(z: Image, grid: Grid, gravity_up: Vector | None, previous: Floor | None) -> Floor | None:
    expected = np.array(gravity_up or UPRIGHT)
    max_degrees = _MAX_IMU_ERROR_DEGREES if gravity_up else _MAX_TILT_DEGREES
    foreground = find_patches(z, grid, _PATCH_RADIUS_M)
    level = foreground.where(foreground.normals @ -expected > _cos(max_degrees + _NORMAL_NOISE_DEGREES))

    def are_possible(planes: Array) -> Array:
        """1 for a plane with nothing beneath it, falling to 0 for one that cannot be the floor."""
        heights = 1 / np.linalg.norm(planes, axis=1)
        sunken = (foreground.points @ planes.T - 1) * heights > _SUNKEN_M
        share = sunken.sum(axis=0) / max(1, len(foreground))
        is_level = planes @ -expected * heights > _cos(max_degrees)
        in_range = (heights > _SENSOR_HEIGHT_M[0]) & (heights < _SENSOR_HEIGHT_M[1])
        return np.asarray(is_level * in_range * np.maximum(0, 1 - share / _MAX_SUNKEN_SHARE))

    known = [previous.plane()] if previous else []
    if len(level):
        planes, areas = level.propose(_PROPOSALS, known)
        scores = (areas > _MIN_AREA_M2) * areas * are_possible(planes) ** 2
        if scores.any():
            plane = planes[scores.argmax()]
            height = float(1 / np.linalg.norm(plane))
            x, y, forward = (-plane * height).tolist()
            return Floor((x, y, forward), height, level.where(level.on(plane)).scatter(plane))
    return previous if known and are_possible(np.array(known))[0] else None


def _cos(degrees: float) -> float:
    return math.cos(math.radians(degrees))
