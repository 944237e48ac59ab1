"""The capture process: frames in, bodies out."""

import logging
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

from msgspec.structs import replace

from bodyprint.core.warm_up import announce_compilation, warm_up_segmenter
from bodyprint.errors import encodable
from bodyprint.processes.addresses import sensor_socket
from bodyprint.processes.job import Job
from bodyprint.processes.messages import Bodies, End, Frame, Stamp
from bodyprint.processes.picture import picture_of
from bodyprint.processes.transport import Publisher, publisher
from capture.errors import InputError
from capture.frame import DepthFrame
from capture.orientation import OrientationWatch, turn_advice
from capture.schedule import Schedule
from capture.sources import open_source, paced
from capture.sources.live import LiveSource
from capture.storage.recording import encode_frame

_LONGEST_SILENCE_S = 0.6
_log = logging.getLogger("bodyprint")


def run_capture(job: Job, prefix: Path, on_ready: Callable[[], None]) -> InputError | None:
    """Returns the damage that ended a replay early, of which the later stages have been told."""
    with ExitStack() as stack:
        bodies = stack.enter_context(publisher(prefix.with_suffix(".bodies"), "capture"))
        source = stack.enter_context(open_source(job.source, job.options))
        # Only a real sensor is shared, so that nobody is ever enrolled from somebody else's replay.
        attached = None
        if isinstance(source, LiveSource):
            attached = stack.enter_context(publisher(sensor_socket(source.sensor), "capture"))
        announce_compilation()
        warm_up_segmenter()
        on_ready()

        frames: Iterable[DepthFrame] = source
        if not source.live:
            bodies.await_subscriber()
            frames = source if job.speed is None else paced(source, job.speed)
        schedule, orientation, sender = Schedule(), OrientationWatch(), _Sender(bodies)
        stamp = Stamp(encodable(source.name), source.live, source.frame_count, secrets.randbits(63), -1, 0, 0)
        faults: list[InputError] = []
        for frame in _until_damage(frames, faults):
            # A sensor's own numbers skip the frames that capture was too slow for, which count as dropped.
            sequence = frame.index if source.live else stamp.sequence + 1
            stamp = replace(stamp, sequence=sequence, time_s=frame.time_s, captured_at=time.monotonic())
            sample = schedule.step(frame, only_furniture=source.live and bodies.subscriber_sees_nobody)
            drawn = schedule.resting_clouds(frame, sample) if job.scenes else []
            encoded = [cloud.to_bytes() for cloud in (*sample.clouds, *drawn)]
            picture = picture_of(frame).worked_on(stamp.captured_at) if job.scenes else None
            sender.send(Bodies(stamp, encoded, sample.running, picture, sample.hidden, sample.resting))
            if not sample.resting and (turn := orientation.see(frame, sample.clouds)):
                _log.warning("%s", turn_advice(turn))
            if attached and attached.has_subscriber():
                attached.send(Frame(stamp, encode_frame(frame)))
        sender.flush()
        damage = encodable(faults[0] if faults else source.warning)
        bodies.finish(End(replace(stamp, sequence=stamp.sequence + 1, damage=damage, is_fatal=bool(faults))))
    return faults[0] if faults else None


class _Sender:
    """Holds back the frames that have nothing to tell, since each message wakes three processes."""

    def __init__(self, bodies: Publisher) -> None:
        self._bodies = bodies
        self._sent: Bodies | None = None
        self._held: Bodies | None = None

    def send(self, message: Bodies) -> None:
        stamp, sent = message.stamp, self._sent
        if self._held:
            message = replace(message, stamp=replace(stamp, skipped=self._held.stamp.skipped + 1))
        self._held = message
        if not (
            sent
            and not (message.clouds or message.picture or message.hidden)
            and message.tracks == sent.tracks
            and 0 < stamp.time_s - sent.stamp.time_s < _LONGEST_SILENCE_S
        ):
            self.flush()

    def flush(self) -> None:
        if self._held:
            self._bodies.send(self._held)
            self._sent, self._held = self._held, None


def _until_damage(frames: Iterable[DepthFrame], faults: list[InputError]) -> Iterator[DepthFrame]:
    """So that the good frames before it still reach the end of the pipeline."""
    frame = None
    try:
        for frame in frames:
            yield frame
    except InputError as error:
        if frame is None:
            raise
        faults.append(error)
