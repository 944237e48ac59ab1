"""What the pipeline makes of each row of a manifest, cached so that other settings score at once."""

import hashlib
import io
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Literal
from zipfile import BadZipFile

import numpy as np

from bodyprint.core.subject import Subject, find_subject, scan_subject
from bodyprint.evaluation.manifest import Entry
from bodyprint.version import __version__
from capture.arrays import F32, F64
from capture.sources import SourceOptions, is_scan, open_source
from capture.sources.base import reading as reading_source
from capture.sources.intrinsics import camera_files
from capture.sources.kinds import files_of
from capture.storage.files import write_atomically
from capture.zone import Zone
from fitting.body.model import COEFFICIENTS, load_model
from fitting.body.upright import upright
from fitting.personal_model import PersonalModel
from matching.enrolment import gallery_rows
from matching.evidence import Estimate, Evidence

type Frames = Literal["first", "middle", "all"]
_ARRAYS = ("templates", "models", "views", "seen", "fitted")
_INSTANT_S = 0.001
_OUTLINE_POINTS = 7  # every so-manyth vertex is enough to draw a fit


@dataclass(frozen=True, eq=False)
class Reading:
    """`seen` and `fitted` are for drawing. The other arrays are what enrolment keeps."""

    estimate: Estimate
    templates: F32
    models: F32
    views: F32
    seen: F32
    fitted: F32


def read_entry(
    entry: Entry, frames: Frames, options: SourceOptions, zone: Zone, cache_folder: Path
) -> Reading | None:
    """None if nobody is there. Only probes are cut down to one frame."""
    frames = frames if entry.role == "probe" else "all"
    options = replace(
        options, start_s=entry.start_s or options.start_s, end_s=entry.end_s or options.end_s, loop=False
    )
    enrolling = entry.role == "enroll"
    path = cache_folder / f"{_fingerprint(entry.source, frames, options, zone, enrolling)}.npz"
    try:
        return _load(path)
    except OSError, EOFError, ValueError, KeyError, BadZipFile:  # not cached yet, or cut short
        reading = _read(entry.source, frames, options, zone, enrolling)
    cache_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    _save(path, reading)
    return reading


def _read(path: Path, frames: Frames, options: SourceOptions, zone: Zone, enrolling: bool) -> Reading | None:
    subject = _subject(path, frames, options, zone, enrolling)
    with reading_source(str(path)):
        rows = gallery_rows(subject.enrolment()) if enrolling else ()
    if (found := reading_of(subject.evidence)) and (scan := subject.scan):
        templates = np.array([row.template for row in rows]) if rows else found.templates
        seen, fitted = (upright(points, scan.pose) for points in (scan.scan.vertices, scan.vertices))
        models = np.array([row.personal_model for row in rows]) if rows else found.models
        return Reading(
            found.estimate, templates, models, templates[:, :COEFFICIENTS], *_thinned(seen, fitted)
        )
    return found


def _subject(path: Path, frames: Frames, options: SourceOptions, zone: Zone, enrolling: bool) -> Subject:
    if is_scan(str(path)):
        return scan_subject(path, options)
    if frames != "all":
        with open_source(str(path), options) as source:
            times = [frame.time_s for frame in islice(source, 1 if frames == "first" else None)]
        start_s = times[len(times) // 2]
        options = replace(options, start_s=start_s, end_s=start_s + _INSTANT_S)
    with open_source(str(path), options) as source:
        return find_subject(source, zone, alone=enrolling)


def reading_of(evidence: Evidence) -> Reading | None:
    if (best := evidence.best_fit) is None:
        return None
    views = np.array([view.coefficients for view in evidence.views if view.is_facing], np.float32).reshape(
        -1, COEFFICIENTS
    )
    estimate, fitted = evidence.probe(), load_model().posed_vertices(best.pose, best.shape, best.outfit)
    assert estimate.model
    return Reading(
        estimate,
        estimate.template[None].astype(np.float32),
        estimate.model.to_array()[None],
        views,
        *_thinned(best.cloud.points(), fitted),
    )


def _thinned(seen: F32 | F64, fitted: F32 | F64) -> tuple[F32, F32]:
    return seen[:: max(1, len(seen) // 2500)].astype(np.float32), fitted[::_OUTLINE_POINTS].astype(np.float32)


def _fingerprint(source: Path, *settings: object) -> str:
    files = files_of(str(source))
    files += camera_files(files[0].parent) if files else []
    state = [
        (str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.exists()
    ]
    return hashlib.sha256(repr((__version__, load_model().id, state, settings)).encode()).hexdigest()[:32]


def _save(path: Path, reading: Reading | None) -> None:
    arrays: dict[str, Any] = {}
    if reading:
        arrays = {name: getattr(reading, name) for name in _ARRAYS} | vars(reading.estimate)
        assert reading.estimate.model
        arrays |= {"hint": reading.estimate.hint or "", "model": reading.estimate.model.to_array()}
    np.savez(file := io.BytesIO(), **arrays)
    write_atomically(path, file.getvalue())


def _load(path: Path) -> Reading | None:
    with np.load(path) as stored:
        if not stored.files:
            return None
        scalars = float(stored["pose_penalty"]), float(stored["frames"]), str(stored["hint"]) or None
        estimate = Estimate(
            stored["template"],
            stored["covariance"],
            *scalars,
            PersonalModel.from_array(stored["model"]),
            float(stored["swelling"]),
        )
        return Reading(estimate, *(stored[name] for name in _ARRAYS))
