"""A strict stand-in for pyk4a's C module. What would crash or hang the real one is a `Misuse`.

It is libk4a too, for the calls that are made past pyk4a. Handles are real capsules, as pyk4a's are.
"""

import ctypes
import json
import os
from collections import deque
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from capture.sensors.kinect_captures import new_capsule

OK, FAILED, TIMEOUT = 0, 1, 2
SIZES = {1: (288, 320), 2: (576, 640), 3: (512, 512), 4: (1024, 1024)}
WFOV_UNBINNED, FPS_30 = 4, 2
UP = (0.0, -0.96, -0.28)
DEVICE, CAPTURE = b"pyk4a device handle", b"pyk4a capture handle"
_pointer_in = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_void_p), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_TO_ACCELEROMETER = [0, 0, -1, -1, 0, 0, 0, 1, 0]


class Misuse(BaseException):
    """Not an Exception, so that no handler in the product can swallow it."""


def calibration_json(rotation=_TO_ACCELEROMETER):
    parameters = [0.51, 0.515, 0.493, 0.494, 0.55, -0.02, -0.003, 0.89, 0.086, -0.014, 0, 0, -7e-5, 2e-5]
    camera = {
        "Intrinsics": {
            "ModelParameters": parameters,
            "ModelType": "CALIBRATION_LensDistortionModelBrownConrady",
        },
        "Location": "CALIBRATION_CameraLocationD0",
        "MetricRadius": 1.74,
    }
    imu = {"Rt": {"Rotation": rotation}, "SensorType": "CALIBRATION_InertialSensorType_Accelerometer"}
    return json.dumps({"CalibrationInformation": {"Cameras": [camera], "InertialSensors": [imu]}})


@dataclass(eq=False)
class Sensor:
    """`script` says what each wait for a capture meets.

    Its events are "frame", "no depth", "skip", "backlog", "stall", "unplug".
    """

    serial: str
    script: deque = field(default_factory=deque)
    calibration: str = field(default_factory=calibration_json)
    clock_start_us: int = 200_000
    held_elsewhere: bool = False
    is_femto: bool = False  # its wrapper opens without touching the device, and ends no text
    behind_calibration: bytes = b""
    starts_that_fail: int = 0
    absent_for: int = 0  # enumerations after an unplug
    absent: int = 0
    handle: Handle | None = None
    frames: int = 0


@dataclass(eq=False)
class Handle:
    sensor: Sensor
    clock_us: int
    mode: int | None = None
    period_us: int = 33_333
    imu_on: bool = False
    imu_samples: int = 0
    fault: str | None = None
    queue: deque = field(default_factory=lambda: deque(maxlen=7))


class FakeModule:
    def __init__(self):
        self.sensors = []
        self.misuses = []
        self.handles, self.captures, self._numbers = {}, {}, count(1)
        self.__file__ = "k4a_module"

    def _require(self, condition, rule):
        if not condition:
            self.misuses.append(rule)  # recorded too, since a finaliser would hide the exception
            raise Misuse(rule)

    def _open(self, capsule):
        number = (
            capsule.value
            if isinstance(capsule, ctypes.c_void_p)
            else capsule and _pointer_in(capsule, DEVICE)[0]
        )
        handle = self.handles.get(number, [None])[0]
        self._require(handle is not None, "segfault: the device is not open")
        return handle

    def device_get_installed_count(self):
        for sensor in self.sensors:
            sensor.absent = max(0, sensor.absent - 1)
        return sum(not sensor.absent for sensor in self.sensors)

    def device_open(self, index, thread_safe):
        present = [sensor for sensor in self.sensors if not sensor.absent]
        sensor = present[index] if index < len(present) else None
        is_busy = not sensor or sensor.held_elsewhere or sensor.handle
        if is_busy and not (sensor and sensor.is_femto):
            if os.environ.get("K4A_ENABLE_LOG_TO_STDOUT") != "0":
                print("[error] k4a_device_open failed")
            return FAILED, None
        handle, number = Handle(sensor, sensor.clock_start_us), ctypes.c_void_p(next(self._numbers))
        sensor.handle, self.handles[number.value] = sensor.handle if is_busy else handle, (handle, number)
        return OK, new_capsule(ctypes.addressof(number), DEVICE, None)

    def device_close(self, capsule, thread_safe):
        if (handle := self._open(capsule)).sensor.handle is handle:
            handle.sensor.handle = None
        self.handles[_pointer_in(capsule, DEVICE)[0]] = None, self.handles[_pointer_in(capsule, DEVICE)[0]][1]
        return OK

    def device_start_cameras(
        self, handle, thread_safe, colour_format, colour, mode, fps, only_synchronised, *rest
    ):
        sensor = (handle := self._open(handle)).sensor
        self._require(colour == 0, "the colour camera was switched on")
        is_valid = colour_format <= 3 and not only_synchronised and (mode, fps) != (WFOV_UNBINNED, FPS_30)
        if not is_valid or handle.mode or sensor.starts_that_fail:
            sensor.starts_that_fail = max(0, sensor.starts_that_fail - 1)
            return FAILED
        handle.mode, handle.period_us = mode, (200_000, 66_667, 33_333)[fps]
        return OK

    def device_start_imu(self, handle, thread_safe):
        handle = self._open(handle)
        handle.imu_on = bool(handle.mode)
        return OK if handle.mode else FAILED

    def device_stop_imu(self, handle, thread_safe):
        self._open(handle).imu_on = False
        return OK

    def device_stop_cameras(self, handle, thread_safe):
        self._open(handle).mode = None
        return OK

    def device_get_serialnum(self, handle, thread_safe):
        return self._open(handle).sensor.serial

    def device_get_raw_calibration(self, handle, thread_safe):
        sensor = (handle := self._open(handle)).sensor
        return (
            (sensor.calibration.encode() + sensor.behind_calibration).decode()
            if sensor.handle is handle
            else ""
        )

    def device_get_calibration(self, handle, thread_safe, mode, colour):
        return OK, self._open(handle)

    def device_get_capture(self, handle, thread_safe, timeout_ms):
        self._require(False, "leak: pyk4a's own call loses a capture each time")

    def k4a_device_get_capture(self, handle, found, timeout_ms):
        result, capture = self._wait(self._open(handle), timeout_ms)
        if capture:
            found._obj.value = next(self._numbers)
            self.captures[found._obj.value] = capture
        return result

    def k4a_capture_release(self, capture):
        self._require(self.captures.pop(capture.value, None), "segfault: not a capture")

    def _wait(self, handle, timeout_ms):
        sensor = handle.sensor
        self._require(timeout_ms >= 0, "hang: a wait for ever")
        if timeout_ms and not handle.queue and not handle.fault:
            event = sensor.script.popleft() if sensor.script else "frame"
            if event in ("stall", "unplug"):
                handle.fault, sensor.absent = event, sensor.absent_for
            for _ in range({"backlog": 9, "skip": 3, "stall": 0, "unplug": 0}.get(event, 1)):
                sensor.frames += 1
                handle.clock_us += handle.period_us
                handle.imu_samples += 5
                if event != "skip":
                    handle.queue.append(
                        (handle, None if event == "no depth" else sensor.frames, handle.clock_us)
                    )
        if handle.fault == "unplug" or not handle.mode:
            return FAILED, None
        return (OK, handle.queue.popleft()) if handle.queue else (TIMEOUT, None)

    def capture_get_depth_image(self, capture, thread_safe):
        """Every pixel reads 1000 mm plus the frame's number."""
        handle, number, time_us = self.captures[_pointer_in(capture, CAPTURE)[0]]
        return (None if number is None else np.full(SIZES[handle.mode], 1000 + number, np.uint16)), time_us, 0

    def device_get_imu_sample(self, handle, thread_safe, timeout_ms):
        self._require(timeout_ms >= 0, "hang: a wait for ever")
        if not (handle := self._open(handle)).imu_on or handle.fault == "unplug":
            return FAILED, None
        if not handle.imu_samples:
            return TIMEOUT, None
        handle.imu_samples -= 1
        acceleration = tuple(9.81 * np.reshape(_TO_ACCELEROMETER, (3, 3)) @ UP)
        times = {"acc_timestamp": handle.clock_us, "gyro_timestamp": handle.clock_us}
        return OK, {"acc_sample": acceleration, "gyro_sample": (0, 0, 0), "temperature": 30.0, **times}
