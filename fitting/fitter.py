"""Clouds to fits: from nothing, or from the same track's last frame."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.linalg import lapack

from capture.cloud import BodyCloud
from fitting import appraisal
from fitting.first_guess import guess
from fitting.fit import BodyFit
from fitting.jacobian import UNKNOWNS
from fitting.kinematics import F64
from fitting.model import SHAPE_SIZE, load_model
from fitting.skeleton import ORIENTATION, POSE_SIZE, POSITION
from fitting.solver import COEFFICIENT_PART, Problem, Solution, Solver, Stage
from fitting.start import Starter
from fitting.targets import gather_targets
from fitting.view import View, look_at

_COLD = (
    *[Stage(0, keypoint_weight=3.0)] * 4,
    *(Stage(1000, 3, scale, 1.0) for scale in (0.05, 0.04, 0.03, 0.025)),
    *[Stage(3000, 1, 0.02, 0.3)] * 2,
    *[Stage(3000)] * 4,
)
_TRACKING = (Stage(1000, 3, 0.035, 1.0), Stage(3000, 1, 0.02, 0.3), Stage(3000))
_LEAST_CELLS = 250  # 0.1 square metres of body
_LEAST_BODY_SHARE = 0.3
_LONGEST_GAP_S = 0.5
_LOST_QUALITY = 0.7  # of the track's recent best
_REFRESH_FRAMES = 30


@dataclass(frozen=True, eq=False)
class _Track:
    unknowns: F64  # in camera axes
    time_s: float
    usual_quality: float
    frames_since_cold: int


class Fitter:
    def __init__(self) -> None:
        model = load_model()
        self._solver, self._starter = Solver(model), Starter(model)
        self._tracks: dict[int, _Track] = {}

    def fit(self, cloud: BodyCloud) -> BodyFit | None:
        """Fit one cloud on its own. None means that it is not a person."""
        return self._fit(cloud, None)[0]

    def track(self, cloud: BodyCloud) -> BodyFit | None:
        """Like `fit`, but starts from this track's last frame, and starts afresh when that fits worse."""
        fit, state = self._fit(cloud, self._tracks.pop(cloud.track, None))
        if state:
            self._tracks[cloud.track] = state
        return fit

    def forget(self, track: int) -> None:
        self._tracks.pop(track, None)

    def _fit(self, cloud: BodyCloud, last: _Track | None) -> tuple[BodyFit | None, _Track | None]:
        if not cloud.depth_mm.any():
            return None, None
        view = look_at(cloud)
        first = guess(view)
        problem = Problem(first, gather_targets(view, first), view.up, cloud.sensor_height)
        if len(problem.targets.points) < max(_LEAST_CELLS, _LEAST_BODY_SHARE * np.count_nonzero(view.filled)):
            return None, None
        solutions, age, usual = [], 0, 0.0
        if last and abs(cloud.time_s - last.time_s) <= _LONGEST_GAP_S:
            solutions.append(self._solver.solve(_turned(last.unknowns, view.rotation), problem, _TRACKING))
            age, usual = last.frames_since_cold + 1, last.usual_quality
        if not solutions or age >= _REFRESH_FRAMES or appraisal.quality(solutions[0]) < _LOST_QUALITY * usual:
            start = np.r_[self._starter.pose(first), np.zeros(UNKNOWNS - POSE_SIZE)]
            solutions.append(self._solver.solve(start, problem, _COLD))
            age, usual = 0, 0.0
        solution = max(solutions, key=lambda found: found.explained - found.trespass - 10 * found.residual)
        if not appraisal.looks_human(solution):
            return None, None
        unknowns = _turned(solution.unknowns, view.rotation.T)
        fit = _describe(cloud, view, problem, solution, unknowns)
        return fit, _Track(unknowns, cloud.time_s, max(usual, fit.quality), age)


def _turned(unknowns: F64, rotation: F64) -> F64:
    turned = unknowns.copy()
    turned[POSITION] = rotation @ unknowns[POSITION]
    turned[ORIENTATION] = cv2.Rodrigues(rotation @ cv2.Rodrigues(unknowns[ORIENTATION])[0])[0].ravel()
    return turned


def _describe(cloud: BodyCloud, view: View, problem: Problem, solution: Solution, unknowns: F64) -> BodyFit:
    # The factor's trailing block is that of the Schur complement, in which the pose is marginalised.
    root = lapack.dpotrf(solution.information, lower=True)[0][COEFFICIENT_PART, COEFFICIENT_PART]
    coefficients = unknowns[COEFFICIENT_PART].astype(np.float32)
    return BodyFit(
        cloud,
        unknowns[:POSE_SIZE],
        coefficients[:SHAPE_SIZE],
        coefficients[SHAPE_SIZE:],
        (root @ root.T).astype(np.float32),
        1000 * solution.residual,
        appraisal.quality(solution),
        appraisal.hint(cloud, view, problem, solution),
    )
