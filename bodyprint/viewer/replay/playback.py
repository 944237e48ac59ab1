"""Playing a scene log: where the page is in it, and what that frame shows."""

from bisect import bisect_right
from pathlib import Path

from bodyprint.viewer.graphics.display_frame import DisplayFrame
from bodyprint.viewer.replay.review import Review
from bodyprint.viewer.replay.scene_log import SceneLog
from matching.matcher import Matcher

_WORK_S = 0.02


class Playback:
    """`is_complete` is set once the pipeline has no more frames to add."""

    def __init__(self, path: Path, matcher: Matcher, speed: float, repeat: bool) -> None:
        self.scene_log = SceneLog(path)
        self.review = Review(self.scene_log, matcher)
        self.frame, self.is_playing, self.is_complete = 0, True, False
        self.speed, self.repeat = speed, repeat
        self._time_s, self._is_at_end = 0.0, False
        self._shown: tuple[int, DisplayFrame] | None = None

    @property
    def length(self) -> int:
        """In frames, as far as it is known."""
        promised = self._shown[1].scene.stamp.frame_count if self._shown and not self.is_complete else None
        return max(len(self.scene_log), promised or 0)

    def advance(self, elapsed_s: float) -> None:
        known = len(self.scene_log)
        self.review.work(self.frame, _WORK_S)
        if is_whole := self.is_complete and len(self.scene_log) == known:
            self.review.finish()
        if not (self.is_playing and self.scene_log):
            return
        last_s = self.scene_log.times_s[-1]
        if self._is_at_end and is_whole:
            self.seek(0 if self.repeat else known)
            self.is_playing = self.repeat
            return
        self._time_s = min(self._time_s + self.speed * elapsed_s, last_s)
        self.frame, self._is_at_end = (
            bisect_right(self.scene_log.times_s, self._time_s) - 1,
            self._time_s == last_s,
        )

    def seek(self, frame: int) -> None:
        """And pauses there."""
        if self.scene_log:
            self.frame = min(max(frame, 0), len(self.scene_log) - 1)
            self._time_s, self._is_at_end = self.scene_log.times_s[self.frame], False
        self.is_playing = False

    def play_or_pause(self) -> None:
        if not self.is_playing and self.is_complete and self.frame == len(self.scene_log) - 1:
            self.seek(0)
        self.is_playing = not self.is_playing

    def display_frame(self) -> DisplayFrame | None:
        """The same object for as long as nothing in it changes."""
        if not self.scene_log:
            return None
        frame, shown = self._shown or (None, None)
        scene = shown.scene if shown and frame == self.frame else self.scene_log[self.frame]
        states = self.review.states(self.frame, scene)
        if not (shown and scene is shown.scene and states == [each.state for each in shown.bodies]):
            shown = DisplayFrame.of(scene, states)
            self._shown = self.frame, shown
        return shown
