"""A live Azure Kinect or Orbbec Femto, with a watchdog that reopens it after a stall or an unplug."""

import time
from collections.abc import Iterator

from capture.calibration import depth_mode_named
from capture.errors import SensorError
from capture.frame import DepthFrame
from capture.sources.base import Source, SourceOptions
from capture.sources.kinect_device import KinectDevice, StreamLost

STALL_S = 2.0
RETRY_INTERVAL_S = 0.5
GIVE_UP_S = 30.0


class KinectSource(Source):
    """`time_s` runs from the first frame, on the sensor's clock; the host's clock bridges a reopening."""

    live = True

    def __init__(self, name: str, options: SourceOptions) -> None:
        super().__init__(name, options)
        self._device: KinectDevice | None = KinectDevice(name.partition(":")[2] or None, options.depth_mode)
        self.serial = self._device.serial
        self.reopenings = 0

    def close(self) -> None:
        if self._device is not None:
            self._device.close()
            self._device = None

    def _frames(self, start_s: float, end_s: float) -> Iterator[DepthFrame]:
        fps = depth_mode_named(self.options.depth_mode).fps
        index, time_s = -1, 0.0
        device_s, arrival = None, time.monotonic()
        lost_since = None
        while self._device is not None:
            try:
                depth_mm, new_device_s = self._device.newest_depth(STALL_S)
                up = self._device.up()
            except StreamLost as loss:
                lost_since = lost_since or time.monotonic()
                self._warn(f"{loss}; reopening it.")
                self._reopen(deadline=lost_since + GIVE_UP_S, cause=str(loss))
                device_s = None
                continue
            if index < 0:
                index = 0
            else:
                host_step_s = time.monotonic() - arrival
                is_same_clock = device_s is not None and 0 < new_device_s - device_s < host_step_s + STALL_S
                step_s = new_device_s - (device_s or 0.0) if is_same_clock else max(host_step_s, 1 / fps)
                steps = max(1, round(step_s * fps))
                index, time_s = index + steps, time_s + step_s
                self.missing_frames += steps - 1
            device_s, arrival, lost_since = new_device_s, time.monotonic(), None
            if time_s >= end_s:
                return
            if time_s >= start_s:
                yield DepthFrame(depth_mm, self._device.lens, index, time_s, up)

    def _reopen(self, deadline: float, cause: str) -> None:
        self.close()
        while time.monotonic() < deadline:
            try:
                self._device = KinectDevice(self.serial, self.options.depth_mode)
            except SensorError as error:
                cause = str(error).rstrip(".")
                time.sleep(RETRY_INTERVAL_S)
            else:
                self.reopenings += 1
                return
        raise SensorError(
            f"Sensor {self.serial} stopped and did not come back within {GIVE_UP_S:g} s ({cause}). "
            "Check its USB and power cables."
        )
