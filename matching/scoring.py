"""Scores: minus the natural logarithm of the chance that a stranger comes as close as a probe has.

Only the distance counts. A rare shape earns no bonus, because real people and sensors all differ from
simulated ones in the same way, and would all look rare together.
"""

from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import lapack

from fitting.kinematics import F32, F64
from matching.evidence import Estimate

METRIC_PATH = Path(__file__).with_name("assets") / "metric.npz"
DOUBT = 0.5  # how much of a fit's own covariance is added to the usual variation of one person
MARGIN = 8.0  # the triplet margin, in whitened squared distance
_STRAIN_AT_EASE, _FRAMES_OF_A_VISIT = 0.4, 10.0
_NEAREST = 0.05  # squared distances below this say no more, and zero has no logarithm


@dataclass(frozen=True, eq=False)
class Ruler:
    """Measures against one kind of variation within a person.

    `whitening` turns that variation, with a typical fit's doubt, into the identity; `variation` is its part
    of that identity. `projection` is the paper's L in those coordinates.
    `weights` turn `features` into a score.
    """

    whitening: F64
    variation: F64
    projection: F64
    weights: F64

    def bodyprint(self, coefficients: F32 | F64) -> F64:
        return coefficients @ (self.projection @ self.whitening).T

    def typical_estimate(self, coefficients: F32 | F64) -> Estimate:
        """Stored coefficients as a probe: that of a well-seen person standing at ease."""
        colouring = np.linalg.inv(self.whitening)
        covariance = colouring @ (np.eye(len(colouring)) - self.variation) @ colouring.T / DOUBT
        return Estimate(coefficients.astype(np.float64), covariance, _STRAIN_AT_EASE, _FRAMES_OF_A_VISIT)

    def whitened(self, estimate: Estimate, templates: F32 | F64) -> F64:
        """Differences from each template, shrunk in the directions that this probe saw badly."""
        spread = self.variation + DOUBT * self.whitening @ estimate.covariance @ self.whitening.T
        root, _ = lapack.dpotrf(spread, lower=True)
        differences = self.whitening @ (templates - estimate.coefficients).T
        return np.asarray(lapack.dtrtrs(root, differences, lower=True)[0].T)

    def features(self, estimate: Estimate, templates: F32 | F64) -> F64:
        squared = np.square(self.whitened(estimate, templates) @ self.projection.T).sum(axis=1)
        features = np.tile([0.0, 1.0, estimate.strain, 1 / estimate.frames], (len(templates), 1))
        features[:, 0] = np.log(squared + _NEAREST)
        return features


@dataclass(frozen=True, eq=False)
class Metric:
    """Strangers pass each of `thresholds` at the matching natural-log rate in `log_rates`.

    `strangers` holds simulated teams' whitened probes and templates, (2, teams, people, coefficients), with
    which a metric that was adapted to a gallery is brought back to the same thresholds.
    """

    same_outfit: Ruler
    other_outfit: Ruler
    thresholds: F64
    log_rates: F64
    strangers: F32

    def scores(self, estimate: Estimate, templates: F32 | F64) -> F64:
        """Against each row of enrolled coefficients. Either ruler may find the likeness."""
        scores = [
            ruler.features(estimate, templates) @ ruler.weights
            for ruler in (self.same_outfit, self.other_outfit)
        ]
        return np.asarray(np.logaddexp(scores[0], scores[1]) - np.log(2))

    def threshold(self, rate: float) -> float:
        """The score that one stranger reaches against one person with that chance."""
        log_rate = np.log(rate)
        beyond_table = max(0.0, self.log_rates[0] - log_rate)
        return float(np.interp(log_rate, self.log_rates, self.thresholds) + beyond_table)

    def with_projection(self, projection: F32 | F64 | None) -> "Metric":
        if projection is None:
            return self
        return replace(self, same_outfit=replace(self.same_outfit, projection=projection.astype(np.float64)))

    def save(self) -> None:
        arrays: dict[str, Any] = {"thresholds": self.thresholds, "log_rates": self.log_rates}
        for field in fields(Ruler):
            arrays[field.name] = [
                getattr(ruler, field.name) for ruler in (self.same_outfit, self.other_outfit)
            ]
        np.savez_compressed(METRIC_PATH, strangers=self.strangers.astype(np.float16), **arrays)


@cache
def load_metric() -> Metric:
    with np.load(METRIC_PATH) as stored:
        same, other = (
            Ruler(*arrays) for arrays in zip(*(stored[field.name] for field in fields(Ruler)), strict=True)
        )
        return Metric(
            same, other, stored["thresholds"], stored["log_rates"], stored["strangers"].astype(np.float32)
        )
