"""A scan's points and triangles, less those that stand for no reading."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from capture.errors import InputError
from capture.formats.geometry import read_geometry
from capture.scan import Faces, Points

MIN_POINTS = 1000
_FARTHEST = 1e12  # some scanners mark a missing reading with the largest float


@dataclass(frozen=True, eq=False)
class RawScan:
    """A point cloud has no `faces`, and may have `normals`."""

    vertices: Points
    faces: Faces
    normals: Points | None = None


def read_raw(path: Path) -> RawScan:
    """Without the vertices of a mesh that no triangle uses."""
    found = read_geometry(path)
    kept = np.abs(found.vertices).max(axis=1) < _FARTHEST
    faces = found.faces[kept[found.faces].all(axis=1)]
    if len(faces):
        kept = np.bincount(faces.ravel(), minlength=len(kept)) > 0
    else:
        kept &= found.vertices.any(axis=1)  # a depth camera's cloud has its missing readings at the origin
    if (count := np.count_nonzero(kept)) < MIN_POINTS:
        raise InputError(f"it holds {count} points, and a body scan needs {MIN_POINTS} or more.")
    renumbered = (np.cumsum(kept, dtype=np.int32) - 1)[faces]
    return RawScan(found.vertices[kept], renumbered, None if found.normals is None else found.normals[kept])
