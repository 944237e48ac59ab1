"""What the fits of one track add up to."""

from dataclasses import dataclass

import numpy as np

from fitting.fit import BodyFit
from fitting.kinematics import F64
from fitting.model import COEFFICIENTS, SHAPE_SIZE
from fitting.skeleton import POSTURE

_KEPT_VIEWS = 8
_SAME_VIEW_S = 0.2
_SAME_POSE = 0.5  # radians, over all angles
_LEAST_WEIGHT = 1e-6


@dataclass(frozen=True, eq=False)
class Estimate:
    """Pooled coefficients, the covariance of a typical one of the fits, and how many good fits they are worth."""

    coefficients: F64
    covariance: F64
    frames: float


class Pool:
    """A running mean in which each fit counts most in the directions that it saw best."""

    def __init__(self) -> None:
        self.count = 0
        self._weight = 0.0
        self._precision = np.zeros((COEFFICIENTS, COEFFICIENTS))
        self._information = np.zeros(COEFFICIENTS)

    def add(self, fit: BodyFit) -> None:
        weight = max(fit.quality**2, _LEAST_WEIGHT)
        self.count += 1
        self._weight += weight
        self._precision += weight * fit.precision
        self._information += weight * (fit.precision @ fit.coefficients.astype(np.float64))

    def estimate(self) -> Estimate:
        inverse = np.linalg.inv(self._precision)
        return Estimate(inverse @ self._information, inverse * self._weight, self._weight)


class Evidence:
    """Takes any number of fits in fixed memory. Those with a hint count only while there is nothing better."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._usable, self._doubtful = Pool(), Pool()
        self._hints: dict[str, int] = {}
        self.views: list[BodyFit] = []  # good usable fits that differ, the best first
        self.last_fit: BodyFit | None = None
        self._best_doubtful: BodyFit | None = None

    def add(self, fit: BodyFit) -> None:
        self.last_fit = fit
        if fit.hint is None:
            self._usable.add(fit)
            self._keep(fit)
            return
        self._doubtful.add(fit)
        self._hints[fit.hint] = self._hints.get(fit.hint, 0) + 1
        if self._best_doubtful is None or fit.quality > self._best_doubtful.quality:
            self._best_doubtful = fit

    @property
    def usable_frames(self) -> int:
        return self._usable.count

    @property
    def hint(self) -> str | None:
        """The hint given most often."""
        return max(self._hints, key=self._hints.__getitem__, default=None)

    @property
    def best_fit(self) -> BodyFit | None:
        return self.views[0] if self.views else self._best_doubtful

    @property
    def shape(self) -> F64:
        return self.estimate().coefficients[:SHAPE_SIZE]

    def estimate(self) -> Estimate:
        """Needs at least one fit."""
        return (self._usable if self._usable.count else self._doubtful).estimate()

    def _keep(self, fit: BodyFit) -> None:
        twins = [view for view in self.views if _alike(view, fit)]
        if all(fit.quality > twin.quality for twin in twins):
            others = [view for view in self.views if view not in twins]
            self.views = sorted([*others, fit], key=lambda view: -view.quality)[:_KEPT_VIEWS]


def _alike(one: BodyFit, other: BodyFit) -> bool:
    soon = abs(one.cloud.time_s - other.cloud.time_s) < _SAME_VIEW_S
    return soon and bool(np.linalg.norm(one.pose[POSTURE] - other.pose[POSTURE]) < _SAME_POSE)
