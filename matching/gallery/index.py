"""The enrolled people in memory, ready to be searched."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from capture.arrays import F32, F64
from capture.errors import InputError
from fitting.body.model import COEFFICIENTS
from fitting.solver import surface_residuals
from matching.decision import Candidate
from matching.evidence import TEMPLATE_SIZE, Estimate, are_sound
from matching.metric.scoring import Metric, either

type Rows = NDArray[np.intp]
type ResidualLookup = Callable[[str], Sequence[F32]]
"""The surface residuals of one person's enrolments. They are large, so only the contenders' are asked for."""

_SHORTLIST = 256  # enrolments that get the full score
_SHORTLIST_AXES = 32
_CONTENDERS, _CONTENDING_WITHIN = 8, 12.0
_RESIDUAL_WEIGHT = 20.0
_SAME_OUTFIT_LEEWAY = 3.0


class GalleryIndex:
    def __init__(
        self,
        names: Sequence[str],
        templates: F32 | F64,
        metric: Metric,
        surface_residuals: ResidualLookup = lambda _: (),
    ) -> None:
        self.metric = metric
        self._index = {name: index for index, name in enumerate(dict.fromkeys(names))}
        self.people = list(self._index)
        self._owners = np.array([self._index[name] for name in names], np.intp)
        self._counts = np.bincount(self._owners)
        self._most_enrolments = int(self._counts.max(initial=0))
        self._templates = _checked(names, templates)
        self._sketch = metric.other_outfit.bodyprint(np.eye(COEFFICIENTS))[:, :_SHORTLIST_AXES].astype(
            np.float32
        )
        self._sketches = self._sketch.T @ self._templates[:, :COEFFICIENTS].astype(np.float32, copy=False).T
        self._half_norms = np.square(self._sketches).sum(axis=0) / 2
        self._surface_residuals = lru_cache(maxsize=_SHORTLIST)(surface_residuals)

    def __contains__(self, name: str) -> bool:
        return name in self._index

    def score(self, estimate: Estimate, name: str) -> float:
        return self._rank(estimate, np.flatnonzero(self._owners == self._index[name]), 1)[0].score

    def templates_of(self, name: str) -> F32:
        return np.asarray(self._templates[self._owners == self._index.get(name, -1)], np.float32)

    def likeness(self, name: str, other: str) -> float:
        """The best score of one person's enrolments as probes of another."""
        templates = self.templates_of(name)
        return max(self.score(self.metric.same_outfit.typical_estimate(each), other) for each in templates)

    def search(self, estimate: Estimate, top: int, without: str | None = None) -> tuple[Candidate, ...]:
        """The best people first, as if `without` were not enrolled."""
        wanted = max(_SHORTLIST, top * self._most_enrolments)
        if len(self._owners) > wanted:
            probe = estimate.coefficients.astype(np.float32) @ self._sketch
            rows = np.argpartition(self._half_norms - probe @ self._sketches, wanted)[:wanted]
        else:
            rows = np.arange(len(self._owners))
        if without in self._index:
            rows = rows[self._owners[rows] != self._index[without]]
        return self._rank(estimate, rows, top) if len(rows) else ()

    def _rank(self, estimate: Estimate, rows: Rows, top: int) -> tuple[Candidate, ...]:
        """Enrolments are averaged before the logarithm, so enrolling often lets no more strangers in."""
        people, owner = np.unique(self._owners[rows], return_inverse=True)
        same, other = self.metric.scores_by_scorer(estimate, self._templates[rows])
        totals = np.full(len(people), -np.inf)
        np.logaddexp.at(totals, owner, either(same, other))
        totals -= np.log(self._counts[people])
        contenders = np.argsort(-totals, kind="stable")[:_CONTENDERS]
        contenders = contenders[totals[contenders] > totals.max() - _CONTENDING_WITHIN]
        if len(contenders) > 1:
            mismatches = self._mismatches(estimate, people[contenders])
            # Residuals are mostly clothes, so they count as far as the outfit seems an enrolled one.
            weight = _RESIDUAL_WEIGHT * np.exp(
                -np.logaddexp(0, other.max() - same.max() - _SAME_OUTFIT_LEEWAY)
            )
            totals[contenders] = _settled(totals[contenders], weight * mismatches)
        best = np.argsort(-totals, kind="stable")[:top]
        return tuple(Candidate(self.people[people[index]], float(totals[index])) for index in best)

    def _mismatches(self, estimate: Estimate, people: Rows) -> F64:
        """Each person's least. All are equal if anybody's residuals are missing."""
        enrolled = [self._surface_residuals(self.people[person]) for person in people]
        if not all(enrolled):
            return np.zeros(len(people))
        heights, starts = np.concatenate(enrolled), np.cumsum([0, *map(len, enrolled[:-1])])
        return np.asarray(
            np.minimum.reduceat(surface_residuals.mismatches(estimate.surface_residuals, heights), starts)
        )


def _checked(names: Sequence[str], templates: F32 | F64) -> F32 | F64:
    """A damaged template would never compete, and its person could then be taken for a lookalike."""
    templates = templates.reshape(len(names), TEMPLATE_SIZE)
    sound = are_sound(templates)
    if not sound.all():
        name = names[int(sound.argmin())]
        raise InputError(f"the stored template of '{name}' is damaged: remove them, and enrol them again")
    return templates


def _settled(scores: F64, penalties: F64) -> F64:
    """Whoever wins after the penalties keeps their score. No score rises, so no stranger gains by it."""
    winner = (scores - penalties).argmax()
    return np.asarray(scores - np.maximum(penalties - penalties[winner], 0))
