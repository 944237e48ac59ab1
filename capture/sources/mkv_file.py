"""Plays k4arecorder's Matroska files, without the SDK."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.stream import Stream

from capture.errors import InputError
from capture.formats.kinect_calibration import Calibration
from capture.frame import DepthFrame
from capture.sources.base import Source, SourceOptions

_IMU_SAMPLE = struct.Struct("<8x3f20x")  # of two timestamps, acceleration and turn rate, the acceleration
_SEEK_LEAD_S = 0.5  # the IMU samples before the first frame give its gravity


class MkvSource(Source):
    def __init__(self, name: str, options: SourceOptions) -> None:
        super().__init__(name, options)
        with self._opened() as container:
            depth = _depth_track(container)
            attachments = [s.data for s in container.streams.attachments if s.name == "calibration.json"]
            if not attachments:
                raise InputError(
                    "the recording lacks its calibration.json. Record it again with k4arecorder."
                )
            self._calibration = Calibration(attachments[0])
            self._lens = self._calibration.lens(depth.metadata.get("K4A_DEPTH_MODE", ""))
            if (depth.cctx.width, depth.cctx.height) != (self._lens.width, self._lens.height):
                raise InputError("its frames are not the size of its depth mode. Use the original recording.")
            self._frame_rate = float(depth.average_rate or 30)
            self._duration_s = (container.duration or 0) / av.time_base
            times = [_seconds(packet) for packet in islice((p for p in container.demux(depth) if p.size), 2)]
        # k4arecorder writes its unit, microseconds, only on closing. Without it, Matroska's is milliseconds.
        is_unfinished = not self._duration_s and len(times) == 2 and np.ptp(times) * self._frame_rate > 500
        self._time_scale = 0.001 if is_unfinished else 1.0
        self._first_s = min(times, default=0.0) * self._time_scale

    @contextmanager
    def _opened(self) -> Iterator[InputContainer]:
        try:
            with Path(self.name).open("rb") as file, av.open(file, "r", format="matroska") as container:
                yield container
        except (av.FFmpegError, UnicodeDecodeError) as error:
            raise InputError("it is truncated, damaged or not a Matroska file. Copy it again.") from error

    def _frames(self, start_s: float, end_s: float) -> Iterator[DepthFrame]:
        shape = self._lens.height, self._lens.width
        up, previous_index, time_s = None, None, 0.0
        accelerations: list[tuple[float, ...]] = []
        with self._opened() as container:
            depth = _depth_track(container)
            tracks: list[int | Stream] = [
                depth,
                *(s for s in container.streams if s.metadata.get("title") == "IMU"),
            ]
            if _SEEK_LEAD_S < start_s < self._duration_s:
                container.seek(int((self._first_s + start_s - _SEEK_LEAD_S) * av.time_base))
            for packet in container.demux(tracks):
                if packet.stream_index != depth.index:
                    if packet.size % _IMU_SAMPLE.size == 0:
                        accelerations.extend(_IMU_SAMPLE.iter_unpack(bytes(packet)))
                    continue
                if packet.size != 2 * shape[0] * shape[1]:
                    continue
                up, accelerations = self._calibration.up(accelerations) or up, []
                time_s = _seconds(packet) * self._time_scale - self._first_s
                if time_s >= end_s:
                    return
                if time_s >= start_s:
                    index = round(time_s * self._frame_rate)
                    if previous_index is not None:
                        self.missing_frames += max(0, index - previous_index - 1)
                    previous_index = index
                    depth_mm = np.frombuffer(bytes(packet), ">u2").astype(np.uint16).reshape(shape)
                    yield DepthFrame(depth_mm, self._lens, index, time_s, up)
        if self.missing_frames:
            self._warn(f"{self.missing_frames} frame(s) are missing from the recording.")
        if previous_index is not None and self._duration_s - self._first_s - time_s > 1.5 / self._frame_rate:
            self._warn(f"the recording is truncated; played as far as {time_s:.2f} s.")


def _seconds(packet: av.Packet[Any]) -> float:
    return float((packet.pts or 0) * (packet.time_base or 0))


def _depth_track(container: InputContainer) -> av.VideoStream:
    for stream in container.streams.video:
        if stream.metadata.get("title") == "DEPTH":
            if stream.cctx is None or stream.cctx.pix_fmt != "gray16be":
                raise InputError("its DEPTH track was re-encoded. Use k4arecorder's original file.")
            return stream
    raise InputError("the recording has no DEPTH track. Record with `k4arecorder -d NFOV_UNBINNED`.")
