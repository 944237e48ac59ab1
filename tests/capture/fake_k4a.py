"""A strict stand-in for pyk4a's C module. What would crash or hang the real one is a `Misuse`."""

import json
from collections import deque
from dataclasses import dataclass, field

import numpy as np

OK, FAILED, TIMEOUT = 0, 1, 2
SIZES = {1: (288, 320), 2: (576, 640), 3: (512, 512), 4: (1024, 1024)}
WFOV_UNBINNED, FPS_30 = 4, 2
UP = (0.0, -0.96, -0.28)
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

    def _require(self, condition, rule):
        if not condition:
            self.misuses.append(rule)  # recorded too, since a finaliser would hide the exception
            raise Misuse(rule)

    def _open(self, handle):
        self._require(
            handle is not None and handle.sensor.handle is handle, "segfault: the device is not open"
        )
        return handle

    def device_get_installed_count(self):
        for sensor in self.sensors:
            sensor.absent = max(0, sensor.absent - 1)
        return sum(not sensor.absent for sensor in self.sensors)

    def device_open(self, index, thread_safe):
        present = [sensor for sensor in self.sensors if not sensor.absent]
        if index >= len(present) or present[index].held_elsewhere or present[index].handle:
            return FAILED, None
        present[index].handle = Handle(present[index], present[index].clock_start_us)
        return OK, present[index].handle

    def device_close(self, handle, thread_safe):
        self._open(handle).sensor.handle = None
        return OK

    def device_start_cameras(
        self, handle, thread_safe, colour_format, colour, mode, fps, only_synchronised, *rest
    ):
        sensor = self._open(handle).sensor
        self._require(colour == 0, "the colour camera was switched on")
        is_valid = colour_format <= 3 and not only_synchronised and (mode, fps) != (WFOV_UNBINNED, FPS_30)
        if not is_valid or handle.mode or sensor.starts_that_fail:
            sensor.starts_that_fail = max(0, sensor.starts_that_fail - 1)
            return FAILED
        handle.mode, handle.period_us = mode, (200_000, 66_667, 33_333)[fps]
        return OK

    def device_start_imu(self, handle, thread_safe):
        self._open(handle).imu_on = bool(handle.mode)
        return OK if handle.mode else FAILED

    def device_stop_imu(self, handle, thread_safe):
        self._open(handle).imu_on = False
        return FAILED if handle.fault == "unplug" else OK

    def device_stop_cameras(self, handle, thread_safe):
        self._open(handle).mode = None
        return OK

    def device_get_serialnum(self, handle, thread_safe):
        return self._open(handle).sensor.serial

    def device_get_raw_calibration(self, handle, thread_safe):
        return self._open(handle).sensor.calibration

    def device_get_calibration(self, handle, thread_safe, mode, colour):
        return OK, self._open(handle)

    def device_get_capture(self, handle, thread_safe, timeout_ms):
        sensor = self._open(handle).sensor
        self._require(timeout_ms >= 0 and not thread_safe, "hang: a wait for ever, or with the GIL held")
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
        handle, number, time_us = capture
        return (None if number is None else np.full(SIZES[handle.mode], 1000 + number, np.uint16)), time_us, 0

    def device_get_imu_sample(self, handle, thread_safe, timeout_ms):
        self._require(timeout_ms >= 0, "hang: a wait for ever")
        if not self._open(handle).imu_on or handle.fault == "unplug":
            return FAILED, None
        if not handle.imu_samples:
            return TIMEOUT, None
        handle.imu_samples -= 1
        acceleration = tuple(9.81 * np.reshape(_TO_ACCELEROMETER, (3, 3)) @ UP)
        times = {"acc_timestamp": handle.clock_us, "gyro_timestamp": handle.clock_us}
        return OK, {"acc_sample": acceleration, "gyro_sample": (0, 0, 0), "temperature": 30.0, **times}
