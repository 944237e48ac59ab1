"""From a track's evidence to what the gallery keeps."""

from dataclasses import dataclass, field

import numpy as np

from capture.errors import InputError
from capture.scan import is_stored_scan
from fitting.model import load_model
from fitting.relief import heights
from matching.evidence import Evidence
from matching.gallery import Enrolment, View
from matching.verdict import NOBODY

DRESSED_SCAN = b"dressed:"  # before a stored scan that is to be shown in typical clothes


@dataclass(frozen=True, eq=False)
class PairedEnrolment(Enrolment):
    """Of a scan without clothes, along with that body `dressed`."""

    dressed: Enrolment = field(kw_only=True)


def gallery_rows(enrolment: Enrolment) -> tuple[Enrolment, ...]:
    return (enrolment, enrolment.dressed) if isinstance(enrolment, PairedEnrolment) else (enrolment,)


def holds_scan(view: View) -> bool:
    return is_stored_scan(view.cloud.removeprefix(DRESSED_SCAN))


def make_enrolment(evidence: Evidence) -> Enrolment:
    if evidence.last_fit is None:
        raise InputError(NOBODY)
    if not evidence.usable_frames:
        raise InputError(f"no view is good enough to enrol ({evidence.hint})")
    views = tuple(View(fit.cloud.to_bytes(), fit.coefficients) for fit in evidence.views)
    estimate = evidence.estimate()
    return Enrolment(estimate.template.astype(np.float32), views, load_model().id, heights(estimate.relief))
