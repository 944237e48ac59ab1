"""Where the sockets are, and who holds them. They live only in folders that other users cannot enter."""

import errno
import getpass
import os
import re
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import zmq
from filelock import FileLock, Timeout

from bodyprint.errors import ProcessError
from capture.errors import InputError

_CLAIM_PATIENCE_S = 0.3  # `is_held` takes the lock for an instant


def endpoint(socket: Path) -> str:
    if 0 < zmq.IPC_PATH_MAX_LEN < len(os.fsencode(socket)):
        raise InputError(f"The socket path {socket} is too long. Set TMPDIR to a shorter folder.")
    return f"ipc://{socket}"


def channel_prefix(channel: str) -> Path:
    """How processes that are started apart find each other. Each socket's name is this, with a suffix."""
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,24}", channel):
        raise InputError("A channel's name has 1 to 24 letters, digits, hyphens or underscores.")
    return _made(_user_folder()) / channel


def sensor_socket(sensor: str) -> Path:
    """For a sensor that is named with its serial number."""
    return _made(_user_folder()) / f"{sensor.replace(':', '.')}.frames"


def shared_socket(sensor: str) -> Path | None:
    """Where a running capture shares the frames of `KIND:SERIAL`, or of any such sensor for plain `KIND`."""
    kind, _, serial = sensor.partition(":")
    for socket in sorted(_user_folder().glob(f"{kind}.*.frames")):
        if serial in ("", socket.stem.partition(".")[2]) and is_held(socket):
            return socket
    return None


@contextmanager
def claim(socket: Path, owner: str) -> Iterator[None]:
    """The sole right to bind a path: ZeroMQ itself would let a second process take it over in silence."""
    if socket.exists() and not socket.is_socket():  # binding or leaving would delete it
        raise FileExistsError(errno.EEXIST, "a file or folder of that name is in the way", str(socket))
    try:
        lock = FileLock(_lock_path(socket), mode=0o600).acquire(_CLAIM_PATIENCE_S)
    except Timeout:
        raise ProcessError(f"Another {owner} is already running on {socket}. Stop it first.") from None
    with lock:
        try:
            yield
        finally:
            socket.unlink(missing_ok=True)
            _lock_path(socket).unlink(missing_ok=True)


def is_held(socket: Path) -> bool:
    if not _lock_path(socket).exists():
        return False
    try:
        with FileLock(_lock_path(socket), mode=0o600).acquire(timeout=0):
            return False
    except Timeout:
        return True


def _lock_path(socket: Path) -> Path:
    return socket.with_name(f"{socket.name}.lock")


def _user_folder() -> Path:
    user = os.getuid() if os.name == "posix" else getpass.getuser()
    folder = Path(tempfile.gettempdir()) / f"bodyprint-user-{user}"
    if os.name == "posix" and os.path.lexists(folder):
        found = folder.lstat()
        if found.st_uid != user or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o077:
            raise ProcessError(f"{folder} is not a private folder of yours. Remove it, or set TMPDIR.")
    return folder


def _made(folder: Path) -> Path:
    folder.mkdir(mode=0o700, exist_ok=True)
    return _user_folder()  # checked again: somebody else may have made it meanwhile
