"""From a track's evidence to what the gallery keeps."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from capture.errors import InputError
from capture.scan import is_stored_scan
from fitting.body.model import load_model
from fitting.solver.surface_residuals import heights
from matching.evidence import Evidence
from matching.gallery.store import Enrolment, View
from matching.metric.scoring import load_metric
from matching.verdict import NOBODY

_SAME_PERSON_RATE = 0.01
DRESSED_SCAN = b"dressed:"  # before a stored scan that is to be shown in typical clothes


@dataclass(frozen=True, eq=False)
class PairedEnrolment(Enrolment):
    """Of a scan without clothes, along with that body `dressed`."""

    dressed: Enrolment = field(kw_only=True)


def gallery_rows(enrolment: Enrolment) -> tuple[Enrolment, ...]:
    return (enrolment, enrolment.dressed) if isinstance(enrolment, PairedEnrolment) else (enrolment,)


def holds_scan(view: View) -> bool:
    return is_stored_scan(view.cloud.removeprefix(DRESSED_SCAN))


def make_enrolment(evidence: Evidence, rivals: Sequence[Evidence] = ()) -> Enrolment:
    """The rules of enrolment. `rivals` are the other bodies that the same source showed."""
    if evidence.last_fit is None:
        raise InputError(NOBODY)
    if not evidence.usable_frames:
        raise InputError(f"no view is good enough to enrol ({evidence.hint})")
    if any(_is_somebody_else(rival, evidence) for rival in rivals):
        raise InputError("no clear subject: several people take turns. Choose one with --start and --end.")
    views = tuple(View(fit.cloud.to_bytes(), fit.coefficients) for fit in evidence.views)
    estimate = evidence.estimate()
    return Enrolment(
        estimate.template.astype(np.float32), views, load_model().id, heights(estimate.surface_residuals)
    )


def _is_somebody_else(rival: Evidence, subject: Evidence) -> bool:
    """One person's track may break in two, so only a rival who looks different is a problem."""
    if rival.usable_frames <= subject.usable_frames / 2:
        return False
    metric, template = load_metric(), subject.estimate().template[None]
    return bool(metric.scores(rival.estimate(), template)[0] < metric.threshold(_SAME_PERSON_RATE))
