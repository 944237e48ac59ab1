"""Gathering views of one volunteer. It keeps to one body, so nobody else's body is ever enrolled."""

from abc import ABC, abstractmethod
from itertools import islice

from bodyprint.viewer.graphics.display_frame import DisplayBody, DisplayFrame, fit_of
from bodyprint.viewer.replay.playback import Playback
from capture.errors import InputError
from capture.zone import Zone
from fitting.fit import BodyFit
from matching.coverage import Guide
from matching.evidence import Evidence
from matching.sighting import Sighting
from matching.track import Track

_PATIENCE_S = 45.0
_READING_SPEED = 3.0  # times the recording's pace
_FRAMES_PER_STEP = 4
_ANOTHERS_FRAMES = 45
_STEP_IN = "step into the marked zone, and face the sensor"

type Subject = tuple[int, int]
"""A stream, and a track in it."""


def subject_in(display_frame: DisplayFrame | None, zone: Zone) -> tuple[Subject, DisplayBody] | None:
    """Whom an enrolment would be of: the one person in the zone or, in a recording, in the frame."""
    if display_frame is None:
        return None
    stamp = display_frame.scene.stamp
    bodies = display_frame.inside(zone) or ([] if stamp.live else display_frame.bodies)
    return ((stamp.stream, bodies[0].state.track), bodies[0]) if len(bodies) == 1 else None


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
        self.name, self.advice, self.progress, self.guide = name, advice, 0.0, Guide()

    @abstractmethod
    def step(self, elapsed_s: float) -> None:
        """Raises InputError if this enrolment cannot succeed."""

    @abstractmethod
    def evidence(self) -> Evidence: ...


class LiveVolunteer(Volunteer):
    """The `subject`, or else the first person to stand alone in the zone."""

    def __init__(self, name: str, zone: Zone, subject: Subject | None = None) -> None:
        super().__init__(name, _STEP_IN)
        self._zone, self._subject, self._waited_s = zone, subject, 0.0
        self._has_left, self._track = False, _OneBody()

    def evidence(self) -> Evidence:
        return self._track.own()

    def see(self, display_frame: DisplayFrame) -> None:
        stamp, inside = display_frame.scene.stamp, display_frame.inside(self._zone)
        if self._subject is None and len(inside) == 1:
            self._subject = stamp.stream, inside[0].state.track
        if self._subject and self._subject[1] in display_frame.scene.hidden:
            self._track.hide()
        if self._subject and self._subject not in [
            (stamp.stream, track) for track in display_frame.scene.tracks
        ]:
            self._has_left = True
        elif len(inside) > 1:
            self.advice = "one person at a time in the marked zone"
        elif inside and (stamp.stream, inside[0].state.track) == self._subject:
            if self._track.counts(fit := inside[0].fit):
                self.guide.see(fit, self.evidence())
            self.advice, self.progress = fit.hint or self.guide.step or "", self.guide.progress
        else:
            self.advice = _STEP_IN

    def step(self, elapsed_s: float) -> None:
        self._waited_s += elapsed_s
        is_over = self._has_left or self._track.is_replaced() or self._waited_s > _PATIENCE_S
        if self.progress == 1 or (is_over and self.guide.has_stood):
            self.progress = 1.0
        elif self._has_left:
            raise InputError("they went out of view. Ask them back, and try again.")
        elif self._track.is_replaced():
            raise InputError("somebody else seems to have taken their place. Try again.")
        elif is_over:
            raise InputError(f"too few good views in {_PATIENCE_S:g} s. Try again, and {self.advice}.")


class RecordedVolunteer(Volunteer):
    """The person in the frame on show. The page follows them to their track's end, and then comes back."""

    def __init__(self, name: str, zone: Zone, playback: Playback) -> None:
        super().__init__(name, "following them through the recording")
        if not (found := subject_in(playback.display_frame(), zone)):
            raise InputError("go to a frame in which they stand alone in the marked zone.")
        self._playback, (_, self._number), self._frame = playback, found[0], playback.frame
        self._read, self._ahead_s = set[int](), 0.0
        self._earlier, self._later = _OneBody(), _OneBody()  # both start from the frame on show

    def evidence(self) -> Evidence:
        return Evidence.merged(self._earlier.own(), self._later.own())

    def step(self, elapsed_s: float) -> None:
        review, times_s = self._playback.review, self._playback.scene_log.times_s
        self._ahead_s += _READING_SPEED * elapsed_s
        away_s = {at: abs(times_s[at] - times_s[self._frame]) for at in review.frames_of(self._number)}
        unread = sorted(
            (at for at in away_s.keys() - self._read if away_s[at] < _PATIENCE_S / 3),
            key=lambda at: abs(at - self._frame),
        )
        for frame in (at for at in islice(unread, _FRAMES_PER_STEP) if away_s[at] <= self._ahead_s):
            self._take(frame)
        self.progress = len(self._read) / (len(self._read) + len(unread) + 1)
        if not unread and (not review.is_running(self._number) or self._ahead_s > _PATIENCE_S / 3):
            self.progress = 1.0
            self._playback.seek(self._frame)

    def _take(self, frame: int) -> None:
        self._read.add(frame)
        fit, step = fit_of(self._playback.scene_log[frame], self._number), 1 if frame >= self._frame else -1
        track = self._later if step > 0 else self._earlier
        if frame == self._frame and fit:
            self._earlier.counts(fit)
        elif frame - step not in self._read:
            track.hide()
        if fit and track.counts(fit):
            self.guide.see(fit, self.evidence())
        if step > 0:
            self._playback.seek(frame)
