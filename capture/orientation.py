"""Notices a sensor on its side or upside down, and says which --rotate puts it right."""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np

from capture.cloud import BodyCloud
from capture.frame import TURNS, DepthFrame, Vector
from capture.misscale import standing_height
from capture.segmenter import Segmenter

_FIRST_WAIT_S, _LONGEST_WAIT_S, _PATIENCE = 0.25, 10.0, 1.3
_CHANGED_MM, _CHANGED_SHARE = 300, 0.01


def turn_advice(turn: int) -> str:
    how = "upside down" if turn == 180 else "on its side"
    return f"The sensor seems to be {how}: add --rotate {turn}, to any turn that is already given."


def turn_from_gravity(up: Vector | None) -> int:
    return 0 if up is None else round(math.degrees(math.atan2(-up[0], -up[1])) / 90) * 90 % 360


def turn_from_people(frames: Iterable[DepthFrame]) -> int:
    """The turn after which somebody stands upright. A wall would pass for the floor, so only people tell."""
    votes = Counter(
        turn for frame in frames for turn in (0, *TURNS) if _stands(Segmenter().step(frame.turned(turn)))
    )
    return max(votes, key=lambda turn: (votes[turn], not turn), default=0)


class OrientationWatch:
    """Tries the turns on a changing scene, less and less often, until somebody has stood upright."""

    def __init__(self) -> None:
        self.turn = 0
        self._tried: DepthFrame | None = None
        self._wait_s, self._is_settled = _FIRST_WAIT_S, False

    def see(self, frame: DepthFrame, clouds: list[BodyCloud]) -> int:
        """Returns a turn once, when it is found."""
        last = self._tried
        if self._is_settled or (last and abs(frame.time_s - last.time_s) < self._wait_s):
            return 0
        if last and last.lens == frame.lens and not _differ(last, frame):
            return 0
        self._tried, self._wait_s = frame, min(self._wait_s * _PATIENCE, _LONGEST_WAIT_S)
        is_upright = _stands(clouds)
        self.turn = 0 if is_upright else turn_from_people([frame])
        self._is_settled = is_upright or bool(self.turn)
        return self.turn


def _stands(clouds: list[BodyCloud]) -> bool:
    return any(map(standing_height, clouds))


def _differ(one: DepthFrame, other: DepthFrame) -> bool:
    before, now = (each.depth_mm[::8, ::8].astype(np.int32) for each in (one, other))
    return bool(np.mean((np.abs(now - before) > _CHANGED_MM) & (now > 0)) > _CHANGED_SHARE)
