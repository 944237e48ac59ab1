"""The sensor's side of `bodyprint doctor`. No check opens the sensor."""

import ctypes.util
import importlib
import math
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from capture.frame import DepthFrame, level_axes
from capture.kinect import usb

_USB_MEMORY_MB = 32
_OPENGL = (4, 4)
_TALL_PERSON_M = 2.0
_GOOD_RANGE_M = (1.5, 3.2)
_SEE_DOCS = "docs/sensor.md has the commands."


@dataclass(frozen=True)
class Check:
    """`fix` is empty when the check passed."""

    name: str
    ok: bool
    detail: str
    fix: str = ""


def run_checks(root: Path = usb.ROOT) -> list[Check]:
    checks = [check_pyk4a(), check_libk4a()]
    if sys.platform == "linux":
        checks += [check_connected(root), check_udev(root), check_usb_memory(root), check_free(root)]
        checks += [check_display()]
    return checks


def _verdict(name: str, ok: bool, detail: str, fix: str) -> Check:
    return Check(name, ok, detail, "" if ok else fix)


def check_pyk4a() -> Check:
    try:
        importlib.import_module("pyk4a")
    except ImportError as error:
        return Check("pyk4a", False, str(error), "Install libk4a, then BodyPrint with its `kinect` extra.")
    return Check("pyk4a", True, "installed")


def check_libk4a() -> Check:
    library = ctypes.util.find_library("k4a")
    fix = f"Install libk4a1.4 and libk4a1.4-dev, or Orbbec's K4A wrapper for a Femto. {_SEE_DOCS}"
    return _verdict("libk4a", library is not None, library or "not found", fix)


def check_connected(root: Path = usb.ROOT) -> Check:
    count = len(usb.sensor_nodes(root))
    detail = f"{count} camera device(s) on USB" if count else "no Azure Kinect or Orbbec camera on USB"
    return _verdict("sensor", count > 0, detail, "Plug it into a USB 3 port, with its power supply.")


def check_udev(root: Path = usb.ROOT) -> Check:
    """Connected sensors must be open to this user. With none connected, a rule for them must exist."""
    fix = f"Install the sensor's rules in /etc/udev/rules.d, then plug it in again. {_SEE_DOCS}"
    if nodes := usb.sensor_nodes(root):
        refused = [str(node) for node in nodes if not os.access(node, os.R_OK | os.W_OK)]
        detail = f"no access to {', '.join(refused)}" if refused else "this user may open the sensor"
        return _verdict("udev rules", not refused, detail, fix)
    names_a_sensor = re.compile(rf"{usb.MICROSOFT}.*097[a-e]|{usb.ORBBEC}".encode())
    for folder in ("etc", "usr/lib", "lib"):
        for rules in sorted(root.glob(f"{folder}/udev/rules.d/*.rules")):
            if os.access(rules, os.R_OK) and names_a_sensor.search(rules.read_bytes()):
                return Check("udev rules", True, str(rules))
    return Check("udev rules", False, "no rule names an Azure Kinect or an Orbbec camera", fix)


def check_usb_memory(root: Path = usb.ROOT) -> Check:
    setting = root / "sys/module/usbcore/parameters/usbfs_memory_mb"
    if not os.access(setting, os.R_OK):
        fix = "Run on the machine that the sensor is plugged into, or pass USB through to this one."
        return Check("USB memory", False, "the kernel shows no USB support", fix)
    megabytes = int(setting.read_text())
    fix = f"Run: echo 64 | sudo tee {setting}   (to keep it, boot with usbcore.usbfs_memory_mb=64)"
    detail = f"usbfs_memory_mb is {megabytes or 'unlimited'}"
    return _verdict("USB memory", megabytes == 0 or megabytes >= _USB_MEMORY_MB, detail, fix)


def check_free(root: Path = usb.ROOT) -> Check:
    holders = usb.sensor_holders(root)
    detail = f"held by {', '.join(holders)}" if holders else "none of this user's programs holds it"
    return _verdict("sensor free", not holders, detail, "Stop that program; only one can open a sensor.")


def check_display() -> Check:
    """The depth engine runs on the GPU, and needs an X display even though it draws nothing."""
    name = "display and OpenGL"
    if not os.environ.get("DISPLAY"):
        fix = "Log in to a desktop session. Over ssh or in a service, set DISPLAY=:0 and XAUTHORITY."
        return Check(name, False, "DISPLAY is not set, so the depth engine will fail with error 204", fix)
    if not shutil.which("glxinfo"):
        return Check(
            name, False, "glxinfo is missing, so OpenGL is unchecked", "Run: sudo apt install mesa-utils"
        )
    try:
        report = subprocess.run(["glxinfo", "-B"], capture_output=True, text=True, timeout=10).stdout
    except subprocess.TimeoutExpired:
        report = ""
    versions = re.findall(r"OpenGL (?:core profile )?version string: (\d+)\.(\d+)", report)
    if not versions:
        return Check(
            name, False, "the display gives no OpenGL", "Point DISPLAY and XAUTHORITY at a local desktop."
        )
    major, minor = max((int(major), int(minor)) for major, minor in versions)
    fix = "Install a graphics driver with OpenGL 4.4 or later."
    return _verdict(name, (major, minor) >= _OPENGL, f"OpenGL {major}.{minor}", fix)


def placement(frame: DepthFrame) -> Check:
    """Whether there is a good distance at which the sensor would see a tall person from head to feet."""
    from capture.segmenter import Segmenter

    segmenter = Segmenter()
    segmenter.step(frame)
    if (floor := segmenter.floor) is None:
        fix = "Put the sensor 0.8 to 1.5 m up, tilt it down until it sees the floor, and clear the floor."
        return Check("placement", False, "no floor is in view", fix)
    column = frame.lens.rays()[:, int(np.clip(frame.lens.cx, 0, frame.lens.width - 1))]
    column = column[~np.isnan(column[:, 0])]
    _, rise, ahead = level_axes(floor.up) @ np.column_stack([column, np.ones(len(column))]).T
    slopes = rise[ahead > 0] / ahead[ahead > 0]
    headroom = _TALL_PERSON_M - floor.sensor_height
    feet_from, _ = _distances_seen(-floor.sensor_height, slopes.min(), slopes.max())
    head_from, head_until = _distances_seen(headroom, slopes.min(), slopes.max())
    nearest = max(feet_from, head_from, _GOOD_RANGE_M[0])
    tilt = math.degrees(math.asin(-floor.up[2]))
    stance = f"{floor.sensor_height:.2f} m up, tilted {abs(tilt):.0f} degrees {'down' if tilt > 0 else 'up'}"
    if nearest < min(head_until, _GOOD_RANGE_M[1]):
        return Check("placement", True, f"{stance}; sees head and feet from {nearest:.1f} m away")
    part, way = ("feet", "down") if feet_from > head_from and head_until == math.inf else ("head", "up")
    detail = f"{stance}; cuts off a tall person's {part} within {_GOOD_RANGE_M[1]} m"
    return Check(
        "placement", False, detail, f"Tilt the sensor {way}, and keep it 0.8 to 1.5 m above the floor."
    )


def _distances_seen(rise: float, lowest_slope: float, highest_slope: float) -> tuple[float, float]:
    """From and until what distance a point `rise` above the sensor lies between the two slopes."""
    steep, shallow = (highest_slope, lowest_slope) if rise > 0 else (-lowest_slope, -highest_slope)
    return abs(rise) / steep if steep > 0 else math.inf, abs(rise) / shallow if shallow > 0 else math.inf
