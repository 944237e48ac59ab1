"""The whole algorithm. The three processes run these same steps, with a socket between the stages."""

from collections.abc import Callable
from dataclasses import dataclass

from bodyprint.core.events import Event
from bodyprint.core.tracks import Tracks
from capture.cloud import BodyCloud, hidden_tracks
from capture.frame import DepthFrame
from capture.orientation import OrientationWatch
from capture.segmenter import Segmenter
from fitting.fit import BodyFit
from fitting.fitter import Fitter
from matching.matcher import Matcher

type Selection = Callable[[list[BodyCloud]], list[list[BodyCloud]]]
"""Which of a frame's bodies to fit, as groups in order of preference. The first that has a person counts."""


@dataclass(frozen=True)
class Observation:
    frame: DepthFrame
    clouds: list[BodyCloud]
    fits: list[BodyFit]
    events: list[Event]
    running: list[int]  # the tracks that have not ended


def everybody(clouds: list[BodyCloud]) -> list[list[BodyCloud]]:
    return [clouds]


class Pipeline:
    """For one source. With a `matcher` it names people as they come."""

    def __init__(self, sensor: str = "", matcher: Matcher | None = None) -> None:
        self._segmenter, self._fitter, self.tracks = Segmenter(), Fitter(), Tracks(sensor, matcher)
        self.orientation = OrientationWatch()

    def step(
        self, frame: DepthFrame, select: Selection = everybody, only_furniture: bool = False
    ) -> Observation:
        """Segment, fit, update each track, decide."""
        clouds = self._segmenter.step(frame, only_furniture)
        self.orientation.see(frame, clouds)
        running = self._segmenter.running_tracks()
        fits: list[BodyFit] = []
        for group in select(clouds):
            if fits := self._fitter.step(group, running):
                break
        events = self.tracks.update(frame.time_s, fits, running, hidden_tracks(running, clouds))
        events += self.tracks.decide(fits)
        return Observation(frame, clouds, fits, events, running)
