"""An Azure Kinect's factory calibration, as a `Lens` and as the direction of gravity."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from capture.errors import InputError
from capture.frame import Vector, up_from
from capture.lens import Lens

_DEFAULT_MAX_RADIUS = 1.7


@dataclass(frozen=True)
class DepthMode:
    """Which part of the sensor, binned to `sensor_side` pixels, a mode reads out."""

    sensor_side: int
    crop: tuple[int, int]
    size: tuple[int, int]
    fps: int


DEFAULT_DEPTH_MODE = "NFOV_UNBINNED"
DEPTH_MODES = {
    "NFOV_UNBINNED": DepthMode(1024, (192, 180), (640, 576), 30),
    "NFOV_2X2BINNED": DepthMode(512, (96, 90), (320, 288), 30),
    "WFOV_2X2BINNED": DepthMode(512, (0, 0), (512, 512), 30),
    "WFOV_UNBINNED": DepthMode(1024, (0, 0), (1024, 1024), 15),
}


class _Intrinsics(msgspec.Struct, rename="pascal"):
    model_parameters: Annotated[list[float], msgspec.Meta(min_length=14)]
    model_type: str


class _Camera(msgspec.Struct, rename="pascal"):
    intrinsics: _Intrinsics
    location: str
    metric_radius: float = 0.0


class _Pose(msgspec.Struct, rename="pascal"):
    rotation: Annotated[list[float], msgspec.Meta(min_length=9, max_length=9)]


class _InertialSensor(msgspec.Struct, rename="pascal"):
    rt: _Pose
    sensor_type: str


class _Information(msgspec.Struct, rename="pascal"):
    cameras: list[_Camera]
    inertial_sensors: list[_InertialSensor] = []


class _Document(msgspec.Struct, rename="pascal"):
    calibration_information: _Information


def depth_mode_named(name: str) -> DepthMode:
    if name.upper() not in DEPTH_MODES:
        raise InputError(f"{name!r} is not a depth mode. Choose one of {', '.join(DEPTH_MODES)}.")
    return DEPTH_MODES[name.upper()]


def _is_rotation(matrix: NDArray[np.float64]) -> bool:
    """A Femto's is all zero."""
    return bool(np.abs(matrix).max() < 2 and np.allclose(matrix @ matrix.T, np.eye(3), atol=0.01))


class Calibration:
    """Parses the JSON that the sensor holds and that k4arecorder attaches to a recording."""

    def __init__(self, text: str | bytes) -> None:
        text = text if isinstance(text, str) else text.decode("utf-8-sig", "replace")
        try:  # a Femto's has no terminator, so whatever lay behind it in memory follows
            document = msgspec.convert(json.JSONDecoder().raw_decode(text.lstrip())[0], _Document)
        except (msgspec.ValidationError, ValueError, RecursionError) as error:
            raise InputError(f"This is not an Azure Kinect calibration: {error}.") from error
        information = document.calibration_information
        cameras = [camera for camera in information.cameras if camera.location.endswith("D0")]
        if not cameras:
            raise InputError("The calibration lists no depth camera (a Location that ends in D0).")
        self._camera = cameras[0]
        self._to_accelerometer = None
        for sensor in information.inertial_sensors:
            rotation = np.reshape(sensor.rt.rotation, (3, 3))
            if sensor.sensor_type.endswith("Accelerometer") and _is_rotation(rotation):
                self._to_accelerometer = rotation

    def lens(self, depth_mode: str = DEFAULT_DEPTH_MODE) -> Lens:
        mode, intrinsics = depth_mode_named(depth_mode), self._camera.intrinsics
        cx, cy, fx, fy, k1, k2, k3, k4, k5, k6, centre_x, centre_y, p2, p1 = intrinsics.model_parameters[:14]
        try:
            return Lens(
                *mode.size,
                fx=fx * mode.sensor_side,
                fy=fy * mode.sensor_side,
                cx=cx * mode.sensor_side - mode.crop[0] - 0.5,
                cy=cy * mode.sensor_side - mode.crop[1] - 0.5,
                radial=(k1, k2, k3, k4, k5, k6),
                tangential=(p1, p2),
                max_radius=self._camera.metric_radius or _DEFAULT_MAX_RADIUS,
                distortion_centre=(centre_x, centre_y),
                cross_factor=1.0 if intrinsics.model_type.endswith("Rational6KT") else 2.0,
            )
        except ValueError as error:
            raise InputError(f"The calibration's depth camera is invalid: {error}.") from error

    def up(self, accelerations: Sequence[Sequence[float]]) -> Vector | None:
        """The up direction in depth-camera axes from accelerometer samples, where they can be trusted."""
        if self._to_accelerometer is None or not accelerations or not np.isfinite(accelerations).all():
            return None
        return up_from(np.array(accelerations) @ self._to_accelerometer)
