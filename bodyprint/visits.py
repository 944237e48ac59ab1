"""Fits to events: who arrived, who they are, and when they left."""

from collections.abc import Collection
from dataclasses import dataclass, field

from bodyprint.events import Event, Standing
from fitting.fit import BodyFit
from fitting.hints import POOR_FIT
from matching.decision import Decision
from matching.evidence import Evidence
from matching.matcher import Matcher

_POOR_FITS_TO_ARRIVE = 3  # furniture passes for a poor fit now and then, but not for long


@dataclass
class _Visit:
    evidence: Evidence = field(default_factory=Evidence)
    arrived: bool = False
    poor_fits: int = 0  # in a row, before arriving
    decided: bool = False
    name: str | None = None
    hint: str | None = None
    latest: Decision | None = None
    threshold: float | None = None


class Visits:
    """Follows the tracks of one sensor, and reports only what has changed."""

    def __init__(self, matcher: Matcher, sensor: str) -> None:
        self._matcher, self._sensor = matcher, sensor
        self._visits: dict[int, _Visit] = {}
        self._time_s = 0.0

    def step(self, time_s: float, fits: Collection[BodyFit], tracks: Collection[int]) -> list[Event]:
        """`tracks` are those that have not ended, whether or not this frame shows them."""
        self._time_s = round(time_s, 6)
        fitted = {fit.cloud.track for fit in fits}
        self._visits = {
            track: visit for track, visit in self._visits.items() if visit.arrived or track in fitted
        }
        events = self._leave([track for track in self._visits if track not in tracks])
        for fit in fits:
            track = fit.cloud.track
            visit = self._visits[track] = self._visits.get(track) or _Visit()
            visit.evidence.add(fit)
            if not visit.arrived:
                visit.poor_fits += 1
                if fit.hint == POOR_FIT and visit.poor_fits < _POOR_FITS_TO_ARRIVE:
                    continue
                visit.arrived = True
                events.append(Event("arrived", self._sensor, track, self._time_s))
            events += self._news(track, self._matcher.follow(visit.evidence))
        return events

    def standing(self, fit: BodyFit) -> Standing:
        """Of a fit that the last `step` took. The scores are fresh; the threshold is the last one applied."""
        track = fit.cloud.track
        visit = self._visits[track]
        now, latest = self._matcher.identify(visit.evidence), visit.latest
        pooled = visit.evidence.estimate() if visit.evidence.last_fit else fit  # another body empties it
        evidence = (
            [(candidate.name, candidate.score) for candidate in now.candidates],
            visit.threshold or now.threshold,
            pooled.coefficients.astype("<f4").tobytes(),
        )
        if latest and latest.name:
            return Standing(track, "named", latest.name, *evidence)
        if latest and latest.decision == "retry" and (fit.hint or latest.candidates):
            return Standing(track, "hint", latest.reason, *evidence)
        return Standing(track, "unknown" if visit.decided else "looking", "", *evidence)

    def close(self) -> list[Event]:
        """Ends every track, at the time of the last frame."""
        return self._leave(list(self._visits))

    def _leave(self, tracks: list[int]) -> list[Event]:
        events = []
        for track in tracks:
            if (visit := self._visits[track]).arrived:
                if not visit.decided:
                    events += self._news(track, self._matcher.identify(visit.evidence))
                events.append(Event("left", self._sensor, track, self._time_s, visit.name))
            del self._visits[track]
        return events

    def _news(self, track: int, decision: Decision | None) -> list[Event]:
        visit, about = self._visits[track], (self._sensor, track, self._time_s)
        if decision is None:
            return []
        visit.latest, visit.threshold = decision, decision.threshold or visit.threshold
        if decision.decision == "retry":
            repeated, visit.hint = visit.hint == decision.reason, decision.reason
            return [] if repeated else [Event("hint", *about, reason=decision.reason)]
        if visit.decided and visit.name == decision.name:
            return []
        visit.decided, visit.name = True, decision.name
        if decision.decision == "match":
            return [Event("identified", *about, decision.name, decision.score)]
        return [Event("unknown", *about, score=decision.score, reason=decision.reason)]
