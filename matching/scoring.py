"""How much likelier a difference between two estimates is for one person than for two.

Only the difference counts. A rare shape earns no bonus, because real people and sensors all differ from
simulated ones in the same way, and would all look rare together.
"""

from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from fitting.kinematics import F32, F64
from matching.evidence import Estimate

METRIC_PATH = Path(__file__).with_name("assets") / "metric.npz"


@dataclass(frozen=True, eq=False)
class Metric:
    """`projection` takes coefficients to a BodyPrint, and the covariances are of BodyPrints' differences.

    `spreads` are for one person on the same day, one person on two days, and two people. A fit's own
    covariance is added to each, by `doubt`. Strangers pass `thresholds` at the natural-log `log_rates`.
    """

    projection: F64
    spreads: F64
    doubt: F64  # the share that pooling cannot remove, and the share that it can
    freedom: F64  # Student's degrees of freedom, for each spread
    thresholds: F64
    log_rates: F64

    def bodyprint(self, coefficients: F32 | F64) -> F64:
        return coefficients @ self.projection.T

    def scores(self, estimate: Estimate, bodyprints: F32 | F64) -> F64:
        """Natural-log likelihood ratios against each row of enrolled BodyPrints."""
        differences = (bodyprints - self.bodyprint(estimate.coefficients)).T
        share = self.doubt[0] + self.doubt[1] / max(estimate.frames, 0.1) ** 0.5
        noise = share * (self.projection @ estimate.covariance @ self.projection.T)
        same_day, other_day, stranger = (
            _log_student(differences, spread + noise, freedom)
            for spread, freedom in zip(self.spreads, self.freedom, strict=True)
        )
        return np.asarray(np.logaddexp(same_day, other_day) - np.log(2) - stranger)

    def threshold(self, rate: float) -> float:
        """The score that one stranger reaches against one person with that chance."""
        log_rate = np.log(rate)
        beyond_table = max(
            0.0, self.log_rates[0] - log_rate
        )  # a likelihood ratio's tail falls as exp(-score)
        return float(np.interp(log_rate, self.log_rates, self.thresholds) + beyond_table)

    def save(self) -> None:
        np.savez_compressed(METRIC_PATH, **asdict(self))


@cache
def load_metric() -> Metric:
    with np.load(METRIC_PATH) as stored:
        return Metric(**stored)


def _log_student(differences: F64, scale: F64, freedom: float) -> F64:
    root = cholesky(scale, lower=True, check_finite=False)
    squared = np.square(solve_triangular(root, differences, lower=True, check_finite=False)).sum(axis=0)
    return np.asarray(-(freedom + len(scale)) / 2 * np.log1p(squared / freedom) - np.log(np.diag(root)).sum())
