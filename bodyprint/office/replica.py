"""A host's encrypted copy of the directory. It only moves forward, and mends a database that went back."""

import hashlib
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import batched
from pathlib import Path
from threading import RLock

from bodyprint.office.database import Database, connected
from bodyprint.office.entries import Entry, Row, opened
from bodyprint.office.keys import Ticket
from fitting.body.model import load_model
from matching.gallery.database import Schema, erasing, reading, writing

_BATCH = 64
_TABLES = (
    # `model_id` is the body model under which the entry was last applied.
    """CREATE TABLE entries (id BLOB PRIMARY KEY, version INTEGER NOT NULL, signature BLOB NOT NULL,
           model_id TEXT NOT NULL)""",
    "CREATE TABLE sealed (id BLOB PRIMARY KEY, sealed BLOB NOT NULL)",
    "CREATE TABLE contact (time REAL NOT NULL)",
    "INSERT INTO contact VALUES (0)",
)
_SCHEMA = Schema("copy of the office's directory", b"BdyO", (_TABLES,))

_log = logging.getLogger("bodyprint")

type Apply = Callable[[Sequence[Entry]], None]
"""Makes entries take effect on this host. After a crash it may be given the same ones again."""


class Replica:
    def __init__(self, path: Path, ticket: Ticket, apply: Apply) -> None:
        self.ticket, self._path, self._apply, self._lock = ticket, path, apply, RLock()
        self._forged = set[bytes]()
        with reading(path, _SCHEMA) as copy:
            self.contact: float = copy.execute("SELECT time FROM contact").fetchone()[0]

    @contextmanager
    def connection(self) -> Iterator[Database]:
        with connected(self.ticket) as database:
            database.require(self.ticket)
            yield database

    def note_contact(self) -> None:
        with writing(self._path, _SCHEMA) as copy:
            copy.execute("UPDATE contact SET time = ?", (now := time.time(),))
        self.contact = now

    def is_stale(self, days: float) -> bool:
        """A clock that was set back earns no time."""
        return abs(time.time() - self.contact) > days * 86400

    def entry(self, name: str) -> Entry | None:
        row = self._row(self.ticket.id_of("person", name))
        return row and opened(row, self.ticket)

    def sync(self, database: Database) -> None:
        """Takes what is newer there, and puts back what is older, forged or missing."""
        own = self._known()
        if hashlib.sha256(b"".join(own[key][1] for key in sorted(own))).digest() != database.fingerprint():
            theirs = database.signatures()
            differing = [
                key for key in theirs.keys() | own.keys() if key not in own or theirs.get(key) != own[key][1]
            ]
            differing = [key for key in differing if key in own or theirs[key] not in self._forged]
            for keys in batched(sorted(differing, key=lambda key: key not in own), _BATCH, strict=False):
                self.reconcile(database, keys)  # changes to known people, such as removals, come first
        self.note_contact()

    def reconcile(self, database: Database, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """Returns the signatures that the database now has for them, as far as is known."""
        with self._lock:
            rows = database.rows(keys)
            self.take(rows)
            found, own = {row.id: row.signature for row in rows}, self._known(keys)
            for key in (key for key in own if found.get(key) != own[key][1]):
                if (row := self._row(key)) and database.swap([(row, found.get(key))]):
                    _log.warning("The office's database had an old or forged record. Put the right one back.")
                    found[key] = row.signature
            return found

    def take(self, rows: Sequence[Row]) -> None:
        """Of two with one version, which only a restored database allows, every host picks the same."""
        with self._lock:
            own, newer = self._known([row.id for row in rows]), []
            for row in rows:
                if (entry := opened(row, self.ticket)) is None:
                    _log.warning("Ignored a record in the office's database that no administrator signed.")
                    self._forged.add(row.signature)
                elif row.id not in own or (entry.version, row.signature) > own[row.id]:
                    newer.append((row, entry))
            if newer:
                self._store(
                    newer, erase=any(row.id in own and (e.erased or not e.account) for row, e in newer)
                )

    def refit(self) -> None:
        """Applies again what an earlier body model was given."""
        with reading(self._path, _SCHEMA) as copy:
            keys = copy.execute("SELECT id FROM entries WHERE model_id != ?", (load_model().id,)).fetchall()
        for (key,) in keys:
            with self._lock:
                if (row := self._row(key)) and (entry := opened(row, self.ticket)):
                    self._store([(row, entry)], erase=False)

    def _store(self, newer: list[tuple[Row, Entry]], erase: bool) -> None:
        self._apply([entry for _, entry in newer])
        with (erasing if erase else writing)(self._path, _SCHEMA) as copy:
            for row, entry in newer:
                values = row.id, entry.version, row.signature, load_model().id
                copy.execute("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)", values)
                copy.execute("INSERT OR REPLACE INTO sealed VALUES (?, ?)", (row.id, row.sealed))

    def _known(self, keys: Sequence[bytes] | None = None) -> dict[bytes, tuple[int, bytes]]:
        query = "SELECT id, version, signature FROM entries"
        with reading(self._path, _SCHEMA) as copy:
            if keys is None:
                found = copy.execute(query).fetchall()
            else:
                found = [row for key in keys for row in copy.execute(f"{query} WHERE id = ?", (key,))]
        return {key: (version, signature) for key, version, signature in found}

    def _row(self, key: bytes) -> Row | None:
        query = "SELECT id, signature, sealed FROM entries JOIN sealed USING (id) WHERE id = ?"
        with reading(self._path, _SCHEMA) as copy:
            found = copy.execute(query, (key,)).fetchone()
        return Row(*found) if found else None
