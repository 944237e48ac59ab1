"""The one person that a source is about, among whoever else is in view."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from capture.cloud import BodyCloud
from capture.segmenter import Segmenter
from capture.sources import Source
from capture.zone import Zone, main_body
from fitting.fit import BodyFit
from fitting.fitter import Fitter
from matching.evidence import Evidence

Progress = Callable[[int, int | None, str | None], None]
"""Called after each frame with the work done, the work in all if that is known, and advice for the person."""

_STEP_IN = "stand in front of the sensor, about 2.3 m away"
_ONE_AT_A_TIME = "one person at a time in front of the sensor"


@dataclass(frozen=True)
class Sighting:
    """One frame: the subject's fit, or None with the reason in `advice`, and the tracks that have ended."""

    fit: BodyFit | None
    advice: str | None
    ended: list[int]


@dataclass
class _Track:
    evidence: Evidence = field(default_factory=Evidence)
    frames: int = 0
    entered_zone: bool = False

    def add(self, fit: BodyFit, zone: Zone) -> None:
        self.evidence.add(fit)
        self.frames += 1
        self.entered_zone = self.entered_zone or zone.contains(fit.cloud)

    def prominence(self) -> tuple[bool, int, int]:
        return self.entered_zone, self.evidence.usable_frames, self.frames


def sightings(source: Source, zone: Zone, fitter: Fitter) -> Iterator[Sighting]:
    """Fits each frame's main body. Live, where anybody may wander by, it must be alone in the zone."""
    segmenter, tracks = Segmenter(), set[int]()
    for frame in source:
        clouds, ended = segmenter.step(frame), segmenter.ended_tracks()
        begun = {cloud.track for cloud in clouds} - tracks
        for track in begun.union(ended):  # the fitter may remember the same number from another source
            fitter.forget(track)
        tracks = (tracks | begun).difference(ended)
        if source.live:
            fits = [fit for cloud in zone.occupants(clouds) if (fit := fitter.track(cloud))]
        else:
            fits = _main_person(clouds, zone, fitter)
        if len(fits) == 1:
            yield Sighting(fits[0], fits[0].hint, ended)
        else:
            yield Sighting(None, _ONE_AT_A_TIME if fits else _STEP_IN, ended)


def find_subject(
    source: Source, zone: Zone, fitter: Fitter, live_frames: int, progress: Progress | None
) -> Evidence:
    """The evidence of the track that was seen best, which is empty if there was nobody.

    A live source is left as soon as one track has `live_frames` usable views.
    """
    present = defaultdict[int, _Track](_Track)
    departed: list[_Track] = []  # only the most prominent, so that memory stays flat
    for count, sighting in enumerate(sightings(source, zone, fitter), 1):
        departed += [present.pop(track) for track in sighting.ended if track in present]
        departed = sorted(departed, key=_Track.prominence)[-1:]
        if fit := sighting.fit:
            present[fit.cloud.track].add(fit, zone)
        usable = max((subject.evidence.usable_frames for subject in present.values()), default=0)
        if progress and source.live:
            progress(usable, live_frames, sighting.advice)
        elif progress:
            progress(count, source.frame_count, None)
        if source.live and usable >= live_frames:
            break
    return max([*departed, *present.values()], key=_Track.prominence, default=_Track()).evidence


def _main_person(clouds: list[BodyCloud], zone: Zone, fitter: Fitter) -> list[BodyFit]:
    while cloud := main_body(clouds, zone):
        if fit := fitter.track(cloud):
            return [fit]
        clouds.remove(cloud)
    return []
