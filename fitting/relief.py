"""Relief: what the model's smooth shape leaves unexplained, such as hair, collars and how cloth hangs.

It is (2, SKIN_POINTS): at each skin point, the sum of the readings' distances behind the model, and how many
readings that was. Both add up over frames.
"""

import numpy as np

from fitting.guess_format import KEYPOINTS
from fitting.kinematics import F32
from fitting.model import SKIN_POINTS
from fitting.terms import Terms

_NOISE = 0.005  # metres; greater differences count by their logarithm
_FEW_SEEN, _FEW_ENROLLED, _UNSEEN = 0.3, 0.1, 0.02  # readings per frame


def no_relief() -> F32:
    return np.zeros((2, SKIN_POINTS), np.float32)


def relief_of(found: Terms, on_surface: slice, readings_per_weight: F32) -> F32:
    points, relief = found.points[on_surface], no_relief()
    readings = found.weights[on_surface] * readings_per_weight[points]
    relief[:, points - len(KEYPOINTS)] = readings * found.residuals[on_surface], readings
    return relief


def heights(relief: F32) -> F32:
    """What is enrolled. A point that was seldom seen counts as nearly flat."""
    return np.asarray(relief[0] / (relief[1] + _FEW_ENROLLED))


def mismatches(relief: F32, enrolled_heights: F32) -> F32:
    """Against each row of heights, over the points that this view saw."""
    seen = np.flatnonzero(relief[1] > _UNSEEN)
    sums, readings = relief[:, seen]
    weights = readings / (readings + _FEW_SEEN)
    costs = np.log1p(np.square((sums / readings - enrolled_heights[:, seen]) / _NOISE))
    return np.asarray(costs @ weights / max(weights.sum(), 1))
