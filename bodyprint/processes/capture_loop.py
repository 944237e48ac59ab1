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
from bodyprint.processes.transport import publisher
from capture.errors import InputError
from capture.frame import DepthFrame
from capture.orientation import OrientationWatch, turn_advice
from capture.segmenter import Segmenter
from capture.sources import open_source, paced
from capture.sources.live import LiveSource
from capture.storage.recording import encode_frame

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
        segmenter, orientation = Segmenter(), OrientationWatch()
        stamp = Stamp(encodable(source.name), source.live, source.frame_count, secrets.randbits(63), -1, 0, 0)
        faults: list[InputError] = []
        for frame in _until_damage(frames, faults):
            # A sensor's own numbers skip the frames that capture was too slow for, which count as dropped.
            sequence = frame.index if source.live else stamp.sequence + 1
            stamp = replace(stamp, sequence=sequence, time_s=frame.time_s, captured_at=time.monotonic())
            clouds = segmenter.step(frame, only_furniture=source.live and bodies.subscriber_sees_nobody)
            encoded = [cloud.to_bytes() for cloud in clouds]
            picture = picture_of(frame).worked_on(stamp.captured_at) if job.scenes else None
            bodies.send(Bodies(stamp, encoded, segmenter.running_tracks(), picture))
            if turn := orientation.see(frame, clouds):
                _log.warning("%s", turn_advice(turn))
            if attached and attached.has_subscriber():
                attached.send(Frame(stamp, encode_frame(frame)))
        damage = encodable(faults[0] if faults else source.warning)
        bodies.finish(End(replace(stamp, sequence=stamp.sequence + 1, damage=damage, is_fatal=bool(faults))))
    return faults[0] if faults else None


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
