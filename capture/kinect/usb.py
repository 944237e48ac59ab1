"""What Linux says about the sensors on the USB bus. Other systems show none."""

import os
from contextlib import suppress
from pathlib import Path

ROOT = Path("/")
MICROSOFT, ORBBEC = "045e", "2bc5"
_KINECT_CAMERAS = ("097c", "097d")  # depth and colour; its hubs and microphones are never opened


def sensor_nodes(root: Path = ROOT) -> list[Path]:
    """The device files of every connected Azure Kinect or Orbbec camera."""
    nodes = []
    for device in sorted(root.glob("sys/bus/usb/devices/*")):
        with suppress(OSError):  # interfaces have no ids, and a device can go while we look
            vendor, product, bus, number = (
                (device / name).read_text().strip() for name in ("idVendor", "idProduct", "busnum", "devnum")
            )
            if vendor == ORBBEC or (vendor == MICROSOFT and product in _KINECT_CAMERAS):
                nodes.append(root / f"dev/bus/usb/{int(bus):03}/{int(number):03}")
    return nodes


def sensor_holders(root: Path = ROOT) -> list[str]:
    """The other processes that have a sensor open, as far as this user may see them."""
    nodes, holders = set(sensor_nodes(root)), []
    for process in sorted(root.glob("proc/[0-9]*")) if nodes else []:
        with suppress(OSError):
            is_holder = any(descriptor.readlink() in nodes for descriptor in (process / "fd").iterdir())
            if is_holder and int(process.name) != os.getpid():
                holders.append(f"{(process / 'comm').read_text().strip()} (pid {process.name})")
    return holders
