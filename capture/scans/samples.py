"""Evenly spaced points with normals, which is all that cleaning needs of a mesh or a cloud."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import open3d
from numpy.typing import NDArray
from scipy.spatial import KDTree

from capture.errors import InputError
from capture.scan import Mask, Points, area_vectors, normalised
from capture.scans.files import RawScan

_SPACING = 0.009
_DRAWS_PER_SQUARE_METRE = 30_000
_MOST_DRAWS = 1_000_000
_NEIGHBOURS = 12
_DIRECTIONS = 60
_TRUSTED_AGREEMENT = 0.85


@dataclass(frozen=True, eq=False)
class Samples:
    """`normals` are the file's own, and zero where it has none. They may point either way."""

    points: Points
    normals: Points

    def where(self, chosen: Mask) -> Samples:
        return Samples(self.points[chosen], self.normals[chosen])

    @cached_property
    def neighbours(self) -> tuple[Points, NDArray[np.intp]]:
        """The distances and indices of each point's nearest few, itself first."""
        if len(self.points) < 10 * _NEIGHBOURS:
            raise InputError(
                "it holds no surface as large as a body. Check its unit, and give that with --units."
            )
        distances, indices = KDTree(self.points).query(self.points, _NEIGHBOURS)
        return distances, indices

    @property
    def spacing(self) -> float:
        """The side of the square that a typical point stands for."""
        return float(np.median(self.neighbours[0][:, -1]) * np.sqrt(np.pi / _NEIGHBOURS))

    @property
    def area(self) -> float:
        return len(self.points) * self.spacing**2

    def fitted_normals(self, chosen: NDArray[np.intp] | slice = slice(None)) -> Points:
        """Of the plane through each point's neighbours; either way up."""
        near = self.points[self.neighbours[1][chosen]]
        near -= near.mean(axis=1, keepdims=True)
        return np.asarray(np.linalg.eigh(near.transpose(0, 2, 1) @ near)[1][:, :, 0], np.float64)


def sampled(raw: RawScan) -> Samples:
    points, normals = _on_triangles(raw) if len(raw.faces) else (raw.vertices, raw.normals)
    cloud = point_cloud(points, np.zeros_like(points) if normals is None else normals)
    cloud = cloud.voxel_down_sample(_SPACING)
    return Samples(np.array(cloud.points), normalised(np.array(cloud.normals)))


def point_cloud(points: Points, normals: Points) -> Any:
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(np.ascontiguousarray(points)))
    cloud.normals = open3d.utility.Vector3dVector(np.ascontiguousarray(normals))
    return cloud


def facing_outwards(samples: Samples) -> Samples:
    """Outwards is the side from which a point can be seen. The file's normals are kept if they agree."""
    openness = _openness(samples.points, samples.spacing)
    sure = np.linalg.norm(openness, axis=1) > 0.1
    agreement = np.sign(np.sum(samples.normals * openness, axis=1))[sure].sum() / max(sure.sum(), 1)
    if abs(agreement) > _TRUSTED_AGREEMENT:
        return replace(samples, normals=samples.normals * np.sign(agreement))
    normals, near = samples.fitted_normals(), samples.neighbours[1]
    alike = np.einsum("pkx,px->pk", normals[near], normals) ** 3
    votes = belief = np.sum(normals * openness, axis=1)
    for _ in range(12):  # creases that no direction sees follow their neighbours
        belief = votes + np.mean(alike * belief[near], axis=1)
    return replace(samples, normals=normals * np.where(belief < 0, -1, 1)[:, None])


def _on_triangles(raw: RawScan) -> tuple[Points, Points]:
    rng, vectors = np.random.default_rng(0), area_vectors(raw.vertices, raw.faces)
    totals = np.linalg.norm(vectors, axis=1).cumsum()
    count = int(min(totals[-1] * _DRAWS_PER_SQUARE_METRE, _MOST_DRAWS))
    chosen = totals.searchsorted((np.arange(count) + 0.5) * totals[-1] / max(count, 1))
    points = np.einsum("pc,pcx->px", rng.dirichlet(np.ones(3), count), raw.vertices[raw.faces[chosen]])
    return points, normalised(vectors[chosen])


def _openness(points: Points, spacing: float) -> Points:
    """The mean of the directions from which each point is the nearest thing in sight."""
    heights, turns = (
        np.linspace(-1, 1, 2 * _DIRECTIONS + 1)[1::2],
        np.pi * (3 - 5**0.5) * np.arange(_DIRECTIONS),
    )
    rings, cell = np.sqrt(1 - heights**2), 2.2 * spacing
    openness, points = np.zeros_like(points), points - points.mean(axis=0)
    for direction in np.column_stack([rings * np.cos(turns), rings * np.sin(turns), heights]):
        across = points @ np.linalg.svd(direction[None])[2][1:].T
        rows, columns = ((across - across.min(axis=0)) / cell).astype(np.intp).T
        cells, nearness = rows * (columns.max() + 1) + columns, points @ direction
        nearest = np.full(cells.max() + 1, -np.inf)
        np.maximum.at(nearest, cells, nearness)
        openness[nearness > nearest[cells] - cell / 2] += direction / _DIRECTIONS
    return openness
