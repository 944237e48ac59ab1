"""Who is in the login zone, in one frame."""

from dataclasses import dataclass
from typing import Self

from bodyprint.core.pipeline import Observation
from capture.zone import Zone
from fitting.fit import BodyFit


@dataclass(frozen=True)
class Occupancy:
    """`people` are the fits in the zone. `bodies` also counts those there that are too hidden to fit."""

    time_s: float
    people: list[BodyFit]
    bodies: int

    @classmethod
    def of(cls, seen: Observation, zone: Zone) -> Self:
        inside = zone.occupants(seen.sample.clouds)
        return cls(
            seen.frame.time_s,
            [fit for cloud in inside for fit in seen.fits if fit.cloud is cloud],
            len(inside),
        )
