"""The command's side of `--view`: it runs one pipeline after another, for as long as the page is wanted."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from bodyprint import bundled
from bodyprint.core.events import Event
from bodyprint.defaults import LIVE_SOURCE
from bodyprint.errors import FAILURES, ProcessError, encodable
from bodyprint.processes.child import HEARTBEAT_S, Child
from bodyprint.processes.job import Job
from bodyprint.processes.messages import Report, Scene
from bodyprint.processes.statistics import RunStatistics
from bodyprint.processes.supervisor import Supervisor
from bodyprint.processes.transport import WAIT_MS
from bodyprint.storage.gallery import open_gallery
from bodyprint.viewer import process
from bodyprint.viewer.folder import private_folder, scene_log_path, stored_path, volunteers_path
from bodyprint.viewer.link import Choice, Link, Settings, Status, Update
from bodyprint.viewer.replay.scene_log import append_scene
from bodyprint.viewer.sample import SamplePeople
from bodyprint.viewer.web.access import Access, listen
from bodyprint.viewer.web.browser import announce
from capture.errors import SensorError
from capture.sources import SourceOptions, is_live, open_source
from matching.gallery.joined import JoinedGallery
from matching.verdict import checked_rate

type Printer = Callable[[Iterable[Report | Event], RunStatistics], bool]
"""Prints one pipeline's news. It returns False after Ctrl-C."""

SAMPLE = Choice("sample", str(bundled.VISIT))
_SENSOR = Choice("sensor", LIVE_SOURCE)
_RESTARTS = 3
_RATE_WINDOW_S = 1.0

_log = logging.getLogger("bodyprint")


def present(
    source: str | None,
    options: SourceOptions,
    settings: Settings,
    printer: Printer,
    port: int | None,
    browse: bool,
) -> None:
    """Until Ctrl-C. Without a `source` it starts with the bundled recording."""
    checked_rate(settings.stranger_rate)
    given = SAMPLE if source is None else Choice("sensor" if is_live(source) else "file", source)
    if given.kind == "file":  # a slip on the command line is better told there than on the page
        with open_source(given.source, options) as frames:
            next(iter(frames))
    if settings.gallery:
        open_gallery(settings.gallery)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        listener = stack.enter_context(listen(port))
        folder, access = stack.enter_context(private_folder()), Access(listener.getsockname()[1])
        link: Link[Update, Choice] = stack.enter_context(closing(Link(folder, Choice)))
        arguments = process.Arguments(settings, str(folder), listener.fileno(), access)
        viewer = stack.enter_context(
            closing(Child(process.__name__, "viewer", arguments, [listener.fileno()]))
        )
        announce(access.url, folder, browse)
        _Host(given, options, settings, folder, link, viewer).run(printer)


class _Chosen(Exception):
    """The page has asked for another source."""


class _Host:
    def __init__(
        self,
        given: Choice,
        options: SourceOptions,
        settings: Settings,
        folder: Path,
        link: Link[Update, Choice],
        viewer: Child,
    ) -> None:
        self._given, self._options, self._settings = given, options, settings
        self._folder, self._link, self._viewer = folder, link, viewer
        self._gallery = JoinedGallery(stored_path(folder, settings.gallery), volunteers_path(folder))
        self._sample_people = SamplePeople(volunteers_path(folder))
        self._next: Choice | None = given
        self._status, self._told_at = Status(0, given), 0.0
        self._window, self._restarts = (0.0, 0), 0

    def run(self, printer: Printer) -> None:
        while True:
            while self._next is None:
                self._listen(WAIT_MS)
            choice, self._next = self._next, None
            try:
                with Supervisor(self._prepare(choice)) as supervisor:
                    if not printer(self._relay(supervisor), supervisor.statistics):
                        return
                self._tell(phase="finished", health={}, fps=supervisor.statistics.summary().fps)
            except FAILURES as error:
                _log.warning("%s", error)
                self._tell(
                    phase="failed",
                    health={},
                    message=encodable(error),
                    is_sensors_fault=isinstance(error, SensorError),
                )

    def _prepare(self, choice: Choice) -> Job:
        scene_log_path(self._folder, self._status.run).unlink(missing_ok=True)
        by_kind = {each.kind: each for each in (_SENSOR, SAMPLE, self._given)}
        self._status = Status(self._status.run + 1, _sendable(choice), [*map(_sendable, by_kind.values())])
        scene_log_path(self._folder, self._status.run).touch(0o600)
        self._sample_people.leave()
        if choice.kind == "sample":
            self._tell(message="Enrolling the three simulated people.")
            self._sample_people.enter()
        self._tell(message="", revision=self._gallery.revision())
        is_given = _sendable(choice) == _sendable(self._given)
        return Job(
            self._given.source if is_given else choice.source,
            replace(self._options, loop=False) if is_given else SourceOptions(),
            gallery=str(self._gallery.path),
            stranger_rate=self._settings.stranger_rate,
            volunteers=str(volunteers_path(self._folder)),
            scenes=True,
        )

    def _relay(self, supervisor: Supervisor) -> Iterator[Report | Event]:
        def on_tick() -> None:
            self._change(
                health=supervisor.health(), advice=supervisor.notice * ("--rotate" in supervisor.notice)
            )
            self._listen(0)
            if self._next:
                raise _Chosen

        with suppress(_Chosen):
            for news in supervisor.news(on_tick):
                if isinstance(news, Report) and news.scene:
                    self._pass_on(news.scene)
                elif isinstance(news, Report) and news.stamp.damage:
                    self._change(damage=news.stamp.damage)
                yield news

    def _pass_on(self, scene: Scene) -> None:
        now, frames, (since, before) = time.monotonic(), self._status.frames + 1, self._window
        if frames == 1 or now - since >= _RATE_WINDOW_S:
            self._window = now, frames
            self._change(fps=(frames - before) / (now - since) if frames > 1 else 0.0)
        self._change(phase="running", frames=frames)
        if scene.stamp.live:
            self._link.send(Update(self._status, scene))
        else:
            append_scene(scene_log_path(self._folder, self._status.run), scene)

    def _listen(self, wait_ms: int) -> None:
        for choice in self._link.received(wait_ms):
            self._next = choice
        if time.monotonic() - self._told_at >= HEARTBEAT_S:
            self._restart_viewer_if_dead()
            self._tell()

    def _restart_viewer_if_dead(self) -> None:
        if self._viewer.restart_at is None and (death := self._viewer.death()):
            if self._restarts == _RESTARTS:
                raise ProcessError(f"The viewer process keeps dying. Last, it {death}.")
            _log.warning("The viewer process %s. Restarting it.", death)
            self._viewer.schedule_restart()
        self._restarts += self._viewer.restart_if_due()

    def _change(self, **changes: Any) -> None:
        self._status = msgspec.structs.replace(self._status, **changes)

    def _tell(self, **changes: Any) -> None:
        self._change(**changes)
        self._link.send(Update(self._status))
        self._told_at = time.monotonic()


def _sendable(choice: Choice) -> Choice:
    return Choice(choice.kind, encodable(choice.source))
