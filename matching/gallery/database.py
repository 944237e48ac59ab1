"""A gallery's SQLite file: its schema, its permissions and its transactions."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from capture.errors import InputError
from capture.storage.files import exists

SCHEMA_VERSION = 1
_BUSY_TIMEOUT_S = 30
_ZEROS = bytes(2**16)


@dataclass(frozen=True)
class Schema:
    """One kind of file. `tag` is its four-byte SQLite application id."""

    noun: str
    tag: bytes
    version: int
    statements: tuple[str, ...]
    after_each_write: str | None = None


_TABLES = (
    # A NULL template: the present model could use none of the views. They are kept for the next one.
    """CREATE TABLE enrolments (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL, enrolled_at TEXT NOT NULL, template BLOB)""",
    "CREATE INDEX enrolments_by_name ON enrolments (name)",
    """CREATE TABLE views (
        id INTEGER PRIMARY KEY, enrolment INTEGER NOT NULL REFERENCES enrolments ON DELETE CASCADE,
        coefficients BLOB NOT NULL, cloud BLOB NOT NULL)""",
    "CREATE INDEX views_by_enrolment ON views (enrolment)",
    # Apart, so that reading every template does not read these too.
    """CREATE TABLE reliefs (
        enrolment INTEGER PRIMARY KEY REFERENCES enrolments ON DELETE CASCADE, heights BLOB NOT NULL)""",
    "CREATE TABLE state (revision INTEGER NOT NULL, model_id TEXT)",
    "INSERT INTO state VALUES (0, NULL)",
    "CREATE TABLE metric (rows INTEGER NOT NULL, matrix BLOB NOT NULL, last_view INTEGER NOT NULL)",
)
# Random, not counted, so that a gallery which was deleted and made again also differs.
_NEW_REVISION = "UPDATE state SET revision = (random() & 0x3fffffffffffffff) + 1"
GALLERY = Schema("gallery", b"BdyP", SCHEMA_VERSION, _TABLES, _NEW_REVISION)


@contextmanager
def reading(path: Path, schema: Schema = GALLERY) -> Iterator[sqlite3.Connection]:
    """One consistent view of the gallery. A missing one reads as empty, and is not created."""
    with _explained(path, schema):
        if exists(path):
            with _connect(path) as database:
                database.execute("BEGIN")
                if _has_schema(database, path, schema):
                    yield database
                    return
        with closing(sqlite3.connect(":memory:")) as database:
            _create_schema(database, schema)
            yield database


@contextmanager
def writing(path: Path, schema: Schema = GALLERY) -> Iterator[sqlite3.Connection]:
    """One transaction, which is rolled back if the block raises."""
    with _explained(path, schema):
        if not exists(path):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        with _connect(path) as database:
            database.execute("PRAGMA foreign_keys = ON")
            database.execute("PRAGMA secure_delete = ON")
            database.execute("PRAGMA synchronous = EXTRA")  # or a power cut could bring the journal back
            database.execute("BEGIN IMMEDIATE")
            if not _has_schema(database, path, schema):
                path.chmod(0o600)  # somebody else may have made the empty file
                _create_schema(database, schema)
            yield database
            if schema.after_each_write:
                database.execute(schema.after_each_write)
            database.execute("COMMIT")


@contextmanager
def erasing(path: Path, schema: Schema = GALLERY) -> Iterator[sqlite3.Connection]:
    """Like `writing`, and leaves no copy of what the block deletes in the file or in its journal."""
    with _explained(path, schema), ExitStack() as stack:
        journal = None
        with writing(path, schema) as database:
            yield database
            # The commit unlinks the journal, which holds the old pages. Kept open, it can still be wiped.
            journal_path = Path(f"{path.resolve()}-journal")
            if os.name == "posix" and journal_path.exists():
                journal = stack.enter_context(journal_path.open("r+b", buffering=0))
        if journal:
            for _ in range(0, os.fstat(journal.fileno()).st_size, len(_ZEROS)):
                journal.write(_ZEROS)
            os.fsync(journal.fileno())
        with _connect(path) as database:  # page splits leave copies of rows in unused space
            database.execute("PRAGMA temp_store = MEMORY")
            database.execute("VACUUM")


def _connect(path: Path) -> closing[sqlite3.Connection]:
    uri = f"{path.absolute().as_uri()}?mode=rw"
    return closing(sqlite3.connect(uri, uri=True, timeout=_BUSY_TIMEOUT_S, isolation_level=None))


def _has_schema(database: sqlite3.Connection, path: Path, schema: Schema) -> bool:
    (application,) = database.execute("PRAGMA application_id").fetchone()
    if application != int.from_bytes(schema.tag):
        if application or database.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise InputError(f"{path} is another program's database, not a BodyPrint {schema.noun}")
        return False
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version != schema.version:
        raise InputError(
            f"{path} is a {schema.noun} of version {version}, "
            f"and this BodyPrint reads version {schema.version}"
        )
    return True


def _create_schema(database: sqlite3.Connection, schema: Schema) -> None:
    for statement in schema.statements:
        database.execute(statement)
    database.execute(f"PRAGMA application_id = {int.from_bytes(schema.tag)}")
    database.execute(f"PRAGMA user_version = {schema.version}")


@contextmanager
def _explained(path: Path, schema: Schema) -> Iterator[None]:
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder; a {schema.noun} is a file, such as {path / 'gallery.db'}")
        yield
    except (sqlite3.DatabaseError, OSError) as error:
        raise InputError(f"cannot use the {schema.noun} {path}: {error}") from error
