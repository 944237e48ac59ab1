"""From scores to match, unknown or retry."""

import math
from dataclasses import replace

from capture.errors import InputError
from fitting.hints import LOST_EDGES, POOR_FIT, TURNED_AWAY
from matching.decision import Candidate, Decision
from matching.evidence import Estimate
from matching.gallery.index import GalleryIndex

NOBODY = "nobody is in view"
MORE_LIKE_ANOTHER = "the body is more like another enrolled person's"
MOST_POSE_PENALTY = 1.3  # such as a squat, in which even the enrolled seldom match
_ERODED, _NEAR_MISS_RATE = -0.007, 0.01  # real sensors have eroded an outline by 4 mm at most
LEAD = math.log(100)  # how much likelier than the runner-up a person must be
_LEAD_OVER_CLAIM = math.log(10)
_SURE_SHARE = 0.1  # of the stranger rate, at which a claim needs no look at the rivals


def checked_rate(stranger_rate: float) -> float:
    if not 0 < stranger_rate < 1:
        raise InputError(f"the stranger rate is a chance between 0 and 1, such as 0.001, not {stranger_rate}")
    return stranger_rate


def identify(
    gallery_index: GalleryIndex, estimate: Estimate | None, stranger_rate: float, top: int
) -> Decision:
    """A stranger gets a chance against everyone enrolled, so the rate is shared out among them."""
    if estimate is None:
        return Decision("retry", None, NOBODY)
    if not gallery_index.people:
        return Decision("unknown", None, "nobody is enrolled")
    threshold = gallery_index.metric.naming_threshold(stranger_rate / len(gallery_index.people), estimate)
    return judge(gallery_index, estimate, gallery_index.search(estimate, max(top, 2)), threshold, top)


def verify(
    gallery_index: GalleryIndex, name: str, estimate: Estimate | None, stranger_rate: float
) -> Decision:
    if estimate is None:
        return Decision("retry", None, NOBODY)
    claimed, metric = Candidate(name, gallery_index.score(estimate, name)), gallery_index.metric
    decision = judge(gallery_index, estimate, (claimed,), metric.naming_threshold(stranger_rate, estimate), 1)
    sure_rate = stranger_rate * _SURE_SHARE
    if decision.name and claimed.score < metric.naming_threshold(sure_rate, estimate):
        for rival in gallery_index.search(estimate, 3, without=name):
            leads = rival.score - claimed.score >= _LEAD_OVER_CLAIM
            if leads and not gallery_index.is_one_person(name, rival.name, stranger_rate):
                return replace(decision, decision="unknown", name=None, reason=MORE_LIKE_ANOTHER)
    return decision


def has_rival(gallery_index: GalleryIndex, name: str, estimate: Estimate, stranger_rate: float) -> bool:
    """Whether the body passes for somebody else, and clearly better than for this name."""
    if name not in gallery_index or not (rivals := gallery_index.search(estimate, 1, without=name)):
        return False
    needed = max(gallery_index.metric.threshold(stranger_rate), gallery_index.score(estimate, name) + LEAD)
    return rivals[0].score >= needed


def judge(
    gallery_index: GalleryIndex,
    estimate: Estimate,
    candidates: tuple[Candidate, ...],
    threshold: float,
    top: int,
) -> Decision:
    best, shown = candidates[0], candidates[:top]
    if estimate.hint:
        return Decision("retry", None, estimate.hint, best.score, shown, threshold)
    # A refusal says little if one of the likeliest people was never seen from this side.
    if not all(
        gallery_index.has_seen(estimate, each.name) for each in candidates[: 1 + (best.score < threshold)]
    ):
        return Decision("retry", None, TURNED_AWAY, best.score, shown, threshold)
    if best.score < threshold and estimate.pose_penalty > MOST_POSE_PENALTY:
        return Decision("retry", None, POOR_FIT, best.score, shown, threshold)
    if (
        estimate.swelling < _ERODED
        and gallery_index.metric.threshold(_NEAR_MISS_RATE) < best.score < threshold
    ):
        return Decision("retry", None, LOST_EDGES, best.score, shown, threshold)
    if not best.score >= threshold:  # written so that NaN names nobody
        return Decision("unknown", None, "the body is not alike enough", best.score, shown, threshold)
    if len(candidates) > 1 and not best.score - candidates[1].score >= LEAD:
        return Decision(
            "retry", None, "two enrolled people are too alike to tell", best.score, shown, threshold
        )
    return Decision("match", best.name, "the body matches", best.score, shown, threshold)
