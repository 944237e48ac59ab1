"""Writes point clouds and meshes as binary PLY."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from capture.errors import InputError


def write_ply(path: Path, vertices: NDArray[np.floating], faces: NDArray[np.integer] | None = None) -> None:
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(vertices)}"]
    header += [f"property float {axis}" for axis in "xyz"]
    body = vertices.astype("<f4").tobytes()
    if faces is not None:
        header += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
        triangles = np.empty(len(faces), [("count", "u1"), ("corners", "<i4", 3)])
        triangles["count"], triangles["corners"] = 3, faces
        body += triangles.tobytes()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes("\n".join([*header, "end_header\n"]).encode() + body)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
