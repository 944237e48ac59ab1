"""The enrolled people in memory, ready to be searched."""

from collections.abc import Sequence

import numpy as np

from fitting.kinematics import F32, F64
from fitting.model import COEFFICIENTS
from matching.decision import Candidate
from matching.evidence import Estimate
from matching.scoring import Metric

_SHORTLIST = 256  # enrolments that get the full score


class Roster:
    def __init__(self, names: Sequence[str], templates: F32 | F64, metric: Metric) -> None:
        self.metric = metric
        self._index = {name: index for index, name in enumerate(dict.fromkeys(names))}
        self.people = list(self._index)
        self._owners = np.array([self._index[name] for name in names], np.intp)
        self._counts = np.bincount(self._owners)
        self._templates = templates.reshape(len(names), COEFFICIENTS)
        self._bodyprints = metric.other_outfit.bodyprint(self._templates).astype(np.float32)
        self._half_norms = np.square(self._bodyprints).sum(axis=1) / 2

    def __contains__(self, name: str) -> bool:
        return name in self._index

    def score(self, estimate: Estimate, name: str) -> float:
        return self._rank(estimate, np.flatnonzero(self._owners == self._index[name]), 1)[0].score

    def search(self, estimate: Estimate, top: int) -> tuple[Candidate, ...]:
        """The best people first."""
        rows, wanted = np.arange(len(self._owners)), max(_SHORTLIST, top * int(self._counts.max(initial=0)))
        if len(rows) > wanted:
            probe = self.metric.other_outfit.bodyprint(estimate.coefficients).astype(np.float32)
            rows = np.argpartition(self._half_norms - self._bodyprints @ probe, wanted)[:wanted]
        return self._rank(estimate, rows, top) if len(rows) else ()

    def _rank(self, estimate: Estimate, rows: np.ndarray, top: int) -> tuple[Candidate, ...]:
        """Enrolments are averaged before the logarithm, so enrolling often lets no more strangers in."""
        people, owner = np.unique(self._owners[rows], return_inverse=True)
        totals = np.full(len(people), -np.inf)
        np.logaddexp.at(totals, owner, self.metric.scores(estimate, self._templates[rows]))
        totals -= np.log(self._counts[people])
        best = np.argsort(-totals, kind="stable")[:top]
        return tuple(Candidate(self.people[people[index]], float(totals[index])) for index in best)
