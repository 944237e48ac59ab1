"""Robust Gauss-Newton on pose, shape and outfit together, in a view's axes."""

from dataclasses import dataclass, field
from functools import cache
from typing import Protocol

import numpy as np
from scipy.linalg import lapack

from capture.arrays import F32, F64
from fitting.body.kinematics import pose_joints, skin
from fitting.body.model import BodyModel, Surface
from fitting.first_guess.format import KEYPOINTS
from fitting.first_guess.network import Guess
from fitting.skeleton import HIGHEST, LOWEST, POSE_SIZE, POSTURE, joints_named
from fitting.solver import terms
from fitting.solver.jacobian import FIRST_COEFFICIENT, SWELLING, UNKNOWNS, WIDTH, fill_rows, joint_motions
from fitting.solver.surface_residuals import no_residuals, residuals_of
from fitting.solver.targets import Targets, gather_targets
from fitting.view import COLUMNS, ROWS, View

COEFFICIENT_PART = slice(FIRST_COEFFICIENT, UNKNOWNS)
# Standard deviations. Those of readings are well above the sensor's noise, since neighbours err together.
_SURFACE_SIGMA = 0.03
_OUTLINE_SIGMA = 0.02
_FREE_SPACE_SIGMA = 0.04
_FLOOR_SIGMA, _OFF_FLOOR = 0.004, 0.025
_SWELLING_SIGMA = 0.008
JOINT_LIMIT_SIGMA = 0.03
_POSE_PRIOR_WEIGHT = 0.6
# Hems swing, and hands and feet are ragged, so readings there count for less.
_PART_TRUST = {"pelvis": 0.5, "waist": 0.5, "hip": 0.5, "elbow": 0.5, "wrist": 0.3, "ankle": 0.5}
_FREE_SPACE_POINTS = 700
_DAMPING = np.r_[[100.0] * 3, [8.0] * (POSE_SIZE - 3), np.zeros(UNKNOWNS - POSE_SIZE)]


@dataclass(frozen=True)
class Stage:
    """One iteration. With no `skin_points` it follows the keypoints alone."""

    skin_points: int
    stride: int = 1  # takes every so-manyth reading
    scale: float = 0.015  # misses beyond about this count for less
    keypoint_weight: float = 0.1


# A Solution's `explained`, `residual`, `free_space_violation` and, of a depth view, the rest.
type Scores = tuple[float, float, float] | tuple[float, float, float, F32, float]


class Pairing(Protocol):
    """What the model is fitted to: a depth view or a scan."""

    def pair(
        self,
        found: terms.Terms,
        surface: Surface,
        points: F32,
        transforms: F64,
        swelling: float,
        stage: Stage,
    ) -> tuple[int, Scores]:
        """Fills `found` for the first `points` of the surface, as now posed, and counts the terms."""


@dataclass(frozen=True, eq=False)
class Problem:
    """The pairing with one depth view."""

    guess: Guess
    targets: Targets
    up: F64
    sensor_height: float | None

    @classmethod
    def of(cls, view: View, guess: Guess, sensor_height: float | None) -> Problem:
        return cls(guess, gather_targets(view, guess), view.up, sensor_height)

    def pair(
        self,
        found: terms.Terms,
        surface: Surface,
        points: F32,
        transforms: F64,
        swelling: float,
        stage: Stage,
    ) -> tuple[int, Scores]:
        targets = self.targets
        count = terms.keypoint_terms(
            found, 0, points, self.guess.keypoints, self.guess.errors, stage.keypoint_weight
        )
        if not stage.skin_points:
            return count, (0.0, 0.0, 0.0)
        normals = skin(surface.normals[: len(points)], surface.bones, surface.weights, transforms, 0.0)
        front = terms.sort_into_grid(points, normals, surface.regions, targets.focal, -2.0, 0.05)
        rim = terms.sort_into_grid(points, normals, surface.regions, targets.focal, -0.55, 0.55)
        count, explained, residual = terms.surface_terms(
            found,
            count,
            points,
            normals,
            front,
            targets,
            stage.stride,
            stage.scale,
            _SURFACE_SIGMA**-2 / targets.roughness,
        )
        count = terms.outline_terms(
            found, count, points, normals, rim, targets, swelling, stage.scale, _OUTLINE_SIGMA**-2
        )
        on_skin = slice(3 * len(KEYPOINTS), count)
        found.weights[on_skin] *= _trust(surface)[found.points[on_skin]]
        surface_residuals = residuals_of(found, on_skin, _SURFACE_SIGMA**2)
        count, free_space_violation = terms.free_space_terms(
            found, count, points, min(_FREE_SPACE_POINTS, len(points)), targets, _FREE_SPACE_SIGMA**-2
        )
        if self.sensor_height is not None:
            count = terms.floor_terms(
                found,
                count,
                points,
                self.up,
                self.sensor_height,
                _OFF_FLOOR * targets.roughness**2,
                _FLOOR_SIGMA**-2,
            )
        return count, (explained, residual, free_space_violation, surface_residuals, targets.roughness)


@cache
def _trust(surface: Surface) -> F32:
    trust = np.ones(len(surface.mean), np.float32)
    for name, share in _PART_TRUST.items():
        trust[np.isin(surface.bones[:, 0], joints_named(name))] = share
    return trust


@dataclass(frozen=True, eq=False)
class Solution:
    """`unknowns` are pose, swelling and coefficients. The rest describes the start of the last iteration."""

    unknowns: F64
    information: F64
    keypoints: F32
    explained: float  # the share of readings near the model
    residual: float
    free_space_violation: float  # the share of the model where the sensor saw nothing
    surface_residuals: F32 = field(default_factory=no_residuals)
    roughness: float = 1.0


class Solver:
    def __init__(self, model: BodyModel) -> None:
        self._model = model
        self._terms = terms.Terms.with_room(len(model.surface.mean) * 2 + ROWS * COLUMNS)
        self._rows = np.empty((len(self._terms.points), WIDTH), np.float32)
        self.prior_mean, self.prior = np.zeros(UNKNOWNS), np.zeros((UNKNOWNS, UNKNOWNS))
        postures = model.poses[:, POSTURE]
        self.prior_mean[POSTURE] = postures.mean(axis=0)
        slack = np.radians(1.5) ** 2 * np.eye(postures.shape[1])  # real people keep no rule exactly
        self.prior[POSTURE, POSTURE] = _POSE_PRIOR_WEIGHT * np.linalg.inv(np.cov(postures.T) + slack)
        np.fill_diagonal(self.prior[COEFFICIENT_PART, COEFFICIENT_PART], 1)
        self.prior[SWELLING, SWELLING] = _SWELLING_SIGMA**-2

    def solve(self, unknowns: F64, problem: Pairing, stages: tuple[Stage, ...]) -> Solution:
        for stage in stages:
            solution = self._step(unknowns, problem, stage)
            unknowns = solution.unknowns
        return solution

    def _step(self, unknowns: F64, problem: Pairing, stage: Stage) -> Solution:
        model, surface, used = self._model, self._model.surface, len(KEYPOINTS) + stage.skin_points
        coefficients = unknowns[COEFFICIENT_PART]
        offsets = surface.basis[:used].reshape(3 * used, -1) @ coefficients.astype(np.float32)
        rest = surface.mean[:used] + offsets.reshape(used, 3)
        joints = rest[: len(model.mean_joints)].astype(np.float64)
        transforms, positions, axes = pose_joints(unknowns[:POSE_SIZE], joints)
        points = skin(rest, surface.bones, surface.weights, transforms, 1.0)
        count, scores = problem.pair(self._terms, surface, points, transforms, unknowns[SWELLING], stage)

        rows, motions = self._rows[:count], joint_motions(transforms, positions, axes, model.joint_basis)
        fill_rows(
            rows,
            self._terms,
            rest,
            surface.basis,
            surface.bones,
            surface.weights,
            transforms.astype(np.float32),
            motions,
        )
        products = rows.T @ rows
        information = self.prior + products[:UNKNOWNS, :UNKNOWNS]
        gradient = self.prior @ (unknowns - self.prior_mean) + products[UNKNOWNS, :UNKNOWNS]
        excess = unknowns[:POSE_SIZE] - unknowns[:POSE_SIZE].clip(LOWEST, HIGHEST)
        gradient[:POSE_SIZE] += excess / JOINT_LIMIT_SIGMA**2
        diagonal = information.reshape(-1)[:: UNKNOWNS + 1]
        diagonal[:POSE_SIZE] += (excess != 0) / JOINT_LIMIT_SIGMA**2
        diagonal += _DAMPING
        _, step, failed = lapack.dposv(information, gradient, lower=True)
        return Solution(
            unknowns if failed else unknowns - step, information, points[: len(KEYPOINTS)], *scores
        )
