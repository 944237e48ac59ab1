"""Rows of results as a CSV or a .npz."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bodyprint.errors import encodable
from bodyprint.exports.files import write_export
from capture.errors import InputError


class Table:
    """Of records with the same keys. A value is a scalar, a list of numbers, or a dict of either."""

    def __init__(self) -> None:
        self._columns: dict[str, list[Any]] = {}
        self._names: dict[str, list[str]] = {}

    def add(self, record: Mapping[str, Any]) -> None:
        for key, value in record.items():
            if isinstance(value, dict):
                self._names[key], value = list(value), list(value.values())
            self._columns.setdefault(key, []).append(np.array(value) if isinstance(value, list) else value)

    def write(self, path: Path) -> None:
        """With no rows, it leaves an earlier file alone."""
        if self._columns and path.suffix.lower() == ".csv":
            header = [
                name for key, values in self._columns.items() for name in self._headings(key, values[0])
            ]
            rows = zip(*self._columns.values(), strict=True)
            write_csv(
                path, header, ([cell for value in row for cell in np.ravel(value).tolist()] for row in rows)
            )
        elif self._columns:
            arrays = {key: _as_array(values) for key, values in self._columns.items()}
            write_npz(path, arrays | {f"{key}_names": names for key, names in self._names.items()})

    def _headings(self, key: str, value: Any) -> Iterator[str]:
        if not np.ndim(value):
            yield key
            return
        axes = [".x", ".y", ".z"] if np.ndim(value) == 2 else [""]
        yield from (
            f"{key}.{name}{axis}" for name in self._names.get(key, range(len(value))) for axis in axes
        )


def check_table_path(path: Path, sources: Iterable[str]) -> None:
    if path.suffix.lower() not in (".csv", ".npz") or path.is_dir():
        raise InputError(f"{path}: a table is a .csv or a .npz file. For JSON Lines, use --json.")
    if any(Path(source).resolve() == path.resolve() for source in sources):
        raise InputError(f"{path} is one of the sources. Choose another name for the table.")


def write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    with io.StringIO(newline="") as file:
        csv.writer(file).writerows(map(_as_cell, row) for row in (header, *rows))
        write_export(path, file.getvalue().encode("utf-8-sig"))


def write_npz(path: Path, arrays: Mapping[str, Any]) -> None:
    np.savez_compressed(file := io.BytesIO(), allow_pickle=False, **arrays)
    write_export(path, file.getvalue())


def _as_array(values: list[Any]) -> Any:
    """None would need pickling."""
    blank = False if any(isinstance(each, bool) for each in values) else ""
    return np.array([blank if each is None else each for each in values])


def _as_cell(value: object) -> object:
    """A spreadsheet would run a text that begins like a formula."""
    if not isinstance(value, str | Path):
        return value
    text = encodable(value)
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
