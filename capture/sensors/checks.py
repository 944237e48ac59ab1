"""The sensor's side of `bodyprint doctor`. No check opens the sensor."""

import ctypes.util
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from capture.errors import SensorError
from capture.sensors import kinect, realsense, usb

_USB_MEMORY_MB = 16  # for each sensor; the kernel's default
_USB_3_MBIT = 5000
_OPENGL = (4, 4)
_SEE_DOCS = "docs/camera.md has the commands."
_NAMES = {"kinect": "Azure Kinect or Orbbec camera", "realsense": "RealSense"}


@dataclass(frozen=True)
class Check:
    """`fix` is empty when the check passed."""

    name: str
    ok: bool
    detail: str
    fix: str = ""


def run_checks(kind: str, root: Path | None = None) -> list[Check]:
    """USB is checked only for a sensor that is on it: some are on Ethernet."""
    sdk, count = check_sdk(kind)
    checks = [sdk, check_libk4a()] if kind == "kinect" else [sdk]
    checks.append(check_connected(kind, count, root))
    if usb.devices(kind, root):
        checks += [check_udev(kind, root), check_usb_speed(kind, root), check_free(kind, root)]
        checks += [check_usb_memory(root)] if kind == "kinect" else []
    if sys.platform == "linux" and kind == "kinect" and (usb.devices(kind, root) or not count):
        checks.append(check_display())
    return checks


def _verdict(name: str, ok: bool, detail: str, fix: str) -> Check:
    return Check(name, ok, detail, "" if ok else fix)


def check_sdk(kind: str) -> tuple[Check, int]:
    """With the number of sensors that it finds."""
    name, fix = ("pyk4a", kinect.INSTALL_FIX) if kind == "kinect" else ("pyrealsense2", realsense.INSTALL_FIX)
    try:
        if kind == "kinect":
            return Check(name, True, "installed"), kinect.load_pyk4a().connected_device_count()
        return Check(name, True, "installed"), len(realsense.cameras(realsense.new_context(network=True)))
    except (SensorError, RuntimeError) as error:
        return Check(name, False, str(error.__cause__ or error), fix), 0


def check_libk4a() -> Check:
    library = ctypes.util.find_library("k4a")
    fix = f"Install libk4a1.4 and libk4a1.4-dev, or Orbbec's K4A wrapper for a Femto. {_SEE_DOCS}"
    return _verdict("libk4a", library is not None, library or "not found", fix)


def check_connected(kind: str, found_by_sdk: int, root: Path | None = None) -> Check:
    if count := len(usb.devices(kind, root)):
        return Check("sensor", True, f"{count} camera device(s) on USB")
    if found_by_sdk:
        return Check("sensor", True, f"the SDK finds {found_by_sdk} camera(s), not on USB")
    fix = "Plug it into a USB 3 port, with its power supply if it has one."
    if others := [other for other in usb.KINDS if usb.devices(other, root)]:
        fix = f"Give `{others[0]}` as the source: one is connected."
    return Check("sensor", False, f"no {_NAMES[kind]} is connected", fix)


def check_udev(kind: str, root: Path | None = None) -> Check:
    fix = f"Install the sensor's rules in /etc/udev/rules.d, then plug it in again. {_SEE_DOCS}"
    refused = [str(node) for node in usb.sensor_nodes(kind, root) if not os.access(node, os.R_OK | os.W_OK)]
    detail = f"no access to {', '.join(refused)}" if refused else "this user may open the sensor"
    return _verdict("udev rules", not refused, detail, fix)


def check_usb_speed(kind: str, root: Path | None = None) -> Check:
    mbit = max(float(usb.attribute(each, "speed") or _USB_3_MBIT) for each in usb.devices(kind, root))
    return _verdict(
        "USB speed", mbit >= _USB_3_MBIT, f"{mbit:g} Mbit/s", "Use a USB 3 port and cable, with no hub."
    )


def check_usb_memory(root: Path | None = None) -> Check:
    setting = (root or usb.ROOT) / "sys/module/usbcore/parameters/usbfs_memory_mb"
    megabytes = int(usb.attribute(setting.parent, setting.name) or _USB_MEMORY_MB)
    sensors = [each for each in usb.devices("kinect", root) if usb.attribute(each, "idProduct") != "097d"]
    needed = _USB_MEMORY_MB * max(1, len(sensors))
    fix = (
        f"Run: echo {needed} | sudo tee {setting}   (to keep it, boot with usbcore.usbfs_memory_mb={needed})"
    )
    detail = f"usbfs_memory_mb is {megabytes or 'unlimited'}"
    return _verdict("USB memory", megabytes == 0 or megabytes >= needed, detail, fix)


def check_free(kind: str, root: Path | None = None) -> Check:
    holders = usb.sensor_holders(kind, root)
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
