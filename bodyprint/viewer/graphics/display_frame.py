"""One frame, decoded and ready to be drawn."""

from dataclasses import dataclass

import numpy as np

from bodyprint.core.events import TrackState
from bodyprint.processes.fit_bytes import decode_fit
from bodyprint.processes.messages import Scene
from bodyprint.viewer.graphics import palette
from capture.arrays import F32
from capture.zone import Zone, main_body
from fitting.fit import BodyFit


@dataclass(frozen=True, eq=False)
class DisplayBody:
    """One person in one frame."""

    fit: BodyFit
    state: TrackState

    @property
    def caption(self) -> str:
        return self.state.text or {"unknown": "unknown"}.get(self.state.state, "looking…")

    @property
    def colour(self) -> palette.Colour:
        return palette.OF_STATE[self.state.state]

    @property
    def is_measurable(self) -> bool:
        return self.fit.hint is None or self.state.state == "named"

    @property
    def coefficients(self) -> F32:
        return np.frombuffer(self.state.coefficients, "<f4")


@dataclass(frozen=True, eq=False)
class DisplayFrame:
    scene: Scene
    bodies: list[DisplayBody]

    @classmethod
    def of(cls, scene: Scene, states: list[TrackState] | None = None) -> DisplayFrame:
        pairs = zip(scene.fits, scene.states if states is None else states, strict=True)
        return cls(scene, [DisplayBody(decode_fit(data), state) for data, state in pairs])

    def focus(self, zone: Zone) -> DisplayBody | None:
        """Whom the charts are about."""
        cloud = main_body([body.fit.cloud for body in self.bodies], zone)
        return next((body for body in self.bodies if body.fit.cloud is cloud), None)

    def inside(self, zone: Zone) -> list[DisplayBody]:
        return [body for body in self.bodies if zone.contains(body.fit.cloud)]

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
    pairs = zip(scene.fits, scene.states, strict=True)
    return next((decode_fit(data) for data, state in pairs if state.track == track), None)
