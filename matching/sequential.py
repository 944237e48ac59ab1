"""Deciding about a track while it runs: as soon as the evidence suffices, and no more often than is safe."""

import math

from fitting.fit import FACING
from matching import scale, verdict
from matching.decision import Decision
from matching.evidence import Evidence
from matching.gallery.index import GalleryIndex

_FIRST_LOOK = 4  # usable frames; each later look waits for half as many again
_LONGEST_WAIT, _LONGEST_REST = 90, 9
_SURE_LOOK = 20  # usable frames before a near miss is called unknown
_HINT_AFTER_S = 0.7


class SequentialDecision:
    """Every look is another chance for a stranger, so each gets a smaller share of the rate.

    The shares may sum to more than one, because a look mostly repeats the evidence of the one before.
    """

    def __init__(self) -> None:
        self._looks, self._next_look = 0, _FIRST_LOOK
        self._gallery_index: GalleryIndex | None = None
        self._last_usable_s: float | None = None
        self._hint: str | None = None
        self._was_facing, self._rested = False, 0
        self._is_refused = False
        self._frame: int | None = None

    def step(
        self, gallery_index: GalleryIndex, evidence: Evidence, stranger_rate: float, must_answer: bool = False
    ) -> Decision | None:
        fit = evidence.last_fit
        if fit is None:
            return None
        must_answer = must_answer or (gallery_index is not self._gallery_index and self._looks > 0)
        self._gallery_index = gallery_index
        if fit.hint is None or self._last_usable_s is None:
            self._last_usable_s = fit.cloud.time_s
        if evidence.is_facing and not self._was_facing:  # new evidence, however long they were turned
            self._was_facing, self._next_look, self._rested = True, _FIRST_LOOK, 0
        if self._frame is not None and fit.hint is None and (fit.is_facing or not evidence.is_facing):
            self._rested += min(max(fit.cloud.frame - self._frame - 1, 0), _LONGEST_REST)
        self._frame = fit.cloud.frame
        if must_answer or self._frames(evidence) >= self._next_look:
            return self._look(gallery_index, evidence, stranger_rate, must_answer)
        if fit.hint not in (None, self._hint) and fit.cloud.time_s - self._last_usable_s >= _HINT_AFTER_S:
            self._hint, self._last_usable_s = fit.hint, fit.cloud.time_s
            return Decision("retry", None, str(fit.hint))
        return None

    def _look(
        self, gallery_index: GalleryIndex, evidence: Evidence, stranger_rate: float, must_answer: bool
    ) -> Decision | None:
        self._looks += 1
        frames = self._frames(evidence)
        self._next_look = frames + min(frames // 2 + 1, _LONGEST_WAIT)
        share = 1 / math.sqrt(2 * self._looks + 2)
        decision = verdict.identify(gallery_index, estimate := evidence.probe(), stranger_rate * share, top=5)
        settled = decision.name or decision.score is None or frames >= _SURE_LOOK
        if not (settled or must_answer):
            return None
        # Only the first refusal is reported, and the search for a wrong scale costs ten looks.
        was_refused, self._is_refused = self._is_refused, decision.decision == "unknown"
        return decision if was_refused else scale.explained(gallery_index, estimate, decision)

    def _frames(self, evidence: Evidence) -> int:
        """With those that a fit stands for, so that a resting body waits no longer for its answer."""
        fitted = evidence.frames_from(FACING) if evidence.is_facing else evidence.usable_frames
        return fitted + self._rested * (fitted >= _FIRST_LOOK)
