"""An unbroken look at one body, and whether two such looks are of the same one."""

import math
from collections import deque

import numpy as np

from capture.arrays import F64
from capture.cloud import BodyCloud
from fitting.fit import BodyFit
from fitting.skeleton import ORIENTATION
from matching.evidence import Estimate, Evidence, Pool
from matching.metric.scoring import load_metric

AT_EASE = 1.0  # of pose penalty; sitting or stooping proves nothing against a person
_WINDOW_S, _WINDOW_FRAMES, _KEPT_WINDOWS = 0.22, 2, 8
_SAME_BODY_RATE = 1e-5  # below the default stranger rate, since it is tried many times
_OTHER_BODY_RATE = 0.3  # no more alike than this share of strangers
_UNMOVED = 0.9  # real people of one build, on one spot, reach 0.85
_KEPT_CLOUDS, _UNCOVERED = 30, 0.9
_JUMP, _JUMP_RATE, _JUMP_FRAMES = 0.2, 1e-4, 3
_TURN, _TURNING_RATE = 0.2, 0.03  # radians between two frames


class Sighting:
    """Beside the pooled `evidence`, it keeps the last two seconds in windows, each pooled on its own.

    A body is most like itself in a like pose, so those tell people apart better than the whole does.
    """

    def __init__(self, fits: list[BodyFit] | None = None) -> None:
        self.evidence = Evidence()
        self.name: str | None = None
        self.score: float | None = None
        self.successor: Sighting | None = None  # a later one that proved to be of the same body
        self.window: list[BodyFit] = []
        self._templates = deque[F64](maxlen=_KEPT_WINDOWS)
        self._checkpoints = deque[Evidence](maxlen=2)
        self._clouds = deque[BodyCloud](maxlen=_KEPT_CLOUDS)
        self._stillness = deque[float](maxlen=_JUMP_FRAMES)
        for fit in fits or ():
            self.add(fit)

    def latest(self) -> Sighting:
        sighting = self
        while sighting.successor:
            sighting = sighting.successor
        return sighting

    def add(self, fit: BodyFit) -> None:
        self.evidence.add(fit)
        self._clouds.append(fit.cloud)
        if fit.hint is None:
            self.window.append(fit)

    def jumps_to(self, fit: BodyFit) -> bool:
        """Whether the surface and the shape both change at once, as at a cut. Ask once for each frame."""
        if (last := self.evidence.last_fit) is None:
            return False
        before, now = min(self._stillness, default=0.0), fit.cloud.share_unmoved_since(last.cloud)
        self._stillness.append(now)
        if now >= before - _JUMP or fit.hint or last.hint:
            return False
        is_turning = np.linalg.norm((fit.pose - last.pose)[ORIENTATION]) > _TURN  # which moves the shape too
        return not continues(
            Pool([last]), fit, _TURNING_RATE if is_turning or not fit.is_facing else _JUMP_RATE
        )

    def full_window(self) -> Estimate | None:
        """The current window, once it is long enough to judge."""
        fits = self.window
        if len(fits) < _WINDOW_FRAMES or abs(fits[-1].cloud.time_s - fits[0].cloud.time_s) < _WINDOW_S:
            return None
        return Pool(fits).estimate()

    def close_window(self, window: Estimate) -> None:
        self._templates.append(window.template)
        self._checkpoints.append(Evidence.merged(self.evidence))
        self.window = []

    def is_contradicted_by(self, window: Estimate) -> bool:
        """The window before it is left out, since it may hold some of each body."""
        if len(self._checkpoints) < 2 or not self._checkpoints[0].usable_frames:
            return False
        earlier, metric = self._checkpoints[0].estimate(), load_metric()
        if max(earlier.pose_penalty, window.pose_penalty) > AT_EASE:
            return False
        templates = np.array([earlier.template, *list(self._templates)[:-1]])
        return bool(metric.scores(window, templates).max() < metric.threshold(_OTHER_BODY_RATE))

    def split(self) -> Sighting:
        """Takes back all that may be of another body, and gives the current window to a new sighting."""
        newcomer, self.window = Sighting(self.window), []
        if self._checkpoints:
            self.evidence = self._checkpoints[0]
            self._templates.pop()
        self._clouds.clear()
        return newcomer

    def likeness(self, estimate: Estimate) -> float:
        """The score of another sighting's estimate, less what the same body should reach."""
        if not self.evidence.usable_frames:
            return -math.inf
        pools: list[Evidence | Pool] = [self.evidence, Pool(self.window)] if self.window else [self.evidence]
        templates, metric = [*self._templates, *(pool.estimate().template for pool in pools)], load_metric()
        score = np.logaddexp.reduce(metric.scores(estimate, np.array(templates))) - math.log(len(templates))
        return float(score - metric.threshold(_SAME_BODY_RATE))

    def is_unmoved_in(self, cloud: BodyCloud) -> bool:
        """Whether it is just where it was before anything began to cover it. This needs no good view."""
        sizes = [np.count_nonzero(each.depth_mm) for each in self._clouds]
        whole = [
            each for each, size in zip(self._clouds, sizes, strict=True) if size >= _UNCOVERED * max(sizes)
        ]
        return bool(whole) and cloud.share_unmoved_since(whole[-1]) > _UNMOVED

    def succeed(self, earlier: Sighting) -> None:
        """Takes over the evidence and the name of an earlier sighting of the same body."""
        earlier.successor, self.name, self.score = self, earlier.name, earlier.score
        self.evidence = Evidence.merged(earlier.evidence, self.evidence)
        self._templates = deque([*earlier._templates, *self._templates], _KEPT_WINDOWS)
        self._checkpoints = deque([*earlier._checkpoints][-1:], 2)
        self._clouds = deque([*earlier._clouds, *self._clouds], _KEPT_CLOUDS)


def continues(before: Evidence | Pool, fit: BodyFit, rate: float = 0.01) -> bool:
    """Whether a frame shows the same body as a moment before. Strict, because the pose has hardly changed."""
    metric = load_metric()
    score = metric.scores(Pool([fit]).estimate(), before.estimate().template[None])[0]
    return bool(score >= metric.threshold(rate))
