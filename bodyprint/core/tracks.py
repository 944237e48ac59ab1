"""One sensor's tracks, and the events that say who arrived, who they are, and when they left."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from bodyprint.core.events import Event, TrackState
from fitting.fit import BodyFit
from fitting.hints import POOR_FIT
from matching.decision import Decision
from matching.evidence import Evidence
from matching.matcher import Matcher
from matching.track import Track

_POOR_FITS_TO_ARRIVE = 3  # furniture passes for a poor fit now and then, but not for long


@dataclass
class _Reported:
    """A track, and what has been said of it."""

    track: Track = field(default_factory=Track)
    arrived: bool = False
    poor_fits: int = 0  # in a row, before arriving
    decided: bool = False
    name: str | None = None
    hint: str | None = None
    latest: Decision | None = None
    threshold: float | None = None


class Tracks:
    """Reports only what has changed. Without a `matcher`, it searches no gallery."""

    def __init__(self, sensor: str, matcher: Matcher | None = None) -> None:
        self._sensor, self._matcher = sensor, matcher
        self._tracks: dict[int, _Reported] = {}
        self._time_s = 0.0

    def __getitem__(self, number: int) -> Track:
        return self._tracks[number].track

    def evidence(self) -> list[Evidence]:
        return [each.track.evidence for each in self._tracks.values()]

    def people(self) -> list[int]:
        """The tracks that have arrived."""
        return [number for number, each in self._tracks.items() if each.arrived]

    def update(self, time_s: float, fits: Iterable[BodyFit], running: Collection[int]) -> list[Event]:
        """Gives each fit to its track, and ends the tracks that are no longer `running`."""
        self._time_s, fitted = round(time_s, 6), {fit.cloud.track: fit for fit in fits}
        events = self._end([number for number in self._tracks if number not in running])
        for number, each in self._tracks.items():
            each.poor_fits *= number in fitted
        for number, fit in fitted.items():
            each = self._tracks[number] = self._tracks.get(number) or _Reported()
            each.track.add(fit)
            each.poor_fits += 1
            if not each.arrived and (fit.hint != POOR_FIT or each.poor_fits >= _POOR_FITS_TO_ARRIVE):
                each.arrived = True
                events.append(Event("arrived", self._sensor, number, self._time_s))
        return events

    def decide(self, fits: Iterable[BodyFit]) -> list[Event]:
        """About the tracks that `update` has just given these fits."""
        events = []
        for number in (fit.cloud.track for fit in fits):
            if self._matcher and self._tracks[number].arrived:
                events += self._report(number, self._matcher.follow(self[number]))
        return events

    def name(self, number: int, name: str) -> list[Event]:
        """For a person who has proved who they are in another way."""
        if number not in self.people():
            return []
        self._tracks[number].name = name
        return [Event("identified", self._sensor, number, self._time_s, name)]

    def state(self, fit: BodyFit) -> TrackState:
        """Of the latest fit of a track. The scores are fresh; the threshold is the last one applied."""
        assert self._matcher
        number = fit.cloud.track
        each, evidence = self._tracks[number], self[number].evidence
        now, latest = self._matcher.identify(evidence), each.latest
        pooled = evidence.estimate() if evidence.last_fit else fit  # another body empties it
        scores = (
            [(candidate.name, candidate.score) for candidate in now.candidates],
            each.threshold or now.threshold,
            pooled.coefficients.astype("<f4").tobytes(),
        )
        if each.name:
            return TrackState(number, "named", each.name, *scores)
        if latest and latest.decision == "retry" and (fit.hint or latest.candidates):
            return TrackState(number, "hint", latest.reason, *scores)
        return TrackState(number, "unknown" if each.decided else "looking", "", *scores)

    def close(self) -> list[Event]:
        """Ends every track, at the time of the last frame."""
        return self._end(list(self._tracks))

    def _end(self, numbers: list[int]) -> list[Event]:
        events = []
        for number in numbers:
            if (each := self._tracks[number]).arrived:
                if self._matcher and not each.decided:
                    events += self._report(number, self._matcher.identify(each.track.evidence))
                events.append(Event("left", self._sensor, number, self._time_s, each.name))
            del self._tracks[number]
        return events

    def _report(self, number: int, decision: Decision | None) -> list[Event]:
        each, about = self._tracks[number], (self._sensor, number, self._time_s)
        if decision is None:
            return []
        each.latest, each.threshold = decision, decision.threshold or each.threshold
        if decision.decision == "retry":
            repeated, each.hint = each.hint == decision.reason, decision.reason
            return [] if repeated else [Event("hint", *about, reason=decision.reason)]
        if each.decided and each.name == decision.name:
            return []
        each.decided, each.name = True, decision.name
        if decision.decision == "match":
            return [Event("identified", *about, decision.name, decision.score)]
        return [Event("unknown", *about, score=decision.score, reason=decision.reason)]
