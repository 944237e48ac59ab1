"""What the fits of one track add up to."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from capture.arrays import F32, F64
from fitting.body.model import COEFFICIENTS, SHAPE_SIZE
from fitting.embedding import EMBEDDING_SIZE, embedding_of
from fitting.fit import BodyFit
from fitting.skeleton import POSE_INDEX, POSTURE, STANDING
from fitting.solver.surface_residuals import no_residuals

# A template is the coefficients, then the embedding's values, then their variances.
TEMPLATE_SIZE = COEFFICIENTS + 2 * EMBEDDING_SIZE
VALUES, VARIANCES = slice(COEFFICIENTS, -EMBEDDING_SIZE), slice(-EMBEDDING_SIZE, None)
_KEPT_VIEWS = 8
_SAME_VIEW_S = 0.2
_SAME_POSE = 0.5  # radians, over all angles
# Error grows with each group's bend, per radian: skinning and clothes both depart from the body.
_POSE_PENALTY_PER_RADIAN = {
    ("waist", "chest"): 0.85,
    ("neck", "head"): 0.5,
    ("shoulder",): 0.22,
    ("elbow",): 0.15,
    ("hip_flex", "hip_raise", "knee"): 0.3,
}
_POSE_PENALTY_OF_BAD_QUALITY = 0.8
_POSE_PENALTY_WEIGHTS = np.array(list(_POSE_PENALTY_PER_RADIAN.values()))
_POSE_PENALTY_GROUPS = np.array(
    [
        [0] * 3 + [any(word in angle for word in words) for angle in POSE_INDEX]
        for words in _POSE_PENALTY_PER_RADIAN
    ],
    float,
)
_PREFERENCE = 2.5  # above 1, because the errors of a held pose do not average out

_pose_penalties = WeakKeyDictionary[BodyFit, float]()  # views are compared again at every frame


@dataclass(frozen=True, eq=False)
class Estimate:
    """A pooled template, a typical fit's covariance and pose penalty, and how many equal fits the pool is."""

    template: F64
    covariance: F64
    pose_penalty: float
    frames: float
    hint: str | None = None  # set if no view was usable
    surface_residuals: F32 = field(default_factory=no_residuals)

    @property
    def coefficients(self) -> F64:
        return self.template[:COEFFICIENTS]


def are_sound(templates: F32 | F64) -> NDArray[np.bool_]:
    """For each row, whether it can be scored. One that cannot would score NaN."""
    return np.asarray(np.isfinite(templates.sum(axis=1)) & (templates[:, VARIANCES] > 0).all(axis=1))


def pose_penalty(fit: BodyFit) -> float:
    """The logarithm of a fit's expected squared error, over that of a perfect fit of a neutral stance."""
    if fit not in _pose_penalties:
        bends = np.sqrt(_POSE_PENALTY_GROUPS @ np.square(fit.pose - STANDING)) @ _POSE_PENALTY_WEIGHTS
        _pose_penalties[fit] = float(bends + _POSE_PENALTY_OF_BAD_QUALITY * (1 - fit.quality))
    return _pose_penalties[fit]


class Pool:
    """A running mean that favours easy poses, and each fit in the directions that it saw best."""

    def __init__(self, fits: Iterable[BodyFit] = ()) -> None:
        self.count = 0
        self._weight = self._squared_weight = self._pose_penalty = 0.0
        self._precision = np.zeros((COEFFICIENTS, COEFFICIENTS))
        self._information = np.zeros(COEFFICIENTS)
        self._surface_residuals = no_residuals()
        self._embedding_precision, self._embedding_information = np.zeros((2, EMBEDDING_SIZE))
        for fit in fits:
            self.add(fit)

    def add(self, fit: BodyFit) -> None:
        fit_pose_penalty = pose_penalty(fit)
        weight = math.exp(-_PREFERENCE * fit_pose_penalty)
        precision = weight * fit.precision.astype(np.float64)
        self.count += 1
        self._weight += weight
        self._squared_weight += weight**2
        self._pose_penalty += weight * fit_pose_penalty
        self._precision += precision
        self._information += precision @ fit.coefficients
        self._surface_residuals += weight * fit.surface_residuals
        values, variances = embedding_of(fit)
        self._embedding_precision += weight / variances
        self._embedding_information += weight / variances * values

    def merge(self, other: Pool) -> None:
        for name, total in vars(other).items():  # every attribute is a sum
            setattr(self, name, getattr(self, name) + total)

    def estimate(self) -> Estimate:
        inverse, weight = np.linalg.inv(self._precision), self._weight
        values, variances = (
            each / self._embedding_precision for each in (self._embedding_information, weight)
        )
        return Estimate(
            np.concatenate([inverse @ self._information, values, variances]),
            inverse * weight,
            self._pose_penalty / weight,
            weight**2 / self._squared_weight,
            surface_residuals=self._surface_residuals / weight,
        )


class Evidence:
    """Any number of fits in fixed memory. Those with a hint count only while there is nothing better."""

    def __init__(self, fits: Iterable[BodyFit] = ()) -> None:
        self._usable, self._unreliable = Pool(), Pool()
        self._hints = Counter[str]()
        self.views: list[BodyFit] = []  # good usable fits that differ, the best first
        self.last_fit: BodyFit | None = None
        self._best_unreliable: BodyFit | None = None
        for fit in fits:
            self.add(fit)

    @classmethod
    def merged(cls, *parts: Evidence) -> Evidence:
        """As if the fits of each had been added in turn."""
        whole = cls()
        for part in parts:
            whole._usable.merge(part._usable)
            whole._unreliable.merge(part._unreliable)
            whole._hints += part._hints
            whole.last_fit = part.last_fit or whole.last_fit
            for view in part.views:
                whole._keep(view)
        unreliable = [part._best_unreliable for part in parts if part._best_unreliable]
        whole._best_unreliable = max(unreliable, key=lambda fit: fit.quality, default=None)
        return whole

    def add(self, fit: BodyFit) -> None:
        self.last_fit = fit
        if fit.hint is None:
            self._usable.add(fit)
            self._keep(fit)
            return
        self._unreliable.add(fit)
        self._hints[fit.hint] += 1
        if self._best_unreliable is None or fit.quality > self._best_unreliable.quality:
            self._best_unreliable = fit

    @property
    def usable_frames(self) -> int:
        return self._usable.count

    @property
    def hint(self) -> str | None:
        """The hint given most often."""
        return max(self._hints, key=self._hints.__getitem__, default=None)

    @property
    def best_fit(self) -> BodyFit | None:
        return self.views[0] if self.views else self._best_unreliable

    @property
    def shape(self) -> F64:
        return self.estimate().coefficients[:SHAPE_SIZE]

    def estimate(self) -> Estimate:
        """Needs at least one fit."""
        if self._usable.count:
            return self._usable.estimate()
        return replace(self._unreliable.estimate(), hint=self.hint)

    def _keep(self, fit: BodyFit) -> None:
        if len(self.views) == _KEPT_VIEWS and pose_penalty(fit) >= pose_penalty(self.views[-1]):
            return
        twins = [view for view in self.views if _alike(view, fit)]
        if all(pose_penalty(fit) < pose_penalty(twin) for twin in twins):
            others = [view for view in self.views if view not in twins]
            self.views = sorted([*others, fit], key=pose_penalty)[:_KEPT_VIEWS]


def _alike(one: BodyFit, other: BodyFit) -> bool:
    soon = abs(one.cloud.time_s - other.cloud.time_s) < _SAME_VIEW_S
    return soon and bool(np.linalg.norm(one.pose[POSTURE] - other.pose[POSTURE]) < _SAME_POSE)
