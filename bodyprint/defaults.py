"""Defaults that the command line and the API share."""

import os
from pathlib import Path

from capture.sensors.usb import default_kind

LIVE_SOURCE = default_kind()
STRANGER_RATE = 0.001
LOGIN_STRANGER_RATES = (0.0001, 0.001, 0.01)  # those at which benchmarks.login measures
MAX_EXEMPTION_HOURS = 168
TOP_CANDIDATES = 5
VERIFIED_GALLERY_SIZE = 150
LIVE_PATIENCE_S = 30.0
CONFIG_PATH = Path("/etc/bodyprint/config.toml")
MAX_ARCHIVE_BYTES = 512 * 2**20


def gallery_path(chosen: Path | str | None) -> Path:
    import platformdirs

    if chosen is None:
        return platformdirs.user_data_path("bodyprint", appauthor=False) / "gallery.db"
    return Path(os.path.expanduser(chosen))  # noqa: PTH111 (Path's own raises at a name such as ~old.db)


FALSE_MATCH_RATES = (0.01, 0.001)  # at which an evaluation gives one-to-one errors
