"""Writing a file so that a crash leaves the old one or the new one, and never part of either."""

import os
import tempfile
from pathlib import Path

from capture.errors import InputError


def write_atomically(path: Path, data: bytes, mode: int) -> None:
    try:
        descriptor, draft = tempfile.mkstemp(prefix=".bodyprint-", dir=path.parent)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(data)
                file.flush()
                Path(draft).chmod(mode)
                os.fsync(descriptor)
            Path(draft).replace(path)
            _sync(path.parent)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def _sync(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
