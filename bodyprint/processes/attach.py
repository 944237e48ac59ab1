"""A sensor opens only once, so other commands take its frames from the capture that holds it."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bodyprint.processes.addresses import is_held, shared_socket
from bodyprint.processes.messages import End, Frame
from bodyprint.processes.transport import subscriber
from capture.errors import InputError, SensorError
from capture.frame import DepthFrame
from capture.sources import Source, SourceOptions, is_live, open_source
from capture.storage.recording import decode_frame

_RESTART_PATIENCE_S = 5.0


def open_or_attach(spec: str, options: SourceOptions, newest_only: bool = True) -> Source:
    """Like `open_source`. A recorder, which wants every frame however late, turns `newest_only` off."""
    if is_live(spec) and (socket := shared_socket(spec)):
        return _AttachedSource(
            spec, replace(options, rotate=0), socket, newest_only
        )  # its frames are upright
    return open_source(spec, options)


class _AttachedSource(Source):
    """Like the sensor itself, it counts frames and time from its own first frame."""

    live = True

    def __init__(self, name: str, options: SourceOptions, socket: Path, newest_only: bool) -> None:
        super().__init__(name, options)
        self._socket, self._newest_only = socket, newest_only
        self._alive_at = time.monotonic()

    def _frames(self, start_s: float, end_s: float) -> Iterator[DepthFrame]:
        stream = first_at = None
        index, index_shift, time_shift = -1, 0, 0.0
        with subscriber(self._socket, Frame) as frames:
            for message in frames.messages(self._newest_only, self._check_capture):
                if isinstance(message, End):
                    return
                stamp, self._alive_at = message.stamp, time.monotonic()
                try:
                    frame = decode_frame(message.frame)
                except InputError as error:
                    frames.refuse(stamp, error)
                    continue
                if stamp.stream != stream:  # the first frame, or the first after capture restarted
                    stream, first_at = stamp.stream, first_at or stamp.captured_at
                    index_shift, time_shift = (
                        index + 1 - frame.index,
                        stamp.captured_at - first_at - frame.time_s,
                    )
                self.missing_frames += frame.index + index_shift - index - 1
                index, time_s = frame.index + index_shift, frame.time_s + time_shift
                if time_s >= end_s:
                    return
                if time_s >= start_s:
                    yield replace(frame, index=index, time_s=time_s)

    def _check_capture(self) -> None:
        if is_held(self._socket):
            self._alive_at = time.monotonic()
        elif time.monotonic() - self._alive_at > _RESTART_PATIENCE_S:
            raise SensorError(
                f"{self.name}: the capture process that held the sensor has stopped. Try again."
            )
