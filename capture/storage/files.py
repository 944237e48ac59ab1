"""Looking for files, and writing them so that a crash leaves the old one or the new one."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from capture.errors import InputError


def exists(path: Path) -> bool:
    """Raises OSError where it cannot tell. `Path.exists` would call a file in a forbidden folder absent."""
    try:
        path.stat()
    except FileNotFoundError:
        return False
    return True


class Draft:
    """A private file beside `target`. It takes that name on `commit`, and is otherwise deleted."""

    def __init__(self, target: Path) -> None:
        descriptor, name = tempfile.mkstemp(prefix=".bodyprint-", dir=target.parent)
        os.close(descriptor)
        self.path, self._target = Path(name), target

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.path.unlink(missing_ok=True)

    def commit(self) -> None:
        _sync(self.path)
        self.path.replace(self._target)
        _sync(self._target.parent)


def write_atomically(path: Path, data: bytes, mode: int = 0o600) -> None:
    with writing(path), Draft(path) as draft:
        draft.path.write_bytes(data)
        draft.path.chmod(mode)
        draft.commit()


@contextmanager
def writing(name: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {name}: {error.strerror}.") from error


def _sync(path: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
