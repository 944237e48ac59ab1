"""The enrolled people: their templates, and the views from which those can be made again."""

import logging
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from sqlite3 import Connection

import numpy as np
from numpy.typing import NDArray

from capture.errors import InputError
from matching.gallery import tables
from matching.gallery.database import erasing, reading, writing
from matching.gallery.records import (
    Enrolment,
    EnrolmentSummary,
    Person,
    Record,
    TrainingSet,
    View,
    clean_name,
    having_id,
    summaries,
)
from matching.gallery.schema import GALLERY

_CLOCK_TICK_NS = 3 * 10**9  # two writes any closer may leave a file with the same times
_log = logging.getLogger("bodyprint")


class Gallery:
    """A gallery file, made by the first write. Each change is one transaction, its learning included."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self._settled: tuple[tuple[int, ...], int] | None = None  # a state of the file, and its revision

    def __contains__(self, name: str) -> bool:
        query = "SELECT 1 FROM enrolments WHERE name = ?"
        return bool(self._read(lambda database: database.execute(query, (clean_name(name),)).fetchone()))

    def is_empty(self) -> bool:
        return self.model_id() is None

    def require_anybody(self) -> None:
        if self.is_empty():
            raise InputError(f"nobody is enrolled in {self.path}: run `bodyprint enroll NAME SOURCE` first")

    def require(self, name: str) -> str:
        """The stored form of a name that must be enrolled."""
        if name not in self:
            raise self._absence(clean_name(name))
        return clean_name(name)

    def add(self, name: str, enrolments: Iterable[Enrolment], train: bool = False) -> None:
        """Adds all of the enrolments to this person, or none."""
        name, enrolments = clean_name(name), list(enrolments)
        if not enrolments:
            raise InputError(f"there is nothing to enrol for '{name}'")
        now = datetime.now(UTC).isoformat(timespec="seconds")
        with writing(self.path, GALLERY) as database:
            for enrolment in enrolments:
                tables.insert(database, name, Record.of(enrolment, now))
            if train:
                tables.train(database, _learn)

    def remove(self, name: str, enrolment: str | None = None) -> None:
        """Erases the person from the file, or their enrolment of that id. The metric is learned without."""
        name = self.require(name)
        with erasing(self.path, GALLERY) as database:
            if not (stored := tables.records(database, name, checked=False)):  # another process came first
                raise self._absence(name)
            chosen = (
                [True] * len(stored) if enrolment is None else having_id(name, stored.values(), enrolment)
            )
            rows = [(row,) for row, is_chosen in zip(stored, chosen, strict=True) if is_chosen]
            database.executemany("DELETE FROM enrolments WHERE id = ?", rows)
            database.execute("UPDATE state SET model_id = NULL WHERE NOT EXISTS (SELECT 1 FROM enrolments)")
            _learn_afresh(database)

    def people(self) -> list[Person]:
        query = "SELECT name, count(template), max(enrolled_at) FROM enrolments GROUP BY name ORDER BY name"
        return self._read(lambda database: [Person(*row) for row in database.execute(query)])

    def enrolments(self, name: str) -> list[EnrolmentSummary]:
        name = self.require(name)
        return summaries(name, self._read(lambda db: tables.records(db, name, checked=False)).values())

    def names(self) -> list[str]:
        query = "SELECT DISTINCT name FROM enrolments"
        return self._read(lambda database: [name for (name,) in database.execute(query)])

    def revision(self) -> int:
        """A number that changes whenever any process writes; 0 before the first write."""
        state, now_ns = _file_state(self.path), time.time_ns()
        if self._settled and self._settled[0] == state:
            return self._settled[1]  # opening the database for each fit would take a tenth of a hub's time
        revision = int(self._read(lambda db: db.execute("SELECT revision FROM state").fetchone()[0]))
        self._settled = (state, revision) if state and now_ns - state[0] > _CLOCK_TICK_NS else None
        return revision

    def model_id(self) -> str | None:
        """The body model that every template was made with; None while nobody is enrolled."""
        return self._read(tables.model_id)

    def templates(self) -> tuple[list[str], NDArray[np.float32]]:
        """A name and a row for each enrolment, oldest first. An empty gallery's matrix is (0, 0)."""
        return self._read(tables.templates)

    def personal_models(self, name: str) -> list[NDArray[np.float32] | None]:
        return self._read(lambda database: tables.personal_models(database, name))

    def records(self, names: Iterable[str] | None = None) -> dict[str, list[Record]]:
        """All that is stored of these people, or of everybody."""
        wanted = self.names() if names is None else list(names)
        found = self._read(lambda database: {name: tables.records(database, name) for name in wanted})
        return {name: list(records.values()) for name, records in found.items() if records}

    def restore(
        self, people: Mapping[str, Sequence[Record]], train: bool = False, replacing: bool = False
    ) -> dict[str, int]:
        """Adds the records that are not here yet, all or none, and returns how many each person gained.

        With `replacing`, what those people had before is erased.
        """
        added = {}
        with (erasing if replacing else writing)(self.path, GALLERY) as database:
            for name, records in people.items():
                if replacing and records:
                    database.execute("DELETE FROM enrolments WHERE name = ?", (clean_name(name),))
                    database.execute("DELETE FROM metric")
                present = tables.records(database, clean_name(name), checked=False).values()
                new = [record for record in records if not record.is_among(present)]
                for record in new:
                    tables.insert(database, clean_name(name), record)
                added[name] = len(new)
            if train:
                tables.train(database, _learn)
        return added

    def metric(self) -> NDArray[np.float32] | None:
        """The metric that was adapted to these people, if there is one."""
        (matrix, _), is_stored = self._read(
            lambda database: (tables.metric(database), tables.has_metric(database))
        )
        if matrix is not None or not is_stored:
            return matrix
        _log.warning("The metric in %s is out of date or damaged: learning it again.", self.path)
        try:
            with writing(self.path, GALLERY) as database:
                if tables.metric(database)[0] is None:
                    _learn_afresh(database)
                return tables.metric(database)[0]
        except InputError as error:
            _log.warning("Using the shipped metric: %s", error)
            return None

    def train(self, learn: tables.Learn) -> TrainingSet:
        """Stores what `learn` makes of the views."""
        self.require_anybody()
        with writing(self.path, GALLERY) as database:
            return tables.train(database, learn)

    def refit(self, model_id: str, remake: tables.Remake | None = None) -> None:
        """Moves the gallery to another body model, unless it is there already."""
        if self.model_id() in (None, model_id):
            return
        _log.warning("The body model has changed: refitting the views stored in %s.", self.path)
        with writing(self.path, GALLERY) as database:
            if tables.model_id(database) in (None, model_id):  # another process got there first
                return
            database.execute("UPDATE state SET model_id = ?", (model_id,))
            database.execute("UPDATE enrolments SET template = NULL")
            for (row,) in database.execute("SELECT id FROM enrolments ORDER BY id").fetchall():
                tables.recompute(database, row, remake or _remake)
            _learn_afresh(database)

    def _read[Result](self, read: Callable[[Connection], Result]) -> Result:
        while True:
            try:
                with reading(self.path, GALLERY) as database:
                    return read(database)
            except tables.Damaged as damage:
                self._repair(damage.rows)

    def _repair(self, rows: list[int]) -> None:
        """An enrolment may not simply drop out: its person could then be taken for a lookalike."""
        with writing(self.path, GALLERY) as database:
            for row in rows:
                for (name,) in database.execute(
                    "SELECT name FROM enrolments WHERE id = ?", (row,)
                ).fetchall():
                    _log.warning("An enrolment of %s is damaged: making it again from its views.", name)
                    if not tables.recompute(database, row, _remake):
                        raise InputError(
                            f"an enrolment of '{name}' in {self.path} is damaged beyond repair: "
                            "remove them, then import a backup or enrol them again"
                        )

    def _absence(self, name: str) -> InputError:
        return InputError(f"nobody named '{name}' is enrolled in {self.path}")


def _learn_afresh(database: Connection) -> None:
    if tables.has_metric(database):
        database.execute("DELETE FROM metric")
        tables.train(database, _learn)


# These two import late, so that listing a gallery loads neither the metric nor the fitter.
def _learn(training_set: TrainingSet) -> NDArray[np.floating] | None:
    from matching.metric.adaptation import updated_metric

    return updated_metric(training_set)


def _remake(name: str, views: tuple[View, ...]) -> Enrolment | None:
    from matching.gallery.refit import remade

    return remade(name, views)


def _file_state(path: Path) -> tuple[int, ...]:
    try:
        found = path.stat()
    except OSError:
        return ()
    return found.st_ctime_ns, found.st_mtime_ns, found.st_ino, found.st_size
