"""Tidying and decimating triangle meshes."""

from typing import Any

import numpy as np
import open3d
from scipy.sparse import csr_matrix

from capture.scan import VERTICES, BodyScan, Faces, Points, area_vectors
from capture.scans.files import RawScan
from capture.scans.pieces import pieces

_KEPT_AS_IT_IS = (3000, 30_000)  # vertices; beyond that, remeshing is quicker than decimating
_MOST_STRAY = 0.03  # of the area: more may be a part of the body


def closed_body(raw: RawScan) -> BodyScan | None:
    """The mesh's main piece, if that is watertight, evenly wound and of a handy size."""
    if not _KEPT_AS_IT_IS[0] <= len(raw.faces) / 2 <= _KEPT_AS_IT_IS[1]:
        return None
    vertices, faces = _welded(raw.vertices, raw.faces)
    whole_area = _area(vertices, faces)
    vertices, faces = largest_piece(vertices, faces)
    ends = faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).astype(np.int64)
    forth, back = np.sort(ends @ (len(vertices), 1)), np.sort(ends @ (1, len(vertices)))
    if not np.array_equal(forth, back) or _area(vertices, faces) < (1 - _MOST_STRAY) * whole_area:
        return None
    volume = np.sum(area_vectors(vertices, faces) * (vertices[faces[:, 0]] - vertices.mean(axis=0))) / 3
    if abs(volume) < 0.005 * whole_area:  # both sides of one sheet
        return None
    vertices, faces = decimated(vertices, faces if volume > 0 else faces[:, ::-1])
    return BodyScan(vertices, faces, np.ones(len(vertices), bool))


def adjacency(faces: Faces, vertex_count: int) -> csr_matrix:
    """Which vertices share an edge."""
    ends = faces.ravel(), np.roll(faces, 1, axis=1).ravel()
    edges = csr_matrix((np.ones(faces.size, bool), ends), (vertex_count, vertex_count))
    return edges + edges.T


def largest_piece(vertices: Points, faces: Faces) -> tuple[Points, Faces]:
    piece = pieces(faces[:, [0, 1, 1, 2]].reshape(-1, 2), len(vertices))
    areas = np.bincount(piece[faces[:, 0]], np.linalg.norm(area_vectors(vertices, faces), axis=1), 1)
    kept = piece == areas.argmax()
    return vertices[kept], (np.cumsum(kept, dtype=np.int32) - 1)[faces[kept[faces[:, 0]]]]


def decimated(vertices: Points, faces: Faces, most: int = VERTICES) -> tuple[Points, Faces]:
    if len(vertices) <= most:
        return vertices, faces
    centre = vertices.mean(axis=0)
    mesh = open3d.geometry.TriangleMesh(
        open3d.utility.Vector3dVector(vertices - centre),
        open3d.utility.Vector3iVector(np.ascontiguousarray(faces)),
    )
    vertices, faces = arrays_of(mesh.simplify_quadric_decimation(len(faces) - 2 * (len(vertices) - most)))
    return largest_piece(vertices + centre, faces)


def arrays_of(mesh: Any) -> tuple[Points, Faces]:
    return _welded(np.array(mesh.vertices), np.array(mesh.triangles))


def _welded(vertices: Points, faces: Faces) -> tuple[Points, Faces]:
    """Merges vertices that coincide, and drops the triangles that collapse."""
    vertices, merged = np.unique(vertices, axis=0, return_inverse=True)
    faces = merged.astype(np.int32)[faces]
    return vertices, faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]


def _area(vertices: Points, faces: Faces) -> float:
    return float(np.linalg.norm(area_vectors(vertices, faces), axis=1).sum())
