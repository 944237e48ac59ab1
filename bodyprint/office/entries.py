"""What the directory holds of one person, and how that is encrypted and signed."""

import hashlib
from datetime import datetime
from typing import NamedTuple

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from bodyprint.login.gallery import Account
from bodyprint.office.keys import Ticket
from bodyprint.storage.encryption import BrokenSeal, seal, unseal

_CONTEXT = b"bodyprint office entry, version 1: "


class Entry(msgspec.Struct, frozen=True):
    """Without an `account` it is a removal, which is kept for good.

    A higher `version` outranks a lower one.
    No import may bring back the outfits with `erased` ids, nor any that
    was enrolled by `cleared_at`.
    """

    name: str
    version: int
    account: Account | None
    changed_by: str
    erased: tuple[str, ...] = ()
    cleared_at: datetime | None = None


class Row(NamedTuple):
    id: bytes
    signature: bytes
    sealed: bytes


def signed(entry: Entry, ticket: Ticket, signing_key: bytes) -> Row:
    key = ticket.id_of("person", entry.name)
    sealed = seal(entry, ticket.key, _CONTEXT + key)
    return Row(key, Ed25519PrivateKey.from_private_bytes(signing_key).sign(_message(key, sealed)), sealed)


def opened(row: Row, ticket: Ticket) -> Entry | None:
    """None unless this office's administrator wrote it, under that id."""
    try:
        Ed25519PublicKey.from_public_bytes(ticket.verifying_key).verify(
            row.signature, _message(row.id, row.sealed)
        )
        return unseal(row.sealed, Entry, ticket.key, _CONTEXT + row.id)
    except InvalidSignature, BrokenSeal:
        return None


def _message(key: bytes, sealed: bytes) -> bytes:
    return _CONTEXT + key + hashlib.sha256(sealed).digest()
