"""One opening of an Azure Kinect or Orbbec Femto through pyk4a, by the rules that keep libk4a alive."""

import os
from contextlib import suppress
from typing import Any

import numpy as np

from capture.errors import InputError, SensorError
from capture.formats.kinect_calibration import Calibration, depth_mode_named
from capture.frame import Vector
from capture.sensors import usb
from capture.sensors.device import WAIT_MS, Depth, StreamLost, no_such_serial
from capture.sensors.kinect_captures import next_capture

INSTALL_FIX = "Install libk4a 1.4, then BodyPrint with its `kinect` extra; see docs/camera.md."
_QUEUE_DEPTH = 7
_MAX_IMU_SAMPLES = 4096


def load_pyk4a() -> Any:
    os.environ.setdefault("K4A_ENABLE_LOG_TO_STDOUT", "0")  # stdout is for results
    try:
        import pyk4a
    except ImportError as error:
        raise SensorError(
            f"The live sensor needs pyk4a, which cannot be loaded ({error}). {INSTALL_FIX}"
        ) from error
    return pyk4a


class KinectDevice:
    """With `usb_only`, it passes over a sensor that Orbbec's SDK found on the network."""

    def __init__(self, serial: str | None, depth_mode: str, usb_only: bool = False) -> None:
        self._k4a = pyk4a = load_pyk4a()
        self.fps = depth_mode_named(depth_mode).fps
        config = pyk4a.Config(
            color_resolution=pyk4a.ColorResolution.OFF,
            depth_mode=pyk4a.DepthMode[depth_mode.upper()],
            camera_fps=pyk4a.FPS[f"FPS_{self.fps}"],
            synchronized_images_only=False,
        )
        self._device, self.serial, calibration = self._open(serial, config, usb_only)
        self._up: Vector | None = None
        try:
            self._calibration = Calibration(calibration)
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

    def _open(self, wanted: str | None, config: Any, usb_only: bool) -> tuple[Any, str, str | bytes]:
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
                if wanted not in (None, serial) or (usb_only and _may_be_remote(serial)):
                    others.append(serial)
                elif calibration := _raw_calibration(device):  # a busy Femto opens, and then gives none
                    return device, serial, calibration
            if device.opened:
                device.close()
        if len(others) == count:
            raise SensorError(
                no_such_serial(wanted, others)
                if wanted and wanted not in others
                else f"Sensor {others[0]} is not on USB. To use one on the network, give its serial number."
            )
        if holders := usb.sensor_holders("kinect"):
            raise SensorError(f"The sensor is busy: {', '.join(holders)} holds it. Stop that program first.")
        raise SensorError(
            "The sensor cannot be opened: it is busy in another user's program, or the udev rules "
            "are missing. Run `bodyprint doctor`."
        )

    def close(self) -> None:
        if self._device.is_running:
            self._device.stop()
        if self._device.opened:
            self._device.close()

    def newest_depth(self) -> Depth | None:
        newest = None
        for waiting in range(_QUEUE_DEPTH + 1):
            try:
                with next_capture(self._k4a, self._device, 0 if waiting else WAIT_MS) as capture:
                    if capture.depth is not None and capture.depth.shape == (
                        self.lens.height,
                        self.lens.width,
                    ):
                        # A copy, so that no frame keeps one of the SDK's few buffers.
                        newest = np.array(capture.depth, np.uint16), capture.depth_timestamp_usec / 1e6
            except self._k4a.K4ATimeoutException:
                break
            except self._k4a.K4AException as error:
                raise StreamLost("the connection to the sensor was lost") from error
        return newest

    def up(self) -> Vector | None:
        accelerations: list[Vector] = []
        try:
            while len(accelerations) < _MAX_IMU_SAMPLES:
                accelerations.append(self._device.get_imu_sample(0)["acc_sample"])
        except self._k4a.K4ATimeoutException:
            pass
        except self._k4a.K4AException as error:
            raise StreamLost("the connection to the sensor was lost") from error
        self._up = self._calibration.up(accelerations) or self._up
        return self._up


def _raw_calibration(device: Any) -> str | bytes:
    try:
        return str(device.calibration_raw)
    except UnicodeDecodeError as error:  # pyk4a read on past the end of a Femto's
        return error.object


def _may_be_remote(serial: str) -> bool:
    """An Azure Kinect has no network port, and its serial number is all digits."""
    return not serial.isdigit() and serial not in usb.serial_numbers("kinect")
