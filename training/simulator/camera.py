"""A noise-free depth camera in the world."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from capture.arrays import F32, F64, Ints
from capture.frame import Vector
from capture.lens import Lens
from training.simulator.props import FLOOR, FURNITURE, NOTHING, Mesh

type Labels = NDArray[np.uint8]
type Window = tuple[slice, slice]
WHOLE_IMAGE: Window = (slice(0, None), slice(0, None))
_NEAREST = 0.25


@dataclass(frozen=True, eq=False)
class Camera:
    """Stands `height` above the world's origin and looks along +z, pitched down by `pitch`."""

    lens: Lens
    height: float
    pitch: float = 0.0
    roll: float = 0.0

    @cached_property
    def rotation(self) -> F64:
        """World to camera."""
        return np.asarray(Rotation.from_euler("xz", [self.pitch, self.roll]).as_matrix())

    @property
    def up(self) -> Vector:
        x, y, z = (-self.rotation[:, 1]).tolist()
        return x, y, z

    def from_world(self, points: F32 | F64) -> F32:
        return (points + np.array([0, self.height, 0], np.float32)).astype(
            np.float32
        ) @ self.rotation.T.astype(np.float32)

    def window_round(self, points: F32, margin: int) -> Window:
        pixels = self.lens.project(self.from_world(points))
        size = (self.lens.width, self.lens.height)
        (left, top), (right, bottom) = np.clip(
            [pixels.min(axis=0) - margin, pixels.max(axis=0) + margin], 0, size
        ).astype(int)
        return slice(top, bottom), slice(left, right)

    def room(
        self, walls: tuple[float, float, float] | None, window: Window = WHOLE_IMAGE
    ) -> tuple[F32, Labels]:
        """Depth and labels of the floor, and of a ceiling and walls at (left x, right x, back z)."""
        rays, rotation = self.lens.rays()[window], self.rotation.astype(np.float32)
        world = rays[..., :1] * rotation[0] + rays[..., 1:] * rotation[1] + rotation[2]
        depth, labels = (
            np.full(rays.shape[:2], np.inf, np.float32),
            np.full(rays.shape[:2], NOTHING, np.uint8),
        )
        planes = [(1, self.height, FLOOR)]
        if walls:
            planes += [
                (1, self.height - 2.9, FURNITURE),
                *((axis, at, FURNITURE) for axis, at in zip((0, 0, 2), walls, strict=True)),
            ]
        for axis, distance, label in planes:
            with np.errstate(divide="ignore"):
                reach = np.float32(distance) / world[..., axis]
            nearer = (reach > 0) & (reach < depth)
            depth[nearer], labels[nearer] = reach[nearer], label
        return depth, labels

    def draw(self, mesh: Mesh, depth: F32, labels: Labels, window: Window = WHOLE_IMAGE) -> None:
        """Add a mesh to a window's depth and labels."""
        points = self.from_world(mesh.vertices)
        z = points[:, 2].copy()
        z[np.hypot(points[:, 0], points[:, 1]) > min(self.lens.max_radius, 2) * z] = 0
        points[:, 2] = np.maximum(z, _NEAREST)
        pixels = self.lens.project(points) - (window[1].start, window[0].start)
        _rasterise(pixels.astype(np.float32), z, mesh.faces, mesh.labels, depth, labels)


@njit(cache=True, fastmath={"contract", "arcp"})
def _rasterise(pixels: F32, z: F32, faces: Ints, vertex_labels: Labels, depth: F32, labels: Labels) -> None:
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, ay, bx, by, cx, cy = (
            pixels[a, 0],
            pixels[a, 1],
            pixels[b, 0],
            pixels[b, 1],
            pixels[c, 0],
            pixels[c, 1],
        )
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if min(z[a], z[b], z[c]) < _NEAREST or abs(area) < 1e-9:
            continue
        left, right = (
            max(0, int(np.ceil(min(ax, bx, cx)))),
            min(depth.shape[1] - 1, int(np.floor(max(ax, bx, cx)))),
        )
        top, bottom = (
            max(0, int(np.ceil(min(ay, by, cy)))),
            min(depth.shape[0] - 1, int(np.floor(max(ay, by, cy)))),
        )
        for row in range(top, bottom + 1):
            for column in range(left, right + 1):
                u = ((bx - column) * (cy - row) - (cx - column) * (by - row)) / area
                v = ((cx - column) * (ay - row) - (ax - column) * (cy - row)) / area
                if min(u, v, 1 - u - v) >= -1e-5:
                    here = 1 / (u / z[a] + v / z[b] + (1 - u - v) / z[c])
                    if here < depth[row, column]:
                        depth[row, column], labels[row, column] = here, vertex_labels[a]
