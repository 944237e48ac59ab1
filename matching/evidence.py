"""What the fits of one track add up to."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from fitting.fit import BodyFit
from fitting.kinematics import F32, F64
from fitting.model import COEFFICIENTS, SHAPE_SIZE
from fitting.physique import PHYSIQUE_SIZE, physique_of
from fitting.relief import no_relief
from fitting.skeleton import POSE_INDEX, POSTURE, STANDING

# A template is the coefficients, then the physique's values, then their variances.
TEMPLATE_SIZE = COEFFICIENTS + 2 * PHYSIQUE_SIZE
VALUES, VARIANCES = slice(COEFFICIENTS, -PHYSIQUE_SIZE), slice(-PHYSIQUE_SIZE, None)
_KEPT_VIEWS = 8
_SAME_VIEW_S = 0.2
_SAME_POSE = 0.5  # radians, over all angles
# Error grows with each group's bend, per radian: skinning and clothes both depart from the body.
_STRAIN_PER_RADIAN = {
    ("waist", "chest"): 0.85,
    ("neck", "head"): 0.5,
    ("shoulder",): 0.22,
    ("elbow",): 0.15,
    ("hip_flex", "hip_raise", "knee"): 0.3,
}
_STRAIN_OF_BAD_QUALITY = 0.8
_STRAIN_WEIGHTS = np.array(list(_STRAIN_PER_RADIAN.values()))
_STRAIN_GROUPS = np.array(
    [
        [0] * 3 + [any(word in angle for word in words) for angle in POSE_INDEX]
        for words in _STRAIN_PER_RADIAN
    ],
    float,
)
_PREFERENCE = 2.5  # above 1, because the errors of a held pose do not average out


@dataclass(frozen=True, eq=False)
class Estimate:
    """A pooled template, a typical fit's covariance and strain, and how many equal fits the pool is."""

    template: F64
    covariance: F64
    strain: float
    frames: float
    hint: str | None = None  # set if no view was usable
    relief: F32 = field(default_factory=no_relief)

    @property
    def coefficients(self) -> F64:
        return self.template[:COEFFICIENTS]


def are_sound(templates: F32 | F64) -> NDArray[np.bool_]:
    """For each row, whether it can be scored. One that cannot would score NaN."""
    return np.asarray(np.isfinite(templates.sum(axis=1)) & (templates[:, VARIANCES] > 0).all(axis=1))


def strain(fit: BodyFit) -> float:
    """The logarithm of a fit's expected squared error, over that of a perfect fit of a neutral stance."""
    bends = np.sqrt(_STRAIN_GROUPS @ np.square(fit.pose - STANDING))
    return float(bends @ _STRAIN_WEIGHTS + _STRAIN_OF_BAD_QUALITY * (1 - fit.quality))


class Pool:
    """A running mean that favours easy poses, and each fit in the directions that it saw best."""

    def __init__(self, fits: Iterable[BodyFit] = ()) -> None:
        self.count = 0
        self._weight = self._squared_weight = self._strain = 0.0
        self._precision = np.zeros((COEFFICIENTS, COEFFICIENTS))
        self._information = np.zeros(COEFFICIENTS)
        self._relief = no_relief()
        self._physique_precision, self._physique_information = np.zeros((2, PHYSIQUE_SIZE))
        for fit in fits:
            self.add(fit)

    def add(self, fit: BodyFit) -> None:
        fit_strain = strain(fit)
        weight = math.exp(-_PREFERENCE * fit_strain)
        precision = weight * fit.precision.astype(np.float64)
        self.count += 1
        self._weight += weight
        self._squared_weight += weight**2
        self._strain += weight * fit_strain
        self._precision += precision
        self._information += precision @ fit.coefficients
        self._relief += weight * fit.relief
        values, variances = physique_of(fit)
        self._physique_precision += weight / variances
        self._physique_information += weight / variances * values

    def estimate(self) -> Estimate:
        inverse, weight = np.linalg.inv(self._precision), self._weight
        values, variances = (each / self._physique_precision for each in (self._physique_information, weight))
        return Estimate(
            np.concatenate([inverse @ self._information, values, variances]),
            inverse * weight,
            self._strain / weight,
            weight**2 / self._squared_weight,
            relief=self._relief / weight,
        )


class Evidence:
    """Any number of fits in fixed memory. Those with a hint count only while there is nothing better."""

    def __init__(self, fits: Iterable[BodyFit] = ()) -> None:
        self.clear()
        for fit in fits:
            self.add(fit)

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
        if self._usable.count:
            return self._usable.estimate()
        return replace(self._doubtful.estimate(), hint=self.hint)

    def _keep(self, fit: BodyFit) -> None:
        if len(self.views) == _KEPT_VIEWS and strain(fit) >= strain(self.views[-1]):
            return
        twins = [view for view in self.views if _alike(view, fit)]
        if all(strain(fit) < strain(twin) for twin in twins):
            others = [view for view in self.views if view not in twins]
            self.views = sorted([*others, fit], key=strain)[:_KEPT_VIEWS]


def _alike(one: BodyFit, other: BodyFit) -> bool:
    soon = abs(one.cloud.time_s - other.cloud.time_s) < _SAME_VIEW_S
    return soon and bool(np.linalg.norm(one.pose[POSTURE] - other.pose[POSTURE]) < _SAME_POSE)
