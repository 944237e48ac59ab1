"""Whether a solution is a person, how good it is, and what the person could do to be seen better."""

import numpy as np

from capture.cloud import BodyCloud
from fitting.guess_format import KEYPOINTS
from fitting.skeleton import JOINT, joints_named
from fitting.solver import COEFFICIENT_PART, Problem, Solution
from fitting.view import View

FEET_HIDDEN = "step back: feet not visible"
HEAD_HIDDEN = "step back: head not visible"
PARTLY_HIDDEN = "step into the open: part of the body is hidden"
TOO_FAR = "come closer"
TURNED_AWAY = "face the sensor"
CARRYING = "put the bag down, and stand clear of furniture"
POOR_FIT = "stand upright, with your arms at your sides"

_CROWN = KEYPOINTS.index("crown")
_ANKLES = joints_named("ankle")
_FARTHEST = 4.6
_MOST_TURNED = np.radians(65)
_MOST_CLUTTER = 0.15
_LEAST_QUALITY = 0.35
_LEAST_COVER = 0.6


def quality(solution: Solution) -> float:
    """1 when the model explains every reading and claims no empty space; halved by about 6% of either."""
    return float(np.exp(-(((1 - solution.explained + solution.trespass) / 0.07) ** 2)))


def looks_human(solution: Solution) -> bool:
    coefficients = solution.unknowns[COEFFICIENT_PART]
    return solution.explained - solution.trespass > 0.6 and float(np.square(coefficients).mean()) < 9


def hint(cloud: BodyCloud, view: View, problem: Problem, solution: Solution) -> str | None:
    keypoints = solution.keypoints
    pixels = cloud.lens.project(np.maximum(keypoints @ view.rotation, (-np.inf, -np.inf, 0.1)))
    in_image = ((pixels >= 0) & (pixels < (cloud.lens.width, cloud.lens.height))).all(axis=1)
    if not in_image[_ANKLES].any():
        return FEET_HIDDEN
    if not in_image[_CROWN]:
        return HEAD_HIDDEN
    if view.distance > _FARTHEST:
        return TOO_FAR
    left, right = (
        keypoints[[JOINT[f"{side}_hip"], JOINT[f"{side}_shoulder"]]].sum(axis=0) for side in ("left", "right")
    )
    if abs(np.arctan2(left[2] - right[2], left[0] - right[0])) > _MOST_TURNED:
        return TURNED_AWAY
    places = view.to_grid(keypoints).astype(int)
    above_knees = slice(0, max(0, places[joints_named("knee"), 1].min()))
    if problem.guess.clutter[above_knees].sum() > _MOST_CLUTTER * len(problem.targets.points):
        return CARRYING
    filled = view.filled
    seen = np.array(
        [
            filled[max(row - 4, 0) : max(row + 5, 0), max(column - 4, 0) : max(column + 5, 0)].any()
            for column, row, _ in places
        ]
    )
    if not (seen[_ANKLES].any() and seen[joints_named("pelvis", "chest", "head")].all()):
        return PARTLY_HIDDEN
    return POOR_FIT if quality(solution) < _LEAST_QUALITY else None
