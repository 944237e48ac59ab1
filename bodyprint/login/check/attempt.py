"""One attempt: a person stands at ease alone in the zone, then makes the gesture that is asked for.

It yields the body's evidence and knows nothing of accounts, so no prompt reveals how well a body matches.
Its clock is the sensor's.
"""

import math
from collections import deque
from collections.abc import Callable, Generator, Sequence

from bodyprint.login.check import liveness
from bodyprint.login.check.gestures import GESTURES
from bodyprint.login.check.occupancy import Occupancy
from bodyprint.login.check.posture import Posture
from bodyprint.login.reasons import Outcome, Refused
from fitting import hints
from fitting.fit import BodyFit
from fitting.skeleton import POSITION
from matching.coverage import Guide
from matching.evidence import Evidence, Pool
from matching.sighting import continues
from matching.track import Track

STANCE_S, ENROLMENT_STANCE_S = 1.0, 3.0
GESTURE_S = 6.0  # for each offer, with the time that it takes to speak
STEP_BACK = "Step back onto the spot, face the sensor, and stand with your arms at your sides"
START_AGAIN = "Something got in the way. Stand with your arms at your sides again"
_START_AGAIN_S = 5.0
_GUIDE_S, _ANOTHERS_FRAMES = 40.0, 15
_STANCE_FRAMES, _HOLD_FRAMES = 8, 3
_HOLD_S, _HOLD_DEGREES = 0.25, 10
_SWAY_M, _STRAY_M = 0.08, 0.45
_LONGEST_GAP_S = 0.5
_LOOK_BACK_S = 0.09  # the tracker spreads a sudden change of shape over a few frames
_ADVISE_AFTER_S = 1.5
_KEEP_STILL = Outcome("bad-view", "stand still")

type Steps = Generator[None, Occupancy, Evidence]
type Say = Callable[[str], float | None]
"""It may return how many seconds will pass before the screen shows the text."""


def attempt(offers: Sequence[str], step_back_s: float, say: Say, stance_s: float = STANCE_S) -> Steps:
    """After `next`, send it each frame's occupancy. It returns the stance's evidence, or raises Refused."""
    say(f"{STEP_BACK}.")
    stance = yield from _stance(step_back_s + stance_s, stance_s, say)
    try:
        return (yield from _challenge(stance, offers, say))
    except Refused as refusal:
        if refusal.outcome.code not in ("crowded", "interrupted"):
            raise
    # Somebody walked past. The same gestures are asked for, so that causing this gains no fresh draw.
    say(f"{START_AGAIN}.")
    stance = yield from _stance(_START_AGAIN_S + stance_s, stance_s, say, "interrupted")
    return (yield from _challenge(stance, offers, say))


def guided_enrolment(offers: Sequence[str], step_back_s: float, say: Say) -> Steps:
    """An attempt, and then the turn. That counts only if one and the same body made it, alone."""
    stance = yield from attempt(offers, step_back_s, say, ENROLMENT_STANCE_S)
    guide, track, said, seen = Guide(stood_s=math.inf), Track(), None, (yield)
    deadline_s, first = seen.time_s + _GUIDE_S, None
    while guide.step and seen.time_s < deadline_s and len(seen.people) == seen.bodies == 1:
        [fit] = seen.people
        if first or (not _trouble(seen) and continues(stance, fit)):  # from when they are at ease again
            track.add(fit)
            first = first or track.sighting
            if first.latest() is not track.sighting and track.evidence.usable_frames > _ANOTHERS_FRAMES:
                break
            guide.see(fit, first.latest().evidence)
            if guide.step and guide.step != said:
                say(f"Now {(said := guide.step)}.")
        elif seen.time_s > deadline_s - _GUIDE_S + _START_AGAIN_S:
            break
        seen = yield
    if first is None:
        return stance
    say(f"Done; {guide.summary()}.")
    return Evidence.merged(stance, first.latest().evidence)


def _challenge(stance: Evidence, offers: Sequence[str], say: Say) -> Steps:
    first, *others = offers
    delay_s = say(f"{GESTURES[first].prompt}. If you cannot, keep still.")
    subject = _Subject(stance)
    if (yield from _gesture(first, subject, delay_s or 0)):
        return stance
    for other in others:
        delay_s = say(f"Or instead: {GESTURES[other].prompt.lower()}.")
        if (yield from _gesture(other, subject, delay_s or 0)):
            return stance
    raise Refused("no-gesture")


class _Subject:
    """The body that stood on the spot, followed frame by frame so that no other can take its place."""

    def __init__(self, stance: Evidence) -> None:
        assert stance.last_fit is not None
        self._stood, self._recent = stance.last_fit, deque([stance.last_fit])
        self.at_ease = Posture.of(self._stood)

    def in_view(self, seen: Occupancy) -> BodyFit | None:
        """None during a brief doubt. After a longer one, the stance no longer counts."""
        fit, last = seen.people[0] if seen.people else None, self._recent[-1]
        while len(self._recent) > 1 and seen.time_s - self._recent[1].cloud.time_s > _LOOK_BACK_S:
            self._recent.popleft()
        if (
            fit
            and seen.bodies == 1
            and _follows(last, fit)
            and _moved(self._stood, fit) <= _STRAY_M
            and continues(Pool([self._recent[0]]), fit)
        ):
            self._recent.append(fit)
            return fit
        if seen.time_s - last.cloud.time_s > _LONGEST_GAP_S:
            raise Refused("crowded" if seen.bodies > 1 else "interrupted")
        return None

    def require_own(self, gesture: list[BodyFit], name: str) -> None:
        if GESTURES[name].part == "arms" and (  # nobody can lend a trunk or legs
            all(fit.hint == hints.POOR_FIT for fit in gesture)
            or liveness.borrows_an_arm(self._stood, gesture[-1])
        ):
            raise Refused("other-body")


def _stance(patience_s: float, stance_s: float, say: Say, if_empty: str = "nobody") -> Steps:
    """The first stretch of good views of one person keeping still."""
    seen = yield
    deadline_s, track = seen.time_s + patience_s, Track()
    first: BodyFit | None = None
    troubles: dict[Outcome, float] = {}  # how long each has lasted in all
    while seen.time_s < deadline_s:
        previous_s, seen = seen.time_s, (yield)
        if not (trouble := _trouble(seen)):
            [fit], last = seen.people, track.evidence.last_fit
            if first is None or last is None or not _follows(last, fit) or _moved(first, fit) > _SWAY_M:
                trouble, first, track = _KEEP_STILL, fit, Track()
            track.add(fit)
            evidence = track.evidence
            enough = evidence.usable_frames >= _STANCE_FRAMES and seen.time_s - first.cloud.time_s >= stance_s
            if enough and continues(evidence, fit):
                return evidence
        if trouble and trouble.code != "nobody":
            before_s = troubles.get(trouble, 0.0)
            troubles[trouble] = before_s + seen.time_s - previous_s
            if before_s < _ADVISE_AFTER_S <= troubles[trouble]:
                advice = trouble.detail or trouble.text
                say(f"{advice[0].upper()}{advice[1:]}.")
    worst = max(troubles, key=troubles.__getitem__, default=Outcome(if_empty))
    raise Refused(worst.code, worst.detail)


def _trouble(seen: Occupancy) -> Outcome | None:
    if not seen.people:
        return Outcome("nobody")
    if seen.bodies > 1:
        return Outcome("crowded")
    [fit] = seen.people
    if liveness.is_flat(fit.cloud):
        return Outcome("flat")
    if not (fit.hint or fit.is_facing):
        return Outcome("bad-view", hints.TURNED_AWAY)
    if fit.hint or not Posture.of(fit).at_ease:
        return Outcome("bad-view", fit.hint or hints.POOR_FIT)
    return None


def _gesture(wanted: str, subject: _Subject, delay_s: float) -> Generator[None, Occupancy, bool]:
    """The first gesture that is held decides, so running through them all gains nothing."""
    held: deque[tuple[BodyFit, Posture, str]] = deque()
    seen = yield
    deadline_s = seen.time_s + delay_s + GESTURE_S
    while seen.time_s < deadline_s + (_LONGEST_GAP_S if held else 0):
        fit = subject.in_view(seen)
        posture = fit and Posture.of(fit)
        if fit and posture and (made := posture.gesture(subject.at_ease)):
            held.append((fit, posture, made))
            while any(name != made or each.turn_from(posture) > _HOLD_DEGREES for _, each, name in held):
                held.popleft()
            if len(held) >= _HOLD_FRAMES and seen.time_s - held[0][0].cloud.time_s >= _HOLD_S:
                if made != wanted:
                    raise Refused("wrong-gesture")
                subject.require_own([fit for fit, _, _ in held], made)
                return True
        else:
            held.clear()
        seen = yield
    return False


def _follows(last: BodyFit, fit: BodyFit) -> bool:
    return fit.cloud.track == last.cloud.track and fit.cloud.time_s - last.cloud.time_s <= _LONGEST_GAP_S


def _moved(one: BodyFit, other: BodyFit) -> float:
    return math.dist(one.pose[POSITION], other.pose[POSITION])
