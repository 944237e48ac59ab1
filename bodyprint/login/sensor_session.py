"""The login service's own sensor: watched all the time for presence, and lent to one attempt at a time.

Frames come from the device and nowhere else. This opens no source by name, and subscribes to nothing.
"""

import logging
import math
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue
from threading import Event, Lock

from bodyprint.config import Config
from bodyprint.core.pipeline import Pipeline
from bodyprint.login.check.attempt import Steps
from bodyprint.login.check.occupancy import Occupancy
from bodyprint.login.pinned_sensor import remember, trusted_stream
from bodyprint.login.reasons import Refused
from bodyprint.network.presence import Presence
from capture.cloud import BodyCloud
from capture.frame import DepthFrame
from capture.sensors.stream import RETRY_INTERVAL_S
from matching.evidence import Evidence

_IN_FLIGHT_S = 0.1  # a frame this soon after a request may have been exposed before it

_log = logging.getLogger("bodyprint")


@dataclass
class _Job:
    steps: Steps
    abandoned: Callable[[], bool]
    result: Future[Evidence] = field(default_factory=Future)
    from_s: float | None = None


class SensorSession:
    """`run` has a thread to itself. `trouble` is the reason's code while no attempt can be made."""

    def __init__(self, config: Config, pin: Path) -> None:
        self._pin = pin
        self.sensor: str | None = None
        self.trouble: str | None = "starting"
        self.fault = "it is starting"
        self.last_frame: DepthFrame | None = None
        self._config, self._zone, self._pipeline = config, config.zone.as_zone(), Pipeline()
        self._turn, self._state = Lock(), Lock()
        self._job: _Job | None = None
        self._to_name: SimpleQueue[tuple[int, str]] = SimpleQueue()

    @contextmanager
    def turn(self) -> Iterator[None]:
        if not self._turn.acquire(timeout=0.5):
            raise Refused("busy")
        try:
            yield
        finally:
            self._turn.release()

    def run_attempt(self, steps: Steps, abandoned: Callable[[], bool]) -> Evidence:
        """Runs an attempt, within a `turn`, on frames captured from now on."""
        with self._state:
            if self.trouble:
                raise Refused(self.trouble)
            job = self._job = _Job(steps, abandoned)
        return job.result.result()

    def name(self, evidence: Evidence, account: str) -> None:
        assert evidence.last_fit is not None
        self._to_name.put((evidence.last_fit.cloud.track, account))

    def run(self, presence: Presence, stop: Event) -> None:
        def should_retry(fault: Exception) -> bool:
            if self.fault != str(fault):
                _log.warning("No sensor: %s", fault)
            self._lose_sensor(str(fault), presence)
            return not stop.is_set()

        settings = self._config.sensor
        try:
            while not stop.is_set():
                # Until one has opened, the kind is chosen anew: it may be plugged in after the start.
                with closing(stream := trusted_stream(settings, self._pin)):
                    for frame in stream.frames(lambda fault: should_retry(fault) and bool(stream.serial)):
                        if self.trouble:
                            self._gain_sensor(f"{stream.kind}:{stream.serial}", presence)
                        self.last_frame, self.trouble, self.fault = frame.turned(settings.rotate), None, ""
                        self._step(self.last_frame, presence)
                        if stop.is_set():
                            return
                stop.wait(RETRY_INTERVAL_S)
        finally:
            self._lose_sensor("the service is stopping", presence)

    def orientation_problem(self) -> str | None:
        turn = self._pipeline.orientation.turn
        total = (turn + self._config.sensor.rotate) % 360
        return f"the picture is not upright: set `rotate = {total}` under [sensor]" if turn else None

    def _gain_sensor(self, sensor: str, presence: Presence) -> None:
        self.sensor, self._to_name, self._pipeline = sensor, SimpleQueue(), Pipeline(sensor)
        remember(sensor, self._pin)
        presence.report_sensor(sensor)
        _log.info("Watching %s.", sensor)

    def _step(self, frame: DepthFrame, presence: Presence) -> None:
        """Outside an attempt, a track is fitted until it proves to be a person, and while it has a name."""
        job, tracks = self._job, self._pipeline.tracks
        people = tracks.people()

        def is_wanted(cloud: BodyCloud) -> bool:
            is_asked = bool(job) and self._zone.contains(cloud)
            return is_asked or cloud.track not in people or tracks.claims_a_name(cloud.track)

        def select(clouds: list[BodyCloud]) -> list[list[BodyCloud]]:
            return [[each for each in clouds if is_wanted(each)]]

        seen = self._pipeline.step(frame, select, only_furniture=not (job or people), thorough=bool(job))
        events = seen.events
        if job:
            self._advance(job, Occupancy.of(seen, self._zone))
        while not self._to_name.empty():
            events += tracks.name(*self._to_name.get())
        for event in events:
            presence.publish(event)
        presence.advance(str(self.sensor), frame.time_s)

    def _advance(self, job: _Job, seen: Occupancy) -> None:
        try:
            if job.abandoned():
                raise Refused("cancelled")
            if job.from_s is None:
                job.from_s = seen.time_s + _IN_FLIGHT_S
                next(job.steps)
            elif seen.time_s > job.from_s:
                job.steps.send(seen)
        except StopIteration as end:
            self._job = None
            job.result.set_result(end.value)
        except Refused as refusal:
            self._job = None
            job.result.set_exception(refusal)

    def _lose_sensor(self, fault: str, presence: Presence) -> None:
        with self._state:
            job, self._job = self._job, None
            self.trouble, self.fault, self.last_frame = "no-sensor", fault, None
        if job:
            job.result.set_exception(Refused("no-sensor"))
        for event in self._pipeline.tracks.close():
            presence.publish(event)
        presence.advance(str(self.sensor), math.inf)
        if self.sensor:
            presence.report_sensor(self.sensor, fault)
