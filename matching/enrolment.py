"""The rules of enrolment, and what the gallery keeps of a track's evidence."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import itemgetter

import numpy as np

from capture.arrays import F32
from capture.errors import InputError
from capture.scan import is_stored_scan
from fitting.body.model import load_model
from fitting.hints import POOR_FIT
from fitting.solver.surface_residuals import heights
from matching.evidence import Evidence
from matching.gallery.index import GalleryIndex
from matching.gallery.records import DRESSED_SCAN, Enrolment, View
from matching.sighting import Sighting
from matching.verdict import NOBODY

_PASSING_FRAMES = 30
_OWN_BODY_RATE = 0.01  # lenient, because a new outfit must get in
_SURE_RATE, _RIVAL_LEAD = 1e-5, 1.0  # one who is surely the name's may have a second name
_LEAST_QUALITY = 0.5
_FORCE = "If it is them, add --force."


@dataclass(frozen=True, eq=False)
class PairedEnrolment(Enrolment):
    """Of a scan without clothes, along with that body `dressed`."""

    dressed: Enrolment = field(kw_only=True)


def gallery_rows(enrolment: Enrolment) -> tuple[Enrolment, ...]:
    return (enrolment, enrolment.dressed) if isinstance(enrolment, PairedEnrolment) else (enrolment,)


def holds_scan(view: View) -> bool:
    return is_stored_scan(view.cloud.removeprefix(DRESSED_SCAN))


def make_enrolment(evidence: Evidence, rivals: Sequence[Sighting] = ()) -> Enrolment:
    """Of one whole person, seen well. `rivals` are the other bodies that the same source showed."""
    enrolment = pooled_enrolment(evidence)
    if max(fit.quality for fit in evidence.views) < _LEAST_QUALITY:
        raise InputError(f"no view is good enough to enrol ({POOR_FIT})")
    if any(_is_somebody_else(rival, evidence) for rival in rivals):
        raise InputError("no clear subject: several people take turns. Choose one with --start and --end.")
    return enrolment


def check_name(name: str, enrolled: Iterable[str]) -> None:
    """A slip of case would split one person in two."""
    enrolled, wanted = list(enrolled), folded(name)
    if name not in enrolled and (alike := [each for each in enrolled if folded(each) == wanted]):
        raise InputError(
            f"'{alike[0]}' is enrolled. Did you mean them? If '{name}' is somebody else, add --force."
        )


def check_body(gallery: GalleryIndex, name: str, enrolments: Sequence[Sequence[F32]]) -> None:
    """Each enrolment, given as its templates, must be like the name's so far, and not more like another's."""
    metric, own = gallery.metric, list(gallery.templates_of(name))
    for number, templates in enumerate(enrolments):
        if own:
            probes = [metric.same_outfit.typical_estimate(each) for each in templates]
            score, probe = max(
                ((metric.scores(p, np.array(own)).max(), p) for p in probes), key=itemgetter(0)
            )
            rivals = gallery.search(probe, 1, without=name)
            body = f"the body in source {number + 1}" if len(enrolments) > 1 else "this body"
            if score < metric.threshold(_OWN_BODY_RATE):
                others = f"the one enrolled as '{name}'" if name in gallery else "those before it"
                raise InputError(f"{body} is unlike {others}. {_FORCE}")
            is_unsure = score < metric.threshold(_SURE_RATE)
            if rivals and is_unsure and rivals[0].score > score + _RIVAL_LEAD:
                raise InputError(f"{body} is more like '{rivals[0].name}' than '{name}'. {_FORCE}")
        own += templates


def pooled_enrolment(evidence: Evidence) -> Enrolment:
    if evidence.last_fit is None:
        raise InputError(NOBODY)
    if not evidence.usable_frames:
        raise InputError(f"no view is good enough to enrol ({evidence.hint})")
    views = tuple(View(fit.cloud.to_bytes(), fit.coefficients) for fit in evidence.views)
    estimate = evidence.estimate()
    return Enrolment(
        estimate.template.astype(np.float32), views, load_model().id, heights(estimate.surface_residuals)
    )


def _is_somebody_else(rival: Sighting, subject: Evidence) -> bool:
    """One person's track may break in two, and somebody may pass by."""
    if rival.evidence.usable_frames <= min(subject.usable_frames / 2, _PASSING_FRAMES):
        return False
    return rival.likeness(subject.estimate()) < 0


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
