"""Which bodies to fit in each frame. A settled body says little that is new, so it mostly rests."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from capture.cloud import BodyCloud
from capture.frame import DepthFrame
from capture.idle import Snapshot
from capture.segmenter import Segmenter

_NEW_S, _CROWD = 2.0, 3  # a new body is fitted in every frame, unless there are more bodies than this
_REST_S = 0.19
_STILL_REST_S, _STILL = 0.32, 0.12
_LIVELY_REST_S, _LIVELY_FOR_S = 0.06, 0.5  # after it has moved, changed or been hidden
_NEARLY, _AT_ONCE = 0.6, 2
_MOVED = 0.4  # of a body's samples, since its last fit: more than its arms
_SUDDEN, _CUT = 0.12, 0.16  # more of them than changed in the frame before
_CHANGED_MM = 40
_SAMPLES_DOWN = 48


@dataclass(frozen=True)
class Sample:
    """Of one frame. Each `running` track has a cloud, or is `hidden`, or is `resting`."""

    clouds: list[BodyCloud]
    running: list[int]
    hidden: list[int]
    resting: list[int]

    @property
    def shown(self) -> list[int]:
        return [track for track in self.running if track not in self.hidden]


class _Body:
    """Watches the pixels in which a body was last fitted, which needs no segmentation."""

    def __init__(self, new_until_s: float) -> None:
        self.fitted_s = self._lively_until_s = -math.inf
        self.is_interrupted = False
        self._new_until_s, self._change, self._moved, self._is_unsure = new_until_s, 1.0, 0.0, False

    def take(self, cloud: BodyCloud, frame: DepthFrame) -> None:
        step = max(1, len(cloud.depth_mm) // _SAMPLES_DOWN)
        rows, columns = np.nonzero(cloud.depth_mm[::step, ::step])
        self._pixels = rows * step + cloud.origin[1], columns * step + cloud.origin[0]
        self._fitted = self._latest = frame.depth_mm[self._pixels].astype(np.int32)
        self.fitted_s, self._is_unsure = frame.time_s, False

    def see(self, frame: DepthFrame) -> None:
        now = frame.depth_mm[self._pixels].astype(np.int32)
        before, self._change, self._latest = self._change, _changed(now, self._latest), now
        is_calm = frame.time_s >= max(self._new_until_s, self._lively_until_s)
        if self._change > before + _SUDDEN:
            self.unsettle(frame.time_s)
        self.is_interrupted = is_calm and self._change > before + _CUT
        self._moved = _changed(now, self._fitted)
        if self._moved > _MOVED:
            self._lively_until_s = frame.time_s + _LIVELY_FOR_S

    def unsettle(self, time_s: float) -> None:
        self._is_unsure, self._lively_until_s, self.is_interrupted = True, time_s + _LIVELY_FOR_S, False

    def rested(self, time_s: float) -> float:
        """How much of its rest it has had."""
        return (time_s - self.fitted_s) / (_STILL_REST_S if self._moved < _STILL else _REST_S)

    def is_urgent(self, time_s: float, in_crowd: bool) -> bool:
        if self._is_unsure or (time_s < self._new_until_s and not in_crowd):
            return True
        is_lively = time_s < max(self._new_until_s, self._lively_until_s)
        return is_lively and time_s - self.fitted_s >= _LIVELY_REST_S


class Schedule:
    """Segments only the frames in which some body is due. It goes by the frames alone, so replays repeat."""

    def __init__(self) -> None:
        self._segmenter = Segmenter()
        self._bodies: dict[int, _Body] = {}
        self._last: DepthFrame | None = None
        self._empty: Snapshot | None = None

    def step(
        self, frame: DepthFrame, only_furniture: bool = False, thorough: bool = False, together: bool = False
    ) -> Sample:
        """With `thorough` no body rests, and with `together` all do or none.

        `only_furniture` says that the latest bodies were not people, so that the room counts as empty.
        """
        resting = set() if only_furniture else self._resting(frame)
        is_empty = only_furniture or not self._bodies
        is_idle = is_empty and self._empty and self._empty.is_repeated_by(frame)
        if is_idle or (resting and len(resting) == len(self._bodies) and not thorough):
            return Sample([], list(self._bodies), [], list(self._bodies))
        resting = set() if thorough or together else resting
        # Its last fit is too old to tell whether somebody took its place, so it must prove itself again.
        interrupted = {track for track, body in self._bodies.items() if body.is_interrupted and not thorough}
        clouds = self._segmenter.step(frame, spared=resting | interrupted)
        running, unseen = self._segmenter.running_tracks(), self._segmenter.hidden_tracks()
        hidden = [track for track in running if track in unseen or track in interrupted]
        self._bodies = {track: body for track, body in self._bodies.items() if track in running}
        for track in self._bodies.keys() & hidden:
            self._bodies[track].unsettle(frame.time_s)
        for cloud in clouds:
            self._bodies.setdefault(cloud.track, _Body(frame.time_s + _NEW_S)).take(cloud, frame)
        self._empty = Snapshot(frame) if only_furniture or not running else None
        return Sample(clouds, running, hidden, [n for n in running if n in resting and n not in hidden])

    def resting_clouds(self, frame: DepthFrame, sample: Sample) -> list[BodyCloud]:
        """For drawing the latest frame. Asking changes no later sample."""
        return self._segmenter.clouds_of(sample.resting, frame)

    def _resting(self, frame: DepthFrame) -> set[int]:
        last, self._last = self._last, frame
        step_s = frame.time_s - last.time_s if last and last.lens == frame.lens else 0.0
        if not 0 < step_s < _REST_S:
            return set()
        for body in self._bodies.values():
            body.see(frame)
        calm = sorted(
            (-body.rested(frame.time_s), track)
            for track, body in self._bodies.items()
            if not body.is_urgent(frame.time_s, len(self._bodies) > _CROWD)
        )
        # They take turns, so that no result waits for everybody. One that is nearly due may come along.
        urgent, turns = len(self._bodies) - len(calm), max(math.ceil(len(calm) * step_s / _REST_S), _AT_ONCE)
        due = sum(-rested >= 1 for rested, _ in calm[:turns])
        if urgent + due:
            due += sum(-rested >= _NEARLY for rested, _ in calm[due : max(0, _AT_ONCE - urgent)])
        return {track for _, track in calm[due:]}


def _changed(now: NDArray[np.int32], before: NDArray[np.int32]) -> float:
    return int(np.count_nonzero(np.abs(now - before) >= _CHANGED_MM)) / max(1, len(now))
