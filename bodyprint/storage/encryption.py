"""Authenticated encryption of typed records: AES-256-GCM over MessagePack."""

import secrets

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

KEY_BYTES = 32
NONCE_BYTES = 12


class BrokenSeal(Exception):
    """The wrong key, the wrong context, or changed bytes: they cannot be told apart."""


def seal(value: object, key: bytes, context: bytes) -> bytes:
    """The result opens only with the same `context`."""
    nonce = secrets.token_bytes(NONCE_BYTES)
    return nonce + AESGCM(key).encrypt(nonce, msgspec.msgpack.encode(value), context)


def unseal[Sealed](data: bytes, kind: type[Sealed], key: bytes, context: bytes) -> Sealed:
    try:
        plain = AESGCM(key).decrypt(data[:NONCE_BYTES], data[NONCE_BYTES:], context)
        return msgspec.msgpack.decode(plain, type=kind)
    except (InvalidTag, ValueError, TypeError, msgspec.DecodeError) as error:
        raise BrokenSeal from error
