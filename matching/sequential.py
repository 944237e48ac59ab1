"""Deciding about a track while it runs: as soon as the evidence suffices, and no more often than is safe."""

import math

from matching import verdict
from matching.decision import Decision
from matching.evidence import Evidence, Pool, pose_penalty
from matching.gallery.index import GalleryIndex

_FIRST_LOOK = 4  # usable frames; each later look waits for half as many again
_LONGEST_WAIT = 90
_SURE_LOOK = 20  # usable frames before a near miss is called unknown
_HINT_AFTER_S = 0.7
_RECHECK_FRAMES = 30
_RECHECK_POSE_PENALTY = 1.0  # sitting or stooping proves nothing
_CONTRADICTION_RATE = 0.05  # no more alike than this share of strangers: it is somebody else


class SequentialDecision:
    """Every look is another chance for a stranger, so each gets a smaller share of the rate.

    The shares may sum to more than one, because a look mostly repeats the evidence of the one before.
    """

    def __init__(self) -> None:
        self._looks, self._next_look = 0, _FIRST_LOOK
        self._gallery_index: GalleryIndex | None = None
        self._name: str | None = None
        self._recent = Pool()
        self._last_usable_s: float | None = None
        self._hint: str | None = None

    def step(self, gallery_index: GalleryIndex, evidence: Evidence, stranger_rate: float) -> Decision | None:
        fit = evidence.last_fit
        if fit is None:
            return None
        gallery_changed, self._gallery_index = (
            gallery_index is not self._gallery_index and self._looks > 0,
            gallery_index,
        )
        if fit.hint is None or self._last_usable_s is None:
            self._last_usable_s = fit.cloud.time_s
        if self._name is not None and self._name in gallery_index:
            return self._recheck(gallery_index, self._name, evidence)
        if gallery_changed or evidence.usable_frames >= self._next_look:
            return self._look(gallery_index, evidence, stranger_rate, must_answer=gallery_changed)
        if fit.hint not in (None, self._hint) and fit.cloud.time_s - self._last_usable_s >= _HINT_AFTER_S:
            self._hint, self._last_usable_s = fit.hint, fit.cloud.time_s
            return Decision("retry", None, str(fit.hint))
        return None

    def _look(
        self, gallery_index: GalleryIndex, evidence: Evidence, stranger_rate: float, must_answer: bool
    ) -> Decision | None:
        self._looks += 1
        self._next_look = evidence.usable_frames + min(evidence.usable_frames // 2 + 1, _LONGEST_WAIT)
        share = 1 / math.sqrt(2 * self._looks + 2)
        decision = verdict.identify(gallery_index, evidence.estimate(), stranger_rate * share, top=5)
        self._name, self._recent = decision.name, Pool()
        settled = decision.name or decision.score is None or evidence.usable_frames >= _SURE_LOOK
        return decision if settled or must_answer else None

    def _recheck(self, gallery_index: GalleryIndex, name: str, evidence: Evidence) -> Decision | None:
        """A name stays through bad views, but not through good views of another body."""
        fit = evidence.last_fit
        if fit is not None and fit.hint is None and pose_penalty(fit) < _RECHECK_POSE_PENALTY:
            self._recent.add(fit)
        if self._recent.count < _RECHECK_FRAMES:
            return None
        score, self._recent = gallery_index.score(self._recent.estimate(), name), Pool()
        if score > gallery_index.metric.threshold(_CONTRADICTION_RATE):
            return None
        evidence.clear()
        self._name, self._next_look = None, _FIRST_LOOK
        return Decision("unknown", None, "the body no longer matches", score)
