"""One sensor's tracks, and the events that say who arrived, who they are, and when they left."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from bodyprint.core.events import Event, TrackState
from fitting.fit import BodyFit
from fitting.hints import POOR_FIT
from matching.decision import Decision
from matching.matcher import Matcher
from matching.sighting import Sighting
from matching.track import Track
from matching.verdict import LEAD

RECALL_S = 3.0  # for which a named body may come back as a new track
_POOR_FITS_TO_ARRIVE = 3  # furniture passes for a poor fit now and then, but not for long
_SHARED_NAME = "another body in view has as good a claim to the name"


@dataclass
class _Reported:
    """A track, and what has been said of it."""

    track: Track
    arrived: bool = False
    is_hidden: bool = False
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
        self._ended: list[tuple[float, Sighting]] = []
        self._time_s = 0.0

    def __getitem__(self, number: int) -> Track:
        return self._tracks[number].track

    def sightings(self) -> list[Sighting]:
        return [each.track.sighting for each in self._tracks.values()]

    def people(self) -> list[int]:
        """The tracks that have arrived."""
        return [number for number, each in self._tracks.items() if each.arrived]

    def claims_a_name(self, number: int) -> bool:
        """Whether the track has a name, or may yet earn one back."""
        return number in self._tracks and bool(self[number].named_sightings())

    def update(
        self,
        time_s: float,
        fits: Iterable[BodyFit],
        running: Collection[int],
        hidden: Collection[int] = (),
        resting: Collection[int] = (),
    ) -> list[Event]:
        """Gives each fit to its track, and ends the tracks that are no longer `running`.

        The frame showed nothing of the `hidden` ones, and the `resting` ones were not due for a fit.
        """
        self._time_s, fitted = round(time_s, 6), {fit.cloud.track: fit for fit in fits}
        events = self._end([number for number in self._tracks if number not in running])
        self._ended = [(at, each) for at, each in self._ended if 0 <= self._time_s - at <= RECALL_S]
        for number, each in self._tracks.items():
            each.poor_fits *= number in fitted or number in resting
            each.is_hidden = number in hidden
            each.track.hide() if each.is_hidden else each.track.see(time_s, is_resting=number in resting)
        for number, fit in fitted.items():
            each = self._tracks[number] = self._tracks.get(number) or _Reported(self._new_track())
            each.track.add(fit)
            each.poor_fits += 1
            if not each.arrived and (fit.hint != POOR_FIT or each.poor_fits >= _POOR_FITS_TO_ARRIVE):
                each.arrived = True
                events.append(Event("arrived", self._sensor, number, self._time_s))
        return events

    def decide(self, fits: Iterable[BodyFit]) -> list[Event]:
        """Call after each `update`, with the same fits."""
        events = []
        for number in (fit.cloud.track for fit in fits):
            if self._matcher and self._tracks[number].arrived:
                events += self._note(number, self._matcher.follow(self[number]))
        return events + self._renamed()

    def name(self, number: int, name: str) -> list[Event]:
        """For a person who has proved who they are in another way."""
        if number not in self.people():
            return []
        held = [sighting for each in self._tracks.values() for sighting in each.track.named_sightings()]
        for sighting in (*held, *(sighting for _, sighting in self._ended)):
            sighting.name = None if sighting.name == name else sighting.name
        self[number].set_name(name)
        self._tracks[number].name = None  # every proof is announced
        return self._renamed()

    def has_state(self, number: int) -> bool:
        return number in self._tracks and self[number].evidence.last_fit is not None

    def state(self, fit: BodyFit) -> TrackState:
        """Of the latest fit of a track. The scores are fresh; the threshold is the last one applied."""
        assert self._matcher
        number = fit.cloud.track
        each, evidence = self._tracks[number], self[number].evidence
        now, latest = self._matcher.identify(evidence, explain=False), each.latest
        scores = (
            [(candidate.name, candidate.score) for candidate in now.candidates],
            each.threshold or now.threshold,
            evidence.estimate().coefficients.astype("<f4").tobytes(),
        )
        if each.name:
            return TrackState(number, "named", each.name, *scores)
        if latest and latest.decision == "retry" and (fit.hint or latest.candidates):
            return TrackState(number, "hint", latest.reason, *scores)
        return TrackState(number, "unknown" if each.decided else "looking", "", *scores)

    def close(self) -> list[Event]:
        """Ends every track, at the time of the last frame."""
        return self._end(list(self._tracks))

    def _new_track(self) -> Track:
        hidden = [each.track for each in self._tracks.values() if each.is_hidden]
        earlier = [each for _, each in self._ended] + [s for track in hidden for s in track.named_sightings()]
        return Track(earlier, self._matcher.has_rival) if self._matcher else Track(earlier)

    def _end(self, numbers: list[int]) -> list[Event]:
        events = []
        for number in numbers:
            if (each := self._tracks[number]).arrived:
                if self._matcher and not each.decided:
                    decision = self._matcher.identify(each.track.evidence)
                    if all(other.name != decision.name for other in self._tracks.values() if other.name):
                        each.track.set_name(decision.name, decision.score)
                        events += self._note(number, decision) + self._rename(number, decision.name)
                events.append(Event("left", self._sensor, number, self._time_s, each.name))
            recalled = [sighting for _, sighting in self._ended]
            self._ended += [(self._time_s, s) for s in each.track.named_sightings() if s not in recalled]
            del self._tracks[number]
        return events

    def _note(self, number: int, decision: Decision | None) -> list[Event]:
        """Reports a hint, or a first `unknown`. Names are left to `_renamed`."""
        each, about = self._tracks[number], (self._sensor, number, self._time_s)
        if decision is None:
            return []
        each.latest, each.threshold = decision, decision.threshold or each.threshold
        if decision.decision == "retry":
            repeated, each.hint = each.hint == decision.reason, decision.reason
            return [] if repeated else [Event("hint", *about, reason=decision.reason)]
        if decision.name or each.track.name or (each.decided and not each.name):
            return []
        each.decided, each.name = True, None
        return [Event("unknown", *about, score=decision.score, reason=decision.reason)]

    def _renamed(self) -> list[Event]:
        """One name is on one body at a time. Losses come first, so that this holds after every event."""
        claimants = defaultdict[str, list[int]](list)
        for number in self.people():
            if name := self[number].name:
                claimants[name].append(number)
        names = {self._holder(name, numbers): name for name, numbers in claimants.items()}
        losses = [
            (n, None) for n in self.people() if n not in names or self._tracks[n].name not in (None, names[n])
        ]
        gains = [(number, name) for number, name in names.items() if number is not None]
        return [event for change in (*losses, *gains) for event in self._rename(*change)]

    def _holder(self, name: str, numbers: list[int]) -> int | None:
        """A body in view outranks a hidden one, and a proved name a provisional one. Then scores count."""

        def rank(number: int) -> tuple[bool, bool]:
            return not self._tracks[number].is_hidden, self[number].sighting.name == name

        best = [number for number in numbers if rank(number) == max(map(rank, numbers))]
        if len(best) == 1 or not self._matcher:
            return best[0] if len(best) == 1 else None
        *_, (second, _), (first, number) = sorted(
            (self._matcher.score(name, self[n].evidence), n) for n in best
        )
        return number if first - second >= LEAD / (1 + (self._tracks[number].name == name)) else None

    def _rename(self, number: int, name: str | None) -> list[Event]:
        each, about = self._tracks[number], (self._sensor, number, self._time_s)
        if name == each.name and (each.decided or not each.track.name):
            return []
        is_shared = each.track.name and each.name in (None, each.track.name)
        each.decided, each.name = True, name
        if name:
            return [Event("identified", *about, name, each.track.sighting.score)]
        return [Event("unknown", *about, reason=_SHARED_NAME if is_shared else each.track.loss)]
