"""Decisions against a gallery, which may change at any time."""

import math
from collections.abc import Sequence

from capture.arrays import F32, F64
from capture.errors import InputError
from matching import scale, verdict
from matching.decision import Decision
from matching.enrolment import check_body, check_name
from matching.evidence import Estimate, Evidence
from matching.gallery.index import GalleryIndex
from matching.gallery.records import Enrolment
from matching.gallery.store import Gallery
from matching.metric.scoring import load_metric
from matching.track import Track


class Matcher:
    """`stranger_rate` is the chance that one stranger's visit is given a name."""

    def __init__(self, gallery: Gallery, stranger_rate: float) -> None:
        self._gallery, self._stranger_rate = gallery, verdict.checked_rate(stranger_rate)
        self._loaded: tuple[int, GalleryIndex] | None = None

    def identify(self, evidence: Evidence, top: int = 5, explain: bool = True) -> Decision:
        """Without `explain`, a refusal spares the search for a wrong scale."""
        index, estimate = self._gallery_index(), _estimate(evidence)
        decision = verdict.identify(index, estimate, self._stranger_rate, top)
        return scale.explained(index, estimate, decision) if estimate and explain else decision

    def verify(self, name: str, evidence: Evidence) -> Decision:
        name, gallery_index = self._gallery.require(name), self._gallery_index()
        if name not in gallery_index:
            raise InputError(f"the stored views of '{name}' do not suit this body model: enrol them again")
        decision = verdict.verify(gallery_index, name, estimate := _estimate(evidence), self._stranger_rate)
        return scale.explained(gallery_index, estimate, decision, name) if estimate else decision

    def follow(self, track: Track) -> Decision | None:
        return track.decide(self._gallery_index(), self._stranger_rate)

    def has_rival(self, name: str, estimate: Estimate) -> bool:
        return verdict.has_rival(self._gallery_index(), name, estimate, self._stranger_rate)

    def score(self, name: str, evidence: Evidence) -> float:
        gallery_index = self._gallery_index()
        is_scorable = evidence.usable_frames and name in gallery_index
        return gallery_index.score(evidence.probe(), name) if is_scorable else -math.inf

    def check_enrolments(self, name: str, enrolments: Sequence[Sequence[F32]]) -> None:
        check_name(name, self._gallery.names())
        check_body(self._gallery_index(), name, enrolments)

    def lookalikes(self, enrolment: Enrolment) -> list[str]:
        """The enrolled people whom this person might be taken for."""
        gallery_index = self._gallery_index()
        estimate = gallery_index.metric.space.typical_estimate(enrolment.template)
        threshold = gallery_index.metric.threshold(self._stranger_rate)
        return [
            candidate.name for candidate in gallery_index.search(estimate, 5) if candidate.score >= threshold
        ]

    def bodyprint(self, evidence: Evidence) -> F64:
        return self._gallery_index().metric.space.bodyprint(evidence.estimate().coefficients)

    def _gallery_index(self) -> GalleryIndex:
        revision = self._gallery.revision()
        if self._loaded is None or self._loaded[0] != revision:
            metric = load_metric().with_projection(self._gallery.metric())
            self._loaded = (
                revision,
                GalleryIndex(*self._gallery.templates(), metric, self._gallery.personal_models),
            )
        return self._loaded[1]


def _estimate(evidence: Evidence) -> Estimate | None:
    return evidence.probe() if evidence.last_fit else None
