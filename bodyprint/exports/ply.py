"""Writes point clouds and meshes as binary PLY."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bodyprint.exports.files import write_export


def write_ply(
    path: Path,
    vertices: NDArray[np.floating],
    faces: NDArray[np.integer] | None = None,
    colours: NDArray[np.uint8] | None = None,
) -> None:
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(vertices)}"]
    header += [f"property float {axis}" for axis in "xyz"]
    rows = np.ascontiguousarray(vertices, "<f4").view(np.uint8)
    if colours is not None:
        header += [f"property uchar {channel}" for channel in ("red", "green", "blue")]
        rows = np.hstack([rows, colours])
    body = rows.tobytes()
    if faces is not None:
        header += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
        triangles = np.empty(len(faces), [("count", "u1"), ("corners", "<i4", 3)])
        triangles["count"], triangles["corners"] = 3, faces
        body += triangles.tobytes()
    write_export(path, "\n".join([*header, "end_header\n"]).encode() + body)
