"""Finds a scan's pose and shape: several starts, each limb tried elsewhere, then a fine fit."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from capture.arrays import F64
from capture.errors import InputError
from capture.scan import BodyScan
from capture.scans.rays import Solid
from fitting.body.model import OUTFIT_SIZE, SHAPE_SIZE, BodyModel, load_model
from fitting.first_guess.initial_pose import initial_pose
from fitting.first_guess.network import Guess
from fitting.scans.correctives import PoseCorrectives
from fitting.scans.hands import with_best_hands
from fitting.scans.heat import Heat
from fitting.scans.landmark_start import keypoints_from_landmarks
from fitting.scans.limbs import other_poses
from fitting.scans.pairing import Keypoints, Readings, ScanPairing
from fitting.scans.template import bare_model
from fitting.scans.view_start import keypoints_from_views
from fitting.skeleton import POSE_SIZE, POSITION
from fitting.solver.gauss_newton import COEFFICIENT_PART, Solution, Solver, Stage
from fitting.solver.jacobian import UNKNOWNS

NO_BODY = "no human body fits this scan. It must show one whole adult from all sides."
_FOLLOWING = (Stage(0, keypoint_weight=3.0),) * 5
_ROUGH = tuple(
    Stage(700, 5, scale, weight) for scale, weight in ((0.06, 30.0), (0.05, 10.0), (0.04, 3.0), (0.03, 1.0))
)
_SETTLING = tuple(Stage(700, 5, scale) for scale in (0.04, 0.03, 0.03, 0.02, 0.02, 0.02))
_FINE = (*[Stage(1500, 2, 0.025)] * 4, *[Stage(3000, 1, 0.02)] * 2, *[Stage(3000, 1, 0.012)] * 3)
_GOOD_START, _FAIR_START = 0.12, 0.2  # misfits; a wrong facing has 0.2 or more
_REPAIRS, _GAIN = 5, 0.005
_CLOTHES_FIT = 0.88  # of the bare fit's residual


@dataclass(frozen=True, eq=False)
class Solved:
    """`pose` and the posed `vertices` are in the scan's axes. `outfit` is None for a bare body."""

    solution: Solution
    pose: F64
    shape: F64
    outfit: F64 | None
    vertices: F64


def solve(scan: BodyScan, heat: Heat, labels: list[str]) -> Solved:
    readings = Readings.of(scan)
    rough, pairing = _repaired(readings, _best_start(scan, readings, heat, labels)), ScanPairing(readings)
    correctives = PoseCorrectives.in_pose(rough.unknowns[:POSE_SIZE])
    solver = Solver(correctives.model())
    bare = solver.solve(with_best_hands(solver, correctives, readings, rough.unknowns), pairing, _FINE)
    in_clothes = np.r_[bare.unknowns[:-OUTFIT_SIZE], np.zeros(OUTFIT_SIZE)]
    dressed = _solver(load_model()).solve(in_clothes, pairing, _FINE[1:-1])
    is_dressed = dressed.residual < _CLOTHES_FIT * bare.residual and oddness(dressed) < oddness(bare)

    best = dressed if is_dressed else bare
    pose, coefficients = best.unknowns[:POSE_SIZE].copy(), best.unknowns[COEFFICIENT_PART]
    shape, outfit = coefficients[:SHAPE_SIZE], coefficients[SHAPE_SIZE:] if is_dressed else None
    body = load_model().body(shape, outfit) if is_dressed else correctives.body(coefficients)
    vertices = body.posed(pose)[0] + readings.centre
    pose[POSITION] += readings.centre
    return Solved(best, pose, shape, outfit, vertices)


def _misfit(solution: Solution) -> float:
    """A contorted shape can explain anything, and pays for it."""
    return (
        1
        - solution.explained
        + solution.free_space_violation
        + 10 * solution.residual
        + 0.01 * oddness(solution)
    )


def oddness(solution: Solution) -> float:
    """The mean square of the coefficients, which are standard normal."""
    return float(np.square(solution.unknowns[COEFFICIENT_PART]).mean())


def _best_start(scan: BodyScan, readings: Readings, heat: Heat, labels: list[str]) -> Solution:
    """From the landmarks. Where limbs touch and they mislead, from the depth network as well."""
    found = [_from_keypoints(readings, each) for each in keypoints_from_landmarks(readings, heat, labels)]
    solid = None
    for tried, up in enumerate(_ups(readings)):
        if found and min(map(_misfit, found)) < (_GOOD_START if tried < 2 else _FAIR_START):
            break
        solid = solid or Solid(readings.points, scan.faces)
        found += [_from_keypoints(readings, each) for each in keypoints_from_views(solid, up)]
    if not found:
        raise InputError(NO_BODY)
    return min(found, key=_misfit)


def _ups(readings: Readings) -> list[F64]:
    """Along the body, as for anybody standing; then the source's axes, one of which is usually vertical."""
    points = readings.points[readings.order].astype(np.float64)
    _, second, longest = np.linalg.eigh(points.T @ points)[1].T
    slants = (longest + second) / 2**0.5, (longest - second) / 2**0.5
    return [sign * axis for axis in (longest, *np.eye(3)[[1, 2, 0]], *slants, second) for sign in (1, -1)]


def _from_keypoints(readings: Readings, keypoints: Keypoints) -> Solution:
    guess = Guess(keypoints.places, keypoints.errors, np.empty(0, np.float32), np.empty(0, bool))
    start = np.r_[initial_pose(guess), np.zeros(UNKNOWNS - POSE_SIZE)]
    solver = _solver(bare_model())
    rough = solver.solve(start, ScanPairing(readings, keypoints), (*_FOLLOWING, *_ROUGH))
    return solver.solve(rough.unknowns, ScanPairing(readings), _SETTLING)


def _repaired(readings: Readings, best: Solution) -> Solution:
    model, pairing = bare_model(), ScanPairing(readings)
    for _ in range(_REPAIRS):
        for start in other_poses(model, readings, best.unknowns):
            if _misfit(rival := _solver(model).solve(start, pairing, _SETTLING)) < _misfit(best) - _GAIN:
                best = rival
                break
        else:
            break
    return best


@cache
def _solver(model: BodyModel) -> Solver:
    return Solver(model)
