"""Whether a solution is a person, how good it is, and what the person could do to be seen better."""

import cv2
import numpy as np

from capture.cloud import BodyCloud
from capture.segmentation.framing import has_covered_legs
from fitting import hints
from fitting.body.model import load_model
from fitting.first_guess.format import KEYPOINTS
from fitting.skeleton import joints_named
from fitting.solver.gauss_newton import COEFFICIENT_PART, Problem, Solution
from fitting.view import View

_CROWN = KEYPOINTS.index("crown")
_ANKLES, _KNEES, _SPINE = joints_named("ankle"), joints_named("knee"), joints_named("pelvis", "chest", "head")
_NEAR_CELLS = 4
_UNSEEN_ANKLES = 0.085  # the network's expected error, in metres; 0.03 is usual
_LEAST_CELLS = 250  # 0.1 square metres of body
_LEAST_BODY_SHARE = 0.3
_UNSURE_GUESS, _HOPELESS_GUESS = 0.07, 0.14
_LEFT_OF_TRUNK = joints_named("left_hip", "left_shoulder")
_RIGHT_OF_TRUNK = joints_named("right_hip", "right_shoulder")
_TOE = KEYPOINTS.index("left_toe")
_STATURE = (1.3, 2.17)  # with shoes and hair
_FARTHEST = 4.6
_MOST_TURNED = np.radians(65)
_MOST_CLUTTER, _MOST_DARK = 0.15, 0.15
_WIDER_THAN_AN_EDGE = np.ones((3, 3), np.uint8)  # cells; sensors also read nothing along an outline
_LEAST_QUALITY = 0.35


def quality(solution: Solution) -> float:
    """1 when the model explains every reading and claims no empty space; halved by about 6% of either.

    A noisy sensor is allowed more.
    """
    return float(
        np.exp(
            -(((1 - solution.explained + solution.free_space_violation) / (0.07 * solution.roughness)) ** 2)
        )
    )


def misfit(solution: Solution) -> float:
    """For choosing between solutions of one view. A contorted shape can explain anything, and pays for it."""
    unexplained = 1 - solution.explained + solution.free_space_violation + 10 * solution.residual
    return unexplained + 0.05 * _oddness(solution) + 0.03 * (not faces_sensor(solution))


def _oddness(solution: Solution) -> float:
    return float(np.square(solution.unknowns[COEFFICIENT_PART]).mean())


def _stature(solution: Solution) -> float:
    surface = load_model().surface
    ends = [_CROWN, _TOE]
    crown, toe = surface.mean[ends, 1] + surface.basis[ends, 1] @ solution.unknowns[COEFFICIENT_PART]
    return float(toe - crown)


def faces_sensor(solution: Solution) -> bool:
    across = (solution.keypoints[_LEFT_OF_TRUNK] - solution.keypoints[_RIGHT_OF_TRUNK]).sum(axis=0)
    return bool(abs(np.arctan2(across[2], across[0])) <= _MOST_TURNED)


def may_be_human(view: View, problem: Problem) -> bool:
    """Whether it is worth solving at all."""
    enough = len(problem.targets.points) >= max(
        _LEAST_CELLS, _LEAST_BODY_SHARE * np.count_nonzero(view.filled)
    )
    return enough and problem.guess.uncertainty < _HOPELESS_GUESS


def looks_human(problem: Problem, solution: Solution) -> bool:
    """The model can be draped over a coat stand, but then the network was unsure and the fit is loose."""
    needed = 0.6 if problem.guess.uncertainty < _UNSURE_GUESS else 0.9
    return solution.explained - solution.free_space_violation > needed and _oddness(solution) < 3


def hint(cloud: BodyCloud, view: View, problem: Problem, solution: Solution) -> str | None:
    keypoints = solution.keypoints
    pixels = cloud.lens.project(np.maximum(keypoints @ view.rotation, (-np.inf, -np.inf, 0.1)))
    in_image = np.all((pixels >= 0) & (pixels < (cloud.lens.width, cloud.lens.height)), axis=1)
    if not in_image[_ANKLES].any():
        return hints.FEET_HIDDEN
    if not in_image[_CROWN]:
        return hints.HEAD_HIDDEN
    dark = cv2.morphologyEx(view.guessed.view(np.uint8), cv2.MORPH_OPEN, _WIDER_THAN_AN_EDGE)
    if np.count_nonzero(dark) > _MOST_DARK * np.count_nonzero(view.filled):
        return hints.DARK_CLOTHES
    if has_covered_legs(cloud) or problem.guess.errors[_ANKLES].min() > _UNSEEN_ANKLES:
        return hints.PARTLY_HIDDEN
    if not _STATURE[0] < _stature(solution) < _STATURE[1]:
        return hints.WRONG_SIZE
    if view.distance > _FARTHEST:
        return hints.TOO_FAR
    places = view.to_grid(keypoints).astype(int).tolist()
    above_knees = slice(0, max(0, min(places[knee][1] for knee in _KNEES)))
    if np.count_nonzero(problem.guess.clutter[above_knees]) > _MOST_CLUTTER * len(problem.targets.points):
        return hints.CARRYING

    def seen(joint: int) -> bool:
        columns, rows = (
            slice(max(at - _NEAR_CELLS, 0), max(at + _NEAR_CELLS + 1, 0)) for at in places[joint][:2]
        )
        return bool(problem.targets.depth[rows, columns].any())

    if not (any(map(seen, _ANKLES)) and all(map(seen, _SPINE))):
        return hints.PARTLY_HIDDEN
    return hints.POOR_FIT if quality(solution) < _LEAST_QUALITY else None
