"""From a track's evidence to what the gallery keeps."""

import numpy as np

from capture.errors import InputError
from fitting.model import load_model
from matching.evidence import Evidence
from matching.gallery import Enrolment, View
from matching.verdict import NOBODY


def make_enrolment(evidence: Evidence) -> Enrolment:
    if evidence.last_fit is None:
        raise InputError(NOBODY)
    if not evidence.usable_frames:
        raise InputError(f"no view is good enough to enrol ({evidence.hint})")
    views = tuple(View(fit.cloud.to_bytes(), fit.coefficients) for fit in evidence.views)
    return Enrolment(evidence.estimate().coefficients.astype(np.float32), views, load_model().id)
