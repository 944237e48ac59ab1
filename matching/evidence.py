"""What the fits of one track add up to."""

import math
import operator
from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from functools import reduce
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from capture.arrays import F32, F64
from fitting.body.model import COEFFICIENTS
from fitting.embedding import EMBEDDING_SIZE, embedding_of
from fitting.fit import FACING, SIDES, BodyFit
from fitting.personal_model import PersonalModel, surface_sums
from fitting.skeleton import POSE_INDEX, POSTURE, STANDING

# A template is the coefficients, the embeddings' values, their variances, and 1 if the front was not seen.
TEMPLATE_SIZE = COEFFICIENTS + 2 * EMBEDDING_SIZE + 1
VALUES = slice(COEFFICIENTS, COEFFICIENTS + EMBEDDING_SIZE)
VARIANCES, TURNED = slice(VALUES.stop, -1), -1
_FRONT_VIEWS, _SIDE_VIEWS = 8, 3  # that are kept
_FACING_FRAMES = 4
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
    model: PersonalModel | None = None
    swelling: float = 0.0  # of the best view

    @property
    def coefficients(self) -> F64:
        return self.template[:COEFFICIENTS]

    @property
    def is_turned(self) -> bool:
        return bool(self.template[TURNED])


def are_sound(templates: F32 | F64) -> NDArray[np.bool_]:
    """For each row, whether it can be scored. One that cannot would score NaN."""
    return np.asarray(np.isfinite(templates.sum(axis=1)) & (templates[:, VARIANCES] > 0).all(axis=1))


def pose_penalty(fit: BodyFit) -> float:
    """The logarithm of a fit's expected squared error, over that of a perfect fit of a neutral stance."""
    if fit not in _pose_penalties:
        bends = np.sqrt(_POSE_PENALTY_GROUPS @ np.square(fit.pose - STANDING)) @ _POSE_PENALTY_WEIGHTS
        _pose_penalties[fit] = float(bends + _POSE_PENALTY_OF_BAD_QUALITY * (1 - fit.quality))
    return _pose_penalties[fit]


@dataclass(eq=False)
class _Sums:
    """Of fits, each weighted by how easy its pose is."""

    count: int
    weight: float
    squared_weight: float
    pose_penalty: float
    precision: F64
    information: F64
    embedding_precision: F64
    embedding_information: F64
    surface: F32

    @classmethod
    def of(cls, fit: BodyFit) -> _Sums:
        weight = math.exp(-_PREFERENCE * pose_penalty(fit))
        precision, (values, variances) = weight * fit.precision.astype(np.float64), embedding_of(fit)
        return cls(
            *(1, weight, weight**2, weight * pose_penalty(fit), precision, precision @ fit.coefficients),
            *(weight / variances, weight / variances * values, np.float32(weight) * surface_sums(fit)),
        )

    def __add__(self, other: _Sums) -> _Sums:
        return _Sums(*map(operator.add, vars(self).values(), vars(other).values(), strict=True))


class Pool:
    """A running mean for each side. It favours easy poses, and the directions that each fit saw best."""

    def __init__(self, fits: Iterable[BodyFit] = ()) -> None:
        self._sides: dict[int, _Sums] = {}
        for fit in fits:
            self.add(fit)

    def frames(self, sides: Container[int] = range(SIDES)) -> int:
        return sum(sums.count for side, sums in self._sides.items() if side in sides)

    @property
    def is_facing(self) -> bool:
        """A stray frame does not make it so, unless every side has as few."""
        return self.frames(FACING) >= min(_FACING_FRAMES, max(1, self.frames() / max(2, len(self._sides))))

    def add(self, fit: BodyFit) -> None:
        if fit not in _sums:
            _sums[fit] = _Sums.of(fit)
        self._add(fit.side, _sums[fit])

    def merge(self, other: Pool) -> None:
        for side, sums in other._sides.items():
            self._add(side, sums)

    def estimate(self) -> Estimate:
        """Coefficients depend on the view, so they are the front's alone if it was seen."""
        every = reduce(operator.add, self._sides.values())
        chosen = [sums for side, sums in self._sides.items() if side in FACING or not self.is_facing]
        sums = every if len(chosen) == len(self._sides) else reduce(operator.add, chosen)
        inverse = np.linalg.inv(sums.precision)
        embedding = (
            every.embedding_information / every.embedding_precision,
            every.weight / every.embedding_precision,
        )
        return Estimate(
            np.concatenate([inverse @ sums.information, *embedding, [not self.is_facing]]),
            inverse * sums.weight,
            sums.pose_penalty / sums.weight,
            sums.weight**2 / sums.squared_weight,
        )

    def personal_model(self) -> PersonalModel:
        """Each side is one look, and the prior counts once. A side that was seen badly counts less."""
        sides = list(self._sides.values())
        typical = np.array([sums.weight / sums.count * min(sums.count, _FACING_FRAMES) for sums in sides])
        shares = np.minimum(2 * typical / typical.max(), 1) / [sums.weight for sums in sides]
        prior, weighted = np.eye(COEFFICIENTS), list(zip(shares.tolist(), sides, strict=True))
        precision = prior + sum(share * (sums.precision - sums.weight * prior) for share, sums in weighted)
        coefficients = np.linalg.solve(precision, sum(share * sums.information for share, sums in weighted))
        return PersonalModel.of(coefficients, [np.float32(share) * sums.surface for share, sums in weighted])

    def _add(self, side: int, sums: _Sums) -> None:
        self._sides[side] = self._sides[side] + sums if side in self._sides else sums


_sums = WeakKeyDictionary[BodyFit, _Sums]()  # a fit joins several pools


class Evidence:
    """Any number of fits in fixed memory. Those with a hint count only while there is nothing better."""

    def __init__(self, fits: Iterable[BodyFit] = ()) -> None:
        self._usable, self._unreliable = Pool(), Pool()
        self._hints = Counter[str]()
        self.views: list[BodyFit] = []  # good usable fits that differ, the best from the front first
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
        return self._usable.frames()

    def frames_from(self, sides: Container[int]) -> int:
        return self._usable.frames(sides)

    @property
    def is_facing(self) -> bool:
        return self._usable.is_facing

    @property
    def hint(self) -> str | None:
        """The hint given most often."""
        return max(self._hints, key=self._hints.__getitem__, default=None)

    @property
    def best_fit(self) -> BodyFit | None:
        return self.views[0] if self.views else self._best_unreliable

    def estimate(self) -> Estimate:
        """Needs at least one fit."""
        return (
            self._usable.estimate()
            if self.usable_frames
            else replace(self._unreliable.estimate(), hint=self.hint)
        )

    def personal_model(self) -> PersonalModel:
        return (self._usable if self.usable_frames else self._unreliable).personal_model()

    def probe(self) -> Estimate:
        """With the personal model, as a gallery is searched."""
        assert self.best_fit
        return replace(self.estimate(), model=self.personal_model(), swelling=self.best_fit.swelling)

    def _keep(self, fit: BodyFit) -> None:
        rivals, most = (
            [each for each in self.views if each.side == fit.side],
            _SIDE_VIEWS if fit.side else _FRONT_VIEWS,
        )
        if len(rivals) == most and pose_penalty(fit) >= pose_penalty(rivals[-1]):
            return
        twins = [view for view in rivals if _alike(view, fit)]
        if all(pose_penalty(fit) < pose_penalty(twin) for twin in twins):
            kept = sorted([*(view for view in rivals if view not in twins), fit], key=pose_penalty)[:most]
            others = [view for view in self.views if view.side != fit.side]
            self.views = sorted([*others, *kept], key=lambda view: (not view.is_facing, pose_penalty(view)))


def _alike(one: BodyFit, other: BodyFit) -> bool:
    soon = abs(one.cloud.time_s - other.cloud.time_s) < _SAME_VIEW_S
    return soon and bool(np.linalg.norm(one.pose[POSTURE] - other.pose[POSTURE]) < _SAME_POSE)
