"""Reads meshes and point clouds as they are, in the file's own unit."""

import io
import re
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import open3d

from capture.errors import InputError
from capture.scan import Faces, Points

MAX_BYTES = 400 * 2**20
MAX_ELEMENTS = 5_000_000  # vertices, and also triangles
MIN_POINTS = 1000
_FARTHEST = 1e12  # some scanners mark a missing reading with the largest float
_HEADER_BYTES = 2**16
_COUNTS = {
    ".ply": rb"\belement\s+\S+\s+([-+]?\d+)",
    ".pcd": rb"^(?:POINTS|WIDTH|HEIGHT)\s+(\S+)",
    ".off": rb"OFF\s+(?:#.*\s+)*(\S+)\s+(\S+)",
}
_DAMAGED = "it is cut short or damaged, or is not a {} file. Export it again."


@dataclass(frozen=True, eq=False)
class RawScan:
    """A point cloud has no `faces`, and may have `normals`."""

    vertices: Points
    faces: Faces
    normals: Points | None = None


def read_raw(path: Path) -> RawScan:
    suffix = path.suffix.lower()
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_BYTES >> 20} MB for a scan. Decimate it.")
    complaints = io.StringIO()  # Open3D prints its failures, and returns whatever it had read by then
    try:
        for count in _declared_counts(path):  # readers set aside as much memory as a header asks for
            _require_few_enough(count)
        with redirect_stdout(complaints):
            raw = _READERS.get(suffix, _read_mesh)(path)
    except (RuntimeError, ValueError, IndexError, TypeError, MemoryError) as error:
        raise InputError(_DAMAGED.format(suffix)) from error
    if re.search(r"Read \w+ failed", complaints.getvalue()) or not len(raw.vertices):
        raise InputError(_DAMAGED.format(suffix))
    _require_few_enough(max(len(raw.vertices), len(raw.faces)))
    if len(raw.faces) and not 0 <= raw.faces.min() <= raw.faces.max() < len(raw.vertices):
        raise InputError("a triangle names a vertex that is not there. Export it again.")
    raw = _without_missing(raw)
    if len(raw.vertices) < MIN_POINTS:
        raise InputError(f"it holds {len(raw.vertices)} points, and a body scan needs {MIN_POINTS} or more.")
    return raw


def _declared_counts(path: Path) -> list[int]:
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES).partition(b"end_header")[0]
    pattern = _COUNTS.get(path.suffix.lower())
    matches = re.finditer(pattern, header, re.MULTILINE) if pattern else ()
    return [int(count) for match in matches for count in match.groups()]


def _require_few_enough(count: int) -> None:
    if not 0 <= count <= MAX_ELEMENTS:
        raise InputError(
            f"it has {count:,} points or triangles, and the limit is {MAX_ELEMENTS:,}. Decimate it."
        )


def _read_mesh(path: Path) -> RawScan:
    mesh = open3d.io.read_triangle_mesh(path)
    return _raw(mesh.vertices, mesh.triangles, mesh.vertex_normals)


def _read_cloud(path: Path) -> RawScan:
    cloud = open3d.io.read_point_cloud(path)
    return _raw(cloud.points, (), cloud.normals)


def _read_obj(path: Path) -> RawScan:
    """Only Open3D's newer reader keeps quads, and neither takes points without faces."""
    with path.open("rb") as file:
        if any(line.split()[:1] == [b"f"] for line in file):
            mesh = open3d.t.io.read_triangle_mesh(path)
            return _raw(mesh.vertex.positions.numpy(), mesh.triangle.indices.numpy(), ())
        file.seek(0)
        return _raw([words[1:4] for words in map(bytes.split, file) if words[:1] == [b"v"]], (), ())


def _read_off(path: Path) -> RawScan:
    """Open3D does not take points without faces."""
    vertex_count, face_count = _declared_counts(path)
    if face_count:
        return _read_mesh(path)
    with path.open("rb") as file:
        rows = [words[:3] for words in map(bytes.split, file) if words and not words[0].startswith(b"#")]
    points = rows[2:] if len(rows[0]) == 1 else rows[1:]  # the counts may be on the first line
    if len(points) < vertex_count:
        raise ValueError("points are missing")
    return _raw(points[:vertex_count], (), ())


def _raw(vertices: Any, faces: Any, normals: Any) -> RawScan:
    return RawScan(
        np.array(vertices, np.float64).reshape(-1, 3),
        np.array(faces, np.int32).reshape(-1, 3),
        np.nan_to_num(np.array(normals)).clip(-1, 1) if len(normals) else None,
    )


def _without_missing(raw: RawScan) -> RawScan:
    """Drops readings that are not numbers, and the vertices of a mesh that no triangle uses."""
    kept = np.abs(raw.vertices).max(axis=1) < _FARTHEST
    faces = raw.faces[kept[raw.faces].all(axis=1)]
    if len(faces):
        kept = np.bincount(faces.ravel(), minlength=len(kept)) > 0
    else:
        kept &= raw.vertices.any(axis=1)  # a depth camera's cloud has its missing readings at the origin
    renumbered = (np.cumsum(kept, dtype=np.int32) - 1)[faces]
    return RawScan(raw.vertices[kept], renumbered, None if raw.normals is None else raw.normals[kept])


_READERS = {".obj": _read_obj, ".off": _read_off, ".pcd": _read_cloud}
