"""The presenter's controls. Each is enabled only while it makes sense, which the server enforces."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import viser
from viser import Icon

from bodyprint.viewer.graphics.display_frame import DisplayBody
from bodyprint.viewer.link import Choice
from bodyprint.viewer.live.state import ViewerState
from bodyprint.viewer.scene3d.nodes import reset_cameras
from bodyprint.viewer.scene3d.room import DisplayOptions
from bodyprint.viewer.web import cards
from bodyprint.viewer.web.server import Server

_UNCHOSEN = "choose… "  # no name ends in a space
_CONSENT = (
    "Their body shape is kept until this page is stopped. If you press Record or Keep, it stays after that."
)
_LISTED = 300
_SPEEDS = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
_QUIET = (58, 72, 100)
_DANGER = (200, 60, 70)


def _button(
    server: Server,
    label: str,
    action: Callable[[], object],
    colour: tuple[int, int, int] | None = _QUIET,
    icon: viser.IconName | None = None,
) -> viser.GuiButtonHandle:
    return server.accept(server.gui.add_button(label, color=colour, icon=icon), lambda _: action())


class Enrolling:
    """Typing a name or ticking the box chooses the person in view. If they go, the tick goes too."""

    def __init__(self, server: Server, viewer: ViewerState) -> None:
        self._server, self._viewer, self._entered, self._asked_about = server, viewer, "", ""
        server.gui.add_html(cards.heading("Enrol a volunteer"))
        self._who = server.gui.add_html("")
        self._name = server.accept(server.gui.add_text("Name", ""), self._hold)
        self._consent = server.accept(server.gui.add_checkbox("They consent", False), self._hold)
        server.gui.add_html(cards.note(_CONSENT))
        self._start = _button(server, "Enrol", self._enrol_or_ask, None, Icon.USER_PLUS)
        # Below Enrol, which keeps its place, so that a double click reaches neither.
        self._question = server.gui.add_html("")
        self._stop = _button(server, "Cancel", self._cancel)
        self._anyway = _button(server, "Enrol them anyway", self._enrol, _DANGER)

    def refresh(self) -> None:
        viewer, is_busy = self._viewer, self._viewer.volunteer is not None
        if self._entered and not is_busy:
            if self._entered in viewer.people.volunteers:
                self._server.put(self._name, "")
            self._entered = ""
        if viewer.has_lost_chosen():
            self._server.put(self._consent, False)
        if not (self._name.value or self._consent.value):
            viewer.chosen = None
        elif self._consent.value and viewer.chosen is None and not is_busy:
            viewer.hold()
        candidate = viewer.candidate()
        is_possible = viewer.display_frame() is not None and (
            candidate or not (viewer.chosen or viewer.playback)
        )
        is_ready = bool(self._name.value.strip() and self._consent.value and is_possible and not is_busy)
        self._asked_about = self._asked_about if is_ready else ""
        self._name.disabled = self._consent.disabled = is_busy
        self._start.disabled = not is_ready or bool(self._asked_about)
        self._stop.visible, self._anyway.visible = is_busy or bool(self._asked_about), bool(self._asked_about)
        self._question.content = self._asked_about and cards.question(
            f"This person is named {self._asked_about} already."
        )
        self._who.content = cards.note(self._whom(candidate), "who")

    def _whom(self, candidate: DisplayBody | None) -> str:
        if self._viewer.volunteer:
            return f"Enrolling {self._viewer.volunteer.name}."
        if candidate is None:
            return "Nobody is alone in the zone."
        shown = candidate.caption if candidate.state.state in ("named", "unknown") else "not named"
        return f"{'Chosen' if self._viewer.chosen else 'In view'}: person {candidate.state.track}, {shown}."

    def _hold(self, value: object) -> None:
        if value:
            self._viewer.hold()

    def _enrol_or_ask(self) -> None:
        if (candidate := self._viewer.candidate()) and candidate.state.state == "named":
            self._asked_about = candidate.caption
        else:
            self._enrol()

    def _enrol(self) -> None:
        if self._consent.value:
            self._viewer.start_enrolling(self._name.value)
        if volunteer := self._viewer.volunteer:
            self._entered = volunteer.name
            self._server.put(self._consent, False)  # the next person must agree too

    def _cancel(self) -> None:
        self._asked_about = ""
        if self._viewer.volunteer:
            self._viewer.stop_enrolling()


class GalleryPanel:
    """Whatever would change the user's own gallery is asked about first."""

    def __init__(self, server: Server, viewer: ViewerState) -> None:
        self._server, self._viewer, self._revision = server, viewer, (-1, False)
        self._pending: Callable[[], None] | None = None
        self._heading = server.gui.add_html("")
        self._person = server.accept(
            server.gui.add_dropdown("Person", [_UNCHOSEN]), lambda _: self._ask("", None)
        )
        self._remove = _button(server, "Remove", self._remove_or_ask)
        self._keep = _button(server, "Keep in my gallery", self._ask_to_keep)
        self._forget = _button(
            server, "Forget all volunteers", partial(self._ask, "Forget every volunteer?", viewer.forget_all)
        )
        self._question = server.gui.add_html("")
        self._no = _button(server, "No", lambda: self._ask("", None))
        self._yes = _button(server, "Yes", self._confirm, _DANGER)

    def refresh(self) -> None:
        people = self._viewer.people
        if self._revision != (revision := (people.revision, people.has_sample)):
            self._revision = revision
            self._list()
        is_asking, is_volunteer = self._pending is not None, self._person.value in people.volunteers
        self._yes.visible = self._no.visible = is_asking
        self._remove.visible = self._forget.visible = not is_asking
        self._keep.visible = people.can_keep and not is_asking
        self._person.disabled = len(self._person.options) == 1
        self._remove.disabled = self._person.value == _UNCHOSEN
        self._keep.disabled, self._forget.disabled = not is_volunteer, not people.volunteers

    def _list(self) -> None:
        people, listed = self._viewer.people, self._person.options
        counts = f"{len(people.temporary)} temporary" + (
            f", {len(people.stored)} kept" if people.can_keep else ""
        )
        self._heading.content = cards.heading("People", counts)
        # The choice falls back to the first, so a double click on Remove takes nobody else.
        self._person.options = list(dict.fromkeys([_UNCHOSEN, *people.volunteers, *people.stored[:_LISTED]]))
        if len(newcomers := [name for name in people.volunteers if name not in listed]) == 1:
            self._server.put(self._person, newcomers[0])
        self._ask("", None)

    def _remove_or_ask(self) -> None:
        if (name := self._person.value) in self._viewer.people.volunteers:
            self._viewer.remove(name)
        else:
            self._ask(f"Erase {name} from your own gallery, for good?", partial(self._viewer.erase, name))

    def _ask_to_keep(self) -> None:
        name = self._person.value
        self._ask(
            f"Does {name} agree to be kept after this page is stopped?", partial(self._viewer.keep, name)
        )

    def _ask(self, question: str, action: Callable[[], None] | None) -> None:
        self._question.content, self._pending = cards.question(question) if question else "", action

    def _confirm(self) -> None:
        action = self._pending
        self._ask("", None)
        if action:
            action()


class Switches:
    def __init__(self, server: Server) -> None:
        server.gui.add_html(cards.heading("View"))
        labels = {"mirrored": "Mirror", "points": "Depth points", "mesh": "Fitted body", "girths": "Girths"}
        self._boxes = {
            field: server.accept(server.gui.add_checkbox(label, getattr(DisplayOptions, field)))
            for field, label in labels.items()
        }
        _button(server, "Reset the view", partial(reset_cameras, server))

    def display(self) -> DisplayOptions:
        return DisplayOptions(**{field: box.value for field, box in self._boxes.items()})


class Sources:
    """A browser only ever presses a button: no path comes from it."""

    def __init__(self, server: Server, viewer: ViewerState) -> None:
        self._viewer = viewer
        server.gui.add_html(cards.heading("Source"))
        self._record = _button(server, "Record", viewer.start_recording, icon=Icon.PLAYER_RECORD)
        self._stop = _button(server, "Stop recording", viewer.stop_recording, _DANGER, Icon.PLAYER_STOP)
        labels = {
            "sensor": "Use the sensor",
            "sample": "Play the sample",
            "file": "",
            "recorded": "Play what was recorded",
        }
        self._buttons = {
            key: _button(server, label, partial(self._choose, key)) for key, label in labels.items()
        }
        server.pin("retry")
        self._retry = _button(server, "Try the sensor again", partial(self._choose, "sensor"))
        server.pin("fallback")
        self._fallback = _button(server, "Play a recording instead", partial(self._choose, "sample"), None)

    def refresh(self) -> None:
        viewer, choices = self._viewer, self._choices()
        status, has_picture = viewer.status, viewer.display_frame() is not None
        is_live = status is not None and status.source.kind == "sensor"
        has_ended = status is not None and status.phase in ("failed", "finished")
        self._record.visible, self._record.disabled = is_live and not viewer.recorder, not has_picture
        self._stop.visible = viewer.recorder is not None
        for key, button in self._buttons.items():
            button.visible = status is not None and choices.get(key, status.source) != status.source
        if "file" in choices:
            self._buttons["file"].label = f"Play {Path(choices['file'].source).name}"
        self._retry.visible = is_live and has_ended and not has_picture
        self._fallback.visible = not has_picture and (
            is_live or (status is not None and status.phase == "failed")
        )

    def _choices(self) -> dict[str, Choice]:
        status, recorded = self._viewer.status, self._viewer.recorded
        choices: dict[str, Choice] = {choice.kind: choice for choice in status.choices} if status else {}
        return choices | ({"recorded": recorded} if recorded else {})

    def _choose(self, key: str) -> None:
        self._viewer.choose(self._choices()[key])


class Transport:
    """For recordings. The slider lies unseen over the timeline, but for its thumb."""

    def __init__(self, server: Server, viewer: ViewerState) -> None:
        self._server, self._viewer = server, viewer
        self._speeds = {f"{speed:g}\u00d7": speed for speed in sorted({*_SPEEDS, viewer.settings.speed})}
        gui, speed = server.gui, f"{viewer.settings.speed:g}\u00d7"
        server.pin("transport back")
        back = _button(server, "Step back", lambda: self._step(-1), icon=Icon.CHEVRON_LEFT)
        server.pin("transport play")
        self._play = _button(server, "Pause", self._play_or_pause, None)
        server.pin("transport forward")
        forward = _button(server, "Step forward", lambda: self._step(1), icon=Icon.CHEVRON_RIGHT)
        server.pin("transport speed")
        self._speed = server.accept(gui.add_dropdown("Speed", list(self._speeds), initial_value=speed))
        server.pin("transport repeat")
        self._repeat = server.accept(gui.add_checkbox("Repeat", viewer.settings.repeat))
        server.pin("scrubber")
        self._slider = server.accept(gui.add_slider("Frame", 0, 1, 1, 0, marks=()), self._seek)
        self._all = back, self._play, forward, self._speed, self._repeat, self._slider
        self._frame = 0

    def refresh(self) -> None:
        playback = self._viewer.playback
        for control in self._all:
            control.visible = playback is not None
        if playback:
            playback.speed, playback.repeat = self._speeds[self._speed.value], self._repeat.value
            self._play.label = "Pause" if playback.is_playing else "Play"
            self._slider.max = max(playback.length - 1, 1)
            if self._frame != playback.frame:  # never an echo of a drag, which would pull the thumb back
                self._frame = playback.frame
                self._server.put(self._slider, playback.frame)

    def _play_or_pause(self) -> None:
        if self._viewer.playback:
            self._viewer.playback.play_or_pause()

    def _step(self, frames: int) -> None:
        if playback := self._viewer.playback:
            playback.seek(playback.frame + frames)

    def _seek(self, frame: int) -> None:
        if playback := self._viewer.playback:
            was_playing = playback.is_playing
            playback.seek(frame)
            self._frame = -1 if was_playing else frame  # playing may have moved the thumb since the click
