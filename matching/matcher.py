"""Decisions against a gallery, which may change at any time."""

from weakref import WeakKeyDictionary

from capture.errors import InputError
from fitting.kinematics import F64
from matching import verdict
from matching.decision import Decision
from matching.evidence import Estimate, Evidence
from matching.gallery import Enrolment, Gallery
from matching.roster import Roster
from matching.scoring import load_metric
from matching.watch import Watch


class Matcher:
    """`stranger_rate` is the chance that one stranger's visit is given a name."""

    def __init__(self, gallery: Gallery, stranger_rate: float) -> None:
        self._gallery, self._stranger_rate = gallery, verdict.checked_rate(stranger_rate)
        self._loaded: tuple[int, Roster] | None = None
        self._watches: WeakKeyDictionary[Evidence, Watch] = WeakKeyDictionary()

    def identify(self, evidence: Evidence, top: int = 5) -> Decision:
        return verdict.identify(self._roster(), _estimate(evidence), self._stranger_rate, top)

    def verify(self, name: str, evidence: Evidence) -> Decision:
        name, roster = self._gallery.require(name), self._roster()
        if name not in roster:
            raise InputError(f"the stored views of '{name}' do not suit this body model: enrol them again")
        return verdict.verify(roster, name, _estimate(evidence), self._stranger_rate)

    def follow(self, evidence: Evidence) -> Decision | None:
        """Call after each fit of a running track. None means that there is nothing new to say."""
        if evidence not in self._watches:
            self._watches[evidence] = Watch()
        return self._watches[evidence].step(self._roster(), evidence, self._stranger_rate)

    def lookalikes(self, enrolment: Enrolment) -> list[str]:
        """The enrolled people whom this person might be taken for."""
        roster = self._roster()
        estimate = roster.metric.same_outfit.typical_estimate(enrolment.template)
        threshold = roster.metric.threshold(self._stranger_rate)
        return [candidate.name for candidate in roster.search(estimate, 5) if candidate.score >= threshold]

    def bodyprint(self, evidence: Evidence) -> F64:
        return self._roster().metric.same_outfit.bodyprint(evidence.estimate().coefficients)

    def _roster(self) -> Roster:
        revision = self._gallery.revision()
        if self._loaded is None or self._loaded[0] != revision:
            metric = load_metric().with_projection(self._gallery.metric())
            self._loaded = revision, Roster(*self._gallery.templates(), metric, self._gallery.reliefs)
        return self._loaded[1]


def _estimate(evidence: Evidence) -> Estimate | None:
    return evidence.estimate() if evidence.last_fit else None
