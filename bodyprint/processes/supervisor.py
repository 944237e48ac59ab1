"""Starts the three processes, watches them, and passes on the matcher's reports."""

import logging
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Literal, Self

import zmq

from bodyprint.core.events import Event
from bodyprint.errors import FAILURES, ProcessError
from bodyprint.processes import stage
from bodyprint.processes.addresses import shared_socket
from bodyprint.processes.child import Child
from bodyprint.processes.job import Job
from bodyprint.processes.messages import STAGES, Alive, Failed, Notice, Report, StageName, decode
from bodyprint.processes.statistics import RunStatistics
from bodyprint.processes.transport import WAIT_MS, new_socket
from capture.errors import InputError, SensorError
from capture.sources import is_live

_FROZEN_LIVE_S = 1.2
_FROZEN_REPLAY_S = 10.0  # nobody is waiting, and the verdict is final
_FROZEN_STARTING_S = 60.0
_REPEAT_NOTICE_S = 120.0
_FAILURE_NAMED = {failure.__name__: failure for failure in FAILURES}

type Health = Literal["starting", "running", "restarting"]

_log = logging.getLogger("bodyprint")


class _Stage(Child):
    def __init__(self, arguments: stage.Arguments) -> None:
        self.name, self.ever_ready = arguments.stage, False
        super().__init__(stage.__name__, self.name, arguments)

    def start(self) -> None:
        self.ready, self.silent_s = False, 0.0
        super().start()

    def health(self) -> Health:
        if self.ready and self.restart_at is None:
            return "running"
        return "restarting" if self.ever_ready else "starting"

    def trouble(self, patience_s: float) -> str | None:
        is_frozen = self.silent_s > (patience_s if self.ready else _FROZEN_STARTING_S)
        return self.death() or ("froze" if is_frozen else None)


class Supervisor:
    """The sockets go in a private `folder`, which is removed afterwards even if this process is killed."""

    def __init__(self, job: Job, folder: Path | None = None) -> None:
        self.statistics = RunStatistics()
        self._job, self._folder, self._live = job, folder, is_live(job.source)
        self._processes: list[_Stage] = []
        self.notice, self._noticed_at = "", 0.0

    def __enter__(self) -> Self:
        if self._live and shared_socket(self._job.source):
            raise SensorError(
                "BodyPrint is already running on the sensor. Stop it, or give another one's serial number."
            )
        with ExitStack() as stack:
            folder = self._folder or Path(tempfile.mkdtemp(prefix="bodyprint-"))
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            self._inbox = stack.enter_context(new_socket(zmq.PULL))
            self._inbox.bind(stage.inbox_address(folder))
            stack.callback(self._stop)
            stages: tuple[StageName, ...] = (*STAGES[:-1], "uplink") if self._job.relay else STAGES
            for name in stages:
                self._processes.append(_Stage(stage.Arguments(name, self._job, str(folder))))
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def health(self) -> dict[StageName, Health]:
        return {process.name: process.health() for process in self._processes}

    def news(self, on_tick: Callable[[], None] = lambda: None) -> Iterator[Report | Event]:
        """A report for each frame until the source ends, and a `left` for tracks that a restart cut off.

        `on_tick` is called several times a second, even while no frames come.
        """
        while True:
            on_tick()
            waited_from = time.monotonic()
            message = decode(self._inbox.recv()).message if self._inbox.poll(WAIT_MS) else None
            # Only time spent listening counts as silence: this process may itself have been suspended.
            waited_s = min(time.monotonic() - waited_from, 2 * WAIT_MS / 1000)
            if isinstance(message, Report):
                yield self.statistics.add(message)
                if message.stamp.is_fatal:
                    raise InputError(message.stamp.damage)
                if message.last:
                    return
            elif isinstance(message, Notice):
                self._warn(message.text)
            # Deaths first, since they are the cause of their neighbours' failures.
            for process in self._processes:
                process.silent_s += waited_s
                yield from self._check(process)
            for process in self._processes:
                if isinstance(message, Alive) and message.pid == process.pid:
                    process.silent_s, process.ready = 0.0, process.ready or message.ready
                    process.ever_ready |= message.ready
                elif isinstance(message, Failed) and message.pid == process.pid:
                    yield from self._recover(process, _FAILURE_NAMED[message.kind](message.text))

    def _check(self, process: _Stage) -> list[Event]:
        if process.restart_at is not None:
            self.statistics.restarts += process.restart_if_due()
        elif trouble := process.trouble(_FROZEN_LIVE_S if self._live else _FROZEN_REPLAY_S):
            consequence = "" if self._live else ", so the replay is incomplete"
            return self._recover(process, ProcessError(f"The {process.name} process {trouble}{consequence}."))
        return []

    def _recover(self, process: _Stage, error: Exception) -> list[Event]:
        """A stage that never worked will not work next time either, and a replay cannot skip."""
        never_sent = isinstance(error, SensorError) and not self.statistics.frames and not self._job.relay
        if never_sent or not (self._live and process.ever_ready):
            raise error
        self._warn(f"{error} Restarting it.")
        process.schedule_restart()
        return self.statistics.end_tracks() if process.name == "matcher" else []

    def _warn(self, text: str) -> None:
        """Once, though several processes or restarts may say the same."""
        if text != self.notice or time.monotonic() - self._noticed_at > _REPEAT_NOTICE_S:
            self.notice, self._noticed_at = text, time.monotonic()
            _log.warning("%s", text)

    def _stop(self) -> None:
        for process in self._processes:
            process.ask_to_stop()
        for process in self._processes:
            process.close()
