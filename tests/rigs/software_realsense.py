"""A camera inside the real RealSense SDK: a `software_device` that is fed simulated frames."""

import time
from collections.abc import Iterable
from itertools import count
from threading import Event, Thread
from types import SimpleNamespace

import numpy as np
import pyrealsense2 as rs

from capture.frame import DepthFrame
from capture.lens import Lens


class SoftwareCamera:
    def __init__(self, lens: Lens, serial: str = "817", unit_m: float = 0.001, has_imu: bool = False) -> None:
        self.device, self._unit_m, self._numbers = rs.software_device(), unit_m, count(1)
        self.device.register_info(rs.camera_info.serial_number, serial)
        self.sensor = self.device.add_sensor("Stereo Module")
        self.sensor.add_read_only_option(rs.option.depth_units, unit_m)
        intrinsics = _with(rs.intrinsics(), width=lens.width, height=lens.height, fx=lens.fx, fy=lens.fy)
        _with(intrinsics, ppx=lens.cx, ppy=lens.cy, model=rs.distortion.brown_conrady, coeffs=[0.0] * 5)
        stream = _with(
            rs.video_stream(), type=rs.stream.depth, index=0, uid=0, width=lens.width, height=lens.height
        )
        self.profile = self.sensor.add_video_stream(
            _with(stream, fps=30, bpp=2, fmt=rs.format.z16, intrinsics=intrinsics)
        )
        self._imu = self.device.add_sensor("Motion Module") if has_imu else None
        if self._imu:
            motion = _with(
                rs.motion_stream(), type=rs.stream.accel, index=0, uid=1, fps=100, fmt=rs.format.motion_xyz32f
            )
            self._accelerometer = self._imu.add_motion_stream(motion)
        # The SDK's own context does not list software devices, and would look for real ones.
        self.context = SimpleNamespace(query_devices=lambda: [self.device])

    def push(self, frame: DepthFrame) -> None:
        number = next(self._numbers)
        stamp = {
            "timestamp": 1000 * frame.time_s + 5000,
            "domain": rs.timestamp_domain.hardware_clock,
            "frame_number": number,
        }
        if self._imu and frame.up:
            reaction = _with(rs.vector(), **dict(zip("xyz", 9.81 * np.array(frame.up), strict=True)))
            profile = self._accelerometer.as_motion_stream_profile()
            self._imu.on_motion_frame(
                _with(rs.software_motion_frame(), data=reaction, profile=profile, **stamp)
            )
        pixels = np.minimum(frame.depth_mm * (0.001 / self._unit_m), 65535).round().astype(np.uint16)
        image = _with(
            rs.software_video_frame(), bpp=2, stride=2 * frame.lens.width, depth_units=self._unit_m, **stamp
        )
        self.sensor.on_video_frame(
            _with(image, profile=self.profile.as_video_stream_profile(), pixels=pixels)
        )

    def stream(self, frames: Iterable[DepthFrame], interval_s: float = 0.03) -> Event:
        """Pushes in the background, while the camera is open, until the result is set."""
        stop = Event()

        def feed() -> None:
            for frame in frames:
                while not (stop.is_set() or self.sensor.get_active_streams()):
                    time.sleep(0.005)
                if stop.wait(interval_s):
                    return
                self.push(frame)

        Thread(target=feed, daemon=True).start()
        return stop

    def record(self, path: str, frames: Iterable[DepthFrame]) -> None:
        recorder = rs.recorder(path, self.device)
        [sensor, *_] = recorder.query_sensors()
        sensor.open(self.profile)
        sensor.start(rs.frame_queue(1))
        for frame in frames:
            self.push(frame)
            time.sleep(0.02)
        time.sleep(0.2)
        sensor.stop()
        sensor.close()


def _with(thing, **fields):
    for name, value in fields.items():
        setattr(thing, name, value)
    return thing
