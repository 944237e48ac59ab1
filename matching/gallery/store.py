"""The enrolled people: their templates, and the views from which a new body model can remake them."""

import sqlite3
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from capture.errors import InputError
from matching.gallery.database import erasing, reading, writing

MAX_NAME_LENGTH = 100
MAX_TRAINING_VIEWS = 10_000  # the latest views; learning from more would slow every enrolment
_STORED_FLOAT = np.dtype("<f4")
_CONTROL_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
_DIRECTION_OVERRIDES = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


@dataclass(frozen=True, eq=False)
class View:
    """One look at a person: a serialised cloud, and what the body model made of it."""

    cloud: bytes
    coefficients: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Enrolment:
    """What one source showed of a person."""

    template: NDArray[np.float32]
    views: tuple[View, ...]
    model_id: str
    surface_residuals: NDArray[np.float32] | None = None


class Record(msgspec.Struct, frozen=True):
    """An enrolment as plain bytes. Each view is a cloud and its coefficients.

    Without a template, the model could use none of the views.
    """

    enrolled_at: str
    model_id: str
    template: bytes | None
    views: tuple[tuple[bytes, bytes], ...]
    surface_residuals: bytes | None = msgspec.field(default=None, name="relief")  # as stored since 0.1.0

    @classmethod
    def of(cls, enrolment: Enrolment, enrolled_at: str) -> Record:
        views = tuple((view.cloud, _to_blob(view.coefficients, 1)) for view in enrolment.views)
        surface_residuals = (
            None if enrolment.surface_residuals is None else _to_blob(enrolment.surface_residuals, 1)
        )
        return cls(enrolled_at, enrolment.model_id, _to_blob(enrolment.template, 1), views, surface_residuals)

    def enrolment(self) -> Enrolment:
        views = tuple(View(cloud, _from_blob(coefficients)) for cloud, coefficients in self.views)
        surface_residuals = _from_blob(self.surface_residuals) if self.surface_residuals else None
        return Enrolment(_from_blob(self.template or b""), views, self.model_id, surface_residuals)

    def is_among(self, others: Iterable[Record]) -> bool:
        """By its clouds, which a refit leaves alone."""
        clouds = {cloud for cloud, _ in self.views}
        return any(cloud in clouds for other in others for cloud, _ in other.views)


@dataclass(frozen=True)
class Person:
    """`enrolments` counts those that the present body model can use. `enrolled_at` is the latest, in UTC."""

    name: str
    enrolments: int
    enrolled_at: str


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Each view's person and coefficients, oldest first. `current` has seen the first `learned`."""

    people: list[str]
    views: NDArray[np.float32]
    current: NDArray[np.floating] | None = None
    learned: int = 0


def clean_name(name: str) -> str:
    """The name as it is stored: trimmed, and composed so that accents match however they were typed."""
    name = unicodedata.normalize("NFC", name).strip()
    if not name:
        raise InputError("the name is empty")
    if len(name) > MAX_NAME_LENGTH:
        raise InputError(f"the name has {len(name)} characters, and the limit is {MAX_NAME_LENGTH}")
    for character in name:
        if (
            unicodedata.category(character) in _CONTROL_CATEGORIES
            or unicodedata.bidirectional(character) in _DIRECTION_OVERRIDES
        ):
            raise InputError(f"the name {name!a} holds a control character or is not valid text")
    return name


class Gallery:
    """A gallery file, made by the first write. Each call is one transaction on a connection of its own."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)

    def __contains__(self, name: str) -> bool:
        with reading(self.path) as database:
            found = database.execute("SELECT 1 FROM enrolments WHERE name = ?", (clean_name(name),))
            return found.fetchone() is not None

    def is_empty(self) -> bool:
        return self.model_id() is None

    def require_anybody(self) -> None:
        if self.is_empty():
            raise InputError(f"nobody is enrolled in {self.path}: run `bodyprint enroll NAME SOURCE` first")

    def require(self, name: str) -> str:
        """The stored form of a name that must be enrolled."""
        if name not in self:
            raise InputError(f"nobody named '{clean_name(name)}' is enrolled in {self.path}")
        return clean_name(name)

    def add(self, name: str, enrolments: Iterable[Enrolment]) -> None:
        """Adds all of the enrolments to this person, or none."""
        name, enrolments = clean_name(name), list(enrolments)
        if not enrolments:
            raise InputError(f"there is nothing to enrol for '{name}'")
        now = datetime.now(UTC).isoformat(timespec="seconds")
        with writing(self.path) as database:
            for enrolment in enrolments:
                _insert(database, name, Record.of(enrolment, now))

    def remove(self, name: str) -> None:
        """Erases the person from the file, with the metric that was learned from them."""
        name = self.require(name)
        with erasing(self.path) as database:
            database.execute("DELETE FROM enrolments WHERE name = ?", (name,))
            database.execute("DELETE FROM metric")
            database.execute("UPDATE state SET model_id = NULL WHERE NOT EXISTS (SELECT 1 FROM enrolments)")

    def people(self) -> list[Person]:
        query = "SELECT name, count(template), max(enrolled_at) FROM enrolments GROUP BY name ORDER BY name"
        with reading(self.path) as database:
            return [Person(*row) for row in database.execute(query)]

    def revision(self) -> int:
        """A number that changes whenever any process writes; 0 before the first write."""
        with reading(self.path) as database:
            return int(database.execute("SELECT revision FROM state").fetchone()[0])

    def model_id(self) -> str | None:
        """The body model that every template was made with; None while nobody is enrolled."""
        with reading(self.path) as database:
            return _model_id(database)

    def templates(self) -> tuple[list[str], NDArray[np.float32]]:
        """A name and a row for each enrolment, oldest first. An empty gallery's matrix is (0, 0)."""
        query = "SELECT name, template FROM enrolments WHERE template IS NOT NULL ORDER BY id"
        names, blobs = [], bytearray()  # grown in place: copies of a large gallery take most of the time
        with reading(self.path) as database:
            for name, template in database.execute(query):
                names.append(name)
                blobs += template
        values = np.frombuffer(blobs, _STORED_FLOAT).astype(np.float32, copy=False)
        return names, values.reshape(len(names), -1 if names else 0)

    def surface_residuals(self, name: str) -> list[NDArray[np.float32]]:
        query = "SELECT heights FROM enrolments JOIN reliefs ON enrolment = id WHERE name = ?"
        with reading(self.path) as database:
            return [_from_blob(heights) for (heights,) in database.execute(query, (name,))]

    def records(self, names: Iterable[str] | None = None) -> dict[str, list[Record]]:
        """All that is stored of these people, or of everybody."""
        with reading(self.path) as database:
            if names is None:
                names = [name for (name,) in database.execute("SELECT DISTINCT name FROM enrolments")]
            return {name: _records(database, name) for name in names}

    def restore(self, people: Mapping[str, Sequence[Record]]) -> dict[str, int]:
        """Adds the records that are not here yet, all or none, and returns how many each person gained."""
        added = {}
        with writing(self.path) as database:
            for name, records in people.items():
                present = _records(database, clean_name(name))
                new = [record for record in records if not record.is_among(present)]
                for record in new:
                    _insert(database, clean_name(name), record)
                added[name] = len(new)
        return added

    def metric(self) -> NDArray[np.float32] | None:
        """The metric that was adapted to these people, if there is one."""
        with reading(self.path) as database:
            return _metric(database)[0]

    def train(self, learn: Callable[[TrainingSet], NDArray[np.floating]]) -> TrainingSet:
        """Stores what `learn` makes of the views. One transaction, so nobody is removed halfway through."""
        self.require_anybody()
        query = """SELECT views.id, name, coefficients FROM views JOIN enrolments ON enrolments.id = enrolment
                   WHERE template IS NOT NULL ORDER BY views.id DESC LIMIT ?"""
        with writing(self.path) as database:
            rows, (current, last_view) = (
                database.execute(query, (MAX_TRAINING_VIEWS,)).fetchall()[::-1],
                _metric(database),
            )
            views = np.array([_from_blob(coefficients) for _, _, coefficients in rows])
            training_set = TrainingSet(
                [name for _, name, _ in rows], views, current, sum(row[0] <= last_view for row in rows)
            )
            matrix = learn(training_set)
            database.execute("DELETE FROM metric")
            database.execute(
                "INSERT INTO metric VALUES (?, ?, ?)", (len(matrix), _to_blob(matrix, 2), rows[-1][0])
            )
        return training_set

    def refit(self, model_id: str, remake: Callable[[str, tuple[View, ...]], Enrolment | None]) -> None:
        """Moves the gallery to another body model in one transaction, unless it is there already.

        `remake` gets each enrolment's name and views. Where it returns None the views are kept for a
        later model, and the enrolment has no template until then.
        """
        if self.model_id() in (None, model_id):
            return
        with writing(self.path) as database:
            if _model_id(database) in (None, model_id):  # another process got there first
                return
            database.execute("UPDATE enrolments SET template = NULL")
            database.execute("DELETE FROM reliefs")
            for row, name in database.execute("SELECT id, name FROM enrolments ORDER BY id").fetchall():
                if (enrolment := remake(name, _views(database, row))) is not None:
                    _store(database, row, Record.of(enrolment, ""), model_id)
            database.execute("DELETE FROM metric")
            database.execute("UPDATE state SET model_id = ?", (model_id,))


def _model_id(database: sqlite3.Connection) -> str | None:
    model_id: str | None = database.execute("SELECT model_id FROM state").fetchone()[0]
    return model_id


def _metric(database: sqlite3.Connection) -> tuple[NDArray[np.float32] | None, int]:
    stored = database.execute("SELECT rows, matrix, last_view FROM metric").fetchone()
    return (None, 0) if stored is None else (_from_blob(stored[1]).reshape(stored[0], -1), stored[2])


def _views(database: sqlite3.Connection, row: int) -> tuple[View, ...]:
    stored = database.execute("SELECT cloud, coefficients FROM views WHERE enrolment = ? ORDER BY id", (row,))
    return tuple(View(cloud, _from_blob(coefficients)) for cloud, coefficients in stored)


def _records(database: sqlite3.Connection, name: str) -> list[Record]:
    model_id = _model_id(database) or ""
    enrolments = """SELECT id, enrolled_at, template, heights FROM enrolments
                    LEFT JOIN reliefs ON enrolment = id WHERE name = ? ORDER BY id"""
    views = "SELECT cloud, coefficients FROM views WHERE enrolment = ? ORDER BY id"
    return [
        Record(enrolled_at, model_id, template, tuple(database.execute(views, (row,))), surface_residuals)
        for row, enrolled_at, template, surface_residuals in database.execute(enrolments, (name,))
    ]


def _insert(database: sqlite3.Connection, name: str, record: Record) -> None:
    model_id = _model_id(database) or record.model_id
    database.execute("UPDATE state SET model_id = ?", (model_id,))
    row = database.execute(
        "INSERT INTO enrolments (name, enrolled_at) VALUES (?, ?) RETURNING id", (name, record.enrolled_at)
    )
    _store(database, row.fetchone()[0], record, model_id)


def _store(database: sqlite3.Connection, row: int, record: Record, model_id: str) -> None:
    other = database.execute("SELECT length(template) FROM enrolments WHERE template IS NOT NULL").fetchone()
    if record.model_id != model_id or (other and record.template and other[0] != len(record.template)):
        raise InputError(f"the gallery holds templates of another body model ({model_id})")
    database.execute("UPDATE enrolments SET template = ? WHERE id = ?", (record.template, row))
    if record.template and record.surface_residuals:
        database.execute("INSERT INTO reliefs VALUES (?, ?)", (row, record.surface_residuals))
    database.execute("DELETE FROM views WHERE enrolment = ?", (row,))
    database.executemany(
        "INSERT INTO views (enrolment, cloud, coefficients) VALUES (?, ?, ?)",
        [(row, *view) for view in record.views],
    )


def _to_blob(values: NDArray[np.floating], dimensions: int) -> bytes:
    if values.ndim != dimensions or values.size == 0 or not np.isfinite(values).all():
        raise ValueError(f"expected finite numbers in {dimensions} dimensions, in a shape of {values.shape}")
    return values.astype(_STORED_FLOAT).tobytes()


def _from_blob(blob: bytes) -> NDArray[np.float32]:
    return np.frombuffer(blob, _STORED_FLOAT).astype(np.float32)
