"""A sensor's frames, with a watchdog that opens it again after a stall or an unplug."""

import time
from collections.abc import Callable, Iterator

from capture.errors import SensorError
from capture.frame import DepthFrame
from capture.sensors.device import Depth, Device, StreamLost

STALL_S = 2.0
RETRY_INTERVAL_S = 0.5
NO_DEPTH = "the sensor opens but sends no depth"


class SensorStream:
    """`wanted` is a serial number, or None for the first sensor that is free. `serial` is the open one's.

    Once one has opened, no other is taken. With `usb_only`, that one is not taken from the network.
    """

    def __init__(self, kind: str, wanted: str | None, depth_mode: str, usb_only: bool = False) -> None:
        self.kind, self.serial = kind, wanted or ""
        self._depth_mode, self._usb_only = depth_mode, usb_only
        self._device: Device | None = None

    def open(self) -> Device:
        if self._device is None and self.kind == "realsense":
            from capture.sensors.realsense import open_camera

            self._device = open_camera(self.serial or None, self._usb_only)
        elif self._device is None:
            from capture.sensors.kinect import KinectDevice

            self._device = KinectDevice(self.serial or None, self._depth_mode, self._usb_only)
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
        index, time_s = -1, 0.0
        last_s, arrival = None, time.monotonic()
        while True:
            try:
                device = self.open()
                depth_mm, device_s = _next_depth(device, has_sent=last_s is not None)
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
            step_s = max(time.monotonic() - arrival, 1 / device.fps)
            if last_s is not None and device_s - last_s < step_s + STALL_S:
                step_s = device_s - last_s
            index, time_s = (
                (0, 0.0) if index < 0 else (index + max(1, round(step_s * device.fps)), time_s + step_s)
            )
            last_s, arrival = device_s, time.monotonic()
            yield DepthFrame(depth_mm, device.lens, index, time_s, up)


def _next_depth(device: Device, has_sent: bool) -> Depth:
    deadline = time.monotonic() + STALL_S
    while time.monotonic() < deadline:
        if depth := device.newest_depth():
            return depth
    raise StreamLost(f"the sensor sent no depth for {STALL_S:g} s" if has_sent else NO_DEPTH)
