"""Closes a body's samples into one surface, by Poisson reconstruction."""

import numpy as np
import open3d
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree

from capture.errors import InputError
from capture.scan import BodyScan, Faces, Mask, Points
from capture.scans.mesh import adjacency, arrays_of, decimated, largest_piece
from capture.scans.samples import Samples, point_cloud

_DEPTH = 8
_CELL = 0.0105  # the same in every pose
_HOLE = 2.0  # times the samples' spacing
_OPEN = "its points enclose nothing. A scan must show the body from all sides."


def remeshed(body: Samples, soles: Samples | None) -> BodyScan:
    points, normals, tree = body.points, body.normals, KDTree(body.points)
    if soles is not None:
        soles = soles.where(tree.query(soles.points)[0] < 0.04)
        points, normals = np.r_[points, soles.points], np.r_[normals, soles.normals]
    centre = points.mean(axis=0)
    axes = _own_axes(points - centre)
    oriented = normals.any(axis=1)  # Poisson prints a warning about the others
    upright = (points[oriented] - centre) @ axes
    mesh, _ = open3d.geometry.TriangleMesh.create_from_point_cloud_poisson(
        point_cloud(upright, normals[oriented] @ axes),
        depth=_DEPTH,
        scale=max(1.1, _CELL * 2**_DEPTH / np.ptp(upright, axis=0).max()),
        n_threads=1,  # more would not give the same mesh twice
        full_depth=4,
    )
    if not mesh.has_triangles():
        raise InputError(_OPEN)
    vertices, faces = largest_piece(*arrays_of(mesh))
    vertices = vertices @ axes.T + centre
    gaps, hole = KDTree(points).query(vertices)[0], _HOLE * body.spacing
    vertices, faces = decimated(_stretched_over(vertices, faces, gaps > hole), faces)
    return BodyScan(vertices, faces, tree.query(vertices)[0] < hole)


def _stretched_over(vertices: Points, faces: Faces, holes: Mask) -> Points:
    """Poisson's surface swells out of a large hole, such as an open sole. A membrane stays within its rim."""
    if holes.all():
        raise InputError(_OPEN)
    if holes.any():
        stiffness = laplacian(adjacency(faces, len(vertices)).astype(float)).tocsr()[holes]
        vertices = vertices.copy()
        vertices[holes] = splu(stiffness[:, holes].tocsc()).solve(-stiffness[:, ~holes] @ vertices[~holes])
    return vertices


def _own_axes(points: Points) -> Points:
    """Principal axes as columns, so that the grid turns with the body."""
    axes = np.linalg.eigh(points.T @ points)[1]
    axes = axes * np.where(((points @ axes) ** 3).sum(axis=0) < 0, -1, 1)
    return np.asarray(axes * (np.linalg.det(axes), 1, 1))
