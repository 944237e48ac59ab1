"""The login service's capture and fitting: who is in the zone, and who has come and gone."""

from dataclasses import dataclass

from bodyprint.events import Event, EventKind
from capture.frame import DepthFrame
from capture.segmenter import Segmenter
from capture.zone import Zone
from fitting.fit import BodyFit
from fitting.fitter import Fitter


@dataclass(frozen=True)
class Scene:
    """`people` are the fits in the zone. `bodies` also counts those there that are too hidden to fit."""

    time_s: float
    people: list[BodyFit]
    bodies: int


class Lookout:
    """Between attempts a track is fitted only until it proves to be a person, and never matched."""

    def __init__(self, sensor: str, zone: Zone, fitter: Fitter) -> None:
        self._sensor, self._zone, self._fitter, self._segmenter = sensor, zone, fitter, Segmenter()
        self._seen: set[int] = set()
        self._names: dict[int, str | None] = {}
        self._events: list[Event] = []
        self._time_s = 0.0

    def step(self, frame: DepthFrame, attentive: bool) -> Scene:
        """The scene has `people` only while `attentive`."""
        clouds = self._segmenter.step(frame, only_furniture=not (attentive or self._names))
        self._time_s = round(frame.time_s, 6)
        self._end(self._segmenter.ended_tracks())
        inside, people = self._zone.occupants(clouds) if attentive else [], []
        for cloud in clouds:
            self._seen.add(cloud.track)
            if (cloud in inside or cloud.track not in self._names) and (fit := self._fitter.track(cloud)):
                if cloud.track not in self._names:
                    self._names[cloud.track] = None
                    self._report("arrived", cloud.track)
                if cloud in inside:
                    people.append(fit)
                else:
                    self._fitter.forget(cloud.track)
        return Scene(frame.time_s, people, len(inside))

    def name(self, track: int, name: str) -> None:
        """The track keeps the name until it ends, wherever the person walks or sits."""
        if track in self._names:
            self._names[track] = name
            self._report("identified", track)

    def forget_shapes(self) -> None:
        for track in self._seen:
            self._fitter.forget(track)

    def close(self) -> None:
        self._end(list(self._seen))

    def take_events(self) -> list[Event]:
        events, self._events = self._events, []
        return events

    def _end(self, tracks: list[int]) -> None:
        for track in tracks:
            self._seen.discard(track)
            self._fitter.forget(track)
            if track in self._names:
                self._report("left", track)
                del self._names[track]

    def _report(self, kind: EventKind, track: int) -> None:
        self._events.append(Event(kind, self._sensor, track, self._time_s, self._names[track]))
