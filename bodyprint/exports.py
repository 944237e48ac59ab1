"""What `fit` and `landmarks` write with --out."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import msgspec

from capture.errors import InputError


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def write_json(path: Path, record: Mapping[str, object]) -> None:
    with writing_to(path):
        path.write_bytes(msgspec.json.encode(record) + b"\n")
