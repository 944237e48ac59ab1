"""Follows bodies from frame to frame. Whenever there is doubt about who is who, the tracks end."""

import math
from dataclasses import dataclass, field

import numpy as np

from capture.compiled import kernel
from capture.segmentation.bodies import Bodies
from capture.segmentation.figure import top_of
from capture.segmentation.grid import Array, Image, Indices, Labels
from capture.segmentation.scene import Scene

LOST_S = 0.7
_GATE_M, _GATE_M_PER_S, _MAX_GATE_M = 0.35, 1.0, 0.65
_MARGIN_M = 0.2  # by which the right pairing must beat every other
_SHARED = 0.3  # of a body's cells: more than this changing hands is a merge or a split
_SAME_SURFACE_M = 0.15
_REAPPEARING_HEIGHT_M = 0.2
_STILL_S, _STILL_M_PER_S, _JUMP_M, _UNMOVED = 0.3, 0.4, 0.03, 0.7
_CHEST_DROP_M = (0.2, 0.65)
_MAX_SPEED_M_PER_S = 2.5
_FIRST_CREDIT_S, _CREDIT_PER_S, _MAX_CREDIT_S = 0.3, 5.0, 120.0


@dataclass(eq=False)
class _Track:
    """`credit_s` is how long it may go on unrecognised, so that one false head does not live for ever."""

    id: int
    chest: Array
    seen_s: float
    body: int | None = None  # its index in the previous frame
    age_s: float = 0.0
    credit_s: float = _FIRST_CREDIT_S
    velocity: Array = field(default_factory=lambda: np.zeros(3))

    def expected(self, time_s: float) -> Array:
        return self.chest + self.velocity * (time_s - self.seen_s)

    def is_replaced_by(self, chest: Array, overlap: float, time_s: float) -> bool:
        """Whether the body there is somebody else: back from hiding at another height, or cut in by an edit."""
        across, up, ahead = (chest - self.chest).tolist()
        if self.body is None:
            return bool(abs(up) > _REAPPEARING_HEIGHT_M)
        was_still = self.age_s > _STILL_S and math.hypot(*self.velocity) < _STILL_M_PER_S
        jump_m = _JUMP_M + _GATE_M_PER_S * (time_s - self.seen_s)
        return was_still and overlap < _UNMOVED and math.hypot(across, ahead) > jump_m

    def move(self, chest: Array, time_s: float, is_recognised: bool) -> None:
        elapsed_s = time_s - self.seen_s
        if elapsed_s > 0:
            velocity = np.clip((chest - self.chest) / elapsed_s, -_MAX_SPEED_M_PER_S, _MAX_SPEED_M_PER_S)
            self.velocity += min(1.0, elapsed_s / 0.2) * (velocity * (1, 0, 1) - self.velocity)
        self.credit_s = min(
            _MAX_CREDIT_S, self.credit_s + elapsed_s * (_CREDIT_PER_S if is_recognised else -1)
        )
        self.chest, self.seen_s, self.age_s = chest, time_s, self.age_s + elapsed_s


class Tracker:
    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._ended: list[int] = []
        self._next_id = 1
        self._previous: tuple[Bodies, Image] | None = None

    def take_ended(self) -> list[int]:
        ended, self._ended = self._ended, []
        return ended

    def end_all(self) -> None:
        self._keep([])
        self._previous = None

    def expected_chests(self, time_s: float) -> list[Array]:
        """Where the bodies of the previous frame should be now."""
        return [
            track.expected(time_s) for track in self._tracks if track.body is not None and track.credit_s > 0
        ]

    def assign(self, scene: Scene, bodies: Bodies, time_s: float) -> list[int]:
        """Each body's track."""
        self._keep([track for track in self._tracks if time_s - track.seen_s <= LOST_S])
        chests = [_chest(scene.points, bodies.owner, k, window) for k, window in enumerate(bodies.windows)]
        matches, doubtful = self._match(chests, self._overlaps(scene, bodies), time_s)
        self._keep([track for track in self._tracks if track not in doubtful])
        for track in self._tracks:
            track.body = None
        for body, chest in enumerate(chests):
            if body not in matches:
                matches[body] = _Track(self._next_id, chest, time_s)
                self._tracks.append(matches[body])
                self._next_id += 1
            matches[body].move(chest, time_s, bodies.recognised[body])
            matches[body].body = body
        self._previous = bodies, scene.z
        return [matches[body].id for body in range(len(chests))]

    def _keep(self, tracks: list[_Track]) -> None:
        self._ended += [track.id for track in self._tracks if track not in tracks]
        self._tracks = tracks

    def _overlaps(self, scene: Scene, bodies: Bodies) -> Array:
        """By track and body, how much of the smaller is where the other was."""
        overlaps = np.zeros((len(self._tracks), len(bodies.windows)))
        if self._previous is not None:
            before, z_before = self._previous
            shares = _shares(
                before.owner, z_before, len(before.windows), bodies.owner, scene.z, bodies.windows
            )
            for row, track in enumerate(self._tracks):
                if track.body is not None:
                    overlaps[row] = shares[track.body]
        return overlaps

    def _match(
        self, chests: list[Array], shares: Array, time_s: float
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
            if rivals or merged_or_split or track.is_replaced_by(chests[body], shares[row, body], time_s):
                doubtful.append(track)
            else:
                matches[body] = track
        return matches, doubtful


@kernel
def _chest(points: Image, owner: Labels, body: int, window: Indices) -> Array:
    """The middle of the upper trunk, which neither swinging legs nor a chair moves much."""
    top, total, count = top_of(points, owner, body, window), np.zeros(3), 0.0
    for row in range(window[0], window[1], 2):
        for column in range(window[2], window[3], 2):
            if owner[row, column] == body and top - points[row, column, 1] < _CHEST_DROP_M[1]:
                weight = 1.0 if top - points[row, column, 1] > _CHEST_DROP_M[0] else 0.01
                count += weight
                for axis in range(3):
                    total[axis] += weight * points[row, column, axis]
    for axis in range(3):
        total[axis] /= count
    return total


@kernel
def _shares(before: Labels, z_before: Image, count: int, owner: Labels, z: Image, windows: Indices) -> Array:
    """By old body and new, the cells that they have in common, over the cells of the smaller."""
    common, old_sizes, new_sizes = np.zeros((count, len(windows))), np.zeros(count), np.zeros(len(windows))
    for row in range(0, z.shape[0], 3):
        for column in range(0, z.shape[1], 3):
            old, new = before[row, column], owner[row, column]
            if old >= 0:
                old_sizes[old] += 1
            if new >= 0:
                new_sizes[new] += 1
                if old >= 0 and abs(z[row, column] - z_before[row, column]) < _SAME_SURFACE_M:
                    common[old, new] += 1
    for old in range(count):
        for new in range(len(windows)):
            common[old, new] /= max(1.0, min(old_sizes[old], new_sizes[new]))
    return common
