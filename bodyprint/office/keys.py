"""An office's two secrets: the ticket that every host holds, and the key that only administrators do."""

import hashlib
import hmac
import secrets
from pathlib import Path

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from bodyprint.storage import archive
from bodyprint.storage.encryption import KEY_BYTES
from capture.errors import InputError

_LONGEST_FILE = 2**20


class Ticket(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`key` decrypts the records, and `verifying_key` checks who wrote them.

    `authority` is the certificate that the database's must be signed by, or empty for the system's.
    """

    database: str
    authority: str
    key: bytes
    verifying_key: bytes
    version: int = 1

    def id_of(self, kind: str, name: str) -> bytes:
        """What the database knows a person or a host by."""
        naming_key = hmac.digest(self.key, b"bodyprint office names", hashlib.sha256)
        return hmac.digest(naming_key, f"{kind}:{name}".encode(), hashlib.sha256)[:16]

    def require_signer(self, signing_key: bytes | None) -> bytes:
        if signing_key is None:
            raise InputError("this host is in an office, so changes are signed: give --admin-key FILE")
        if len(signing_key) != KEY_BYTES or _verifying_key(signing_key) != self.verifying_key:
            raise InputError("that administrator's key is of another office")
        return signing_key


def new_office(database: str, authority: str) -> tuple[Ticket, bytes]:
    signing_key = secrets.token_bytes(KEY_BYTES)
    return Ticket(
        database, authority, secrets.token_bytes(KEY_BYTES), _verifying_key(signing_key)
    ), signing_key


def read_ticket(path: Path) -> Ticket:
    try:
        ticket = msgspec.json.decode(_read(path).decode("utf-8-sig"), type=Ticket)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not a ticket that `bodyprint office init` wrote") from error
    if ticket.version != 1 or {len(ticket.key), len(ticket.verifying_key)} != {KEY_BYTES}:
        raise InputError(f"the ticket {path} is damaged, or from a newer BodyPrint")
    return ticket


def locked(signing_key: bytes, passphrase: str) -> bytes:
    return archive.pack("key", {"signing": signing_key}, passphrase)


def read_signing_key(path: Path, passphrase: str) -> bytes:
    try:
        return archive.unpack("key", dict[str, bytes], _read(path), passphrase)["signing"]
    except InputError as error:
        raise InputError(f"cannot use {path} as the administrator's key: {error}") from error


def _verifying_key(signing_key: bytes) -> bytes:
    return Ed25519PrivateKey.from_private_bytes(signing_key).public_key().public_bytes_raw()


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(_LONGEST_FILE)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
