"""The whole algorithm. The three processes run these same steps, with a socket between the stages."""

from collections.abc import Callable
from dataclasses import dataclass

from bodyprint.core.events import Event
from bodyprint.core.tracks import Tracks
from capture.cloud import BodyCloud
from capture.frame import DepthFrame
from capture.orientation import OrientationWatch
from capture.schedule import Sample, Schedule
from fitting.fit import BodyFit
from fitting.fitter import Fitter
from matching.matcher import Matcher

type Selection = Callable[[list[BodyCloud]], list[list[BodyCloud]]]
"""Which of a frame's bodies to fit, as groups in order of preference. The first that has a person counts."""


@dataclass(frozen=True)
class Observation:
    frame: DepthFrame
    sample: Sample
    fits: list[BodyFit]
    events: list[Event]


def everybody(clouds: list[BodyCloud]) -> list[list[BodyCloud]]:
    return [clouds]


class Pipeline:
    """For one source. With a `matcher` it names people as they come."""

    def __init__(self, sensor: str = "", matcher: Matcher | None = None) -> None:
        self._schedule, self._fitter, self.tracks = Schedule(), Fitter(), Tracks(sensor, matcher)
        self.orientation = OrientationWatch()

    def step(
        self,
        frame: DepthFrame,
        select: Selection = everybody,
        only_furniture: bool = False,
        thorough: bool = False,
    ) -> Observation:
        """Segment, fit, update each track, decide. With `thorough`, no body rests."""
        sample = self._schedule.step(frame, only_furniture, thorough, together=select is not everybody)
        if not sample.resting:
            self.orientation.see(frame, sample.clouds)
        fits: list[BodyFit] = []
        for group in select(sample.clouds):
            if fits := self._fitter.step(group, sample.running):
                break
        events = self.tracks.update(frame.time_s, fits, sample.running, sample.hidden, sample.resting)
        events += self.tracks.decide(fits)
        return Observation(frame, sample, fits, events)
