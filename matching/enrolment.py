"""The rules of enrolment, and what the gallery keeps of a track's evidence."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import itemgetter

import numpy as np
from scipy.sparse.csgraph import connected_components

from capture.arrays import F32
from capture.errors import InputError
from capture.scan import is_stored_scan
from fitting.body.model import load_model
from fitting.fit import FACING, BodyFit
from fitting.hints import POOR_FIT, TURNED_AWAY
from matching.evidence import Evidence
from matching.gallery.index import GalleryIndex
from matching.gallery.records import DRESSED_SCAN, Enrolment, View
from matching.metric.scoring import load_metric
from matching.sighting import Sighting
from matching.verdict import MOST_POSE_PENALTY, NOBODY

_PASSING_FRAMES = 30
_OWN_BODY_RATE = 0.01  # lenient, because a new outfit must get in
_SURE_RATE, _RIVAL_LEAD = 1e-5, 1.0  # one who is surely the name's may have a second name
_ONE_VISIT_RATE = 0.3  # lenient too, because two sides have little in common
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


def make_enrolment(evidence: Evidence) -> Enrolment:
    """Of one whole person, seen well."""
    enrolment = pooled_enrolment(evidence)
    if max(fit.quality for fit in evidence.views) < _LEAST_QUALITY:
        raise InputError(f"no view is good enough to enrol ({POOR_FIT})")
    return enrolment


def check_alone(subject: Evidence, rivals: Sequence[Sighting]) -> None:
    """`rivals` are the other bodies that the same source showed."""
    if subject.usable_frames and any(_is_somebody_else(rival, subject) for rival in rivals):
        raise InputError("no clear subject: several people take turns. Choose one with --start and --end.")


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
            probes = [metric.space.typical_estimate(each) for each in templates]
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
    if not evidence.is_facing:
        raise InputError(f"no view from the front is good enough to enrol ({TURNED_AWAY})")
    views = tuple(View(fit.cloud.to_bytes(), learnable(fit)) for fit in evidence.views)
    template = evidence.estimate().template.astype(np.float32)
    return Enrolment(template, views, load_model().id, evidence.personal_model().to_array())


def merged_evidence(parts: Sequence[Evidence], force: bool = False) -> Evidence:
    """Of several sources that show one person in one outfit.

    Each must be like one of the others, unless its pose is too bent to tell.
    """
    metric, estimates = (
        load_metric(),
        {at: each.estimate() for at, each in enumerate(parts) if each.usable_frames},
    )
    usable = {at: each for at, each in estimates.items() if each.pose_penalty <= MOST_POSE_PENALTY}
    templates = np.array([each.template for each in usable.values()])
    if len(usable) > 1 and not force:
        scores = np.array([metric.scores(each, templates) for each in usable.values()])
        _, groups = connected_components(scores >= metric.threshold(_ONE_VISIT_RATE), directed=False)
        if (odd := groups != np.bincount(groups).argmax()).any():
            raise InputError(
                f"the body in source {list(usable)[odd.argmax()] + 1} is unlike the others. {_FORCE}"
            )
    return Evidence.merged(*parts)


def learnable(fit: BodyFit | None) -> F32:
    """The metric is one of views from the front."""
    return fit.coefficients if fit and fit.is_facing and not fit.hint else np.empty(0, np.float32)


def _is_somebody_else(rival: Sighting, subject: Evidence) -> bool:
    """One person's track may break in two, and somebody may pass by."""
    if rival.evidence.frames_from(FACING) <= min(subject.frames_from(FACING) / 2, _PASSING_FRAMES):
        return False
    return rival.likeness(subject.estimate()) < 0


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
