"""Distances along a surface."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from capture.arrays import F32, F64
from capture.scan import Faces, Points
from capture.scans.mesh import adjacency

_MOST_PEAKS = 300  # a body has about fifty


class Geodesics:
    """Paths may cut straight across two edges at once, which removes most of a mesh's zigzag."""

    def __init__(self, vertices: Points | F32, faces: Faces) -> None:
        edges = adjacency(faces, len(vertices))
        links = edges @ edges
        starts = np.arange(len(vertices)).repeat(np.diff(links.indptr))
        lengths = np.linalg.norm(vertices[starts] - vertices[links.indices], axis=1)
        self._links = csr_matrix((lengths + 1e-12, links.indices, links.indptr), links.shape)

    def from_vertices(self, sources: NDArray[np.integer], limit: float = np.inf) -> F64:
        """(sources, vertices) distances. Those beyond `limit` are infinite, and cost no time."""
        return np.asarray(dijkstra(self._links, indices=sources, limit=limit))

    def nearest_of(self, sources: NDArray[np.integer]) -> NDArray[np.int32]:
        """For each vertex, the source that is nearest."""
        return np.asarray(dijkstra(self._links, indices=sources, min_only=True, return_predecessors=True)[2])

    def between(self, vertices: NDArray[np.integer], limit: float = np.inf) -> F64:
        distinct, index = np.unique(vertices, return_inverse=True)
        return np.asarray(self.from_vertices(distinct, limit)[np.ix_(index, vertices)])

    def peaks(self, values: F32, radius: float) -> NDArray[np.intp]:
        """The vertices whose value is the highest within that distance, the highest first."""
        highest = np.maximum.reduceat(values[self._links.indices], self._links.indptr[:-1])
        peaks = np.flatnonzero(values >= highest)
        peaks = peaks[np.argsort(-values[peaks], kind="stable")][:_MOST_PEAKS]
        near = np.isfinite(self.from_vertices(peaks, radius))
        return np.compress(np.where(near, values, -np.inf).argmax(axis=1) == peaks, peaks)
