"""Keypoints from the five extremities: a place on a body is known by its distances along the skin to them."""

from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from capture.arrays import F64
from fitting.body.model import load_model
from fitting.first_guess.format import KEYPOINTS, OTHER_SIDE_KEYPOINTS
from fitting.scans.heat import FAR_APART, Heat
from fitting.scans.pairing import Keypoints, Readings
from fitting.scans.template import SKIN, bare_model, surface_vertices, template_geodesics
from fitting.skeleton import JOINTS, joints_named

TIPS = ("crown", "left_fingertip", "right_fingertip", "left_toe", "right_toe")
_TIP_KEYPOINTS = [KEYPOINTS.index(name) for name in TIPS]
_RING = 0.04
_ERROR, _NO_IDEA = 0.05, 10.0
_LEFT, _RIGHT = joints_named("left_shoulder", "left_hip"), joints_named("right_shoulder", "right_hip")


def keypoints_from_landmarks(readings: Readings, heat: Heat, labels: list[str]) -> list[Keypoints]:
    """One for each way that the body may face, which heat cannot tell. Empty unless all five are found."""
    if (tips := _extremities(heat, labels)) is None:
        return []
    distances = heat.geodesics.from_vertices(tips)
    paired = [
        _keypoints(readings, tips[order], distances[order]) for order in ([0, 1, 2, 3, 4], [0, 1, 2, 4, 3])
    ]
    found = max(paired, key=lambda each: np.dot(*(each.places[_LEFT] - each.places[_RIGHT])))  # least twisted
    return [found, Keypoints(found.places[OTHER_SIDE_KEYPOINTS], found.errors)]


def _extremities(heat: Heat, labels: list[str]) -> NDArray[np.intp] | None:
    """Salient points are in order, coarsest and hottest first."""
    salient = heat.salient
    heads, *limbs = (
        [at for at, each in enumerate(labels) if each == label] for label in ("head tip", "finger", "toe")
    )
    hands, feet = (
        next((pair for pair in combinations(points, 2) if salient.distances[pair] > FAR_APART), None)
        for points in limbs
    )
    return salient.vertices[[heads[0], *hands, *feet]] if heads and hands and feet else None


def _keypoints(readings: Readings, tips: NDArray[np.intp], distances: F64) -> Keypoints:
    on_template, between_tips, rings = _template()
    stretch = distances[:, tips].sum(axis=1) / between_tips
    candidates = readings.order
    _, alike = KDTree(distances[:, candidates].T / stretch).query(on_template, 6)
    places, errors = np.zeros((len(KEYPOINTS), 3)), np.full(len(KEYPOINTS), _NO_IDEA)
    places[: len(JOINTS)] = rings @ readings.points[candidates[alike]].mean(axis=1)
    places[_TIP_KEYPOINTS] = readings.points[tips]
    errors[: len(JOINTS)] = errors[_TIP_KEYPOINTS] = _ERROR
    return Keypoints(places, errors)


@cache
def _template() -> tuple[F64, F64, F64]:
    """Each skin point's distances to the tips, each tip's sum of those to the others, and for each joint the
    weights of the skin round it."""
    model = load_model()
    tips = np.array([model.rig.landmarks[name] for name in TIPS])
    distances = template_geodesics().from_vertices(tips)
    gaps = cdist(model.mean_joints, bare_model().surface.mean[SKIN])
    rings = np.exp(-np.square((gaps - gaps.min(axis=1, keepdims=True)) / _RING) / 2)
    return (
        distances[:, surface_vertices()[SKIN]].T,
        distances[:, tips].sum(axis=1),
        rings / rings.sum(axis=1, keepdims=True),
    )
