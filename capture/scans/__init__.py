"""Scan files to BodyScans. Importing this loads Open3D, which depth sources never need."""

from pathlib import Path

import open3d

from capture.scan import BodyScan
from capture.scans.files import RawScan, read_raw
from capture.scans.mesh import closed_body
from capture.scans.pieces import main_piece
from capture.scans.platform import without_platform
from capture.scans.remesh import remeshed
from capture.scans.samples import facing_outwards, sampled
from capture.scans.units import in_metres, require_adult_size
from capture.sources import require_content
from capture.sources.base import reading

__all__ = ["RawScan", "cleaned", "read_scan"]


def read_scan(path: Path | str, units_per_metre: float | None = None) -> BodyScan:
    """The body in a mesh or point cloud file. Raises InputError."""
    with reading(str(path)):
        require_content(str(path))
        raw = read_raw(Path(path))
        # Open3D warns on stdout.
        with open3d.utility.VerbosityContextManager(open3d.utility.VerbosityLevel.Error):
            return cleaned(raw, units_per_metre)


def cleaned(raw: RawScan, units_per_metre: float | None = None) -> BodyScan:
    """A mesh that is already closed and small is kept, since remeshing would fuse limbs that touch."""
    raw, unit = in_metres(raw, units_per_metre)
    samples = sampled(raw)
    body, soles = without_platform(samples)
    if body is not samples or (scan := closed_body(raw)) is None:
        body = main_piece(body)
        require_adult_size(body.area, unit, slack=2)
        scan = remeshed(facing_outwards(body), soles)
    else:
        main_piece(body)  # refuses a second body
    require_adult_size(float(scan.areas.sum()), unit)
    return scan
