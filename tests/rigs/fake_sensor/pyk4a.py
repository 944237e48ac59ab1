"""Stands in for the hardware: one narrow-view sensor that loops the recording named in the file $SCENE."""

import json
import os
import time
from collections import defaultdict
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from filelock import FileLock, Timeout

from bodyprint.processes import watchdog
from capture.sources import open_source

SCENE = Path(os.environ["SCENE"])
FRAME_S = 1 / float(os.environ.get("SCENE_FPS", 20))

Config = dict
ColorResolution = SimpleNamespace(OFF=0)
DepthMode = FPS = defaultdict(int)


class K4AException(Exception):
    pass


class K4ATimeoutException(K4AException):
    pass


def connected_device_count():
    return 1


def scene():
    while not (recording := SCENE.read_text()):  # it is being rewritten
        time.sleep(0.001)
    return frames_of(recording)


@cache
def frames_of(recording):
    with open_source(recording) as source:
        return list(source)


class PyK4A:
    serial = "000123"

    def __init__(self, config, device_id, thread_safe):
        self.opened = self.is_running = False
        self._lock = FileLock(SCENE.with_suffix(".open"))
        self._number = 0

    def open(self):
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise K4AException from None
        self.opened = True

    def close(self):
        self._lock.release()
        self.opened = False

    def start(self):
        self.is_running = True

    def stop(self):
        SCENE.with_suffix(".stopped").touch()
        self.is_running = False

    @property
    def calibration_raw(self):
        lens = scene()[0].lens
        scale = lens.width // 320
        pixels = lens.cx + 96 * scale + 0.5, lens.cy + 90 * scale + 0.5, lens.fx, lens.fy
        pinhole = [each / (512 * scale) for each in pixels]
        parameters = [*pinhole, *lens.radial, 0, 0, *reversed(lens.tangential)]
        camera = {
            "Location": "D0",
            "Intrinsics": {"ModelType": "BrownConrady", "ModelParameters": parameters},
        }
        return json.dumps({"CalibrationInformation": {"Cameras": [camera]}})

    def get_capture(self, timeout_ms):
        if (hang := SCENE.with_suffix(".hang")).exists():
            hang.unlink()
            watchdog.STUCK_S = 0.5
            time.sleep(1000)
        if timeout_ms:
            time.sleep(max(0, (self._number + 1) * FRAME_S - time.monotonic()))
        number = int(time.monotonic() / FRAME_S)
        if number == self._number:
            raise K4ATimeoutException
        self._number, frames = number, scene()
        depth = frames[number % len(frames)].depth_mm
        return SimpleNamespace(depth=depth, depth_timestamp_usec=number * FRAME_S * 1e6)

    def get_imu_sample(self, timeout_ms):
        raise K4ATimeoutException
