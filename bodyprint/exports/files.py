"""Writing an export, which shows a person's body and so is private to its owner."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from capture.storage.files import write_atomically, writing


def write_export(path: Path, data: bytes) -> None:
    with writing(path):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(path, data)


def write_json(path: Path, record: Mapping[str, object]) -> None:
    write_export(path, msgspec.json.encode(record) + b"\n")
