"""From a probe and enrolments to scores and thresholds."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cache

import numpy as np

from capture.arrays import F32, F64
from fitting.personal_model import PersonalModel
from matching.evidence import TURNED, Estimate
from matching.metric.asset import METRIC_PATH
from matching.metric.distances import CoefficientSpace
from matching.metric.score import Score, load_score

MARGIN = 8.0  # the triplet margin, in whitened squared distance
LEAST_SHARED = 0.7  # of the probe's surface, that an enrolment must have seen too
_LEAST_MISMATCH = 0.02
_RELIEF_POWERS = np.array(
    [0.6, 0.15]
)  # the probe's and the enrolment's: a rough surface matches nobody closely


@dataclass(frozen=True, eq=False)
class Metric:
    """`strangers` holds simulated teams' whitened probes and templates, (2, teams, people, coefficients).

    With them a metric that was adapted to a gallery is brought back to the same thresholds.
    """

    space: CoefficientSpace
    strangers: F32
    refitted: Score | None = None  # in place of the shipped one

    @property
    def score(self) -> Score:
        return self.refitted or load_score()

    def distances(
        self, estimate: Estimate, templates: F32 | F64, models: Mapping[int, PersonalModel] | None = None
    ) -> F64:
        """`models` are by row. One that did not see the probe's side is no evidence."""
        distances = self.space.distances(estimate, templates)
        if models and estimate.model:
            mismatches, shared = estimate.model.mismatches(list(models.values()))
            reliefs = np.array([[estimate.model.relief, each.relief] for each in models.values()])
            surfaces = (
                np.log(mismatches + _LEAST_MISMATCH) - np.log(reliefs + _LEAST_MISMATCH) @ _RELIEF_POWERS
            )
            distances[list(models), -1] = np.where(shared >= LEAST_SHARED, surfaces, np.nan)
        return distances

    def scores(
        self, estimate: Estimate, templates: F32 | F64, models: Mapping[int, PersonalModel] | None = None
    ) -> F64:
        """Against each enrolled template."""
        is_turned = (templates[:, TURNED] > 0) | estimate.is_turned
        return self.score.of(
            self.distances(estimate, templates, models), is_turned, estimate.pose_penalty, estimate.frames
        )

    def threshold(self, rate: float) -> float:
        """The score that one simulated stranger reaches against one person with that chance."""
        return self.score.simulated.threshold(rate)

    def naming_threshold(self, rate: float, estimate: Estimate) -> float:
        return self.score.naming_threshold(rate, estimate)

    def with_projection(self, projection: F32 | F64 | None) -> Metric:
        if projection is None:
            return self
        return replace(self, space=replace(self.space, projection=projection.astype(np.float64)))

    def save(self) -> None:
        np.savez_compressed(METRIC_PATH, strangers=self.strangers.astype(np.float16), **vars(self.space))


@cache
def load_metric() -> Metric:
    with np.load(METRIC_PATH) as stored:
        space = CoefficientSpace(*(stored[field.name] for field in fields(CoefficientSpace)))
        return Metric(space, stored["strangers"].astype(np.float32))
