"""The private folder of one viewer. It holds the volunteers, so it must not outlast the viewer."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bodyprint.processes.addresses import claim, is_held

_PREFIX = "bodyprint-view-"


@contextmanager
def private_folder() -> Iterator[Path]:
    """The viewer process removes it if this one is killed. If both are, the next viewer does."""
    _remove_abandoned()
    with tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as name:
        folder = Path(name)
        with claim(folder / "owner", "viewer"):
            (folder / "claimed").touch()
            yield folder


def volunteers_path(folder: Path) -> Path:
    return folder / "volunteers.db"


def stored_path(folder: Path, gallery: str | None) -> Path:
    """Without a gallery of the user's, one that is never made."""
    return Path(gallery) if gallery else folder / "nobody.db"


def scene_log_path(folder: Path, run: int) -> Path:
    return folder / f"scenes-{run}"


def _remove_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            is_ours = os.name != "posix" or folder.lstat().st_uid == os.getuid()
            if is_ours and (folder / "claimed").exists() and not is_held(folder / "owner"):
                shutil.rmtree(folder)
