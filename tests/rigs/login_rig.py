"""A workstation in a private folder, for tests and benchmarks: real PAM, and the real service in a thread.

Two things are fake: the sensor's driver, and logind's word that the caller is local. They are put in from
here, because the product has no way to take them.
"""

import json
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread
from types import SimpleNamespace
from typing import Any, Protocol
from unittest import mock

import numpy as np

from bodyprint.login import callers
from bodyprint.login.check.attempt import START_AGAIN, STEP_BACK
from bodyprint.login.check.gestures import GESTURES
from bodyprint.login.layout import Layout
from bodyprint.login.service import Service
from capture.frame import DepthFrame
from capture.lens import Lens
from training.simulator.room import FRAME_RATE
from training.simulator.sensors import AZURE_BINNED

# Accounts that every Debian has, each with a group of its own, so that none has to be made.
ADA, BO, OUTSIDER = "daemon", "bin", "sys"
PASSWORD = "correct horse"
PATIENCE_S = 300  # a first start compiles
_CROPS = {640: (1024, 192, 180), 320: (512, 96, 90)}  # by the image's width


class Footage(Protocol):
    def hear(self, gesture: str | None, time_s: float) -> None: ...
    def frame(self, index: int) -> DepthFrame: ...


def gesture_in(prompt: str) -> str | None:
    """Which gesture a prompt asks for, if any."""
    return next((name for name, each in GESTURES.items() if each.prompt.lower() in prompt.lower()), None)


class FakeKinect:
    """Stands in for the pyk4a module and its one device. `scene` starts at the next prompt to step back.

    Its clock moves only as frames are taken, so load changes nothing, unless it is `real_time`.
    """

    class K4AException(Exception):
        pass

    class K4ATimeoutException(K4AException):
        pass

    Config, ColorResolution, serial = dict, SimpleNamespace(OFF=0), "000123"

    def __init__(self, lens: Lens = AZURE_BINNED, real_time: bool = False) -> None:
        self.DepthMode = self.FPS = defaultdict[str, int](int)
        self.plugged_in, self.opened, self.is_running = True, False, False
        self.next_scene: Footage | None = None
        self.scene: Footage | None = None
        self.spoken: list[str] = []
        self.index, self.scene_began = 0, 0.0
        self._lens, self._real_time, self._clock_s = lens, real_time, 0.0

    def hear(self, text: str) -> None:
        self.spoken.append(text)
        if text.startswith(STEP_BACK) and self.next_scene:
            self.scene, self.next_scene, self.index = self.next_scene, None, 0
            self.scene_began, self._clock_s = time.monotonic(), self._clock_s + 1  # a cut ends every track
        elif self.scene and ((gesture := gesture_in(text)) or text.startswith(START_AGAIN)):
            self.scene.hear(gesture, self.index / FRAME_RATE)

    def connected_device_count(self) -> int:
        return int(self.plugged_in)

    def PyK4A(self, *_: object, **__: object) -> FakeKinect:
        return self

    def open(self) -> None:
        self.opened = True

    def start(self) -> None:
        self.is_running = True

    def stop(self) -> None:
        self.is_running = False

    def close(self) -> None:
        self.opened = False

    @property
    def calibration_raw(self) -> str:
        lens, (side, left, top) = self._lens, _CROPS[self._lens.width]
        pinhole = [lens.cx + left + 0.5, lens.cy + top + 0.5, lens.fx, lens.fy]
        parameters = [*(each / side for each in pinhole), *lens.radial, 0, 0, *reversed(lens.tangential)]
        intrinsics = {"ModelType": "BrownConrady", "ModelParameters": parameters}
        return json.dumps(
            {"CalibrationInformation": {"Cameras": [{"Location": "D0", "Intrinsics": intrinsics}]}}
        )

    def get_imu_sample(self, timeout_ms: int) -> None:
        raise self.K4ATimeoutException

    def get_capture(self, timeout_ms: int) -> Any:
        if not self.plugged_in:
            raise self.K4AException
        if not timeout_ms:
            raise self.K4ATimeoutException
        scene, step = self.scene, 3
        if scene is None:
            time.sleep(0.02)
        elif self._real_time:
            time.sleep(max(0, self.scene_began + (self.index + 1) / FRAME_RATE - time.monotonic()))
            step = max(1, int((time.monotonic() - self.scene_began) * FRAME_RATE) - self.index)
        self.index, self._clock_s = self.index + step, self._clock_s + step / FRAME_RATE
        nothing = np.zeros((self._lens.height, self._lens.width), np.uint16)
        depth = scene.frame(self.index).depth_mm if scene else nothing
        return SimpleNamespace(depth=depth, depth_timestamp_usec=self._clock_s * 1e6)


def make_machine(root: Path, accounts: list[str], services: list[str], settings: str = "") -> Layout:
    """PAM files laid out as Debian's are, with pam_wrapper's password module for pam_unix.

    Includes are absolute, because PAM looks for any other in /etc/pam.d even under pam_wrapper.
    """
    layout, passwords = Layout(root), root / "passwords"
    layout.pam.mkdir(parents=True)
    layout.config.parent.mkdir()
    layout.config.write_text(settings)
    module = next(Path("/usr/lib").glob("*/pam_wrapper/pam_matrix.so"))
    passwords.write_text("".join(f"{account}:{PASSWORD}:any\n" for account in accounts))
    (layout.pam / "common-auth").write_text(
        f"auth [success=1 default=ignore] {module} passdb={passwords}\n"
        "auth requisite pam_deny.so\nauth required pam_permit.so\n"
    )
    (layout.pam / "other").write_text("auth required pam_deny.so\n")
    for service in services:
        (layout.pam / service).write_text(f"#%PAM-1.0\n@include {layout.pam}/common-auth\n")
    return layout


def pamtester(
    layout: Layout, service: str, account: str, password: str = PASSWORD, *options: str
) -> subprocess.CompletedProcess[str]:
    environment = {"LD_PRELOAD": "libpam_wrapper.so", "PAM_WRAPPER": "1"}
    return subprocess.run(
        ["/usr/bin/pamtester", *options, service, account, "authenticate", "setcred"],
        input=f"{password}\n",
        env={**environment, "PAM_WRAPPER_SERVICE_DIR": str(layout.pam)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=PATIENCE_S,
    )


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.01)


@contextmanager
def serving(layout: Layout, kinect: FakeKinect) -> Iterator[Service]:
    sys.modules["pyk4a"] = kinect  # type: ignore[assignment]
    service, stop = Service(layout), Event()
    thread, speaker = Thread(target=service.run, args=(stop,), daemon=True), service.authenticator.speaker
    speak = speaker.say

    def say(text: str) -> None:
        kinect.hear(text)
        speak(text)

    with mock.patch.object(speaker, "say", say), mock.patch.object(callers, "is_local", lambda caller: True):
        thread.start()
        try:
            wait_until(
                lambda: service.authenticator.sensor_session.trouble != "starting" or not thread.is_alive()
            )
            yield service
        finally:
            stop.set()
            thread.join()
            sys.modules.pop("pyk4a", None)
