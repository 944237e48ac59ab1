"""Gathering views of one volunteer. It keeps to one body, so nobody else's body is ever enrolled."""

from abc import ABC, abstractmethod
from itertools import islice

from bodyprint.viewer.graphics.display_frame import DisplayFrame, fit_of
from bodyprint.viewer.replay.playback import Playback
from capture.errors import InputError
from capture.zone import Zone
from fitting.fit import BodyFit
from matching.evidence import Evidence
from matching.sighting import Sighting
from matching.track import Track

_ENOUGH_S = 3.0
_LONGEST_FRAME_S = 0.2
_PATIENCE_S = 30.0
_FRAMES_PER_STEP = 4
_ANOTHERS_FRAMES = 45
_STEP_IN = "step into the marked zone, and face the sensor"
_HOLD = "stand at ease, and face the sensor"


class _OneBody(Track):
    """A track whose evidence is that of the first body in it."""

    def __init__(self) -> None:
        super().__init__()
        self._first: Sighting | None = None

    def counts(self, fit: BodyFit) -> bool:
        """Adds a fit, and says whether it is a good view of that body."""
        self.add(fit)
        if self._first is None and self.evidence.usable_frames:
            self._first = self.sighting
        return fit.hint is None and self.own() is self.evidence

    def own(self) -> Evidence:
        return self._first.latest().evidence if self._first else self.evidence

    def is_replaced(self) -> bool:
        return self.own() is not self.evidence and self.evidence.usable_frames >= _ANOTHERS_FRAMES


class Volunteer(ABC):
    """`progress` runs from 0 to 1, and `advice` is for the person."""

    def __init__(self, name: str, advice: str) -> None:
        self.name, self.advice, self.progress = name, advice, 0.0

    @abstractmethod
    def step(self, elapsed_s: float) -> None:
        """Raises InputError if this enrolment cannot succeed."""

    @abstractmethod
    def evidence(self) -> Evidence: ...

    def _add(self, track: _OneBody, fit: BodyFit, frame_s: float) -> None:
        if track.counts(fit):
            self.progress = min(self.progress + min(frame_s, _LONGEST_FRAME_S) / _ENOUGH_S, 1.0)


class LiveVolunteer(Volunteer):
    """The first person to stand alone in the zone."""

    def __init__(self, name: str, zone: Zone) -> None:
        super().__init__(name, _STEP_IN)
        self._zone, self._waited_s, self._seen_s = zone, 0.0, 0.0
        self._subject: tuple[int, int] | None = None
        self._has_left, self._track = False, _OneBody()

    def evidence(self) -> Evidence:
        return self._track.own()

    def see(self, display_frame: DisplayFrame) -> None:
        stamp, inside = display_frame.scene.stamp, display_frame.inside(self._zone)
        if self._subject is None and len(inside) == 1:
            self._subject, self._seen_s = (stamp.stream, inside[0].state.track), stamp.time_s
        frame_s, self._seen_s = stamp.time_s - self._seen_s, stamp.time_s
        if self._subject and self._subject[1] in display_frame.scene.hidden:
            self._track.hide()
        if self._subject and self._subject not in [
            (stamp.stream, track) for track in display_frame.scene.tracks
        ]:
            self._has_left = True
        elif len(inside) > 1:
            self.advice = "one person at a time in the marked zone"
        elif inside and (stamp.stream, inside[0].state.track) == self._subject:
            self.advice = inside[0].fit.hint or _HOLD
            self._add(self._track, inside[0].fit, frame_s)
        else:
            self.advice = _STEP_IN

    def step(self, elapsed_s: float) -> None:
        self._waited_s += elapsed_s
        if self.progress < 1 and self._has_left:
            raise InputError("they went out of view. Ask them back, and try again.")
        if self.progress < 1 and self._track.is_replaced():
            raise InputError("somebody else seems to have taken their place. Try again.")
        if self.progress < 1 and self._waited_s > _PATIENCE_S:
            raise InputError(f"too few good views in {_PATIENCE_S:g} s. Try again, and {self.advice}.")


class RecordedVolunteer(Volunteer):
    """The person in the frame on show, from their frames nearest to it."""

    def __init__(self, name: str, zone: Zone, playback: Playback) -> None:
        super().__init__(name, "reading their part of the recording")
        display_frame = playback.display_frame()
        bodies = (display_frame.inside(zone) or display_frame.bodies) if display_frame else []
        if len(bodies) != 1:
            raise InputError("go to a frame in which they stand alone in the marked zone.")
        self._playback, self._number, self._frame = playback, bodies[0].state.track, playback.frame
        self._read = set[int]()
        self._earlier, self._later = _OneBody(), _OneBody()  # both start from the frame on show

    def evidence(self) -> Evidence:
        return Evidence.merged(self._earlier.own(), self._later.own())

    def step(self, elapsed_s: float) -> None:
        review, scene_log = self._playback.review, self._playback.scene_log
        unread = sorted(
            set(review.frames_of(self._number)) - self._read, key=lambda at: abs(at - self._frame)
        )
        for frame in islice(unread, _FRAMES_PER_STEP):
            self._read.add(frame)
            fit, step = fit_of(scene_log[frame], self._number), 1 if frame >= self._frame else -1
            track = self._later if step > 0 else self._earlier
            if frame == self._frame and fit:
                self._earlier.counts(fit)
            elif frame - step not in self._read:
                track.hide()
            if fit:
                self._add(track, fit, scene_log.times_s[-1] / len(scene_log))
        if not unread and not review.is_running(self._number):
            self.progress = 1.0
