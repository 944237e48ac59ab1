"""What the model's smooth shape leaves unexplained, such as hair, collars and how cloth hangs.

They are (2, SKIN_POINTS): at each skin point, the sum of the readings' distances behind the model, and how
many readings that was. Both add up over frames.
"""

import numpy as np

from capture.arrays import F32
from fitting.body.model import SKIN_POINTS
from fitting.first_guess.format import KEYPOINTS
from fitting.solver.terms import Terms

_NOISE = 0.005  # metres; greater differences count by their logarithm
_FEW_SEEN, _FEW_ENROLLED, _UNSEEN = 0.3, 0.1, 0.02  # readings per frame


def no_residuals() -> F32:
    return np.zeros((2, SKIN_POINTS), np.float32)


def residuals_of(found: Terms, on_surface: slice, readings_per_weight: F32) -> F32:
    points, surface_residuals = found.points[on_surface], no_residuals()
    readings = found.weights[on_surface] * readings_per_weight[points]
    surface_residuals[:, points - len(KEYPOINTS)] = readings * found.residuals[on_surface], readings
    return surface_residuals


def heights(surface_residuals: F32) -> F32:
    """What is enrolled. A point that was seldom seen counts as nearly flat."""
    return np.asarray(surface_residuals[0] / (surface_residuals[1] + _FEW_ENROLLED))


def mismatches(surface_residuals: F32, enrolled_heights: F32) -> F32:
    """Against each row of heights, over the points that this view saw."""
    seen = np.flatnonzero(surface_residuals[1] > _UNSEEN)
    sums, readings = surface_residuals[:, seen]
    weights = readings / (readings + _FEW_SEEN)
    costs = np.log1p(np.square((sums / readings - enrolled_heights[:, seen]) / _NOISE))
    return np.asarray(costs @ weights / max(weights.sum(), 1))
