"""Follows bodies from frame to frame. Whenever there is doubt about who is who, the tracks end."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from capture.compiled import lean_kernel
from capture.frame import Vector
from capture.segmentation.bodies import Bodies
from capture.segmentation.foreground import Foreground
from capture.segmentation.grid import Array, Image, Indices, Labels, Mask, is_unmoved
from capture.segmentation.silhouette import top_of

LOST_S = 0.7
_GATE_M, _GATE_M_PER_S, _MAX_GATE_M = 0.35, 1.0, 0.65
_MARGIN_M = 0.2  # by which the right pairing must beat every other
_SHARED = 0.3  # of a body's cells: more than this changing hands is a merge or a split
_SAME_SURFACE_M = 0.15
_LEFT_ON, _LEFT_ON_M = 0.9, 0.04
_REAPPEARING_HEIGHT_M = 0.2
_STEADY_FRAMES, _STEADY, _SUDDEN_DROP, _NEXT_FRAME_S = 6, 0.8, 0.35, 0.08
_AT_REST_M_PER_S = 0.3
_CHEST_DROP_M = (0.2, 0.65)
_MAX_SPEED_M_PER_S = 2.5
_FIRST_CREDIT_S, _CREDIT_PER_S, _MAX_CREDIT_S = 0.3, 5.0, 120.0


@dataclass(eq=False)
class _Track:
    """`credit_s` is how long it may go on unrecognised, so that one false head does not live for ever.

    `surroundings` are the depths of all else, in every third cell, when it began.
    """

    id: int
    chest: Array
    seen_s: float
    surroundings: Image
    body: int | None = None  # its index in the previous frame
    credit_s: float = _FIRST_CREDIT_S
    velocity: Array = field(default_factory=lambda: np.zeros(3))
    stillness: deque[float] = field(default_factory=lambda: deque([0.0], _STEADY_FRAMES))

    def expected(self, time_s: float) -> Array:
        return self.chest + self.velocity * (time_s - self.seen_s)

    def is_replaced_by(self, chest: Array, unmoved: float, time_s: float) -> bool:
        """Whether the body is somebody else: back from hiding at another height, or cut in by an edit.

        `unmoved` is the share of its surface that is just where the track's was.
        """
        if self.body is None:
            return bool(abs(chest[1] - self.chest[1]) > _REAPPEARING_HEIGHT_M)
        steadiness = min(self.stillness)
        was_at_rest = steadiness > _STEADY and float(np.linalg.norm(self.velocity)) < _AT_REST_M_PER_S
        return was_at_rest and time_s - self.seen_s < _NEXT_FRAME_S and unmoved < steadiness - _SUDDEN_DROP

    def is_left_on(self, z: Image, cells: Mask) -> bool:
        """Whether the body is something that was there all along, such as a door that they went behind."""
        unmoved = np.count_nonzero(np.abs(z[cells] - self.surroundings[cells]) < _LEFT_ON_M)
        return bool(unmoved > _LEFT_ON * np.count_nonzero(cells))

    def move(self, chest: Array, time_s: float, is_recognised: bool) -> None:
        elapsed_s = time_s - self.seen_s
        if elapsed_s > 0:
            velocity = np.clip((chest - self.chest) / elapsed_s, -_MAX_SPEED_M_PER_S, _MAX_SPEED_M_PER_S)
            self.velocity += min(1.0, elapsed_s / 0.2) * (velocity * (1, 0, 1) - self.velocity)
        self.credit_s = min(
            _MAX_CREDIT_S, self.credit_s + elapsed_s * (_CREDIT_PER_S if is_recognised else -1)
        )
        self.chest, self.seen_s = chest, time_s


class Tracker:
    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self.next_id = 1
        self._previous: tuple[Bodies, Image] | None = None

    def running(self) -> list[int]:
        return [track.id for track in self._tracks]

    def end_all(self) -> None:
        self._tracks = []
        self._previous = None

    def expected_chests(self, time_s: float) -> list[Array]:
        """Where the bodies of the previous frame should be now."""
        return [
            track.expected(time_s) for track in self._tracks if track.body is not None and track.credit_s > 0
        ]

    def assign(self, foreground: Foreground, bodies: Bodies, time_s: float) -> list[int]:
        """Each body's track."""
        self._tracks = [track for track in self._tracks if time_s - track.seen_s <= LOST_S]
        chests = [
            _chest(foreground.points, bodies.owner, k, window) for k, window in enumerate(bodies.windows)
        ]
        matches, doubtful = self._match(chests, *self._overlaps(foreground, bodies), time_s)
        z, owner = foreground.z[::3, ::3], bodies.owner[::3, ::3]
        doubtful += [track for body, track in matches.items() if track.is_left_on(z, owner == body)]
        matches = {body: track for body, track in matches.items() if track not in doubtful}
        self._tracks = [track for track in self._tracks if track not in doubtful]
        for track in self._tracks:
            track.body = None
        for body, chest in enumerate(chests):
            if body not in matches:
                matches[body] = _Track(self.next_id, chest, time_s, z * (owner != body))
                self._tracks.append(matches[body])
                self.next_id += 1
            matches[body].move(chest, time_s, bodies.recognised[body])
            matches[body].body = body
        self._previous = bodies, foreground.z
        return [matches[body].id for body in range(len(chests))]

    def _overlaps(self, foreground: Foreground, bodies: Bodies) -> tuple[Array, Array]:
        """By track and body, how much of the smaller is near where the other was, and how much just there."""
        overlaps = np.zeros((2, len(self._tracks), len(bodies.windows)))
        if self._previous is not None:
            shares = _shares(*self._previous, bodies, foreground.z)
            for row, track in enumerate(self._tracks):
                if track.body is not None:
                    overlaps[:, row] = shares[:, track.body]
        return overlaps[0], overlaps[1]

    def _match(
        self, chests: list[Array], shares: Array, unmoved: Array, time_s: float
    ) -> tuple[dict[int, _Track], list[_Track]]:
        """The tracks that surely go on, by body, and those that could now be the wrong person's."""
        if not (chests and self._tracks):
            return {}, []
        offsets = np.array([track.expected(time_s) for track in self._tracks])[:, None] - np.array(chests)
        distances = np.hypot(offsets[..., 0], offsets[..., 2])
        matches, doubtful, overlaps = {}, [], shares > _SHARED
        for row, track in enumerate(self._tracks):
            body = int(distances[row].argmin())
            distance = distances[row, body]
            gate = min(_MAX_GATE_M, _GATE_M + _GATE_M_PER_S * (time_s - track.seen_s))
            if distance > gate and not overlaps[row, body]:
                continue
            close = distances < distance + _MARGIN_M
            rivals = close[row].sum() + close[:, body].sum() - 2
            merged_or_split = max(overlaps[row].sum(), overlaps[:, body].sum()) > 1
            if rivals or merged_or_split or track.is_replaced_by(chests[body], unmoved[row, body], time_s):
                doubtful.append(track)
            else:
                matches[body] = track
                track.stillness.append(unmoved[row, body])
        return matches, doubtful


def _chest(points: Image, owner: Labels, body: int, window: Indices) -> Array:
    """The middle of the upper trunk, which neither swinging legs nor a chair moves much."""
    return np.array(_upper_mean(points, owner, body, window))


@lean_kernel
def _upper_mean(points: Image, owner: Labels, body: int, window: Indices) -> Vector:
    top = top_of(points, owner, body, window)
    x = y = z = count = 0.0
    for row in range(window[0], window[1]):
        for column in range(window[2] + row % 2, window[3], 2):  # as top_of does, so that the top counts
            r, c = np.uintp(row), np.uintp(column)
            if owner[r, c] == body and top - points[r, c, 1] < _CHEST_DROP_M[1]:
                weight = 1.0 if top - points[r, c, 1] > _CHEST_DROP_M[0] else 0.01
                x, y, z = (
                    x + weight * points[r, c, 0],
                    y + weight * points[r, c, 1],
                    z + weight * points[r, c, 2],
                )
                count += weight
    return x / count, y / count, z / count


def _shares(before: Bodies, z_before: Image, now: Bodies, z: Image) -> Array:
    """By old body and new, the cells in common over the cells of the smaller: loosely, then within noise."""
    old_sizes, new_sizes = np.zeros(len(before.windows)), np.zeros(len(now.windows))
    common = np.zeros((2, len(old_sizes), len(new_sizes)))
    _count_common(common, old_sizes, new_sizes, before.owner, z_before, now.owner, z)
    return np.asarray(common / np.minimum.outer(old_sizes, new_sizes).clip(min=1))


@lean_kernel
def _count_common(
    common: Array,
    old_sizes: Array,
    new_sizes: Array,
    before: Labels,
    z_before: Image,
    owner: Labels,
    z: Image,
) -> None:
    for row in range(0, z.shape[0], 3):
        for column in range(0, z.shape[1], 3):
            old, new = before[row, column], owner[row, column]
            if old >= 0:
                old_sizes[old] += 1
            if new >= 0:
                new_sizes[new] += 1
                if old >= 0:
                    common[0, old, new] += abs(z[row, column] - z_before[row, column]) < _SAME_SURFACE_M
                    common[1, old, new] += is_unmoved(z[row, column], z_before[row, column])
