"""The one person that a source is about, among whoever else is in view."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from capture.cloud import BodyCloud
from capture.errors import InputError
from capture.frame import DepthFrame
from capture.misscale import scale_hint
from capture.segmenter import Segmenter
from capture.sources import Source
from capture.zone import Zone, main_body
from fitting.fit import BodyFit
from fitting.fitter import Fitter
from matching.decision import Decision
from matching.enrolment import make_enrolment
from matching.evidence import Evidence
from matching.gallery import Enrolment
from matching.scoring import load_metric
from matching.verdict import NOBODY

if TYPE_CHECKING:
    from fitting.scans.fit import ScanFit

type Progress = Callable[[int, int | None, str | None], None]
"""Called after each frame with the work done, the work in all if that is known, and advice for the person."""

_RIVALS = 4
_SAME_PERSON_RATE = 0.01
_STEP_IN = "stand in front of the sensor, about 2.3 m away"
_ONE_AT_A_TIME = "one person at a time in front of the sensor"


@dataclass(frozen=True)
class Sighting:
    """One frame: the subject's fit, or None with the reason in `advice`, and the tracks that have ended."""

    frame: DepthFrame
    fit: BodyFit | None
    advice: str | None
    ended: list[int]


@dataclass(frozen=True)
class Subject:
    """`rivals` are the other main tracks. `absence` says why `evidence` is empty, if it is.

    For a `scan`, the evidence is of its portraits.
    """

    evidence: Evidence
    rivals: list[Evidence]
    absence: str | None = None
    scan: ScanFit | None = None

    def explained(self, decision: Decision) -> Decision:
        return replace(decision, reason=self.absence) if self.absence else decision

    def enrolment(self, fitter: Fitter) -> Enrolment:
        self.require_one_person()
        if self.scan is None:
            return make_enrolment(self.evidence)
        from bodyprint.scans import scan_enrolment

        return scan_enrolment(self.scan, self.evidence, fitter)

    def require_one_person(self) -> None:
        """One person's track may break in two, so only a rival who looks different is a problem."""
        if self.absence:
            raise InputError(self.absence)
        metric, template = load_metric(), self.evidence.estimate().template[None]
        same_person = metric.threshold(_SAME_PERSON_RATE)
        for rival in self.rivals:
            seen_as_well = rival.usable_frames > self.evidence.usable_frames / 2
            if seen_as_well and metric.scores(rival.estimate(), template)[0] < same_person:
                raise InputError(
                    "no clear subject: several people take turns. Choose one with --start and --end."
                )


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


def sightings(source: Source, zone: Zone, fitter: Fitter, alone: bool = False) -> Iterator[Sighting]:
    """Fits each frame's main body. Live or with `alone`, nobody else may have as good a claim."""
    segmenter, tracks = Segmenter(), set[int]()
    for frame in source:
        clouds, ended = segmenter.step(frame), segmenter.ended_tracks()
        begun = {cloud.track for cloud in clouds} - tracks
        for track in begun.union(ended):  # the fitter may remember the same number from another source
            fitter.forget(track)
        tracks = (tracks | begun).difference(ended)
        if source.live:
            fits = _people(zone.occupants(clouds), fitter)
        elif alone:
            inside = zone.occupants(clouds)
            fits = _people(inside, fitter) or _people(
                [cloud for cloud in clouds if cloud not in inside], fitter
            )
        else:
            fits = _main_person(clouds, zone, fitter)
        if len(fits) == 1:
            yield Sighting(frame, fits[0], fits[0].hint, ended)
        else:
            yield Sighting(frame, None, _ONE_AT_A_TIME if fits else _STEP_IN, ended)


def find_subject(
    source: Source,
    zone: Zone,
    fitter: Fitter,
    live_frames: int,
    progress: Progress | None,
    alone: bool = False,
) -> Subject:
    """The track that was seen best.

    A live source is left as soon as one track has `live_frames` usable views.
    """
    present = defaultdict[int, _Track](_Track)
    departed: list[_Track] = []  # only the most prominent, so that memory stays flat
    crowded, frame = False, None
    for count, sighting in enumerate(sightings(source, zone, fitter, alone), 1):
        crowded, frame = crowded or sighting.advice == _ONE_AT_A_TIME, sighting.frame
        departed += [present.pop(track) for track in sighting.ended if track in present]
        departed = sorted(departed, key=_Track.prominence)[-_RIVALS:]
        if fit := sighting.fit:
            present[fit.cloud.track].add(fit, zone)
        usable = max((subject.evidence.usable_frames for subject in present.values()), default=0)
        if progress and source.live:
            progress(usable, live_frames, sighting.advice)
        elif progress:
            progress(count, source.frame_count, None)
        if source.live and usable >= live_frames:
            break
    if not (departed or present):
        return Subject(Evidence(), [], _why_nobody(source, frame, crowded))
    *others, best = sorted([*departed, *present.values()], key=_Track.prominence)
    return Subject(
        best.evidence, [other.evidence for other in others if other.entered_zone == best.entered_zone]
    )


def _why_nobody(source: Source, frame: DepthFrame | None, crowded: bool) -> str:
    if source.live:
        return "nobody stood alone in the zone"
    if crowded:
        return "no clear subject: several people are in view. Choose one with --zone."
    advice = frame and scale_hint(frame)
    return f"{NOBODY}. {advice}" if advice else NOBODY


def _people(clouds: list[BodyCloud], fitter: Fitter) -> list[BodyFit]:
    return [fit for cloud in clouds if (fit := fitter.track(cloud))]


def _main_person(clouds: list[BodyCloud], zone: Zone, fitter: Fitter) -> list[BodyFit]:
    while cloud := main_body(clouds, zone):
        if fit := fitter.track(cloud):
            return [fit]
        clouds.remove(cloud)
    return []
