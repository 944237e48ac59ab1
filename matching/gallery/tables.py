"""Reading and writing a gallery's rows, within a transaction. Nothing is read without its checksum."""

from collections.abc import Callable
from sqlite3 import Connection

import numpy as np
from numpy.typing import NDArray

from capture.errors import InputError
from matching.gallery.database import checksum
from matching.gallery.records import Enrolment, Record, TrainingSet, View, from_blob, to_blob
from matching.metric.asset import metric_id

MAX_TRAINING_VIEWS = 10_000  # the latest views; learning from more would slow every enrolment

type Learn = Callable[[TrainingSet], NDArray[np.floating] | None]
type Remake = Callable[[str, tuple[View, ...]], Enrolment | None]
"""From a name and views, an enrolment with the same clouds in the same order. None if they are no use."""


class Damaged(Exception):
    """What was computed from the views of the enrolments in these `rows` is no longer as it was stored."""

    def __init__(self, rows: list[int]) -> None:
        self.rows = rows


def model_id(database: Connection) -> str | None:
    stored: str | None = database.execute("SELECT model_id FROM state").fetchone()[0]
    return stored


def templates(database: Connection) -> tuple[list[str], NDArray[np.float32]]:
    names, damaged, blobs = [], [], bytearray()  # grown in place: copies of a large gallery take longest
    for row, name, template, stored in database.execute(
        "SELECT id, name, template, checksum FROM enrolments ORDER BY id"
    ):
        if checksum(name, template) != stored:
            damaged.append(row)
        elif template is not None:
            names.append(name)
            blobs += template
    if damaged:
        raise Damaged(damaged)
    return names, np.frombuffer(blobs, "<f4").reshape(len(names), -1 if names else 0)


def personal_models(database: Connection, name: str) -> list[NDArray[np.float32] | None]:
    query = """SELECT id, heights, reliefs.checksum FROM enrolments LEFT JOIN reliefs ON enrolment = id
               WHERE name = ? AND template IS NOT NULL ORDER BY id"""
    rows = database.execute(query, (name,)).fetchall()
    if damaged := [row for row, model, stored in rows if model is not None and checksum(model) != stored]:
        raise Damaged(damaged)
    return [None if model is None else from_blob(model) for _, model, _ in rows]


def records(database: Connection, name: str, checked: bool = True) -> dict[int, Record]:
    """By row. A view whose cloud is damaged is left out, unless nothing is `checked`."""
    enrolments = """SELECT id, enrolled_at, template, heights, enrolments.checksum IS checksum(name, template)
                        AND (heights IS NULL OR reliefs.checksum IS checksum(heights))
                    FROM enrolments LEFT JOIN reliefs ON enrolment = id WHERE name = ? ORDER BY id"""
    views = """SELECT CAST(cloud AS BLOB), coefficients, checksum FROM views
               WHERE enrolment = ? AND (? OR cloud_checksum IS checksum(?, cloud)) ORDER BY id"""
    found, model = {}, model_id(database) or ""
    for row, enrolled_at, template, heights, is_sound in database.execute(enrolments, (name,)):
        seen = database.execute(views, (row, not checked, name)).fetchall()
        if checked and not (is_sound and all(checksum(values) == stored for _, values, stored in seen)):
            raise Damaged([row])
        found[row] = Record(enrolled_at, model, template, tuple(each[:2] for each in seen), heights)
    return found


def insert(database: Connection, name: str, record: Record) -> None:
    database.execute("UPDATE state SET model_id = coalesce(model_id, ?)", (record.model_id,))
    query = "INSERT INTO enrolments (name, enrolled_at) VALUES (?, ?) RETURNING id"
    (row,) = database.execute(query, (name, record.enrolled_at)).fetchone()
    _store_computed(database, row, record)
    database.executemany(
        "INSERT INTO views (enrolment, cloud, coefficients, checksum, cloud_checksum) VALUES (?, ?, ?, ?, ?)",
        [(row, cloud, values, checksum(values), checksum(name, cloud)) for cloud, values in record.views],
    )


def recompute(database: Connection, row: int, remake: Remake) -> bool:
    """Replaces all that was computed from an enrolment's views, and says whether they gave a template.

    The views are the original, and their clouds are never written again.
    """
    (name,) = database.execute("SELECT name FROM enrolments WHERE id = ?", (row,)).fetchone()
    query = (
        "SELECT id, cloud FROM views WHERE enrolment = ? AND cloud_checksum IS checksum(?, cloud) ORDER BY id"
    )
    clouds = dict(database.execute(query, (row, name)).fetchall())
    database.execute("DELETE FROM reliefs WHERE enrolment = ?", (row,))
    database.execute(
        "UPDATE enrolments SET template = NULL, checksum = checksum(name, NULL) WHERE id = ?", (row,)
    )
    database.execute(
        "UPDATE views SET coefficients = x'', checksum = checksum(x'') WHERE enrolment = ?", (row,)
    )
    enrolment = remake(name, tuple(View(cloud, np.empty(0, np.float32)) for cloud in clouds.values()))
    if enrolment is None:
        return False
    _store_computed(database, row, record := Record.of(enrolment, ""))
    database.executemany(
        "UPDATE views SET coefficients = ?, checksum = ? WHERE id = ?",
        [(values, checksum(values), view) for view, (_, values) in zip(clouds, record.views, strict=True)],
    )
    return True


def has_metric(database: Connection) -> bool:
    return database.execute("SELECT 1 FROM metric").fetchone() is not None


def metric(database: Connection) -> tuple[NDArray[np.float32] | None, int]:
    """With the last view that it learned from. None too if it is damaged, or of another shipped metric."""
    query = (
        "SELECT rows, matrix, last_view FROM metric WHERE checksum IS checksum(?, rows, matrix, last_view)"
    )
    stored = database.execute(query, (metric_id(),)).fetchone()
    return (None, 0) if stored is None else (from_blob(stored[1]).reshape(stored[0], -1), stored[2])


def train(database: Connection, learn: Learn) -> TrainingSet:
    query = """SELECT views.id, name, coefficients FROM views JOIN enrolments ON enrolments.id = enrolment
               WHERE template IS NOT NULL AND length(coefficients)
               AND views.checksum IS checksum(coefficients) ORDER BY views.id DESC LIMIT ?"""
    rows = database.execute(query, (MAX_TRAINING_VIEWS,)).fetchall()[::-1]
    (current, last_view), views = metric(database), np.array([from_blob(values) for _, _, values in rows])
    learned = sum(view <= last_view for view, _, _ in rows)
    training_set = TrainingSet([name for _, name, _ in rows], views, current, learned)
    database.execute("DELETE FROM metric")
    if (matrix := learn(training_set)) is not None:
        stored = len(matrix), to_blob(matrix, 2), rows[-1][0]
        database.execute("INSERT INTO metric VALUES (?, ?, ?, ?)", (*stored, checksum(metric_id(), *stored)))
    return training_set


def _store_computed(database: Connection, row: int, record: Record) -> None:
    query = "SELECT length(template) FROM enrolments WHERE template IS NOT NULL"
    other, model = database.execute(query).fetchone(), model_id(database)
    if record.model_id != model or (other and record.template and other[0] != len(record.template)):
        raise InputError(f"the gallery holds templates of another body model ({model})")
    database.execute(
        "UPDATE enrolments SET template = :template, checksum = checksum(name, :template) WHERE id = :row",
        {"template": record.template, "row": row},
    )
    if record.template and (heights := record.personal_model):
        database.execute("INSERT INTO reliefs VALUES (?, ?, ?)", (row, heights, checksum(heights)))
