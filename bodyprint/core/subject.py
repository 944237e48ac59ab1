"""The one person that a source is about, among whoever else is in view."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from bodyprint.core.pipeline import Pipeline, Selection
from capture.cloud import BodyCloud
from capture.errors import InputError
from capture.frame import DepthFrame
from capture.misscale import scale_hint
from capture.orientation import turn_advice
from capture.sources import Source, SourceOptions
from capture.zone import Zone
from fitting.fit import BodyFit
from matching.coverage import Guide
from matching.decision import Decision
from matching.enrolment import check_alone, make_enrolment
from matching.evidence import Evidence
from matching.gallery.records import Enrolment
from matching.sighting import Sighting
from matching.verdict import NOBODY

if TYPE_CHECKING:
    from fitting.scans.fit import ScanFit

type Progress = Callable[[int, int | None, str | None], None]
"""Called after each frame with the work done, the work in all if that is known, and advice for the person."""

_THOROUGH_FRAMES = 150  # of each main body, before it may rest. Fewer cost real owners their match.
_KEPT = 5  # of those who have left, so that memory stays flat
_STEP_IN = "stand in front of the sensor, about 2.3 m away"
_ONE_AT_A_TIME = "one person at a time in front of the sensor"


@dataclass(frozen=True)
class Subject:
    """`rivals` are the other main bodies. `absence` says why `evidence` is empty, if it is.

    For a `scan`, the evidence is of its synthetic views.
    """

    evidence: Evidence
    rivals: list[Sighting]
    absence: str | None = None
    scan: ScanFit | None = None

    def explained(self, decision: Decision) -> Decision:
        return replace(decision, reason=self.absence) if self.absence else decision

    def one_body(self) -> Evidence:
        if self.absence:
            raise InputError(self.absence)
        check_alone(self.evidence, self.rivals)
        return self.evidence

    def enrolment(self) -> Enrolment:
        evidence = self.one_body()
        if self.scan is None:
            return make_enrolment(evidence)
        from matching.scans import scan_enrolment

        return scan_enrolment(self.scan, self.evidence)


@dataclass(order=True)
class _Prominence:
    """Of the frames in which a body was the only one that counted."""

    entered_zone: bool = False
    usable_frames: int = 0
    frames: int = 0

    def add(self, other: _Prominence) -> None:
        self.entered_zone |= other.entered_zone
        self.usable_frames += other.usable_frames
        self.frames += other.frames


def scan_subject(source: Path | str, options: SourceOptions) -> Subject:
    from bodyprint.core.scans import analyse_scan
    from fitting.scans.search import NO_BODY
    from matching.scans import scan_evidence

    evidence = scan_evidence(fit := analyse_scan(source, options))
    return Subject(evidence, [], None if evidence.last_fit else NO_BODY, fit)


def selection(zone: Zone, live: bool, alone: bool = False) -> Selection:
    """Live, those in the zone. In a file the main body or, with `alone`, all who have as good a claim."""

    def select(clouds: list[BodyCloud]) -> list[list[BodyCloud]]:
        if not (live or alone):
            return [[cloud] for cloud in zone.nearest_first(clouds)]
        inside = zone.occupants(clouds)
        return [inside] if live else [inside, [cloud for cloud in clouds if cloud not in inside]]

    return select


def find_subject(
    source: Source, zone: Zone, live_frames: int = 0, progress: Progress | None = None, alone: bool = False
) -> Subject:
    """The body that was seen best. A live source is left as soon as one has `live_frames` usable views or, if
    they are to be `alone` for an enrolment, has been guided through it.
    """
    pipeline, select = Pipeline(), selection(zone, source.live, alone)
    seen: dict[Sighting, _Prominence] = {}
    crowded, frame = False, None
    guide, guided = Guide(), None
    fits: list[BodyFit] = []
    is_new = False
    for count, frame in enumerate(source, 1):
        observation = pipeline.step(frame, select, thorough=alone or source.live or is_new)
        fits = fits if observation.sample.resting else observation.fits  # time at rest is time in view
        crowded, is_new = crowded or len(fits) > 1, False
        advice: str | None = _ONE_AT_A_TIME if fits else _STEP_IN
        present = pipeline.tracks.sightings()
        for sighting in [each for each in seen if each.successor]:
            seen.setdefault(sighting.latest(), _Prominence()).add(seen.pop(sighting))
        if len(fits) == 1:
            [fit] = fits
            body = seen.setdefault(pipeline.tracks[fit.cloud.track].sighting, _Prominence())
            body.add(_Prominence(zone.contains(fit.cloud), fit.hint is None, 1))
            advice, is_new = fit.hint, body.frames < _THOROUGH_FRAMES
            if source.live and alone:
                sighting = pipeline.tracks[fit.cloud.track].sighting
                if guided is None or (guided.latest() is not sighting and not guide.has_stood):
                    guide, guided = Guide(), sighting
                guide.see(fit, guided.latest().evidence)
                advice = fit.hint or (guide.step and f"{guide.step} ({guide.summary()})")
        for sighting in sorted((each for each in seen if each not in present), key=seen.__getitem__)[:-_KEPT]:
            del seen[sighting]
        usable = max((seen[each].usable_frames for each in present if each in seen), default=0)
        done, total = (round(100 * guide.progress), 100) if alone else (usable, live_frames)
        if progress:
            progress(*((done, total, advice) if source.live else (count, source.frame_count, None)))
        if source.live and done >= total:
            break
    if pipeline.orientation.turn and not any(each.usable_frames for each in seen.values()):
        return Subject(Evidence(), [], turn_advice(pipeline.orientation.turn))
    if not seen:
        return Subject(Evidence(), [], _why_nobody(source, frame, crowded))
    *others, best = sorted(seen, key=seen.__getitem__)
    rivals = [other for other in others if seen[other].entered_zone == seen[best].entered_zone]
    return Subject(best.evidence, rivals)


def _why_nobody(source: Source, frame: DepthFrame | None, crowded: bool) -> str:
    if source.live:
        return "nobody stood alone in the zone"
    if crowded:
        return "no clear subject: several people are in view. Choose one with --zone."
    advice = frame and scale_hint(frame)
    return f"{NOBODY}. {advice}" if advice else NOBODY
