"""One opening of a sensor through pyk4a, within the rules that keep libk4a from crashing."""

import time
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capture.errors import InputError, SensorError
from capture.frame import Vector
from capture.kinect.calibration import Calibration, depth_mode_named
from capture.kinect.usb import sensor_holders

INSTALL_FIX = "Install libk4a 1.4, then BodyPrint with its `kinect` extra; see docs/sensor.md."
_WAIT_MS = 100  # pyk4a's default is for ever, deaf to Ctrl-C
_QUEUE_DEPTH = 7
_MAX_IMU_SAMPLES = 4096


class StreamLost(Exception):
    """The sensor stalled or went away. It must be closed, and may be opened again."""


class KinectDevice:
    def __init__(self, serial: str | None, depth_mode: str) -> None:
        try:
            import pyk4a
        except ImportError as error:
            raise SensorError(
                f"The live sensor needs pyk4a, which cannot be loaded ({error}). {INSTALL_FIX}"
            ) from error
        self._k4a = pyk4a
        config = pyk4a.Config(
            color_resolution=pyk4a.ColorResolution.OFF,
            depth_mode=pyk4a.DepthMode[depth_mode.upper()],
            camera_fps=pyk4a.FPS[f"FPS_{depth_mode_named(depth_mode).fps}"],
            synchronized_images_only=False,
        )
        self._device, self.serial = self._open(serial, config)
        self._up: Vector | None = None
        try:
            self._calibration = Calibration(self._device.calibration_raw)
            self.lens = self._calibration.lens(depth_mode)
            self._device.start()
        except InputError as error:
            self.close()
            raise SensorError(
                f"Cannot read sensor {self.serial}'s calibration. {error} Plug it in again."
            ) from error
        except pyk4a.K4AException as error:
            self.close()
            raise SensorError(
                f"Sensor {self.serial} opened but would not start. Its depth engine needs a display with "
                "OpenGL 4.4 (error 204 over ssh or at boot), a USB 3 port and its power supply. "
                "Run `bodyprint doctor`."
            ) from error

    def _open(self, wanted: str | None, config: Any) -> tuple[Any, str]:
        count = self._k4a.connected_device_count()
        if count == 0:
            raise SensorError(
                "No sensor is connected. Check its USB 3 and power cables, then run `bodyprint doctor`."
            )
        others = []
        for index in range(count):
            device = self._k4a.PyK4A(config, device_id=index, thread_safe=False)
            with suppress(self._k4a.K4AException):
                device.open()
                serial = device.serial
                if wanted in (None, serial):
                    return device, serial
                others.append(serial)
            if device.opened:
                device.close()
        if len(others) == count:
            raise SensorError(
                f"No sensor has the serial number {wanted}. Choose one of: {', '.join(others)}."
            )
        if holders := sensor_holders():
            raise SensorError(f"The sensor is busy: {', '.join(holders)} holds it. Stop that program first.")
        raise SensorError(
            "The sensor cannot be opened: it is busy in another user's program, or the udev rules "
            "are missing. Run `bodyprint doctor`."
        )

    def close(self) -> None:
        if self._device.is_running:
            with suppress(self._k4a.K4AException):  # an unplugged sensor may refuse
                self._device.stop()
            self._device.is_running = False  # or pyk4a's finaliser stops it again, which is a segfault
        if self._device.opened:
            with suppress(self._k4a.K4AException):
                self._device.close()

    def newest_depth(self, patience_s: float) -> tuple[NDArray[np.uint16], float]:
        """The latest depth image and its time on the sensor's clock. Older ones in the queue are dropped."""
        deadline = time.monotonic() + patience_s
        while time.monotonic() < deadline:
            newest = None
            for waiting in range(_QUEUE_DEPTH + 1):
                capture = self._poll(self._device.get_capture, 0 if waiting else _WAIT_MS)
                if capture is None:
                    break
                if capture.depth is not None and capture.depth.shape == (self.lens.height, self.lens.width):
                    newest = capture
            if newest is not None:
                # A copy, so that no frame keeps one of the SDK's few buffers.
                return np.array(newest.depth, np.uint16), newest.depth_timestamp_usec / 1e6
        raise StreamLost(f"the sensor sent no depth for {patience_s:g} s")

    def up(self) -> Vector | None:
        """Gravity, averaged over the IMU samples since the last call."""
        accelerations: list[Vector] = []
        while len(accelerations) < _MAX_IMU_SAMPLES and (
            sample := self._poll(self._device.get_imu_sample, 0)
        ):
            accelerations.append(sample["acc_sample"])
        self._up = self._calibration.up(accelerations) or self._up
        return self._up

    def _poll(self, getter: Any, timeout_ms: int) -> Any:
        try:
            return getter(timeout_ms)
        except self._k4a.K4ATimeoutException:
            return None
        except self._k4a.K4AException as error:
            raise StreamLost("the connection to the sensor was lost") from error
