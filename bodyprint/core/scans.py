"""A scan file to its fit."""

from pathlib import Path

from capture.errors import InputError
from capture.scans import read_scan
from capture.sources import SourceOptions
from capture.sources.base import reading
from capture.sources.kinds import SCAN_SUFFIXES, has_scan_suffix
from fitting.scans.fit import ScanFit, fit_scan


def analyse_scan(source: Path | str, options: SourceOptions | None = None) -> ScanFit:
    """Cleans a scan file, finds its landmarks and fits the body model. No gallery is needed."""
    if not has_scan_suffix(str(source)):
        raise InputError(f"{source}: this is not a 3D scan. Give one of {', '.join(SCAN_SUFFIXES)}.")
    scan = read_scan(source, options.depth_scale if options else None)
    with reading(str(source)):
        return fit_scan(scan)
