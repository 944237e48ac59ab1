"""Casts rays at a mesh, and measures distances to it."""

import numpy as np
import open3d
from numpy.typing import NDArray

from capture.cloud import BodyCloud
from capture.lens import Lens
from capture.scan import Faces, Points

type Floats = NDArray[np.floating]
_LENS = Lens(256, 288, 252.0, 252.0, 127.5, 143.5)


class Solid:
    def __init__(self, vertices: Floats, faces: Faces) -> None:
        self._origin = vertices.mean(axis=0, dtype=np.float64)  # Open3D works in single precision
        self._scene = open3d.t.geometry.RaycastingScene(nthreads=1)
        self._scene.add_triangles(
            self._tensor(vertices - self._origin), open3d.core.Tensor.from_numpy(faces.astype(np.uint32))
        )

    def nearest(self, points: Floats) -> tuple[Points, NDArray[np.uint32]]:
        """The closest point of the surface to each, and its triangle."""
        found = self._scene.compute_closest_points(self._tensor(points - self._origin), nthreads=1)
        return found["points"].numpy() + self._origin, found["primitive_ids"].numpy()

    def distances(self, points: Floats) -> Points:
        return np.asarray(np.linalg.norm(self.nearest(points)[0] - points, axis=1))

    def cast(self, starts: Floats, directions: Floats) -> tuple[Floats, Floats]:
        """How many times its direction each ray goes (infinite for a miss), and the normal that it meets."""
        rays = np.concatenate(np.broadcast_arrays(starts - self._origin, directions), axis=-1)
        hits = self._scene.cast_rays(self._tensor(rays), nthreads=1)
        return hits["t_hit"].numpy(), hits["primitive_normals"].numpy()

    def depth_view(self, eye: Points, axes: Points, sensor_height: float | None = None) -> BodyCloud:
        """What a level, noise-free camera at `eye` sees. The rows of `axes` are right, down and forward."""
        rays = _LENS.rays()
        depth, _ = self.cast(eye, rays @ axes[:2] + axes[2])
        depth_mm = np.rint(np.where(depth < 10, 1000 * depth, 0)).astype(np.uint16)
        return BodyCloud(
            depth_mm, np.zeros(depth.shape, bool), (0, 0), _LENS, (0.0, -1.0, 0.0), sensor_height, 0, 0, 0.0
        )

    @staticmethod
    def _tensor(values: Floats) -> open3d.core.Tensor:
        return open3d.core.Tensor.from_numpy(np.ascontiguousarray(values, np.float32))
