"""A live camera as a source. It waits a while for a lost sensor, and takes no other."""

import time
from collections.abc import Iterator

from capture.errors import SensorError
from capture.frame import DepthFrame
from capture.sensors.device import StreamLost
from capture.sensors.stream import NO_DEPTH, SensorStream
from capture.sources.base import Source, SourceOptions

GIVE_UP_S = 30.0
FIRST_FRAME_S = 6.0


class LiveSource(Source):
    live = True

    def __init__(self, name: str, options: SourceOptions) -> None:
        super().__init__(name, options)
        kind, _, wanted = name.partition(":")
        self._stream = SensorStream(kind, wanted or None, options.depth_mode)
        self.sensor = f"{kind}:{self._stream.open().serial}"
        self._lost_since: float | None = None
        self._has_sent = self._is_closed = False

    def close(self) -> None:
        self._is_closed = True
        self._stream.close()

    def _frames(self, start_s: float, end_s: float) -> Iterator[DepthFrame]:
        if self._is_closed:
            return
        for count, frame in enumerate(self._stream.frames(self._should_retry)):
            self._lost_since, self.missing_frames = None, frame.index - count
            self._has_sent = True
            if start_s <= frame.time_s < end_s:
                yield frame
            if frame.time_s >= end_s or self._is_closed:
                return

    def _should_retry(self, fault: SensorError | StreamLost) -> bool:
        self._lost_since = self._lost_since or time.monotonic()
        lost_s = time.monotonic() - self._lost_since
        if not self._has_sent and str(fault) == NO_DEPTH and lost_s > FIRST_FRAME_S:
            raise SensorError(
                f"Sensor {self._stream.serial} opens but sends no depth. Check "
                "that its port and cable are USB 3, and that it has power."
            )
        if lost_s > GIVE_UP_S:
            raise SensorError(
                f"Sensor {self._stream.serial} stopped and did not come back within {GIVE_UP_S:g} s "
                f"({str(fault).rstrip('.')}). Check its USB and power cables."
            )
        if isinstance(fault, StreamLost):
            self._warn(f"{fault}; reopening it.")
        return True
