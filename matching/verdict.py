"""From scores to match, unknown or retry."""

import math

from matching.decision import Candidate, Decision
from matching.evidence import Evidence
from matching.roster import Roster

NOBODY = "nobody is in view"
_LEAD = math.log(100)  # how much likelier than the runner-up a person must be


def identify(roster: Roster, evidence: Evidence, stranger_rate: float, top: int) -> Decision:
    """A stranger gets a chance against everyone enrolled, so the rate is shared out among them."""
    if evidence.last_fit is None:
        return Decision("retry", None, NOBODY)
    if not roster.people:
        return Decision("unknown", None, "nobody is enrolled")
    threshold = roster.metric.threshold(stranger_rate / len(roster.people))
    return _judge(evidence, roster.search(evidence.estimate(), max(top, 2)), threshold, top)


def verify(roster: Roster, name: str, evidence: Evidence, stranger_rate: float) -> Decision:
    if evidence.last_fit is None:
        return Decision("retry", None, NOBODY)
    claimed = Candidate(name, roster.score(evidence.estimate(), name))
    return _judge(evidence, (claimed,), roster.metric.threshold(stranger_rate), 1)


def _judge(evidence: Evidence, candidates: tuple[Candidate, ...], threshold: float, top: int) -> Decision:
    best, shown = candidates[0], candidates[:top]
    if not evidence.usable_frames:
        return Decision("retry", None, evidence.hint or NOBODY, best.score, shown, threshold)
    if best.score < threshold:
        return Decision("unknown", None, "the body is not alike enough", best.score, shown, threshold)
    if len(candidates) > 1 and best.score - candidates[1].score < _LEAD:
        return Decision(
            "retry", None, "two enrolled people are too alike to tell", best.score, shown, threshold
        )
    return Decision("match", best.name, "the body matches", best.score, shown, threshold)
