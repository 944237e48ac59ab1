"""The patch of floor where the subject stands, so that onlookers change nothing."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from capture.cloud import BodyCloud
from capture.errors import InputError
from capture.frame import level_axes


def floor_position(cloud: BodyCloud) -> tuple[float, float]:
    """How far to the right of the sensor, and ahead of it, a body is: metres along the floor."""
    right, _, ahead = (level_axes(cloud.up) @ cloud.centroid()).tolist()
    return right, ahead


@dataclass(frozen=True)
class Zone:
    """A rectangle on the floor, in metres from the sensor."""

    near_m: float = 1.0
    far_m: float = 3.5
    left_m: float = -0.6
    right_m: float = 0.6

    def __post_init__(self) -> None:
        if not (
            0 <= self.near_m < self.far_m < math.inf and -math.inf < self.left_m < self.right_m < math.inf
        ):
            raise InputError("A zone needs 0 <= near < far and left < right, in metres from the sensor.")

    def contains(self, cloud: BodyCloud) -> bool:
        return self._remoteness(cloud)[0] == 0

    def occupants(self, clouds: Iterable[BodyCloud]) -> list[BodyCloud]:
        """The bodies inside, the one nearest to the middle first."""
        return self.nearest_first(filter(self.contains, clouds))

    def nearest_first(self, clouds: Iterable[BodyCloud]) -> list[BodyCloud]:
        return sorted(clouds, key=self._remoteness)

    def _remoteness(self, cloud: BodyCloud) -> tuple[float, float]:
        """The distance from the zone, and from its middle."""
        right, ahead = floor_position(cloud)
        beside = max(self.left_m - right, right - self.right_m, 0.0)
        beyond = max(self.near_m - ahead, ahead - self.far_m, 0.0)
        middle = (self.left_m + self.right_m) / 2, (self.near_m + self.far_m) / 2
        return math.hypot(beside, beyond), math.dist((right, ahead), middle)


DEFAULT_ZONE = Zone()


def main_body(clouds: Iterable[BodyCloud], zone: Zone = DEFAULT_ZONE) -> BodyCloud | None:
    """The body nearest to the middle of the zone or, with nobody inside, the one nearest to the zone.

    Where an onlooker must never stand in for an absent subject, use `zone.occupants` instead.
    """
    return next(iter(zone.nearest_first(clouds)), None)
