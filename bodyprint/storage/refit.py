"""Opening a gallery, and bringing it up to the installed body model so that nobody enrols again."""

import logging
from pathlib import Path

from bodyprint.defaults import gallery_path
from capture.cloud import BodyCloud
from capture.errors import InputError
from fitting.body.model import load_model
from fitting.fitter import Fitter
from matching.enrolment import holds_scan, make_enrolment
from matching.evidence import Evidence
from matching.gallery.store import Enrolment, Gallery, View
from matching.metric.adaptation import update_metric

_log = logging.getLogger("bodyprint")


def open_gallery(path: Path | str | None) -> Gallery:
    gallery, model_id = Gallery(gallery_path(path)), load_model().id
    if gallery.model_id() not in (None, model_id):
        _log.warning("The body model has changed: refitting the views stored in %s.", gallery.path)
        gallery.refit(model_id, remade)
        update_metric(gallery)
    return gallery


def remade(name: str, views: tuple[View, ...]) -> Enrolment | None:
    fitter, evidence = Fitter(), Evidence()
    try:
        if views and holds_scan(views[0]):
            from bodyprint.core.scans import remade_enrolment

            return remade_enrolment(views[0].cloud)
        for view in views:
            if fit := fitter.fit(BodyCloud.from_bytes(view.cloud)):
                evidence.add(fit)
        return make_enrolment(evidence)
    except InputError as error:
        _log.warning("An enrolment of %s no longer counts; enrol them again. (%s)", name, error)
        return None
