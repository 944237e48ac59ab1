"""CURVE keys. A key file holds the secret half, from which the public one follows."""

import os
from pathlib import Path

import zmq
from zmq.utils import z85

from capture.errors import InputError

_LONGEST_FILE = 200


def make_key(path: Path) -> None:
    """Never replaces a key."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(as_text(zmq.curve_keypair()[1]).encode() + b"\n")
    except OSError as error:
        raise InputError(f"cannot write the key {path}: {error.strerror}") from error


def read_key(path: Path) -> tuple[bytes, bytes]:
    """The public and the secret key, as ZeroMQ takes them."""
    try:
        with path.open("rb") as file:
            if os.name == "posix" and os.fstat(file.fileno()).st_mode & 0o077:
                raise InputError(f"other users can read the key {path}. Run `chmod 600` on it.")
            secret = from_text(file.read(_LONGEST_FILE).decode("utf-8-sig"))
    except OSError as error:
        raise InputError(
            f"cannot read the key {path}: {error.strerror}. `bodyprint key` makes one."
        ) from error
    except ValueError as error:
        raise InputError(
            f"{path} is not a key file. `bodyprint key` makes one, but replaces no file."
        ) from error
    return zmq.curve_public(secret), secret


def as_text(key: bytes) -> str:
    """Hexadecimal, which unlike ZeroMQ's own Z85 survives a shell and a config file."""
    return z85.decode(key).hex()


def from_text(text: str) -> bytes:
    key = bytes.fromhex(text)
    if len(key) != 32:
        raise ValueError("a key has 64 hexadecimal digits")
    return z85.encode(key)
