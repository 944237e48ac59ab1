"""The gallery's SQLite file: its schema, its permissions and its transactions."""

import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from capture.errors import InputError

SCHEMA_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"BdyP")
_BUSY_TIMEOUT_S = 30

_SCHEMA = (
    # A NULL template: the present model could use none of the views. They are kept for the next one.
    """CREATE TABLE enrolments (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL, enrolled_at TEXT NOT NULL, template BLOB)""",
    "CREATE INDEX enrolments_by_name ON enrolments (name)",
    """CREATE TABLE views (
        id INTEGER PRIMARY KEY, enrolment INTEGER NOT NULL REFERENCES enrolments ON DELETE CASCADE,
        coefficients BLOB NOT NULL, cloud BLOB NOT NULL)""",
    "CREATE INDEX views_by_enrolment ON views (enrolment)",
    "CREATE TABLE state (revision INTEGER NOT NULL, model_id TEXT)",
    "INSERT INTO state VALUES (0, NULL)",
    "CREATE TABLE metric (rows INTEGER NOT NULL, matrix BLOB NOT NULL, last_view INTEGER NOT NULL)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {SCHEMA_VERSION}",
)


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """One consistent view of the gallery. A missing one reads as empty, and is not created."""
    with _explained(path):
        if path.exists():
            with _connect(path) as database:
                database.execute("BEGIN")
                if _has_schema(database, path):
                    yield database
                    return
        with closing(sqlite3.connect(":memory:")) as database:
            _create_schema(database)
            yield database


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    """One transaction, which is rolled back if the block raises."""
    with _explained(path):
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        with _connect(path) as database:
            database.execute("PRAGMA foreign_keys = ON")
            database.execute("PRAGMA secure_delete = ON")
            database.execute("BEGIN IMMEDIATE")
            if not _has_schema(database, path):
                path.chmod(0o600)  # somebody else may have made the empty file
                _create_schema(database)
            yield database
            # Random, not counted, so that a gallery which was deleted and made again also differs.
            database.execute("UPDATE state SET revision = ?", (secrets.randbits(62) + 1,))
            database.execute("COMMIT")


def compact(path: Path) -> None:
    """Rewrites the file, which removes the copies of rows that page splits leave in unused space."""
    with _explained(path), _connect(path) as database:
        database.execute("VACUUM")


def _connect(path: Path) -> closing[sqlite3.Connection]:
    uri = f"{path.absolute().as_uri()}?mode=rw"
    return closing(sqlite3.connect(uri, uri=True, timeout=_BUSY_TIMEOUT_S, isolation_level=None))


def _has_schema(database: sqlite3.Connection, path: Path) -> bool:
    (application,) = database.execute("PRAGMA application_id").fetchone()
    if application != _APPLICATION_ID:
        if application or database.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise InputError(f"{path} is another program's database, not a BodyPrint gallery")
        return False
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version != SCHEMA_VERSION:
        raise InputError(
            f"{path} is a gallery of version {version}, and this BodyPrint reads version {SCHEMA_VERSION}"
        )
    return True


def _create_schema(database: sqlite3.Connection) -> None:
    for statement in _SCHEMA:
        database.execute(statement)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder; a gallery is a file, such as {path / 'gallery.db'}")
        yield
    except (sqlite3.DatabaseError, OSError) as error:
        raise InputError(f"cannot use the gallery {path}: {error}") from error
