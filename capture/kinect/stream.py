"""A sensor's frames, with a watchdog that opens it again after a stall or an unplug."""

import time
from collections.abc import Callable, Iterator

from capture.errors import SensorError
from capture.frame import DepthFrame
from capture.kinect.calibration import depth_mode_named
from capture.kinect.device import KinectDevice, StreamLost

STALL_S = 2.0
RETRY_INTERVAL_S = 0.5


class KinectStream:
    """`wanted` is a serial number, or None for the first sensor that is free. `serial` is the open one's."""

    def __init__(self, wanted: str | None, depth_mode: str) -> None:
        self.wanted, self.serial = wanted, ""
        self._depth_mode = depth_mode
        self._device: KinectDevice | None = None

    def open(self) -> KinectDevice:
        self._device = self._device or KinectDevice(self.wanted, self._depth_mode)
        self.serial = self._device.serial
        return self._device

    def close(self) -> None:
        if self._device is not None:
            self._device.close()
            self._device = None

    def frames(self, should_retry: Callable[[SensorError | StreamLost], bool]) -> Iterator[DepthFrame]:
        """Asks after each loss, and each failure to open. Indices skip the frames that were missed.

        `time_s` runs from the first frame, on the sensor's clock; the host's clock bridges a reopening.
        """
        fps, index, time_s = depth_mode_named(self._depth_mode).fps, -1, 0.0
        last_s, arrival = None, time.monotonic()
        while True:
            try:
                device = self.open()
                depth_mm, device_s = device.newest_depth(STALL_S)
                if last_s is not None and device_s <= last_s:
                    raise StreamLost("the sensor's clock has stopped")
                up = device.up()
            except (SensorError, StreamLost) as fault:
                self.close()
                if not should_retry(fault):
                    return
                last_s = None
                time.sleep(RETRY_INTERVAL_S)
                continue
            step_s = max(time.monotonic() - arrival, 1 / fps)
            if last_s is not None and device_s - last_s < step_s + STALL_S:
                step_s = device_s - last_s
            index, time_s = (0, 0.0) if index < 0 else (index + max(1, round(step_s * fps)), time_s + step_s)
            last_s, arrival = device_s, time.monotonic()
            yield DepthFrame(depth_mm, device.lens, index, time_s, up)
