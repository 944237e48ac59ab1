"""A live Azure Kinect or Orbbec Femto as a source. It waits a while for a lost sensor, and takes no other."""

import time
from collections.abc import Iterator

from capture.errors import SensorError
from capture.frame import DepthFrame
from capture.kinect.device import StreamLost
from capture.kinect.stream import KinectStream
from capture.sources.base import Source, SourceOptions

GIVE_UP_S = 30.0


class KinectSource(Source):
    live = True

    def __init__(self, name: str, options: SourceOptions) -> None:
        super().__init__(name, options)
        self._stream = KinectStream(name.partition(":")[2] or None, options.depth_mode)
        self.serial = self._stream.wanted = self._stream.open().serial
        self._lost_since: float | None = None
        self._is_closed = False

    def close(self) -> None:
        self._is_closed = True
        self._stream.close()

    def _frames(self, start_s: float, end_s: float) -> Iterator[DepthFrame]:
        if self._is_closed:
            return
        for count, frame in enumerate(self._stream.frames(self._should_retry)):
            self._lost_since, self.missing_frames = None, frame.index - count
            if start_s <= frame.time_s < end_s:
                yield frame
            if frame.time_s >= end_s or self._is_closed:
                return

    def _should_retry(self, fault: SensorError | StreamLost) -> bool:
        self._lost_since = self._lost_since or time.monotonic()
        if time.monotonic() - self._lost_since > GIVE_UP_S:
            raise SensorError(
                f"Sensor {self.serial} stopped and did not come back within {GIVE_UP_S:g} s "
                f"({str(fault).rstrip('.')}). Check its USB and power cables."
            )
        if isinstance(fault, StreamLost):
            self._warn(f"{fault}; reopening it.")
        return True
