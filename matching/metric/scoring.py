"""Scores: minus the natural logarithm of the chance that a stranger comes as close as a probe has.

Only the distance counts. A rare shape earns no bonus, because real people and sensors all differ from
simulated ones in the same way, and would all look rare together.
"""

from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any

import numpy as np

from capture.arrays import F32, F64
from matching.evidence import Estimate
from matching.metric.asset import METRIC_PATH
from matching.metric.calibration import Calibration, load_calibration
from matching.metric.scorers import OtherOutfit, SameOutfit

MARGIN = 8.0  # the triplet margin, in whitened squared distance


@dataclass(frozen=True, eq=False)
class Metric:
    """Strangers pass each of `thresholds` at the matching natural-log rate in `log_rates`.

    `strangers` holds simulated teams' whitened probes and templates, (2, teams, people, coefficients), with
    which a metric that was adapted to a gallery is brought back to the same thresholds.
    """

    same_outfit: SameOutfit
    other_outfit: OtherOutfit
    thresholds: F64
    log_rates: F64
    strangers: F32
    calibration: Calibration | None = None  # in place of the shipped one

    def scores(self, estimate: Estimate, templates: F32 | F64) -> F64:
        """Against each enrolled template."""
        return either(*self.scores_by_scorer(estimate, templates))

    def scores_by_scorer(self, estimate: Estimate, templates: F32 | F64) -> list[F64]:
        scorers = self.same_outfit, self.other_outfit
        return [scorer.features(estimate, templates) @ scorer.weights for scorer in scorers]

    def threshold(self, rate: float) -> float:
        """The score that one simulated stranger reaches against one person with that chance."""
        log_rate = np.log(rate)
        beyond_table = max(0.0, self.log_rates[0] - log_rate)
        return float(np.interp(log_rate, self.log_rates, self.thresholds) + beyond_table)

    def naming_threshold(self, rate: float, estimate: Estimate) -> float:
        """The stricter of what simulated and real strangers reach, with a probe like this."""
        return max(self.threshold(rate), (self.calibration or load_calibration()).threshold(rate, estimate))

    def with_projection(self, projection: F32 | F64 | None) -> Metric:
        if projection is None:
            return self
        return replace(self, same_outfit=replace(self.same_outfit, projection=projection.astype(np.float64)))

    def save(self) -> None:
        arrays: dict[str, Any] = {"thresholds": self.thresholds, "log_rates": self.log_rates}
        for scorer in (self.same_outfit, self.other_outfit):
            arrays |= {f"{type(scorer).__name__}.{name}": array for name, array in vars(scorer).items()}
        np.savez_compressed(METRIC_PATH, strangers=self.strangers.astype(np.float16), **arrays)


def either(same_outfit: F64, other_outfit: F64) -> F64:
    """Either scorer may find the likeness, which doubles a stranger's chance."""
    return np.asarray(np.logaddexp(same_outfit, other_outfit) - np.log(2))


@cache
def load_metric() -> Metric:
    with np.load(METRIC_PATH) as stored:
        same, other = (
            [stored[f"{kind.__name__}.{field.name}"] for field in fields(kind)]
            for kind in (SameOutfit, OtherOutfit)
        )
        strangers = stored["strangers"].astype(np.float32)
        return Metric(
            SameOutfit(*same), OtherOutfit(*other), stored["thresholds"], stored["log_rates"], strangers
        )
