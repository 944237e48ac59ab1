"""The login service's own sensor: watched all the time for presence, and lent to one attempt at a time.

Frames come from the device and nowhere else. This opens no source by name, and subscribes to nothing.
"""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from queue import SimpleQueue
from threading import Event, Lock

from bodyprint.config import Config
from bodyprint.login.attempt import Steps
from bodyprint.login.lookout import Lookout, Scene
from bodyprint.login.reasons import Refused
from bodyprint.presence import Presence
from capture.errors import SensorError
from capture.frame import DepthFrame
from capture.sources.kinect import RETRY_INTERVAL_S, STALL_S
from capture.sources.kinect_device import KinectDevice, StreamLost
from fitting.fitter import Fitter
from matching.evidence import Evidence

_IN_FLIGHT_S = 0.1  # a frame this soon after a request may have been exposed before it

_log = logging.getLogger("bodyprint")


@dataclass
class _Job:
    steps: Steps
    abandoned: Callable[[], bool]
    result: Future[Evidence] = field(default_factory=Future)
    from_s: float | None = None


class Booth:
    """`run` has a thread to itself. `trouble` is the reason's code while no attempt can be made."""

    def __init__(self, config: Config) -> None:
        self.sensor: str | None = None
        self.trouble: str | None = "starting"
        self.fault = "it is starting"
        self.last_frame: DepthFrame | None = None
        self._config, self._started = config, time.monotonic()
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

    def witness(self, steps: Steps, abandoned: Callable[[], bool]) -> Evidence:
        """Runs an attempt, within a `turn`, on frames captured from now on."""
        with self._state:
            if self.trouble:
                raise Refused(self.trouble)
            job = self._job = _Job(steps, abandoned)
        return job.result.result()

    def name(self, evidence: Evidence, account: str) -> None:
        assert evidence.last_fit is not None
        self._to_name.put((evidence.last_fit.cloud.track, account))

    def run(self, fitter: Fitter, presence: Presence, stop: Event) -> None:
        settings = self._config.sensor
        try:
            while not stop.is_set():
                try:
                    with closing(KinectDevice(settings.serial or None, settings.depth_mode)) as device:
                        self._watch(device, fitter, presence, stop)
                except (SensorError, StreamLost) as error:
                    if self.fault != str(error):
                        _log.warning("No sensor: %s", error)
                    self._go_dark(str(error))
                    stop.wait(RETRY_INTERVAL_S)
        finally:
            self._go_dark("the service is stopping")

    def _watch(self, device: KinectDevice, fitter: Fitter, presence: Presence, stop: Event) -> None:
        self.sensor, self._to_name = f"kinect:{device.serial}", SimpleQueue()
        lookout = Lookout(self.sensor, self._config.zone.as_zone(), fitter)
        try:
            for frame in self._frames(device):
                if self.trouble:
                    _log.info("Watching %s.", self.sensor)
                self.last_frame, self.trouble, self.fault, job = frame, None, "", self._job
                scene = lookout.step(frame, attentive=job is not None)
                if job and self._advance(job, scene):
                    lookout.forget_shapes()
                while not self._to_name.empty():
                    lookout.name(*self._to_name.get())
                for event in lookout.take_events():
                    presence.publish(event)
                if stop.is_set():
                    return
        finally:
            lookout.close()
            for event in lookout.take_events():
                presence.publish(event)

    def _frames(self, device: KinectDevice) -> Iterator[DepthFrame]:
        """Unlike `KinectSource`, this lets a loss through, so that an attempt fails at once."""
        index, last_s, offset_s = 0, None, 0.0
        while True:
            depth_mm, device_s = device.newest_depth(STALL_S)
            if last_s is None:
                offset_s = time.monotonic() - self._started - device_s
            elif device_s <= last_s:
                raise StreamLost("the sensor's clock has stopped")
            yield DepthFrame(depth_mm, device.lens, index, device_s + offset_s, device.up())
            index, last_s = index + 1, device_s

    def _advance(self, job: _Job, scene: Scene) -> bool:
        """Whether the attempt has ended."""
        try:
            if job.abandoned():
                raise Refused("cancelled")
            if job.from_s is None:
                job.from_s = scene.time_s + _IN_FLIGHT_S
                next(job.steps)
            elif scene.time_s > job.from_s:
                job.steps.send(scene)
            return False
        except StopIteration as end:
            self._job = None
            job.result.set_result(end.value)
        except Refused as refusal:
            self._job = None
            job.result.set_exception(refusal)
        return True

    def _go_dark(self, fault: str) -> None:
        with self._state:
            job, self._job = self._job, None
            self.trouble, self.fault, self.last_frame = "no-sensor", fault, None
        if job:
            job.result.set_exception(Refused("no-sensor"))
