"""What Linux says about the cameras on the USB bus. Other systems show none."""

import os
from contextlib import suppress
from pathlib import Path

ROOT = Path("/")
KINDS = ("kinect", "realsense")  # a Femto is of the first
MICROSOFT, ORBBEC, INTEL, REALSENSE = "045e", "2bc5", "8086", "38e5"
_KINECT_CAMERAS = ("097c", "097d")  # depth and colour; its hubs and microphones are never opened


def default_kind() -> str:
    return next((kind for kind in KINDS if devices(kind)), KINDS[0])


def devices(kind: str, root: Path | None = None) -> list[Path]:
    """Their folders in sysfs."""
    return [each for each in sorted((root or ROOT).glob("sys/bus/usb/devices/*")) if _kind_of(each) == kind]


def attribute(device: Path, name: str) -> str:
    try:
        return (device / name).read_text(errors="replace").strip()
    except OSError:  # interfaces have no ids, and a device can go while we look
        return ""


def serial_numbers(kind: str) -> list[str]:
    return [attribute(each, "serial") for each in devices(kind)]


def sensor_nodes(kind: str, root: Path | None = None) -> list[Path]:
    """Their device files. A Femto Mega and a RealSense stream through V4L2."""
    nodes, root = [], root or ROOT
    for device in devices(kind, root):
        nodes.append(
            root / f"dev/bus/usb/{attribute(device, 'busnum'):0>3}/{attribute(device, 'devnum'):0>3}"
        )
        if attribute(device, "idVendor") != MICROSOFT:
            nodes += [root / "dev" / each.name for each in sorted(device.glob("*/video4linux/video*"))]
    return nodes


def sensor_holders(kind: str, root: Path | None = None) -> list[str]:
    """The other processes that have a sensor open, as far as this user may see them."""
    nodes, holders = set(sensor_nodes(kind, root)), []
    for process in sorted((root or ROOT).glob("proc/[0-9]*")) if nodes else []:
        with suppress(OSError):
            is_holder = any(descriptor.readlink() in nodes for descriptor in (process / "fd").iterdir())
            if is_holder and int(process.name) != os.getpid():
                holders.append(f"{(process / 'comm').read_text().strip()} (pid {process.name})")
    return holders


def _kind_of(device: Path) -> str | None:
    vendor = attribute(device, "idVendor")
    if vendor == ORBBEC or (vendor == MICROSOFT and attribute(device, "idProduct") in _KINECT_CAMERAS):
        return "kinect"
    return (
        "realsense" if vendor in (INTEL, REALSENSE) and "RealSense" in attribute(device, "product") else None
    )
