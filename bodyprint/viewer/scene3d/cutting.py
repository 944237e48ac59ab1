"""Cutting a mesh along a level of a field, since a viser mesh has only one colour."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from capture.arrays import F32, F64, Ints


@dataclass(frozen=True, eq=False)
class Piece:
    """`blend` takes values at the whole mesh's vertices, such as positions, to this piece's vertices."""

    blend: sparse.csr_array
    faces: Ints

    @classmethod
    def whole(cls, faces: Ints, vertices: int) -> Piece:
        return cls(sparse.eye_array(vertices, dtype=np.float32, format="csr"), faces)

    def where(self, field: F32 | F64) -> Piece:
        """The part in which a field over the whole mesh's vertices is not negative."""
        values = self.blend @ field
        count, inside = len(values), values[self.faces] >= 0
        lone, pair = _odd_one_first(self.faces, inside), _odd_one_first(self.faces, ~inside)
        crossed = np.concatenate([lone, pair])[:, [0, 1, 0, 2]].reshape(-1, 2)
        edges, cut = np.unique(np.sort(crossed, axis=1), axis=0, return_inverse=True)
        (b, c), (d, e) = (part.T for part in np.split(count + cut.reshape(-1, 2), [len(lone)]))
        rim = [np.c_[lone[:, 0], b, c], np.c_[d, pair[:, 1], pair[:, 2]], np.c_[d, pair[:, 2], e]]
        used, faces = np.unique(np.concatenate([self.faces[inside.all(axis=1)], *rim]), return_inverse=True)

        start, end = edges.T
        along = (values[start] / (values[start] - values[end])).astype(np.float32)[:, None]
        cuts = self.blend[start].multiply(1 - along) + self.blend[end].multiply(along)
        return Piece(
            sparse.vstack([self.blend, cuts], format="csr")[used], faces.reshape(-1, 3).astype(np.int32)
        )


def _odd_one_first(faces: Ints, marked: np.ndarray) -> Ints:
    """The faces with exactly one marked corner, each turned so that it comes first."""
    chosen = marked.sum(axis=1) == 1
    order = (marked[chosen].argmax(axis=1)[:, None] + np.arange(3)) % 3
    return np.take_along_axis(faces[chosen], order, axis=1)
