"""The login gallery: one encrypted record for each account, which opens under no other name."""

import sqlite3
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Protocol

import msgspec
import numpy as np

from bodyprint.storage.encryption import KEY_BYTES, NONCE_BYTES, BrokenSeal, seal, unseal
from capture.arrays import F32
from capture.errors import InputError
from fitting.body.model import load_model
from matching.gallery.database import Schema, erasing, reading, writing
from matching.gallery.index import GalleryIndex
from matching.gallery.records import Enrolment, Record
from matching.metric.scoring import load_metric

MAX_OUTFITS = 12
_SCHEMA = Schema(
    "login gallery", b"BdyL", (("CREATE TABLE accounts (name TEXT PRIMARY KEY, sealed BLOB NOT NULL)",),)
)


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


class Consent(msgspec.Struct, frozen=True):
    """Beyond login, it may cover `presence` at an office's hub, and `learning` the outfits that pass."""

    how: str
    recorded_by: str
    given: datetime
    expires: datetime
    lapse_noticed: datetime | None = None
    presence: bool = False
    learning: bool = False

    @property
    def remaining(self) -> timedelta:
        return self.expires - now()

    @property
    def has_lapsed(self) -> bool:
        return self.remaining <= timedelta(0)


class Exemption(msgspec.Struct, frozen=True):
    until: datetime
    reason: str
    granted_by: str


class Learned(msgspec.Struct, frozen=True):
    """An outfit that one workstation picked up at a login. It has no views, and never leaves there."""

    outfit: Record
    last_used: datetime
    uses: int = 0


class Account(msgspec.Struct, frozen=True):
    """`uid` keeps a newcomer who is given a leaver's name from inheriting their body."""

    uid: int
    consent: Consent
    gestures: tuple[str, ...]
    outfits: tuple[Record, ...]
    exemption: Exemption | None = None
    learned: tuple[Learned, ...] = ()

    @property
    def is_exempt(self) -> bool:
        return self.exemption is not None and now() < self.exemption.until

    def enrolments(self, with_learned: bool = True) -> list[Enrolment]:
        """Those that this body model can use, the supervised ones first. Without one of those, none count."""
        supervised = [each.enrolment() for each in self.outfits if is_usable(each)]
        learned = [
            each.outfit for each in self.learned if with_learned and supervised and self.consent.learning
        ]
        return supervised + [each.enrolment() for each in learned if is_usable(each)]

    def templates(self) -> list[F32]:
        return [each.template for each in self.enrolments(with_learned=False)]


def enrolled(name: str, account: Account | None) -> Account:
    if account is None:
        raise InputError(f"{name!r} is not enrolled here")
    return account


def is_usable(outfit: Record) -> bool:
    return bool(outfit.template) and outfit.model_id == load_model().id


@dataclass(frozen=True, eq=False)
class _Listed:
    """What a search needs of an account. A record's nonce is new at every write."""

    nonce: bytes
    consent: Consent
    templates: list[F32]


type Change = Callable[[Account | None], Account]


class Store(Protocol):
    """Where an administrator's changes go: this workstation's gallery, or the office's directory."""

    def names(self) -> list[str]: ...

    def get(self, name: str) -> Account | None: ...

    def change(
        self, changes: Mapping[str, Change], *, erase: bool = False, afresh: bool = False
    ) -> dict[str, Account]: ...

    def remove(self, name: str) -> None: ...

    def was_erased(self, name: str, outfit: Record) -> bool: ...


class LoginGallery:
    """Each call is one transaction, and raises InputError if the file or a record is damaged."""

    def __init__(self, path: Path, key: bytes) -> None:
        self.path, self._key = path, key
        self._listed: dict[str, _Listed] = {}

    def names(self) -> list[str]:
        with reading(self.path, _SCHEMA) as database:
            return [str(name) for (name,) in database.execute("SELECT name FROM accounts ORDER BY name")]

    def get(self, name: str) -> Account | None:
        with reading(self.path, _SCHEMA) as database:
            return self._read(database, name)

    def readable_accounts(self) -> Iterator[tuple[str, Account]]:
        """Each in a transaction of its own. `login status` names the others."""
        for name in self.names():
            with suppress(InputError):
                if account := self.get(name):
                    yield name, account

    def index(self, *named: str) -> GalleryIndex:
        """Of those, and all whose consent holds. Its metric is the shipped one, as the error rates assume."""
        names, templates = self.templates(named)
        return GalleryIndex(names, templates, load_metric(), self.personal_models)

    def templates(self, named: Container[str] = ()) -> tuple[list[str], F32]:
        """Only the records that have changed since the last call are decrypted."""
        listed, query = {}, f"SELECT name, substr(sealed, 1, {NONCE_BYTES}) FROM accounts ORDER BY name"
        with reading(self.path, _SCHEMA) as database:
            for name, nonce in database.execute(query).fetchall():
                with suppress(InputError):
                    if (known := self._listed.get(name)) and known.nonce == nonce:
                        listed[name] = known
                    elif account := self._read(database, name):
                        listed[name] = _Listed(
                            nonce, account.consent, [each.template for each in account.enrolments()]
                        )
        self._listed, today = listed, now()
        rows = [
            (name, template)
            for name, each in listed.items()
            if name in named or each.consent.expires > today
            for template in each.templates
        ]
        return [name for name, _ in rows], np.array([template for _, template in rows], np.float32)

    def personal_models(self, name: str) -> list[F32 | None]:
        account = self.get(name)
        return [each.personal_model for each in account.enrolments()] if account else []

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

    def was_erased(self, name: str, outfit: Record) -> bool:
        """One workstation keeps no note of a removal, so that a backup can undo a mistake."""
        return False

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
