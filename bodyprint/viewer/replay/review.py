"""A recording's decisions, for the gallery as it is now.

They depend on the frames in order, and never on where the page has been. When the gallery changes they
are all made again from the scene log, those nearest to the frame on show first.
"""

import time
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from bodyprint.core.events import Event, TrackState
from bodyprint.core.tracks import RECALL_S, Tracks
from bodyprint.processes.fit_bytes import decode_fit
from bodyprint.processes.messages import Scene
from bodyprint.viewer.graphics import timeline
from bodyprint.viewer.replay.scene_log import SceneLog
from matching.matcher import Matcher


@dataclass
class _Episode:
    """Frames that can be decided on their own, since no earlier track bears on them.

    The pipeline's states are on the scene log. Only those made again are in `redone`, encoded.
    """

    start: int
    end: int
    is_redoing: bool
    spans: defaultdict[int, list[timeline.Span]] = field(default_factory=lambda: defaultdict(list))
    redone: list[bytes] = field(default_factory=list)
    tracks: Tracks | None = None


class Review:
    def __init__(self, scene_log: SceneLog, matcher: Matcher) -> None:
        self._scene_log, self._matcher = scene_log, matcher
        self._episodes: list[_Episode] = []
        self._frames = defaultdict[int, array[int]](lambda: array("i"))
        self._running: list[int] = []
        self._busy_s: float | None = None  # when a track last ran, until the last episode is over
        self._is_stale = False

    def start_again(self) -> None:
        self._is_stale = True
        self._episodes = [_Episode(each.start, each.end, True) for each in self._episodes]

    def work(self, playhead: int, budget_s: float) -> None:
        """Takes in the scene log's new frames, then decides, for about that long."""
        deadline = time.monotonic() + budget_s
        for scene in self._scene_log.new_scenes():
            self._take(len(self._scene_log) - 1, scene)
            if time.monotonic() > deadline:
                break
        behind = [each for each in self._episodes if each.is_redoing and (each.tracks or not each.redone)]
        for episode in sorted(behind, key=lambda each: max(each.start - playhead, playhead - each.end, 0)):
            while self._redo_next(episode):
                if time.monotonic() > deadline:
                    return

    def finish(self) -> None:
        """The scene log has no more frames."""
        self._end_all_but([])
        self._busy_s = None

    def states(self, frame: int, scene: Scene) -> list[TrackState]:
        """Until a frame has been decided for a changed gallery, nobody in it has a name."""
        if not scene.states:
            return []
        episode = self._episodes[bisect_right(self._episodes, frame, key=lambda each: each.start) - 1]
        if frame - episode.start < len(episode.redone):
            return _decoded(episode, frame)
        if not self._is_stale:
            return scene.states
        return [TrackState(each.track, "looking", "", [], None, each.coefficients) for each in scene.states]

    def frames_of(self, track: int) -> Sequence[int]:
        return self._frames[track]

    def is_running(self, track: int) -> bool:
        return track in self._running

    def lanes(self) -> list[list[timeline.Span]]:
        return timeline.lanes([spans for each in self._episodes for spans in each.spans.values()])

    def _take(self, frame: int, scene: Scene) -> None:
        self._end_all_but(scene.tracks)
        time_s = scene.stamp.time_s
        if self._busy_s is not None and not scene.tracks and abs(time_s - self._busy_s) > RECALL_S:
            self._busy_s = None
        if self._busy_s is None and not scene.states:
            return
        if self._busy_s is None:
            self._episodes.append(_Episode(frame, frame, self._is_stale))
        episode, self._busy_s = self._episodes[-1], time_s if scene.tracks else self._busy_s
        episode.end = frame + 1
        for state in scene.states:
            self._frames[state.track].append(frame)
            if not episode.is_redoing:
                timeline.extend(episode.spans[state.track], frame, state)

    def _end_all_but(self, running: list[int]) -> None:
        """A track that ends undecided is gone through again, for the verdict that it gets as it leaves."""
        for number in set(self._running).intersection(self._frames).difference(running):
            last = self._episodes[-1]
            if not (
                last.is_redoing or any(span.state in ("named", "unknown") for span in last.spans[number])
            ):
                self._episodes[-1] = _Episode(last.start, last.end, True)
        self._running = running

    def _redo_next(self, episode: _Episode) -> bool:
        frame, tracks = episode.start + len(episode.redone), episode.tracks or Tracks("", self._matcher)
        if frame == episode.end:
            if episode is not self._episodes[-1] or self._busy_s is None:
                episode.tracks = None
                self._conclude(episode, tracks.close())
            return False
        scene, episode.tracks = self._scene_log[frame], tracks
        fits = [decode_fit(data) for data in scene.fits]
        due = [fit for fit in fits if fit.cloud.track not in scene.resting]
        self._conclude(
            episode, tracks.update(scene.stamp.time_s, due, scene.tracks, scene.hidden, scene.resting)
        )
        tracks.decide(due)
        states = [tracks.state(fit) for fit in fits]
        episode.redone.append(msgspec.msgpack.encode(states))
        for state in states:
            timeline.extend(episode.spans[state.track], frame, state)
        return True

    def _conclude(self, episode: _Episode, endings: list[Event]) -> None:
        """Puts a verdict that came only as a track ended on its last frame."""
        for event in endings:
            if event.event in ("identified", "unknown", "hint"):
                frame = self._frames[event.track][-1]
                states = {each.track: each for each in _decoded(episode, frame)}
                last = states[event.track] = replace(
                    states[event.track],
                    state="named" if event.name else "hint" if event.event == "hint" else "unknown",
                    text=event.name or (event.reason or "" if event.event == "hint" else ""),
                )
                episode.redone[frame - episode.start] = msgspec.msgpack.encode(list(states.values()))
                episode.spans[event.track].append(timeline.Span(frame, frame, last.state, last.text))


def _decoded(episode: _Episode, frame: int) -> list[TrackState]:
    return msgspec.msgpack.decode(episode.redone[frame - episode.start], type=list[TrackState])
