"""One opening of a RealSense through pyrealsense2. The SDK plays its own recordings as devices too."""

import json
from contextlib import suppress
from threading import Thread
from typing import Any

import numpy as np

from capture.errors import SensorError
from capture.frame import Vector, up_from
from capture.lens import Lens
from capture.sensors import usb
from capture.sensors.device import WAIT_MS, Depth, StreamLost, no_such_serial
from capture.sources.units import to_millimetres

INSTALL_FIX = "Install BodyPrint with its `realsense` extra; see docs/camera.md."
_BEST_WIDTH = 848  # the D400 cameras' optimum. Wider frames cost time, and show a body no better.
_FPS = 30
_IMU_QUEUE = 64


def load_sdk() -> Any:
    try:
        import pyrealsense2
    except ImportError as error:
        raise SensorError(
            f"A RealSense needs pyrealsense2, which cannot be loaded ({error}). {INSTALL_FIX}"
        ) from error
    return pyrealsense2


def new_context(network: bool = False) -> Any:
    return load_sdk().context(json.dumps({"dds": {"enabled": network}}))


def cameras(context: Any) -> dict[str, Any]:
    """By serial number. A recording that the SDK has loaded is no camera."""
    serial = load_sdk().camera_info.serial_number
    devices = (each for each in context.query_devices() if each.supports(serial) and not each.is_playback())
    return {each.get_info(serial): each for each in devices}


def open_camera(serial: str | None, usb_only: bool = False) -> RealSenseDevice:
    """The network is searched only for a serial number that is not on USB."""
    try:
        found = cameras(context := new_context())
        if serial and serial not in found and not usb_only:
            found |= cameras(context := new_context(network=True))
    except RuntimeError as error:
        raise SensorError(
            f"The RealSense cameras cannot be listed ({error}). Run `bodyprint doctor realsense`."
        ) from error
    if not found:
        raise SensorError(
            "No RealSense is connected. Check its USB 3 cable, then run `bodyprint doctor realsense`."
        )
    if serial and serial not in found:
        raise SensorError(no_such_serial(serial, list(found)))
    for each in [serial] if serial else found:
        try:
            return RealSenseDevice(context, found[each], each)
        except RuntimeError as error:
            fault = error
    if holders := usb.sensor_holders("realsense"):
        raise SensorError(f"The sensor is busy: {', '.join(holders)} holds it. Stop that program first.")
    raise SensorError(f"The RealSense cannot be opened ({fault}). Run `bodyprint doctor realsense`.")


class RealSenseDevice:
    """Raises the SDK's RuntimeError if it cannot start. Only depth and the accelerometer are switched on."""

    def __init__(self, context: Any, device: Any, serial: str) -> None:
        self._sdk = sdk = load_sdk()
        self._context, self._device, self.serial = context, device, serial  # the sensors need them alive
        self._started: list[Any] = []
        self._up: Vector | None = None
        self._depths, self._motions = sdk.frame_queue(1), sdk.frame_queue(_IMU_QUEUE)
        offered = [
            (sensor, each) for sensor in device.query_sensors() for each in sensor.get_stream_profiles()
        ]
        depths = [
            (sensor, each.as_video_stream_profile())
            for sensor, each in offered
            if each.stream_type() == sdk.stream.depth and each.format() == sdk.format.z16
        ]
        if not depths:
            raise RuntimeError("it has no depth stream")
        sensor, profile = min(depths, key=lambda pair: _distance_from_best(pair[1]))
        self.lens, self.fps = _lens_of(profile.get_intrinsics()), profile.fps()
        self._units_per_metre = round(1 / sensor.get_option(sdk.option.depth_units), 1)
        self._start(sensor, profile, self._depths)
        for sensor, profile in [each for each in offered if each[1].stream_type() == sdk.stream.accel][:1]:
            with suppress(RuntimeError):  # its IMU needs permissions of its own, and the floor will do
                self._start(sensor, profile, self._motions)

    def close(self) -> None:
        """A recording waits for room in the queue, so that is emptied until it has stopped."""
        stopping = Thread(target=self._stop, daemon=True)
        stopping.start()
        while stopping.is_alive():
            self._depths.poll_for_frame(), self._motions.poll_for_frame()
            stopping.join(0.002)

    def newest_depth(self) -> Depth | None:
        try:
            arrived, frame = self._depths.try_wait_for_frame(WAIT_MS)
            if not arrived:
                return None
            return to_millimetres(
                np.asarray(frame.get_data()), self._units_per_metre
            ), frame.get_timestamp() / 1000
        except RuntimeError as error:
            raise StreamLost(f"the connection to the sensor was lost ({error})") from error

    def up(self) -> Vector | None:
        """The SDK gives accelerations in the depth camera's axes."""
        accelerations = []
        while frame := self._motions.poll_for_frame():
            sample = frame.as_motion_frame().get_motion_data()
            accelerations.append((sample.x, sample.y, sample.z))
        self._up = up_from(accelerations) or self._up
        return self._up

    def _stop(self) -> None:
        while self._started:
            sensor = self._started.pop()
            for step in (sensor.stop, sensor.close):
                with suppress(RuntimeError):  # an unplugged camera refuses
                    step()

    def _start(self, sensor: Any, profile: Any, queue: Any) -> None:
        if sensor.supports(clock := self._sdk.option.global_time_enabled) and not sensor.is_option_read_only(
            clock
        ):
            sensor.set_option(clock, 0)  # that clock follows the host's, and may step back
        sensor.open(profile)
        self._started.append(sensor)
        try:
            sensor.start(queue=queue)  # by position it is taken for a callback, which holds the GIL
        except RuntimeError:
            self._started.pop().close()
            raise


def _distance_from_best(profile: Any) -> tuple[int, int, int]:
    return abs(profile.fps() - _FPS), abs(profile.width() - _BEST_WIDTH), -profile.height()


def _lens_of(found: Any) -> Lens:
    k1, k2, p1, p2, k3 = found.coeffs
    if any(found.coeffs) and found.model != load_sdk().distortion.brown_conrady:
        raise RuntimeError(f"its depth has a lens model that BodyPrint lacks: {found.model.name}")
    pinhole = found.width, found.height, found.fx, found.fy, found.ppx, found.ppy
    try:
        return Lens(*pinhole, (k1, k2, k3, 0.0, 0.0, 0.0), (p1, p2))
    except ValueError as error:
        raise RuntimeError(f"its lens is invalid: {error}") from error
