"""An SQLite file of the product's: its version, its permissions and its transactions."""

import logging
import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from capture.errors import InputError
from capture.storage.files import exists

_BUSY_TIMEOUT_S = 30
_ZEROS = bytes(2**16)

_log = logging.getLogger("bodyprint")


@dataclass(frozen=True)
class Schema:
    """One kind of file. `tag` is its four-byte SQLite application id.

    `versions` holds the statements that make version 1, and then those that lead to each later one.
    """

    noun: str
    tag: bytes
    versions: tuple[tuple[str, ...], ...]
    after_each_write: str | None = None


def checksum(*parts: bytes | str | float | None) -> int:
    """Also an SQL function. It takes any type, since damage can change that too."""
    value = 0
    for part in parts:
        value = zlib.crc32(part if isinstance(part, bytes) else str(part).encode(), value)
    return value


@contextmanager
def reading(path: Path, schema: Schema) -> Iterator[sqlite3.Connection]:
    """One consistent view of the gallery. A missing one reads as empty, and is not created."""
    with _explained(path, schema), ExitStack() as stack:
        database = stack.enter_context(_connect(path)) if exists(path) else None
        if database and 0 < _version(database, path, schema) < len(schema.versions):
            with suppress(InputError), writing(path, schema):  # a read-only file is migrated in memory
                pass
        if database:
            database.execute("BEGIN")
        if not (database and (version := _version(database, path, schema)) == len(schema.versions)):
            stored, database = database, stack.enter_context(_connect(None))
            if stored and version:
                stored.backup(database)
            _migrate(database, schema, version if stored else 0)
        yield database


@contextmanager
def writing(path: Path, schema: Schema) -> Iterator[sqlite3.Connection]:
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
            if not (version := _version(database, path, schema)):
                path.chmod(0o600)  # somebody else may have made the empty file
            _migrate(database, schema, version)
            yield database
            if schema.after_each_write:
                database.execute(schema.after_each_write)
            database.execute("COMMIT")


@contextmanager
def erasing(path: Path, schema: Schema) -> Iterator[sqlite3.Connection]:
    """Like `writing`, and leaves no copy of what the block deletes in the file or in its journal."""
    with _explained(path, schema), ExitStack() as stack:
        journal = None
        with writing(path, schema) as database:
            yield database
            # The commit unlinks the journal, which holds the old pages. Kept open, it can still be wiped.
            journal_path = Path(f"{path.resolve()}-journal")
            if os.name == "posix" and journal_path.exists():
                journal = stack.enter_context(journal_path.open("r+b", buffering=0))
        try:
            if journal:
                for _ in range(0, os.fstat(journal.fileno()).st_size, len(_ZEROS)):
                    journal.write(_ZEROS)
                os.fsync(journal.fileno())
            with _connect(path) as database:  # page splits leave copies of rows in unused space
                database.execute("PRAGMA temp_store = MEMORY")
                database.execute("VACUUM")
        except (sqlite3.DatabaseError, OSError) as error:  # the change itself is made, and must be reported
            _log.warning(
                "%s could not be rewritten (%s), so scraps of what was erased may stay in its unused space "
                "until the next removal.",
                path,
                error,
            )


def _connect(path: Path | None) -> closing[sqlite3.Connection]:
    uri = f"{path.absolute().as_uri()}?mode=rw" if path else ":memory:"
    database = sqlite3.connect(uri, uri=True, timeout=_BUSY_TIMEOUT_S, isolation_level=None)
    database.create_function("checksum", -1, checksum, deterministic=True)
    return closing(database)


def _version(database: sqlite3.Connection, path: Path, schema: Schema) -> int:
    """0 for an empty file."""
    application, version, has_tables = database.execute(
        """SELECT application_id, user_version, EXISTS (SELECT 1 FROM sqlite_master)
           FROM pragma_application_id, pragma_user_version"""
    ).fetchone()
    if application != int.from_bytes(schema.tag):
        if application or has_tables:
            raise InputError(f"{path} is another program's database, not a BodyPrint {schema.noun}")
        return 0
    if not 0 < version <= len(schema.versions):
        raise InputError(
            f"{path} is a {schema.noun} of version {version}, "
            f"and this BodyPrint reads up to version {len(schema.versions)}"
        )
    return int(version)


def _migrate(database: sqlite3.Connection, schema: Schema, version: int) -> None:
    for reached, statements in enumerate(schema.versions[version:], version + 1):
        for statement in statements:
            database.execute(statement)
        database.execute(f"PRAGMA application_id = {int.from_bytes(schema.tag)}")
        database.execute(f"PRAGMA user_version = {reached}")


@contextmanager
def _explained(path: Path, schema: Schema) -> Iterator[None]:
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder; a {schema.noun} is a file, such as {path / 'gallery.db'}")
        yield
    except (sqlite3.DatabaseError, OSError) as error:
        raise InputError(f"cannot use the {schema.noun} {path}: {error}") from error
