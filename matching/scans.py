"""Fitted scans as evidence, and as enrolments."""

from dataclasses import replace

from capture.scan import BodyScan
from fitting.body.model import COEFFICIENTS
from fitting.fitter import Fitter
from fitting.scans.fit import ScanFit, fit_scan
from fitting.scans.synthetic_views import synthetic_views
from matching.enrolment import PairedEnrolment, pooled_enrolment
from matching.evidence import Evidence
from matching.gallery.records import DRESSED_SCAN, Enrolment, View


def scan_evidence(fit: ScanFit, dressed: bool = False) -> Evidence:
    return Evidence(synthetic_views(fit, Fitter(), dressed))


def scan_enrolment(fit: ScanFit, evidence: Evidence) -> Enrolment:
    """Somebody who was scanned undressed will come before the sensor in clothes, so they get a second one."""
    stored = fit.scan.to_bytes()
    own = _enrolment(evidence, stored)
    if fit.outfit is not None:
        return own
    dressed = _enrolment(scan_evidence(fit, dressed=True), DRESSED_SCAN + stored)
    return PairedEnrolment(own.template, own.views, own.model_id, own.personal_model, dressed=dressed)


def remade_enrolment(stored: bytes) -> Enrolment:
    fit = fit_scan(BodyScan.from_bytes(stored.removeprefix(DRESSED_SCAN)))
    return _enrolment(scan_evidence(fit, stored.startswith(DRESSED_SCAN)), stored)


def _enrolment(evidence: Evidence, stored: bytes) -> Enrolment:
    """It keeps the scan in place of the synthetic views, which can be made again from it."""
    enrolment = pooled_enrolment(evidence)
    return replace(enrolment, views=(View(stored, enrolment.template[:COEFFICIENTS]),))
