"""What the model's smooth shape leaves unexplained, such as hair, collars and how cloth hangs.

They are (2, SKIN_POINTS): at each skin point, the sum of the readings' distances behind the model, and how
many readings that was. A piece of outline counts as readings at the point that it grazes.
"""

import numpy as np

from capture.arrays import F32
from fitting.body.model import SKIN_POINTS
from fitting.first_guess.format import KEYPOINTS
from fitting.solver.terms import Terms


def no_residuals() -> F32:
    return np.zeros((2, SKIN_POINTS), np.float32)


def residuals_of(found: Terms, on_skin: slice, readings_per_weight: float) -> F32:
    points, readings = found.points[on_skin] - len(KEYPOINTS), found.weights[on_skin] * readings_per_weight
    sums = (
        np.bincount(points, each, SKIN_POINTS) for each in (readings * found.residuals[on_skin], readings)
    )
    return np.array(list(sums), np.float32)
