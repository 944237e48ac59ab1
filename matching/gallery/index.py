"""The enrolled people in memory, ready to be searched."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from capture.arrays import F32, F64
from capture.errors import InputError
from fitting.embedding import BODY
from fitting.personal_model import PersonalModel
from matching.decision import Candidate
from matching.evidence import TEMPLATE_SIZE, VALUES, VARIANCES, Estimate, are_sound
from matching.metric.scoring import LEAST_SHARED, Metric

type Rows = NDArray[np.intp]
type ModelLookup = Callable[[str], Sequence[F32 | None]]
"""One person's stored personal models, in the order of their templates. They are large, so only the leading
candidates' are asked for."""

_SHORTLIST = 256  # enrolments whose templates are scored
_CONTENDERS, _CONTENDING_WITHIN = 8, 12.0  # people whose models are fitted too


class GalleryIndex:
    def __init__(
        self,
        names: Sequence[str],
        templates: F32 | F64,
        metric: Metric,
        models: ModelLookup = lambda _: (),
    ) -> None:
        self.metric = metric
        self._index = {name: index for index, name in enumerate(dict.fromkeys(names))}
        self.people = list(self._index)
        self._owners = np.array([self._index[name] for name in names], np.intp)
        self._counts = np.bincount(self._owners)
        self._most_enrolments = int(self._counts.max(initial=0))
        self._templates = _checked(names, templates)
        self._sketches = np.ascontiguousarray(self._templates[:, VALUES][:, BODY].T, np.float32)
        self._stored_models = lru_cache(maxsize=_SHORTLIST)(models)
        self._axis_weights = 1 / self._templates[:_SHORTLIST, VARIANCES][:, BODY].sum(axis=0).clip(
            1e-9
        ).astype(np.float32)
        self._half_norms = self._axis_weights @ np.square(self._sketches) / 2

    def __contains__(self, name: str) -> bool:
        return name in self._index

    def score(self, estimate: Estimate, name: str) -> float:
        return self._rank(estimate, np.flatnonzero(self._owners == self._index[name]), 1)[0].score

    def has_seen(self, estimate: Estimate, name: str) -> bool:
        """Whether the person was enrolled from the side that a probe shows. Everybody was from the front."""
        if not estimate.is_turned:
            return True
        models = list(self._models_of(self._index[name]).values())
        return bool(models and estimate.model and estimate.model.mismatches(models)[1].max() >= LEAST_SHARED)

    def templates_of(self, name: str) -> F32:
        return np.asarray(self._templates[self._owners == self._index.get(name, -1)], np.float32)

    def is_one_person(self, name: str, other: str, rate: float) -> bool:
        """Whether an enrolment of one name would pass for the other."""
        models = self._models_of(self._index[name])
        probes = (
            replace(self.metric.space.typical_estimate(self._templates[row]), model=models.get(row))
            for row in np.flatnonzero(self._owners == self._index[name]).tolist()
        )
        return any(self.score(each, other) >= self.metric.naming_threshold(rate, each) for each in probes)

    def search(self, estimate: Estimate, top: int, without: str | None = None) -> tuple[Candidate, ...]:
        """The best people first, as if `without` were not enrolled."""
        wanted = max(_SHORTLIST, top * self._most_enrolments)
        if len(self._owners) > wanted:
            probe = estimate.template[VALUES][BODY].astype(np.float32) * self._axis_weights
            rows = np.argpartition(self._half_norms - probe @ self._sketches, wanted)[:wanted]
        else:
            rows = np.arange(len(self._owners))
        if without in self._index:
            rows = rows[self._owners[rows] != self._index[without]]
        return self._rank(estimate, rows, top) if len(rows) else ()

    def _rank(self, estimate: Estimate, rows: Rows, top: int) -> tuple[Candidate, ...]:
        """Enrolments are averaged before the logarithm, so enrolling often lets no more strangers in."""
        people, owner = np.unique(self._owners[rows], return_inverse=True)
        scores = self.metric.scores(estimate, self._templates[rows])

        def totals() -> F64:
            np.logaddexp.at(found := np.full(len(people), -np.inf), owner, scores)
            return np.asarray(found - np.log(self._counts[people]))

        found = totals()
        if estimate.model:
            contenders = np.argsort(-found, kind="stable")[:_CONTENDERS]
            contenders = contenders[found[contenders] > found.max() - _CONTENDING_WITHIN]
            stored = {
                row: model for each in people[contenders] for row, model in self._models_of(each).items()
            }
            chosen = np.flatnonzero(np.isin(owner, contenders))
            models = {at: stored[row] for at, row in enumerate(rows[chosen].tolist()) if row in stored}
            scores[chosen] = self.metric.scores(estimate, self._templates[rows[chosen]], models)
            settled = totals()[contenders]
            # Nobody gains a place because their surface went unchecked.
            found = np.minimum(found, np.nextafter(settled.min(initial=np.inf), -np.inf))
            found[contenders] = settled
        best = np.argsort(-found, kind="stable")[:top]
        return tuple(Candidate(self.people[people[index]], float(found[index])) for index in best)

    def _models_of(self, person: int) -> dict[int, PersonalModel]:
        """By row. None count if the gallery has changed since its templates were read."""
        rows, stored = (
            np.flatnonzero(self._owners == person).tolist(),
            self._stored_models(self.people[person]),
        )
        if len(rows) != len(stored):
            return {}
        return {
            row: PersonalModel.from_array(each)
            for row, each in zip(rows, stored, strict=True)
            if each is not None
        }


def _checked(names: Sequence[str], templates: F32 | F64) -> F32 | F64:
    """A damaged template would never compete, and its person could then be taken for a lookalike."""
    templates = templates.reshape(len(names), TEMPLATE_SIZE)
    sound = are_sound(templates)
    if not sound.all():
        name = names[int(sound.argmin())]
        raise InputError(f"the stored template of '{name}' is damaged: remove them, and enrol them again")
    return templates
