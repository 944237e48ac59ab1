"""Depth frames to tracked bodies. docs/architecture.md describes the steps."""

import copy
from collections.abc import Callable, Collection
from functools import partial

from capture.cloud import BodyCloud
from capture.frame import UPRIGHT, DepthFrame, Vector, level_axes
from capture.lens import Lens
from capture.segmentation.bodies import find_bodies
from capture.segmentation.crop import crop_body
from capture.segmentation.floor import Floor, find_floor, plausible
from capture.segmentation.foreground import build_foreground
from capture.segmentation.furniture import FurnitureMemory
from capture.segmentation.grid import Grid, Image, grid_of
from capture.segmentation.holes import fill_holes
from capture.segmentation.limbs import attach_feet
from capture.segmentation.tracks import LOST_S, Tracker
from capture.segmentation.walls import find_walls

_SURVEY_INTERVAL_S = 0.5
_QUIET_S, _QUIET_SURVEY_FRAMES = 0.18, 8  # frames come so seldom only while little changes


class Segmenter:
    """Needs no empty room, and gives the same answers for the same frames. Use one for each source."""

    def __init__(self) -> None:
        self.floor: Floor | None = None
        self._tracker = Tracker()
        self._lens: Lens | None = None
        self._time_s = 0.0
        self._last_asked = self.running_tracks(), self._tracker.next_id
        self._crops: dict[int, Callable[[], BodyCloud]] = {}  # of the last frame that was segmented

    def step(self, frame: DepthFrame, spared: Collection[int] = ()) -> list[BodyCloud]:
        """The bodies in this frame, oldest track first. The `spared` tracks are followed, but not cut out."""
        grid = grid_of(frame.lens)
        z = grid.depth_m(frame.depth_mm)
        elapsed_s = self._advance(frame, grid)
        if frame.time_s >= self._next_survey_s + (elapsed_s >= _QUIET_S) * _QUIET_SURVEY_FRAMES * elapsed_s:
            self._survey(frame, z, grid)
        if (fills := fill_holes(z, grid)) is not None:
            z = z + fills
        up = self._up(frame)
        foreground = build_foreground(z, grid, level_axes(up), self.floor, self._wall_slabs)
        familiarity = self._furniture.recognise(foreground.solid)
        bodies = find_bodies(foreground, self._tracker.expected_chests(frame.time_s), familiarity)
        self._furniture.remove_from(bodies.owner, bodies.windows, familiarity, foreground.points)
        soles = [
            attach_feet(foreground, bodies.owner, bodies.windows, body) for body in range(len(bodies.windows))
        ]
        self._furniture.learn(z, bodies.owner, elapsed_s)
        tracks = self._tracker.assign(foreground, bodies, frame.time_s)

        sensor_height = self.floor.sensor_height if self.floor else None

        def cloud(track: int, body: int) -> BodyCloud:
            crop = crop_body(
                frame, foreground, grid.stride, bodies.owner, body, bodies.windows[body], soles[body], fills
            )
            return BodyCloud(*crop, frame.lens, up, sensor_height, track, frame.index, frame.time_s)

        self._crops = {track: partial(cloud, track, body) for body, track in enumerate(tracks)}
        return [self._crops[track]() for track in sorted(tracks) if track not in spared]

    def clouds_of(self, tracks: Collection[int], frame: DepthFrame) -> list[BodyCloud]:
        """In the last frame, or a later one. That is segmented by a copy, so nothing here changes."""
        crops = self._crops
        if tracks and frame.time_s != self._time_s:
            ahead = copy.deepcopy(self, {id(crops): {}})
            ahead.step(frame, spared=ahead.running_tracks())
            crops = ahead._crops
        return [crops[track]() for track in tracks if track in crops]

    def hidden_tracks(self) -> list[int]:
        """The running tracks of which the last frame showed nothing."""
        return [track for track in self.running_tracks() if track not in self._crops]

    def running_tracks(self) -> list[int]:
        """The tracks that have not ended, whether or not the last frame showed them."""
        return self._tracker.running()

    def ended_tracks(self) -> list[int]:
        """The tracks that ended since the last call. Their ids are never used again."""
        (were_running, first_new), running = self._last_asked, self.running_tracks()
        self._last_asked = running, self._tracker.next_id
        return [
            each for each in (*were_running, *range(first_new, self._tracker.next_id)) if each not in running
        ]

    def _advance(self, frame: DepthFrame, grid: Grid) -> float:
        """The time since the last frame. After a break anybody could be anywhere, so all starts afresh."""
        elapsed_s, self._time_s = frame.time_s - self._time_s, frame.time_s
        if frame.lens == self._lens and 0 <= elapsed_s <= LOST_S:
            return elapsed_s
        self._tracker.end_all()
        self._furniture = FurnitureMemory(grid.pitch.shape)
        self._lens, self.floor, self._next_survey_s = frame.lens, None, frame.time_s
        return 0.0

    def _survey(self, frame: DepthFrame, z: Image, grid: Grid) -> None:
        self.floor = find_floor(z, grid, frame.up, self.floor)
        self._wall_slabs = find_walls(z, grid, self.floor)
        self._next_survey_s = frame.time_s + _SURVEY_INTERVAL_S

    def _up(self, frame: DepthFrame) -> Vector:
        return self.floor.up if self.floor else plausible(frame.up) or UPRIGHT
