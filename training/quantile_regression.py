"""Linear quantile regression, by iteratively reweighted least squares."""

import numpy as np

from capture.arrays import F64


def quantile_regression(features: F64, values: F64, share: float) -> F64:
    """The weights of a plane that has this `share` of the values below it."""
    plane = np.linalg.lstsq(features, values)[0]
    for _ in range(100):
        misses = values - features @ plane
        weights = np.where(misses < 0, 1 - share, share) / np.maximum(np.abs(misses), 1e-3)
        plane = np.linalg.solve(features.T * weights @ features, features.T @ (weights * values))
    return np.asarray(plane)
