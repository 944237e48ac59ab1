"""Decisions against a gallery, which may change at any time."""

from capture.arrays import F64
from capture.errors import InputError
from matching import verdict
from matching.decision import Decision
from matching.evidence import Estimate, Evidence
from matching.gallery.index import GalleryIndex
from matching.gallery.store import Enrolment, Gallery
from matching.metric.scoring import load_metric
from matching.track import Track


class Matcher:
    """`stranger_rate` is the chance that one stranger's visit is given a name."""

    def __init__(self, gallery: Gallery, stranger_rate: float) -> None:
        self._gallery, self._stranger_rate = gallery, verdict.checked_rate(stranger_rate)
        self._loaded: tuple[int, GalleryIndex] | None = None

    def identify(self, evidence: Evidence, top: int = 5) -> Decision:
        return verdict.identify(self._gallery_index(), _estimate(evidence), self._stranger_rate, top)

    def verify(self, name: str, evidence: Evidence) -> Decision:
        name, gallery_index = self._gallery.require(name), self._gallery_index()
        if name not in gallery_index:
            raise InputError(f"the stored views of '{name}' do not suit this body model: enrol them again")
        return verdict.verify(gallery_index, name, _estimate(evidence), self._stranger_rate)

    def follow(self, track: Track) -> Decision | None:
        return track.decide(self._gallery_index(), self._stranger_rate)

    def lookalikes(self, enrolment: Enrolment) -> list[str]:
        """The enrolled people whom this person might be taken for."""
        gallery_index = self._gallery_index()
        estimate = gallery_index.metric.same_outfit.typical_estimate(enrolment.template)
        threshold = gallery_index.metric.threshold(self._stranger_rate)
        return [
            candidate.name for candidate in gallery_index.search(estimate, 5) if candidate.score >= threshold
        ]

    def bodyprint(self, evidence: Evidence) -> F64:
        return self._gallery_index().metric.same_outfit.bodyprint(evidence.estimate().coefficients)

    def _gallery_index(self) -> GalleryIndex:
        revision = self._gallery.revision()
        if self._loaded is None or self._loaded[0] != revision:
            metric = load_metric().with_projection(self._gallery.metric())
            self._loaded = (
                revision,
                GalleryIndex(*self._gallery.templates(), metric, self._gallery.surface_residuals),
            )
        return self._loaded[1]


def _estimate(evidence: Evidence) -> Estimate | None:
    return evidence.estimate() if evidence.last_fit else None
