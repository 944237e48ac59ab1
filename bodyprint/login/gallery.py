"""The login gallery: one encrypted record for each account, which opens under no other name."""

import sqlite3
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
import numpy as np

from bodyprint.storage.encryption import KEY_BYTES, BrokenSeal, seal, unseal
from capture.arrays import F32
from capture.errors import InputError
from fitting.body.model import load_model
from matching.gallery.database import Schema, erasing, reading, writing
from matching.gallery.index import GalleryIndex
from matching.gallery.records import Record
from matching.metric.scoring import load_metric

MAX_OUTFITS = 12
_SCHEMA = Schema(
    "login gallery", b"BdyL", (("CREATE TABLE accounts (name TEXT PRIMARY KEY, sealed BLOB NOT NULL)",),)
)


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


class Consent(msgspec.Struct, frozen=True):
    how: str
    recorded_by: str
    given: datetime
    expires: datetime
    lapse_noticed: datetime | None = None

    @property
    def remaining(self) -> timedelta:
        return self.expires - now()

    @property
    def has_lapsed(self) -> bool:
        return self.remaining <= timedelta(0)


class Account(msgspec.Struct, frozen=True):
    """`uid` keeps a newcomer who is given a leaver's name from inheriting their body."""

    uid: int
    consent: Consent
    gestures: tuple[str, ...]
    outfits: tuple[Record, ...]

    def templates(self) -> list[F32]:
        usable = [each for each in self.outfits if each.template and each.model_id == load_model().id]
        return [outfit.enrolment().template for outfit in usable]


type Change = Callable[[Account | None], Account]


class LoginGallery:
    """Each call is one transaction, and raises InputError if the file or a record is damaged."""

    def __init__(self, path: Path, key: bytes) -> None:
        self.path, self._key = path, key

    def names(self) -> list[str]:
        with reading(self.path, _SCHEMA) as database:
            return [str(name) for (name,) in database.execute("SELECT name FROM accounts ORDER BY name")]

    def get(self, name: str) -> Account | None:
        with reading(self.path, _SCHEMA) as database:
            return self._read(database, name)

    def readable_accounts(self) -> dict[str, Account]:
        accounts = {}
        with reading(self.path, _SCHEMA) as database:
            for (name,) in database.execute("SELECT name FROM accounts ORDER BY name").fetchall():
                with suppress(InputError):  # `login status` names it
                    if account := self._read(database, name):
                        accounts[name] = account
        return accounts

    def index(self, *named: str) -> GalleryIndex:
        """Of those, and all whose consent holds. Its metric is the shipped one, as the error rates assume."""
        rows = [
            (name, template)
            for name, account in self.readable_accounts().items()
            if name in named or not account.consent.has_lapsed
            for template in account.templates()
        ]
        return GalleryIndex([name for name, _ in rows], np.array([t for _, t in rows]), load_metric())

    def change(
        self, changes: Mapping[str, Change], *, erase: bool = False, afresh: bool = False
    ) -> dict[str, Account]:
        """All or none. With `erase` no trace of the old records stays, and with `afresh` they go unread."""
        changed = {}
        with (erasing if erase or afresh else writing)(self.path, _SCHEMA) as database:
            for name, change in changes.items():
                changed[name] = change(None if afresh else self._read(database, name))
                sealed = seal(changed[name], self._key, _context(name))
                database.execute("INSERT OR REPLACE INTO accounts VALUES (?, ?)", (name, sealed))
        return changed

    def remove(self, name: str) -> None:
        with erasing(self.path, _SCHEMA) as database:
            if not database.execute("DELETE FROM accounts WHERE name = ?", (name,)).rowcount:
                raise InputError(f"{name!r} is not enrolled here")

    def _read(self, database: sqlite3.Connection, name: str) -> Account | None:
        row = database.execute("SELECT sealed FROM accounts WHERE name = ?", (name,)).fetchone()
        try:
            return row and unseal(row[0], Account, self._key, _context(name))
        except BrokenSeal:
            raise InputError(
                f"the record of {name!r} is damaged, or was made under another key or name: "
                "remove it, then import a backup or enrol again"
            ) from None


def read_key(path: Path) -> bytes:
    try:
        key = path.read_bytes()
    except OSError as error:
        raise InputError(
            f"cannot read the key {path}: {error.strerror}. `bodyprint login install` makes it."
        ) from error
    if len(key) != KEY_BYTES:
        raise InputError(f"{path} is not a key of {KEY_BYTES} bytes")
    return key


def _context(name: str) -> bytes:
    return b"bodyprint login account, version 1: " + name.encode()
