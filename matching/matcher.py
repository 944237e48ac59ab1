"""Decisions against a gallery, which may change at any time."""

from weakref import WeakKeyDictionary

import numpy as np

from capture.errors import InputError
from fitting.kinematics import F64
from fitting.model import COEFFICIENTS
from matching import verdict
from matching.decision import Decision
from matching.evidence import Estimate, Evidence
from matching.gallery import Enrolment, Gallery
from matching.roster import Roster
from matching.scoring import load_metric
from matching.watch import Watch

DEFAULT_STRANGER_RATE = 0.001


class Matcher:
    """`stranger_rate` is the chance that one stranger's visit is given a name."""

    def __init__(self, gallery: Gallery, stranger_rate: float = DEFAULT_STRANGER_RATE) -> None:
        if not 0 < stranger_rate < 1:
            raise InputError(
                f"the stranger rate is a chance between 0 and 1, such as 0.001, not {stranger_rate}"
            )
        self._gallery, self._stranger_rate = gallery, stranger_rate
        self._loaded: tuple[int, Roster] | None = None
        self._watches: WeakKeyDictionary[Evidence, Watch] = WeakKeyDictionary()

    def identify(self, evidence: Evidence, top: int = 5) -> Decision:
        return verdict.identify(self._roster(), evidence, self._stranger_rate, top)

    def verify(self, name: str, evidence: Evidence) -> Decision:
        name, roster = self._gallery.require(name), self._roster()
        if name not in roster:
            raise InputError(f"the stored views of '{name}' do not suit this body model: enrol them again")
        return verdict.verify(roster, name, evidence, self._stranger_rate)

    def follow(self, evidence: Evidence) -> Decision | None:
        """Call after each fit of a running track. None means that there is nothing new to say."""
        if evidence not in self._watches:
            self._watches[evidence] = Watch()
        return self._watches[evidence].step(self._roster(), evidence, self._stranger_rate)

    def lookalikes(self, enrolment: Enrolment) -> list[str]:
        """The enrolled people whom this person might be taken for."""
        roster = self._roster()
        estimate = Estimate(
            enrolment.template.astype(np.float64), np.zeros((COEFFICIENTS,) * 2), len(enrolment.views)
        )
        threshold = roster.metric.threshold(self._stranger_rate)
        return [candidate.name for candidate in roster.search(estimate, 5) if candidate.score >= threshold]

    def bodyprint(self, evidence: Evidence) -> F64:
        return self._roster().metric.bodyprint(evidence.estimate().coefficients)

    def _roster(self) -> Roster:
        revision = self._gallery.revision()
        if self._loaded is None or self._loaded[0] != revision:
            self._loaded = revision, Roster(*self._gallery.templates(), load_metric())
        return self._loaded[1]
