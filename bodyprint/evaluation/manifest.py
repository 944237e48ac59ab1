"""The CSV that says who is in which source, as a spreadsheet or a person would save it."""

import csv
import io
import math
import re
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

from capture.errors import InputError
from capture.sources.kinds import files_of
from capture.storage.files import exists
from matching.enrolment import folded
from matching.gallery.records import clean_name

ROLES = ("enroll", "probe", "train")
MAX_BYTES = 20_000_000
MAX_PROBES = 10_000
_REQUIRED = ("source", "person", "role")
_MEASUREMENT_SUFFIX = "_mm"


@dataclass(frozen=True)
class Entry:
    """`measurements` are the columns whose names end in _mm, where the row fills them all."""

    source: Path
    person: str
    role: str
    start_s: float | None = None
    end_s: float | None = None
    measurements: tuple[float, ...] = ()
    camera: str = ""
    session: str = ""

    def __str__(self) -> str:
        return str(self.source)


@dataclass(frozen=True)
class Skipped:
    source: str
    person: str
    role: str
    reason: str


def read_manifest(path: Path, skipped: list[Skipped] | None = None) -> list[Entry]:
    """Sources are relative to the manifest's folder. Titles and empty rows are passed over.

    A bad row is an error, unless there is a list of `skipped` ones to add it to.
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB for a manifest")
        header, rows = _table(path, path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'") from None
    except (OSError, csv.Error) as error:
        raise InputError(f"cannot read {path}: {error}") from None
    entries: dict[tuple[Path, float | None, float | None], Entry] = {}
    for line, cells in rows:
        row = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
        try:
            if any(cells[len(header) :]):
                raise InputError(
                    "there are more cells than the header has; quote a cell that holds the separator"
                )
            entry = _entry(path.parent, row)
            key = (entry.source.resolve(), entry.start_s, entry.end_s)
            if replace(entries.setdefault(key, entry), source=entry.source) != entry:
                raise InputError(f"{entry.source.name} is listed before, with another person or role")
        except InputError as error:
            if skipped is None:
                raise InputError(f"{path}, line {line}: {error}") from None
            skipped.append(Skipped(row["source"], row["person"], row["role"], f"line {line}: {error}"))
    return checked(path, list(entries.values()))


def checked(path: Path, entries: list[Entry]) -> list[Entry]:
    for role in ROLES[:2]:
        if not any(entry.role == role for entry in entries):
            raise InputError(f"{path} has no row whose role is {role}")
    if sum(entry.role == "probe" for entry in entries) > MAX_PROBES:
        raise InputError(f"{path} has more probes than the limit of {MAX_PROBES}: split it")
    for column in ("person", "camera", "session"):  # a slip of case would make two of one
        spellings: dict[str, str] = {}
        for text in dict.fromkeys(getattr(entry, column) for entry in entries):
            if (other := spellings.setdefault(folded(text), text)) != text:
                raise InputError(
                    f"{path} has both {other!r} and {text!r} as a {column}. Spell them alike, or more unlike."
                )
    return entries


def _table(path: Path, text: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The separator is the one that splits some row into the header."""
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        for cells in reader:
            header = [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in cells]
            if set(_REQUIRED) <= set(header):
                if repeated := [name for name in header if name and header.count(name) > 1]:
                    raise InputError(f"{path} has two columns named {repeated[0]}")
                rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
                return header, [(line, row) for line, row in rows if any(row)]
    raise InputError(f"{path} has no header row with the columns {', '.join(_REQUIRED)}")


def _entry(folder: Path, row: dict[str, str]) -> Entry:
    if empty := [column for column in _REQUIRED if not row[column]]:
        raise InputError(f"the {empty[0]} is empty")
    role = {"enrol": "enroll"}.get(row["role"].lower(), row["role"].lower())
    if role not in ROLES:
        raise InputError(f"the role is '{row['role']}', but must be one of {', '.join(ROLES)}")
    start_s, end_s = (
        _number(column, row[column]) if row.get(column) else None for column in ("start_s", "end_s")
    )
    if end_s is not None and end_s <= (start_s or 0):
        raise InputError("end_s must be later than start_s")
    taped = {column: text for column, text in row.items() if column.endswith(_MEASUREMENT_SUFFIX)}
    measurements = tuple(_number(*cell) for cell in taped.items()) if all(taped.values()) else ()
    source, person = _source(folder, row["source"]), clean_name(row["person"])
    # A spreadsheet may write camera 1 as 1.0, in some rows only.
    camera, session = (re.sub(r"^(\d+)[.,]0+$", r"\1", row.get(each, "")) for each in ("camera", "session"))
    return Entry(source, person, role, start_s, end_s, measurements, camera, session)


def _source(folder: Path, text: str) -> Path:
    if "\0" not in text:
        for spelling in (text, PureWindowsPath(text).as_posix()):
            for form in ("NFC", "NFD"):
                source = folder / unicodedata.normalize(form, spelling)
                if exists(source) or files_of(str(source)):
                    return source
    raise InputError(f"there is no source {text!r} in {folder}")


def _number(column: str, text: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise InputError(
            f"{column} is '{text}', where the comma could be a decimal or a thousands mark: use a point"
        )
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise InputError(f"{column} is '{text}', but must be a number, zero or more")
    return value
