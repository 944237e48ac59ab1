"""What a live enrolment has seen of a person, and what it asks for next."""

import math
from dataclasses import dataclass

from fitting.fit import FACING, BodyFit
from fitting.skeleton import POSE_INDEX, POSITION, STANDING
from matching.evidence import Evidence

_QUARTERS = {"front": FACING, "left": (2, 3), "back": (4,), "right": (5, 6)}
_SIDE_FRAMES = 3
_STAND_S, _LONGEST_FRAME_S = 3.0, 0.2
_STEP_M, _ARM_RADIANS = 0.3, 0.6
_PATIENCE_S = 5.0
_ARMS = [
    POSE_INDEX[f"{side}_shoulder_{motion}"] for side in ("left", "right") for motion in ("raise", "flex")
]
STAND = "stand at ease, and face the sensor"
TURN = "turn slowly once round on the spot"
STEP = "take a step back, and forward again"
ARMS = "raise your arms to the sides, and lower them"


def seen_sides(evidence: Evidence, least_frames: int = 1) -> tuple[str, ...]:
    return tuple(name for name, sides in _QUARTERS.items() if evidence.frames_from(sides) >= least_frames)


@dataclass
class _Span:
    lowest: float = math.inf
    highest: float = -math.inf

    def add(self, value: float) -> None:
        self.lowest, self.highest = min(self.lowest, value), max(self.highest, value)

    def share_of(self, wanted: float) -> float:
        return min(max(self.highest - self.lowest, 0) / wanted, 1)


class Guide:
    """Stand, turn, step, move the arms.

    A step that makes no headway is passed over, since not everybody can do
    each. Somebody who does not turn at all is done, with a short enrolment from the front.
    """

    def __init__(self, stood_s: float = 0.0) -> None:
        self._stood_s, self._idle_s = stood_s, 0.0
        self._time_s: float | None = None
        self._sides: tuple[str, ...] = ()
        self._is_facing, self._range, self._arms = True, _Span(), _Span()
        self._passed_over = set[str]()

    def see(self, fit: BodyFit, evidence: Evidence) -> None:
        """For each frame of the one body, whose `evidence` has it already."""
        elapsed_s = (
            0.0 if self._time_s is None else min(abs(fit.cloud.time_s - self._time_s), _LONGEST_FRAME_S)
        )
        self._time_s, step, before = fit.cloud.time_s, self.step, self._shares()
        if fit.hint is None:
            self._sides, self._is_facing = seen_sides(evidence, _SIDE_FRAMES), fit.is_facing
            self._stood_s += elapsed_s * fit.is_facing
            if fit.is_facing:
                self._range.add(float(fit.pose[POSITION][2]))
                self._arms.add(float(abs(fit.pose - STANDING)[_ARMS].max()))
        self._idle_s = (
            0.0
            if step in (STAND, None) or self._shares()[step] > before[step] + 0.02
            else self._idle_s + elapsed_s
        )
        if step and self._idle_s > _PATIENCE_S:
            self._passed_over |= {TURN, STEP, ARMS} if len(self._sides) < 2 else {step}
            self._idle_s = 0.0

    @property
    def step(self) -> str | None:
        """What to do now. None when it is over."""
        return next((step for step, share in self._shares().items() if share < 1), None)

    @property
    def progress(self) -> float:
        return sum(self._shares().values()) / 4

    @property
    def has_stood(self) -> bool:
        return self._stood_s >= _STAND_S

    def coverage(self) -> dict[str, bool]:
        moves = {"steps": self._range.share_of(_STEP_M) == 1, "arms": self._arms.share_of(_ARM_RADIANS) == 1}
        return {name: name in self._sides for name in _QUARTERS} | moves

    def summary(self) -> str:
        seen, missing = (
            [name for name, done in self.coverage().items() if done == wanted] for wanted in (True, False)
        )
        return f"seen: {', '.join(seen) or 'nothing'}" + f"; missing: {', '.join(missing)}" * bool(missing)

    def _shares(self) -> dict[str, float]:
        is_round = len(self._sides) == len(_QUARTERS) and self._is_facing
        shares = {
            STAND: min(self._stood_s / _STAND_S, 1),
            TURN: 1 if is_round else max(len(self._sides) - 1, 0) / len(_QUARTERS),
            STEP: self._range.share_of(_STEP_M),
            ARMS: self._arms.share_of(_ARM_RADIANS),
        }
        return shares | dict.fromkeys(self._passed_over, 1.0)
