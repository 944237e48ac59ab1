"""Making an enrolment again from its stored views, so that nobody enrols again for a new body model."""

import logging
from dataclasses import replace

from capture.cloud import BodyCloud
from capture.errors import InputError
from fitting.fitter import Fitter
from matching.enrolment import holds_scan, learnable, pooled_enrolment
from matching.evidence import Evidence
from matching.gallery.records import Enrolment, View

_log = logging.getLogger("bodyprint")


def remade(name: str, views: tuple[View, ...]) -> Enrolment | None:
    """Every view is kept as it is. One that this model cannot use has no coefficients."""
    try:
        if views and holds_scan(views[0]):
            from matching.scans import remade_enrolment

            return remade_enrolment(views[0].cloud)
        fitter = Fitter()
        fits = [fitter.fit(BodyCloud.from_bytes(view.cloud)) for view in views]
        kept = (View(view.cloud, learnable(fit)) for view, fit in zip(views, fits, strict=True))
        return replace(pooled_enrolment(Evidence(filter(None, fits))), views=tuple(kept))
    except InputError as error:
        _log.warning("An enrolment of %s no longer counts; enrol them again. (%s)", name, error)
        return None
