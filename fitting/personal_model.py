"""One person's model from many views: one shape, and a dense surface on top of it.

Everything is linearised about the rest pose. A view then says how far each skin point that it saw stands out
along its normal, up to the moves that another pose would make. Those are solved for and taken away.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_matrix
from scipy.spatial import KDTree

from capture.arrays import F32, F64
from fitting.body.kinematics import pose_joints
from fitting.body.model import COEFFICIENTS, SHAPE_SIZE, SKIN_POINTS, load_model
from fitting.body.rig import Body
from fitting.first_guess.format import KEYPOINTS
from fitting.fit import BodyFit
from fitting.skeleton import POSE_SIZE
from fitting.solver.jacobian import FIRST_COEFFICIENT, UNKNOWNS, WIDTH, fill_rows, joint_motions
from fitting.solver.terms import Terms

STORED_SIZE = COEFFICIENTS + 2 * SKIN_POINTS
_SKIN = slice(len(KEYPOINTS), None)
_SMOOTHING, _FACING_APART = 0.016, 0.04  # metres; the second for each unit between two normals
_HALF_SEEN = 0.4  # readings a frame, after smoothing
_POSE_DAMPING = 0.01
_NOISE = 0.004  # metres; greater differences count by their logarithm


@dataclass(frozen=True, eq=False)
class PersonalModel:
    """`heights` are how far each skin point stands out from the shape. `seen` runs from 0 to 1."""

    coefficients: F32
    heights: F32
    seen: F32

    @classmethod
    def of(cls, coefficients: F64, sides: Sequence[F32]) -> PersonalModel:
        """Each side is a mean of `surface_sums`."""
        shape, (sums, readings) = (
            _slopes()[1] @ coefficients.astype(np.float32),
            np.zeros((2, SKIN_POINTS), np.float32),
        )
        for side_sums, side_readings in sides:
            seen = np.flatnonzero(side_readings > 1e-3)
            heights, weights = side_sums[seen] / side_readings[seen] - shape[seen], side_readings[seen]
            sums[seen] += weights * _less_pose(heights[None], weights[None], seen, weights)[0]
            readings[seen] += weights
        sums, readings = _smoothing() @ sums, _smoothing() @ readings
        return cls(
            coefficients.astype(np.float32),
            sums / (readings + _HALF_SEEN / 4),
            readings / (readings + _HALF_SEEN),
        )

    @classmethod
    def from_array(cls, stored: F32) -> PersonalModel:
        return cls(*np.split(stored, [COEFFICIENTS, COEFFICIENTS + SKIN_POINTS]))

    def to_array(self) -> F32:
        return np.concatenate([self.coefficients, self.heights, self.seen])

    @cached_property
    def relief(self) -> float:
        """What a mismatch with its own smooth shape would be. Noise and loose cloth raise it."""
        return float(_cost(self.heights) @ self.seen / self.seen.sum().clip(1))

    def mismatches(self, others: Sequence[PersonalModel]) -> tuple[F64, F64]:
        """Poses each of the others onto this one's surface. Gives how far it stays off where both were seen,
        and the share of this one that is."""
        seen = np.flatnonzero(self.seen > 0.15)
        coefficients, heights, both = (
            np.array([getattr(each, name) for each in others]) for name in ("coefficients", "heights", "seen")
        )
        gaps = (
            (coefficients - self.coefficients) @ _slopes()[1][seen].T + heights[:, seen] - self.heights[seen]
        )
        both = both[:, seen] * self.seen[seen]
        costs = _cost(_less_pose(gaps, both, seen, self.seen[seen]))
        shared = np.minimum(2 * both, self.seen[seen]).sum(axis=1) / max(self.seen[seen].sum(), 1)
        return (costs * both).sum(axis=1) / np.maximum(both.sum(axis=1), 1), shared

    def body(self) -> Body:
        """At rest, in the outfit that was seen."""
        model = load_model()
        shape, outfit = np.split(self.coefficients, [SHAPE_SIZE])
        plain = model.body(shape, outfit)
        normals = plain.rig.normals(plain.vertices)
        return Body(
            plain.rig, plain.vertices + normals * (_to_vertices() @ self.heights)[:, None], plain.joints
        )


def surface_sums(fit: BodyFit) -> F32:
    """Like the fit's surface residuals, but of how far the readings stand out from the mean body."""
    behind, readings = fit.surface_residuals
    return np.array([readings * (_slopes()[1] @ fit.coefficients) - behind, readings])


def _cost(gaps: F32) -> F32:
    return np.log1p(np.square(gaps / np.float32(_NOISE)))


def _less_pose(gaps: F32, weights: F32, points: np.ndarray, typical_weights: F32) -> F32:
    """Each row of gaps at those points, less what a change of pose explains. The rows share one factor."""
    slopes = _slopes()[0][points]
    information = slopes.T * typical_weights @ slopes + np.float32(_POSE_DAMPING) * np.eye(
        POSE_SIZE, dtype=np.float32
    )
    root = lapack.dpotrf(information)[0]
    for _ in range(2):  # a row's own weights are lower, so one step falls short
        gaps = gaps - lapack.dpotrs(root, slopes.T @ (gaps * weights).T)[0].T.astype(np.float32) @ slopes.T
    return gaps


@cache
def _slopes() -> tuple[F32, F32]:
    """How each skin point moves along its normal, with the pose and with the coefficients."""
    model = load_model()
    surface, count = model.surface, len(model.surface.mean)
    transforms, positions, axes = pose_joints(np.zeros(POSE_SIZE), model.mean_joints)
    zeros, ones = np.zeros(count, np.float32), np.ones(count, np.float32)
    terms = Terms(np.arange(count, dtype=np.int32), surface.normals, zeros, ones, zeros)
    rows, motions = (
        np.empty((count, WIDTH), np.float32),
        joint_motions(transforms, positions, axes, model.joint_basis),
    )
    skinning = surface.bones, surface.weights, transforms.astype(np.float32)
    fill_rows(rows, terms, surface.mean, surface.basis, *skinning, motions)
    return rows[_SKIN, :POSE_SIZE].copy(), rows[_SKIN, FIRST_COEFFICIENT:UNKNOWNS].copy()


def _nearness(points: F32, normals: F32, reach: float) -> csr_matrix:
    """Gaussian weights from those points to the skin points that face the same way."""
    surface = load_model().surface
    skin = KDTree(np.c_[surface.mean, _FACING_APART * surface.normals][_SKIN])
    gaps = KDTree(np.c_[points, _FACING_APART * normals]).sparse_distance_matrix(
        skin, 2.5 * reach, output_type="ndarray"
    )
    weights = np.exp(-np.square(gaps["v"] / reach) / 2).astype(np.float32)
    return csr_matrix((weights, (gaps["i"], gaps["j"])), (len(points), SKIN_POINTS))


@cache
def _smoothing() -> csr_matrix:
    surface = load_model().surface
    return _nearness(surface.mean[_SKIN], surface.normals[_SKIN], _SMOOTHING)


@cache
def _to_vertices() -> csr_matrix:
    model = load_model()
    dressed = model.mean + model.typical_outfit
    weights = _nearness(dressed, model.rig.normals(dressed), _SMOOTHING)
    return csr_matrix(weights.multiply(1 / (weights.sum(axis=1) + np.float32(0.05))))
