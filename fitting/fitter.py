"""Clouds to fits: from nothing, or from the same track's last frame."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.linalg import lapack

from capture.arrays import F64
from capture.cloud import BodyCloud
from fitting import fit_quality
from fitting.body.model import SHAPE_SIZE, load_model
from fitting.first_guess.initial_pose import initial_pose
from fitting.first_guess.network import Guess, guess
from fitting.fit import BodyFit
from fitting.skeleton import ORIENTATION, POSE_SIZE, POSITION
from fitting.solver.gauss_newton import COEFFICIENT_PART, Problem, Solution, Solver, Stage
from fitting.solver.jacobian import SWELLING, UNKNOWNS
from fitting.view import View, look_at

ROUGH = (
    *[Stage(0, keypoint_weight=3.0)] * 4,
    *(Stage(1000, 3, scale, 1.0) for scale in (0.05, 0.04, 0.03, 0.025)),
)
FINE = (*[Stage(3000, 1, 0.02, 0.3)] * 2, *[Stage(3000)] * 4)
_TRACKING = (Stage(1000, 3, 0.035, 1.0), Stage(3000, 1, 0.02, 0.3), Stage(3000))
_CATCHING_UP = (*ROUGH[:2], Stage(1000, 3, 0.05, 1.0), *_TRACKING)
_RESTED_S, _FAR_BEHIND = 0.12, 0.12
_COASTING = (Stage(1000, 3, 0.03, 0.1), Stage(3000))
_HOLDING = (Stage(3000),)  # enough while somebody keeps still
_STILL, _STIRRED_MM = 0.02, 0.7
_LONGEST_GAP_S = 0.5
_COASTING_S, _COASTING_QUALITY = 0.15, 0.9
_MOMENTUM, _MOMENTUM_S = 0.6, 0.08  # how much of a movement is expected to go on, and for how long
_SECOND_LOOK_S, _UNMOVED_LOOK_S, _UNMOVED_SHARE = 0.3, 2.0, 0.8
_LOST_QUALITY = 0.65  # of the track's recent best
_MEMORY = 0.99  # how much of that best is left a frame later
_REFRESH_FRAMES, _SURE_QUALITY, _DISAGREEMENT = 45, 0.9, 0.15
_UNRELIABLE_START = 0.5
_TURNING_COST = 0.02


@dataclass(frozen=True, eq=False)
class _Track:
    fit: BodyFit
    unknowns: F64  # in camera axes, like the keypoints
    keypoints: F64
    pose_speeds: F64
    keypoint_speeds: F64
    still: bool
    guess: Guess
    guessed_s: float
    usual_quality: float
    frames_since_cold: int


class Fitter:
    def __init__(self) -> None:
        self._solver = Solver(load_model())
        self._tracks: dict[int, _Track] = {}
        self._refused: dict[int, BodyCloud] = {}

    def fit(self, cloud: BodyCloud) -> BodyFit | None:
        """Fit one cloud on its own. None means that it is not a person."""
        state = self._fit(cloud, None)
        return state.fit if state else None

    def track(self, cloud: BodyCloud) -> BodyFit | None:
        """Like `fit`, but starts from this track's last frame, and starts afresh when that fits worse."""
        last = self._tracks.get(cloud.track)
        refused = self._refused.get(cloud.track)
        if last is None and refused and not _deserves_another_look(refused, cloud):
            return None  # furniture should not cost a fit in every frame
        state = self._fit(cloud, last)
        if state is None:
            self._tracks.pop(cloud.track, None)
            if last is None:
                self._refused[cloud.track] = cloud
            return None
        self._tracks[cloud.track] = state
        return state.fit

    def step(self, clouds: Iterable[BodyCloud], running: Container[int]) -> list[BodyFit]:
        """Tracks the people among one frame's clouds, and forgets the tracks that are no longer `running`."""
        self._tracks = {number: state for number, state in self._tracks.items() if number in running}
        self._refused = {number: cloud for number, cloud in self._refused.items() if number in running}
        return [fit for cloud in clouds if (fit := self.track(cloud))]

    def follows(self, track: int) -> bool:
        """Whether that track's last cloud was a person."""
        return track in self._tracks

    def reset(self) -> None:
        """For another source, whose tracks may have the same numbers."""
        self.step((), ())

    def _fit(self, cloud: BodyCloud, last: _Track | None) -> _Track | None:
        if not cloud.depth_mm.any():
            return None
        view = look_at(cloud)
        if last and abs(cloud.time_s - last.fit.cloud.time_s) > _LONGEST_GAP_S:
            last = None
        if last and (coasted := self._coast(last, cloud, view)):
            return coasted
        problem = Problem.of(view, guess(view), cloud.sensor_height)
        if not fit_quality.may_be_human(view, problem):
            return None
        solutions = (
            [self._follow(last, cloud, view, problem, _stages(last, cloud, view, problem))] if last else []
        )
        if not last or _may_be_lost(last, problem, solutions[0]):
            solutions.append(self._solve_afresh(view, problem))
            last = last and replace(last, usual_quality=0.0, frames_since_cold=0)
        solution = min(solutions, key=fit_quality.misfit)
        if not fit_quality.looks_human(problem, solution):
            return None
        return _next_track(last, cloud, view, problem, solution, cloud.time_s)

    def _coast(self, last: _Track, cloud: BodyCloud, view: View) -> _Track | None:
        """A frame without the network, if it was asked a moment ago and the body moves as expected."""
        if not 0 < cloud.time_s - last.guessed_s < _COASTING_S or last.fit.hint:
            return None
        keypoints = last.keypoints + last.keypoint_speeds * (cloud.time_s - last.fit.cloud.time_s)
        carried = last.guess.carried_to(view, keypoints @ view.rotation.T)
        problem = Problem.of(view, carried, cloud.sensor_height)
        solution = self._follow(last, cloud, view, problem, _COASTING)
        if (
            1000 * solution.residual > last.fit.residual_mm + _STIRRED_MM
            or fit_quality.quality(solution) < _COASTING_QUALITY * last.fit.quality
            or not fit_quality.looks_human(problem, solution)
        ):
            return None
        return _next_track(last, cloud, view, problem, solution, last.guessed_s)

    def _follow(
        self, last: _Track, cloud: BodyCloud, view: View, problem: Problem, stages: tuple[Stage, ...]
    ) -> Solution:
        expected = last.unknowns.copy()
        expected[:POSE_SIZE] += last.pose_speeds * min(cloud.time_s - last.fit.cloud.time_s, _MOMENTUM_S)
        start = _turned(expected, view.rotation)
        if last.still and stages is not _CATCHING_UP:
            held = self._solver.solve(start, problem, _HOLDING)
            if 1000 * held.residual < last.fit.residual_mm + _STIRRED_MM:
                return held
        return self._solver.solve(start, problem, stages)

    def _solve_afresh(self, view: View, problem: Problem) -> Solution:
        rough = self._solve_roughly(problem)
        if fit_quality.quality(rough) < _UNRELIABLE_START or not fit_quality.faces_sensor(rough):
            other = Problem.of(view, problem.guess.turned_round(), problem.sensor_height)
            if fit_quality.misfit(rival := self._solve_roughly(other)) + _TURNING_COST < fit_quality.misfit(
                rough
            ):
                rough, problem = rival, other
        return self._solver.solve(rough.unknowns, problem, FINE)

    def _solve_roughly(self, problem: Problem) -> Solution:
        start = np.r_[initial_pose(problem.guess), np.zeros(UNKNOWNS - POSE_SIZE)]
        return self._solver.solve(start, problem, ROUGH)


def _stages(last: _Track, cloud: BodyCloud, view: View, problem: Problem) -> tuple[Stage, ...]:
    """During a rest a limb can get too far from its old place to be paired with it."""
    behind = np.linalg.norm(last.keypoints @ view.rotation.T - problem.guess.keypoints, axis=1).max()
    is_behind = cloud.time_s - last.fit.cloud.time_s > _RESTED_S and behind > _FAR_BEHIND
    return _CATCHING_UP if is_behind else _TRACKING


def _deserves_another_look(refused: BodyCloud, cloud: BodyCloud) -> bool:
    waited_s = cloud.time_s - refused.time_s
    if not 0 < waited_s < _UNMOVED_LOOK_S:
        return True
    return waited_s >= _SECOND_LOOK_S and cloud.share_unmoved_since(refused) < _UNMOVED_SHARE


def _may_be_lost(last: _Track, problem: Problem, followed: Solution) -> bool:
    """A sudden fall in quality counts at once. A lasting doubt is worth a fresh start now and then."""
    quality = fit_quality.quality(followed)
    disagreement = np.linalg.norm(followed.keypoints - problem.guess.keypoints, axis=1).max()
    unreliable = quality < _SURE_QUALITY or disagreement > _DISAGREEMENT
    due = last.frames_since_cold >= _REFRESH_FRAMES
    return bool(quality < _LOST_QUALITY * last.usual_quality or (unreliable and due))


def _next_track(
    last: _Track | None, cloud: BodyCloud, view: View, problem: Problem, solution: Solution, guessed_s: float
) -> _Track:
    unknowns, keypoints = _turned(solution.unknowns, view.rotation.T), solution.keypoints @ view.rotation
    fit = _describe(cloud, view, problem, solution, unknowns)
    pose_speeds, keypoint_speeds = np.zeros(POSE_SIZE), np.zeros_like(keypoints)
    still, usual, age = False, fit.quality, 0
    if last:
        moves, gap_s = keypoints - last.keypoints, cloud.time_s - last.fit.cloud.time_s
        still = bool(np.abs(moves).max() < _STILL)
        usual, age = max(_MEMORY * last.usual_quality, usual), last.frames_since_cold + 1
        if 0 < gap_s <= _MOMENTUM_S and not still and last.frames_since_cold:  # a fresh start may jump
            pose_speeds = _MOMENTUM / gap_s * (fit.pose - last.fit.pose)
            pose_speeds[ORIENTATION] = 0  # a rotation vector flips at half a turn
            keypoint_speeds = _MOMENTUM / gap_s * moves
    return _Track(
        fit, unknowns, keypoints, pose_speeds, keypoint_speeds, still, problem.guess, guessed_s, usual, age
    )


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
        solution.surface_residuals,
        1000 * solution.residual,
        fit_quality.quality(solution),
        fit_quality.hint(cloud, view, problem, solution),
        float(unknowns[SWELLING]),
    )
