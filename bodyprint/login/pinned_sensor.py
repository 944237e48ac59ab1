"""Which sensor login trusts: the one in the config, or else the first that it ever opened on USB."""

import logging
from pathlib import Path

from bodyprint.config import SensorTable
from capture.errors import InputError
from capture.sensors import usb
from capture.sensors.stream import SensorStream
from capture.storage.files import write_atomically

_log = logging.getLogger("bodyprint")


def trusted_stream(settings: SensorTable, pin: Path) -> SensorStream:
    kind, _, serial = _pinned(pin).partition(":")
    if kind not in usb.KINDS or settings.kind not in ("", kind) or settings.serial not in ("", serial):
        kind, serial = settings.kind or usb.default_kind(), settings.serial
    return SensorStream(kind, serial or None, settings.depth_mode, usb_only=not settings.serial)


def remember(sensor: str, pin: Path) -> None:
    try:
        if _pinned(pin) != sensor:
            pin.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(pin, sensor.encode())
    except (InputError, OSError) as error:
        _log.warning("Cannot remember the sensor: %s", error)


def _pinned(pin: Path) -> str:
    return pin.read_text(errors="replace").strip() if pin.is_file() else ""
