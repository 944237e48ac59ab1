"""One frame, decoded and ready to be drawn."""

from dataclasses import dataclass

import numpy as np

from bodyprint.events import Standing
from bodyprint.processes.fit_bytes import decode_fit
from bodyprint.processes.messages import Scene
from bodyprint.viewer import palette
from capture.zone import Zone, main_body
from fitting.fit import BodyFit
from fitting.kinematics import F32


@dataclass(frozen=True, eq=False)
class Figure:
    """One person in one frame."""

    fit: BodyFit
    standing: Standing

    @property
    def caption(self) -> str:
        return self.standing.text or {"unknown": "unknown"}.get(self.standing.state, "looking…")

    @property
    def colour(self) -> palette.Colour:
        return palette.OF_STATE[self.standing.state]

    @property
    def coefficients(self) -> F32:
        return np.frombuffer(self.standing.coefficients, "<f4")


@dataclass(frozen=True, eq=False)
class Moment:
    scene: Scene
    figures: list[Figure]

    @classmethod
    def of(cls, scene: Scene, standings: list[Standing] | None = None) -> Moment:
        pairs = zip(scene.fits, scene.standings if standings is None else standings, strict=True)
        return cls(scene, [Figure(decode_fit(data), standing) for data, standing in pairs])

    def focus(self, zone: Zone) -> Figure | None:
        """Whom the charts are about."""
        cloud = main_body([figure.fit.cloud for figure in self.figures], zone)
        return next((figure for figure in self.figures if figure.fit.cloud is cloud), None)

    def inside(self, zone: Zone) -> list[Figure]:
        return [figure for figure in self.figures if zone.contains(figure.fit.cloud)]

    @property
    def latency_ms(self) -> float:
        """A replay runs ahead and keeps its queues full, so there only the work counts."""
        stamp = self.scene.stamp
        return (
            1000 * (self.scene.finished_at - stamp.captured_at)
            if stamp.live
            else sum(self.scene.picture.work_ms)
        )


def fit_of(scene: Scene, track: int) -> BodyFit | None:
    pairs = zip(scene.fits, scene.standings, strict=True)
    return next((decode_fit(data) for data, standing in pairs if standing.track == track), None)
