"""Scan files in the application: fitted, as a subject to recognise, and as enrolments."""

from dataclasses import replace
from pathlib import Path

from bodyprint.subject import Subject
from capture.errors import InputError
from capture.scan import BodyScan
from capture.scans import read_scan
from capture.sources import SCAN_SUFFIXES, SourceOptions, is_scan
from capture.sources.base import reading
from fitting.fitter import Fitter
from fitting.model import COEFFICIENTS
from fitting.scans.fit import ScanFit, fit_scan
from fitting.scans.portraits import portraits
from fitting.scans.search import NO_BODY
from matching.enrolment import DRESSED_SCAN, PairedEnrolment, make_enrolment
from matching.evidence import Evidence
from matching.gallery import Enrolment, View


def analyse_scan(source: Path | str, options: SourceOptions | None = None) -> ScanFit:
    """Cleans a scan file, finds its landmarks and fits the body model. No gallery is needed."""
    if not is_scan(str(source)):
        raise InputError(f"{source}: this is not a 3D scan. Give one of {', '.join(SCAN_SUFFIXES)}.")
    scan = read_scan(source, options.depth_scale if options else None)
    with reading(str(source)):
        return fit_scan(scan)


def scan_subject(source: Path | str, options: SourceOptions, fitter: Fitter) -> Subject:
    fit = analyse_scan(source, options)
    evidence = Evidence(portraits(fit, fitter))
    return Subject(evidence, [], None if evidence.last_fit else NO_BODY, fit)


def scan_enrolment(fit: ScanFit, evidence: Evidence, fitter: Fitter) -> Enrolment:
    """Somebody who was scanned undressed will come before the sensor in clothes, so they get a second one."""
    stored = fit.scan.to_bytes()
    own = _enrolment(evidence, stored)
    if fit.outfit is not None:
        return own
    dressed = _enrolment(Evidence(portraits(fit, fitter, dressed=True)), DRESSED_SCAN + stored)
    return PairedEnrolment(own.template, own.views, own.model_id, dressed=dressed)


def remade_enrolment(stored: bytes, fitter: Fitter) -> Enrolment:
    fit = fit_scan(BodyScan.from_bytes(stored.removeprefix(DRESSED_SCAN)))
    return _enrolment(Evidence(portraits(fit, fitter, stored.startswith(DRESSED_SCAN))), stored)


def _enrolment(evidence: Evidence, stored: bytes) -> Enrolment:
    """It keeps the scan in place of the portraits, which can be made again from it.

    It has no relief, since a sensor's own marks are much of that.
    """
    enrolment = make_enrolment(evidence)
    return replace(enrolment, views=(View(stored, enrolment.template[:COEFFICIENTS]),), relief=None)
