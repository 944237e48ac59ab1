"""A recording's decisions, for the gallery as it is now.

They depend on a track's own frames, in order, and never on where the page has been. When the gallery
changes they are all made again from the scene log, those nearest to the frame on show first.
"""

import time
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from bodyprint.core.events import TrackState
from bodyprint.core.tracks import Tracks
from bodyprint.processes.messages import Scene
from bodyprint.viewer.graphics import timeline
from bodyprint.viewer.graphics.display_frame import fit_of
from bodyprint.viewer.replay.scene_log import SceneLog
from matching.matcher import Matcher


@dataclass
class _Track:
    """The pipeline's states are on the scene log. Only those made again are in `redone`, encoded."""

    is_redoing: bool
    frames: array[int] = field(default_factory=lambda: array("i"))
    spans: list[timeline.Span] = field(default_factory=list)
    redone: list[bytes] = field(default_factory=list)
    tracks: Tracks | None = None


class Review:
    def __init__(self, scene_log: SceneLog, matcher: Matcher) -> None:
        self._scene_log, self._matcher = scene_log, matcher
        self._tracks: dict[int, _Track] = {}
        self._running: list[int] = []
        self._is_stale = False

    def start_again(self) -> None:
        self._is_stale = True
        self._tracks = {number: _Track(True, track.frames) for number, track in self._tracks.items()}

    def work(self, playhead: int, budget_s: float) -> None:
        """Takes in the scene log's new frames, then decides, for about that long."""
        deadline = time.monotonic() + budget_s
        for scene in self._scene_log.new_scenes():
            self._take(len(self._scene_log) - 1, scene)
            if time.monotonic() > deadline:
                break
        for number in sorted(self._behind(), key=lambda number: self._distance(number, playhead)):
            while self._redo_next(number):
                if time.monotonic() > deadline:
                    return

    def finish(self) -> None:
        """The scene log has no more frames."""
        self._end_all_but([])

    def states(self, frame: int, scene: Scene) -> list[TrackState]:
        """Until a frame has been decided again, nobody in it has a name."""
        return [self._redone(frame, state) for state in scene.states]

    def frames_of(self, track: int) -> Sequence[int]:
        return self._tracks[track].frames

    def is_running(self, track: int) -> bool:
        return track in self._running

    def lanes(self) -> list[list[timeline.Span]]:
        return timeline.lanes([track.spans for track in self._tracks.values()])

    def _take(self, frame: int, scene: Scene) -> None:
        self._end_all_but(scene.tracks)
        for state in scene.states:
            track = self._tracks.setdefault(state.track, _Track(self._is_stale))
            track.frames.append(frame)
            if not track.is_redoing:
                timeline.extend(track.spans, frame, state)

    def _end_all_but(self, running: list[int]) -> None:
        """A track that ends undecided is gone through again, for the verdict that it gets as it leaves."""
        for number in set(self._running).intersection(self._tracks).difference(running):
            track = self._tracks[number]
            if not (track.is_redoing or any(span.state in ("named", "unknown") for span in track.spans)):
                self._tracks[number] = _Track(True, track.frames)
        self._running = running

    def _behind(self) -> list[int]:
        tracks = self._tracks.items()
        return [number for number, track in tracks if track.is_redoing and (track.tracks or not track.redone)]

    def _distance(self, number: int, playhead: int) -> int:
        frames = self._tracks[number].frames
        return max(frames[0] - playhead, playhead - frames[-1], 0)

    def _redo_next(self, number: int) -> bool:
        track = self._tracks[number]
        if len(track.redone) == len(track.frames):
            if track.tracks and not self.is_running(number):
                _conclude(track, track.tracks)
            return False
        frame, track.tracks = track.frames[len(track.redone)], track.tracks or Tracks("", self._matcher)
        fit = fit_of(self._scene_log[frame], number)
        assert fit
        track.tracks.update(fit.cloud.time_s, [fit], [number])
        track.tracks.decide([fit])
        state = track.tracks.state(fit)
        track.redone.append(msgspec.msgpack.encode(state))
        timeline.extend(track.spans, frame, state)
        return True

    def _redone(self, frame: int, original: TrackState) -> TrackState:
        track = self._tracks[original.track]
        if not track.is_redoing:
            return original
        if (position := bisect_left(track.frames, frame)) < len(track.redone):
            return msgspec.msgpack.decode(track.redone[position], type=TrackState)
        return TrackState(original.track, "looking", "", [], None, original.coefficients)


def _conclude(track: _Track, tracks: Tracks) -> None:
    """Puts a verdict that came only as the track ended on its last frame, and lets go of the evidence."""
    track.tracks = None
    for event in tracks.close():
        if event.event in ("identified", "unknown"):
            last = msgspec.msgpack.decode(track.redone[-1], type=TrackState)
            last = replace(last, state="named" if event.name else "unknown", text=event.name or "")
            track.redone[-1] = msgspec.msgpack.encode(last)
            track.spans.append(timeline.Span(track.frames[-1], track.frames[-1], last.state, last.text))
