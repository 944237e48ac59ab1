"""A scan file to its fit."""

from pathlib import Path

from capture.errors import InputError
from capture.scans import read_scan
from capture.sources import SCAN_SUFFIXES, SourceOptions, is_scan
from capture.sources.base import reading
from fitting.scans.fit import ScanFit, fit_scan


def analyse_scan(source: Path | str, options: SourceOptions | None = None) -> ScanFit:
    """Cleans a scan file, finds its landmarks and fits the body model. No gallery is needed."""
    if not is_scan(str(source)):
        raise InputError(f"{source}: this is not a 3D scan. Give one of {', '.join(SCAN_SUFFIXES)}.")
    scan = read_scan(source, options.depth_scale if options else None)
    with reading(str(source)):
        return fit_scan(scan)
