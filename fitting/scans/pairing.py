"""Pairs the posed model with a scan, in both directions, for the solver."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from capture.arrays import F32, F64
from capture.scan import BodyScan
from capture.scans.rays import Floats
from fitting.body.kinematics import skin
from fitting.body.model import Surface
from fitting.body.rig import unit
from fitting.scans.template import SKIN
from fitting.solver import terms
from fitting.solver.gauss_newton import Scores, Stage

NEAR = 0.02  # a reading this close to the model is explained
FACING = 0.04  # metres charged for each unit of difference between two normals
_READINGS = 4000
_SIGMA = 0.022  # well above a scanner's noise, since the model's own errors are shared by neighbours
_SLACK = 0.8  # sideways, up to this share of the model points' spacing is no miss at all
_LOST = 0.1


@dataclass(frozen=True, eq=False)
class Readings:
    """A scan about its own centre. Any first few of `order` are vertices evenly spread over what was seen."""

    centre: F64
    points: F32
    normals: F32
    seen: NDArray[np.bool_]
    order: NDArray[np.intp]
    area: float
    tree: KDTree

    @classmethod
    def of(cls, scan: BodyScan) -> Readings:
        centre, totals = np.average(scan.vertices, 0, scan.areas), np.cumsum(scan.areas * scan.seen)
        order = totals.searchsorted(totals[-1] * (np.arange(1, _READINGS + 1) * (5**0.5 - 1) / 2 % 1))
        points = (scan.vertices - centre).astype(np.float32)
        normals = scan.normals.astype(np.float32)
        return cls(centre, points, normals, scan.seen, order, float(scan.areas.sum()), KDTree(points))


@dataclass(frozen=True, eq=False)
class Keypoints:
    """Where the model's keypoints are thought to be, and each one's expected error."""

    places: F64
    errors: F64


@dataclass(frozen=True, eq=False)
class ScanPairing:
    readings: Readings
    keypoints: Keypoints | None = None
    sigma: float = _SIGMA

    def pair(
        self,
        found: terms.Terms,
        surface: Surface,
        points: F32,
        transforms: F64,
        swelling: float,
        stage: Stage,
    ) -> tuple[int, Scores]:
        count = 0
        if guide := self.keypoints:
            count = terms.keypoint_terms(found, 0, points, guide.places, guide.errors, stage.keypoint_weight)
        if not stage.skin_points:
            return count, (0.0, 0.0, 0.0)
        normals = unit(skin(surface.normals[: len(points)], surface.bones, surface.weights, transforms, 0.0))
        points, normals, readings = points[SKIN], normals[SKIN], self.readings
        slack = _SLACK * np.sqrt(readings.area / len(points))

        chosen = readings.order[: _READINGS // stage.stride]
        owners = nearest_alike(points, normals, readings.points[chosen], readings.normals[chosen])
        pull, sums, misses = self._pulls(points[owners], normals[owners], chosen, slack, stage.scale)
        pulls = np.bincount(owners, pull, len(points)) * stage.stride
        totals = np.column_stack([np.bincount(owners, each, len(points)) for each in sums.T]) * stage.stride

        # Where limbs press together the scan has no surface, so a buried model point is left alone.
        gaps, nearest = readings.tree.query(points, eps=0.2)
        outside = np.sum((points - readings.points[nearest]) * readings.normals[nearest], axis=1) > 0
        alike = np.sum(normals * readings.normals[nearest], axis=1) > 0.5
        pull, sums, _ = self._pulls(points, normals, nearest, slack, stage.scale, alike)
        share = readings.seen[nearest] * (outside | alike) * _READINGS / len(points) / 2
        pulls, totals = pulls + share * pull, totals + share[:, None] * sums

        used = np.flatnonzero(pulls > 0.01)
        rows, totals = slice(count, count + len(used)), totals[used] / pulls[used, None]
        found.points[rows], found.directions[rows], found.residuals[rows] = (
            used + SKIN.start,
            totals[:, :3],
            totals[:, 3],
        )
        found.weights[rows], found.on_outline[rows] = pulls[used] / self.sigma**2, 0
        free_space_violation = np.mean(outside & (gaps > NEAR) & readings.seen[nearest])
        return rows.stop, (
            float(np.mean(misses < NEAR)),
            float(misses.clip(max=_LOST).mean()),
            float(free_space_violation),
        )

    def _pulls(
        self,
        points: F32,
        normals: F32,
        vertices: NDArray[np.intp],
        slack: float,
        scale: float,
        alike: NDArray[np.bool_] | bool = True,
    ) -> tuple[F32, F32, F32]:
        """Each pair's robust weight, its direction and residual times that, and its distance."""
        offsets = points - self.readings.points[vertices]
        # Halfway between the two normals, curvature adds nothing to the residual.
        directions = unit(normals * np.reshape(alike, (-1, 1)) + self.readings.normals[vertices])
        residuals = np.sum(offsets * directions, axis=1)
        sideways = np.sqrt(np.maximum(np.sum(offsets**2, axis=1) - residuals**2, 0))
        beyond = np.maximum(sideways - slack, 0)
        misses = np.hypot(residuals, beyond)
        # Far to the side, such as past a fingertip, the pull is straight towards the reading.
        far = beyond > np.maximum(np.abs(residuals), slack)
        directions[far], residuals[far] = unit(offsets[far]), misses[far]
        pulls = 1 / (1 + (misses / (2 * scale)) ** 2) ** 2
        return pulls, pulls[:, None] * np.column_stack([directions, residuals]), misses


def nearest_alike(
    points: Floats, normals: Floats, wanted: Floats, wanted_normals: Floats
) -> NDArray[np.intp]:
    """For each wanted point, the nearest of `points` that also faces the same way."""
    tree = KDTree(np.hstack([points, FACING * normals]), balanced_tree=False, compact_nodes=False)
    return np.asarray(tree.query(np.hstack([wanted, FACING * wanted_normals]), eps=0.3)[1])
