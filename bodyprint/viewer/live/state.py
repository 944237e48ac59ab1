"""All that the page shows and can do, with no browser in it."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from bodyprint.errors import FAILURES, encodable
from bodyprint.viewer.folder import scene_log_path
from bodyprint.viewer.graphics.display_frame import DisplayBody, DisplayFrame
from bodyprint.viewer.link import Choice, Settings, Status, Update
from bodyprint.viewer.live.people import People
from bodyprint.viewer.live.recorder import Recorder
from bodyprint.viewer.live.volunteer import LiveVolunteer, RecordedVolunteer, Subject, Volunteer, subject_in
from bodyprint.viewer.replay.playback import Playback
from capture.errors import InputError, SensorError

_SILENCE_S, _LOST_S = 1.0, 4.0
_GOOD_NEWS_S, _BAD_NEWS_S = 5.0, 12.0
_GALLERY_CHECK_S = 0.25

_log = logging.getLogger("bodyprint")


@dataclass
class Feedback:
    """The outcome of what the presenter last did."""

    text: str
    is_bad: bool
    left_s: float


class ViewerState:
    """`status` is None until the command has said what is on. A recording has a `playback`."""

    def __init__(self, settings: Settings, folder: Path, choose: Callable[[Choice], None]) -> None:
        self.settings, self.people = settings, People(settings, folder)
        self.status: Status | None = None
        self.playback: Playback | None = None
        self.volunteer: Volunteer | None = None
        self.chosen: Subject | None = None  # whom the name and the consent on the page are about
        self.recorder: Recorder | None = None
        self.recorded: Choice | None = None
        self.feedback: Feedback | None = None
        self._folder, self._choose = folder, choose
        self._live: DisplayFrame | None = None
        self._silent_s = self._unchecked_s = 0.0
        self._decided_for: int | None = None

    def hear(self, update: Update) -> None:
        is_new, self.status = not self.status or self.status.run != update.status.run, update.status
        if is_new:
            self.close()
        self.people.has_sample = self.status.source.kind == "sample"
        if self.status.source.kind != "sensor" and self.status.frames and not self.playback:
            self._open_scene_log(self.status)
        if self.playback:
            self.playback.is_complete = self.status.phase in ("finished", "failed")
        if update.scene:
            self._live, self._silent_s = DisplayFrame.of(update.scene), 0.0
            if isinstance(self.volunteer, LiveVolunteer):
                self.volunteer.see(self._live)

    def step(self, elapsed_s: float, is_watched: bool = True) -> None:
        """A recording waits while nobody is watching."""
        self._silent_s += elapsed_s
        self._unchecked_s += elapsed_s
        if self._silent_s > _SILENCE_S:
            if self._live and isinstance(self.volunteer, LiveVolunteer):
                self.volunteer = None
                self._say(
                    "Not enrolled: the sensor was lost. Try again when the picture is back.", is_bad=True
                )
            self._live = None
        if self.feedback:
            self.feedback.left_s -= elapsed_s
            self.feedback = self.feedback if self.feedback.left_s > 0 else None
        if self.recorder and self._silent_s > _LOST_S:
            self.recorder.failure = SensorError()
        if self.recorder and self.recorder.failure:
            self.stop_recording()
        if self.volunteer:
            self._enrol(self.volunteer, elapsed_s)
        if self._unchecked_s > _GALLERY_CHECK_S:
            self._check_gallery()
        if self.playback:
            with self._reported("Cannot decide"):
                self.playback.advance(elapsed_s if is_watched else 0.0)

    def display_frame(self) -> DisplayFrame | None:
        return self.playback.display_frame() if self.playback else self._live

    def choose(self, choice: Choice) -> None:
        self.stop_recording()
        self._choose(choice)

    def candidate(self) -> DisplayBody | None:
        """The person who would be enrolled now."""
        found = subject_in(self.display_frame(), self.settings.zone)
        return found[1] if found and self.chosen in (None, found[0]) else None

    def hold(self) -> None:
        """A recording stops, and whoever is in view is the one to be enrolled."""
        if self.playback:
            self.playback.is_playing = False
        if self.chosen is None and (found := subject_in(self.display_frame(), self.settings.zone)):
            self.chosen = found[0]

    def has_lost_chosen(self) -> bool:
        """True once, when they have gone. Their consent does not pass to the next person."""
        if not (self.chosen and not self.volunteer and (display_frame := self.display_frame())):
            return False
        if self.chosen in [(display_frame.scene.stamp.stream, track) for track in display_frame.scene.tracks]:
            return False
        self.chosen = None
        return True

    def start_enrolling(self, name: str) -> None:
        with self._reported("Not enrolled"):
            name, zone, self.feedback = self.people.unused(name), self.settings.zone, None
            if self.chosen and not self.candidate():
                raise InputError("the person whom you chose is not alone in the marked zone.")
            if self.playback:
                self.playback.is_playing = False
                self.volunteer = RecordedVolunteer(name, zone, self.playback)
            else:
                self.volunteer = LiveVolunteer(name, zone, self.chosen)
            self.chosen = None

    def stop_enrolling(self) -> None:
        self.volunteer = None
        self._say("Cancelled. Nobody was enrolled.")

    def remove(self, name: str) -> None:
        with self._attempt("Not removed"):
            self.people.forget(name)
            self._say(f"Removed {name}.")

    def forget_all(self) -> None:
        """The user's own gallery is not touched."""
        with self._attempt("Not removed"):
            self.people.refresh()
            for name in self.people.volunteers:
                self.people.forget(name)
            self._say("Every volunteer is forgotten.")

    def keep(self, name: str) -> None:
        with self._attempt("Not kept"):
            self.people.keep(name)
            self._say(f"{name} is now in your own gallery.")

    def erase(self, name: str) -> None:
        with self._attempt("Not erased"):
            self.people.erase(name)
            self._say(f"Erased {name} from your own gallery.")

    def start_recording(self) -> None:
        with self._reported("Cannot record"):
            if self.status:
                self.recorder = Recorder(self.status.source.source, Path(self.settings.record_to))

    def stop_recording(self) -> None:
        recorder, self.recorder = self.recorder, None
        if recorder is None:
            return
        with self._reported("The recording stopped"):
            recorder.stop()
            path, frames = recorder.writer.path, recorder.writer.frames_written
            if frames:
                _log.warning("Recorded %s.", path)
                self.recorded = Choice("file", encodable(path))
            if not frames:
                raise recorder.failure or InputError("no frame came.")
            why = "the sensor was lost" if isinstance(recorder.failure, SensorError) else recorder.failure
            self._say(
                f"Saved {frames} frames as {path.name}." + f" The recording stopped: {why}" * bool(why),
                bool(why),
            )

    def close(self) -> None:
        """Lets go of the source."""
        self.stop_recording()
        if self.playback:
            self.playback.scene_log.close()
        self.playback = self.volunteer = self._live = self.chosen = None

    def _open_scene_log(self, status: Status) -> None:
        with suppress(FileNotFoundError):  # the command has moved on, and will say so
            path, settings = scene_log_path(self._folder, status.run), self.settings
            self.playback = Playback(path, self.people.matcher, settings.speed, settings.repeat)
            self._decided_for = status.revision
            self._check_gallery()

    def _enrol(self, volunteer: Volunteer, elapsed_s: float) -> None:
        self.volunteer = None
        with self._attempt("Not enrolled"):
            volunteer.step(elapsed_s)
            if volunteer.progress < 1:
                self.volunteer = volunteer
            elif lookalikes := self.people.enrol(volunteer.name, volunteer.evidence()):
                others = ", ".join(lookalikes)
                self._say(
                    f"Enrolled {volunteer.name}, who looks like {others}. If they are one, remove a name.",
                    True,
                )
            else:
                self._say(f"Enrolled {volunteer.name}.")

    def _check_gallery(self) -> None:
        self._unchecked_s = 0.0
        with self._reported("Cannot read the gallery"):
            self.people.refresh()
        if self.playback and self._decided_for != self.people.revision:
            self._decided_for = self.people.revision
            self.playback.review.start_again()

    @contextmanager
    def _attempt(self, failure: str) -> Iterator[None]:
        """For whatever may change a gallery."""
        with self._reported(failure):
            yield
        self._check_gallery()

    @contextmanager
    def _reported(self, failure: str) -> Iterator[None]:
        try:
            yield
        except FAILURES as error:
            self._say(f"{failure}: {error}", is_bad=True)

    def _say(self, text: str, is_bad: bool = False) -> None:
        self.feedback = Feedback(encodable(text), is_bad, _BAD_NEWS_S if is_bad else _GOOD_NEWS_S)
