"""One body from a 3D scanner: what capture hands on for a scan."""

from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np
from numpy.typing import NDArray

from capture.errors import InputError
from capture.storage.codec import compress, decompress, pack

type Points = NDArray[np.float64]
type Faces = NDArray[np.int32]
type Mask = NDArray[np.bool_]

VERTICES = 15_000  # what a larger mesh is decimated to
_SIGNATURE = b"BPS"
_VERSION = b"\x01"
_MOST_STORED = 2**16  # vertices, since their indices take two bytes


@dataclass(frozen=True, eq=False)
class BodyScan:
    """One closed piece of surface, wound outwards, in metres and the source's axes.

    `seen` is False at the vertices that only close a hole.
    """

    vertices: Points
    faces: Faces
    seen: Mask

    @cached_property
    def areas(self) -> Points:
        """Each vertex's share of the surface."""
        sizes = np.linalg.norm(area_vectors(self.vertices, self.faces), axis=1)
        return np.asarray(np.bincount(self.faces.ravel(), sizes.repeat(3) / 3), np.float64)

    @cached_property
    def normals(self) -> Points:
        corners = area_vectors(self.vertices, self.faces).repeat(3, axis=0)
        return normalised(np.column_stack([np.bincount(self.faces.ravel(), axis) for axis in corners.T]))

    def to_bytes(self) -> bytes:
        origin = self.vertices.mean(axis=0)
        stored = _Stored(
            (len(self.vertices), len(self.faces)),
            origin.tolist(),
            compress((self.vertices - origin).astype("<f4").tobytes()),
            compress(self.faces.astype("<u2").tobytes()),
            compress(self.seen.tobytes()),
        )
        return _SIGNATURE + _VERSION + pack(stored)

    @classmethod
    def from_bytes(cls, data: bytes) -> BodyScan:
        """The inverse of `to_bytes`. Raises InputError for anything else."""
        if not is_stored_scan(data):
            raise InputError("This is not a stored body scan.")
        if data[3:4] != _VERSION:
            raise InputError("This body scan was stored by another version of BodyPrint. Upgrade BodyPrint.")
        try:
            return msgspec.msgpack.decode(data[4:], type=_Stored).scan()
        except (msgspec.DecodeError, ValueError) as error:
            raise InputError(f"A stored body scan is damaged: {error}.") from error


def is_stored_scan(data: bytes) -> bool:
    return data.startswith(_SIGNATURE)


def area_vectors(vertices: Points, faces: Faces) -> Points:
    """Each triangle's normal times its area."""
    corner = vertices[faces[:, 0]]
    return np.asarray(np.cross(vertices[faces[:, 1]] - corner, vertices[faces[:, 2]] - corner) / 2)


def normalised(vectors: NDArray[np.number]) -> Points:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30))


class _Stored(msgspec.Struct, array_like=True):
    counts: tuple[int, int]
    origin: tuple[float, float, float]
    vertices: bytes
    faces: bytes
    seen: bytes

    def scan(self) -> BodyScan:
        vertex_count, face_count = self.counts
        if not (3 < vertex_count <= _MOST_STORED and 3 < face_count <= 3 * vertex_count):
            raise ValueError("its size is impossible")
        vertices = decompress(self.vertices, 12 * vertex_count).view("<f4").reshape(-1, 3) + np.array(
            self.origin
        )
        faces = decompress(self.faces, 6 * face_count).view("<u2").reshape(-1, 3).astype(np.int32)
        if not (np.isfinite(vertices).all() and np.array_equal(np.unique(faces), np.arange(vertex_count))):
            raise ValueError("its triangles and vertices do not belong together")
        return BodyScan(vertices, faces, decompress(self.seen, vertex_count) > 0)
