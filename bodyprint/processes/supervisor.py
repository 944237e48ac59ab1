"""Starts the three processes, watches them, and passes on the matcher's reports."""

import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Literal, Self

import zmq

from bodyprint.events import Event
from bodyprint.failures import FAILURES, ProcessError
from bodyprint.processes import child
from bodyprint.processes.addresses import shared_socket
from bodyprint.processes.job import Job
from bodyprint.processes.messages import STAGES, Alive, Failed, Notice, Report, StageName, decode
from bodyprint.processes.tally import Tally
from bodyprint.processes.transport import WAIT_MS, new_socket
from bodyprint.threads import ONE_THREAD
from capture.errors import SensorError
from capture.sources import is_live

_FROZEN_LIVE_S = 1.2
_FROZEN_REPLAY_S = 10.0  # nobody is waiting, and the verdict is final
_FROZEN_STARTING_S = 60.0
_HEALTHY_S = 10.0
_LONGEST_BACKOFF_S = 8.0
_REPEAT_NOTICE_S = 120.0
_FAILURE_NAMED = {failure.__name__: failure for failure in FAILURES}

type Health = Literal["starting", "running", "restarting"]

_log = logging.getLogger("bodyprint")


class _Process:
    """One stage's place in the pipeline, across its restarts."""

    def __init__(self, orders: child.Orders) -> None:
        self.stage = orders.stage
        self.ever_ready = False
        self.restart_at: float | None = None
        self._orders, self._backoff_s = orders, 0.0
        self.start()

    def start(self) -> None:
        self.ready, self.silent_s, self.restart_at = False, 0.0, None
        self._started_at = time.monotonic()
        self.popen = subprocess.Popen(
            # -P: a folder called `capture` where the user stands must not be imported.
            [sys.executable, "-P", "-m", child.__name__, self.stage],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=2,  # the sensor's SDK logs to stdout, which is kept for results
            env=os.environ | ONE_THREAD,
            start_new_session=True,  # Ctrl-C reaches the supervisor alone, which then stops the rest
        )
        assert self.popen.stdin
        self._pipe = self.popen.stdin
        self._pipe.write(json.dumps(asdict(self._orders)).encode() + b"\n")

    def health(self) -> Health:
        if self.ready and self.restart_at is None:
            return "running"
        return "restarting" if self.ever_ready else "starting"

    def trouble(self, patience_s: float) -> str | None:
        if (status := self.popen.poll()) is not None:
            return f"was killed by signal {-status}" if status < 0 else f"died with status {status}"
        return "froze" if self.silent_s > (patience_s if self.ready else _FROZEN_STARTING_S) else None

    def schedule_restart(self) -> None:
        """At once, unless it keeps failing."""
        self.kill()
        now = time.monotonic()
        if now - self._started_at > _HEALTHY_S:
            self._backoff_s = 0.0
        self.restart_at = now + self._backoff_s
        self._backoff_s = min(2 * self._backoff_s + 0.25, _LONGEST_BACKOFF_S)

    def dismiss(self) -> None:
        self._pipe.close()

    def kill(self, grace_s: float = 0.0) -> None:
        with suppress(subprocess.TimeoutExpired):
            self.popen.wait(grace_s)
        self.popen.kill()
        self.popen.wait()
        self._pipe.close()


class Supervisor:
    """The sockets go in a private `folder`, which is removed afterwards even if this process is killed."""

    def __init__(self, job: Job, folder: Path | None = None) -> None:
        self.tally = Tally()
        self._job, self._folder, self._live = job, folder, is_live(job.source)
        self._processes: list[_Process] = []
        self._notice, self._noticed_at = "", 0.0

    def __enter__(self) -> Self:
        if self._live and shared_socket(self._job.source):
            raise SensorError(
                "BodyPrint is already running on the sensor. Stop it, or give another kinect:SERIAL."
            )
        with ExitStack() as stack:
            folder = self._folder or Path(tempfile.mkdtemp(prefix="bodyprint-"))
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            self._inbox = stack.enter_context(new_socket(zmq.PULL))
            self._inbox.bind(child.inbox_address(folder))
            stack.callback(self._stop)
            stages: tuple[StageName, ...] = (*STAGES[:-1], "uplink") if self._job.relay else STAGES
            for stage in stages:
                self._processes.append(_Process(child.Orders(stage, self._job, str(folder))))
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def health(self) -> dict[StageName, Health]:
        return {process.stage: process.health() for process in self._processes}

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
                yield self.tally.add(message)
                if message.last:
                    return
            elif isinstance(message, Notice):
                self._warn(message.text)
            # Deaths first, since they are the cause of their neighbours' failures.
            for process in self._processes:
                process.silent_s += waited_s
                yield from self._check(process)
            for process in self._processes:
                if isinstance(message, Alive) and message.pid == process.popen.pid:
                    process.silent_s, process.ready = 0.0, process.ready or message.ready
                    process.ever_ready |= message.ready
                elif isinstance(message, Failed) and message.pid == process.popen.pid:
                    yield from self._recover(process, _FAILURE_NAMED[message.kind](message.text))

    def _check(self, process: _Process) -> list[Event]:
        if process.restart_at is not None:
            if time.monotonic() >= process.restart_at:
                process.start()
                self.tally.restarts += 1
        elif trouble := process.trouble(_FROZEN_LIVE_S if self._live else _FROZEN_REPLAY_S):
            consequence = "" if self._live else ", so the replay is incomplete"
            return self._recover(
                process, ProcessError(f"The {process.stage} process {trouble}{consequence}.")
            )
        return []

    def _recover(self, process: _Process, error: Exception) -> list[Event]:
        """A stage that never worked will not work next time either, and a replay cannot skip."""
        if not (self._live and process.ever_ready):
            raise error
        self._warn(f"{error} Restarting it.")
        process.schedule_restart()
        return self.tally.farewells() if process.stage == "matcher" else []

    def _warn(self, text: str) -> None:
        """Once, though several processes or restarts may say the same."""
        if text != self._notice or time.monotonic() - self._noticed_at > _REPEAT_NOTICE_S:
            self._notice, self._noticed_at = text, time.monotonic()
            _log.warning("%s", text)

    def _stop(self) -> None:
        for process in self._processes:
            process.dismiss()
        for process in self._processes:
            process.kill(child.GRACE_S)
