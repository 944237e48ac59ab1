"""The file that `gallery export` writes: people under a passphrase, so that no machine's key travels."""

import secrets
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
from msgspec.structs import replace

from bodyprint.defaults import MAX_ARCHIVE_BYTES
from bodyprint.storage.encryption import KEY_BYTES, BrokenSeal, seal, unseal
from bodyprint.storage.gallery import open_gallery
from capture.errors import InputError
from fitting.body.model import COEFFICIENTS, load_model
from fitting.personal_model import STORED_SIZE
from matching.enrolment import check_body, check_name
from matching.evidence import TEMPLATE_SIZE, are_sound
from matching.gallery.index import GalleryIndex
from matching.gallery.records import Record, clean_name
from matching.gallery.refit import remade
from matching.metric.scoring import load_metric

type Kind = Literal["ordinary", "login", "key"]

SHORTEST_PASSPHRASE = 12
_SIGNATURE, _VERSION = b"BodyPrint export", b"\x01"
_KINDS: dict[Kind, bytes] = {"ordinary": b"O", "login": b"L", "key": b"K"}
_SALT_BYTES = 16
_HEADER_BYTES = len(_SIGNATURE) + 2 + _SALT_BYTES
_SCRYPT_COST = 2**17


@dataclass(frozen=True)
class Imported:
    """`added` counts enrolments. `skipped` says why a person was left out."""

    name: str
    added: int
    skipped: str | None = None


def is_export(data: bytes) -> bool:
    return data.startswith(_SIGNATURE) and len(data) >= _HEADER_BYTES


def pack(kind: Kind, people: object, passphrase: str) -> bytes:
    if len(passphrase) < SHORTEST_PASSPHRASE:
        raise InputError(f"the passphrase needs at least {SHORTEST_PASSPHRASE} characters")
    header = _SIGNATURE + _VERSION + _KINDS[kind] + secrets.token_bytes(_SALT_BYTES)
    data = header + seal(people, _key(passphrase, header), header)
    if len(data) > MAX_ARCHIVE_BYTES:
        raise InputError(f"an export holds at most {MAX_ARCHIVE_BYTES >> 20} MiB: name fewer people in each")
    return data


def unpack[Person](
    kind: Kind, layout: type[dict[str, Person]], data: bytes, passphrase: str
) -> dict[str, Person]:
    header = data[:_HEADER_BYTES]
    if not is_export(data):
        raise InputError("this is not a file that `bodyprint gallery export` wrote")
    if not header.startswith(_SIGNATURE + _VERSION):
        raise InputError("this export is from another version of BodyPrint")
    if (kind == "key") != header.startswith(_SIGNATURE + _VERSION + _KINDS["key"]):
        raise InputError("an administrator's key and a gallery's export cannot stand in for each other")
    if not header.startswith(_SIGNATURE + _VERSION + _KINDS[kind]):
        raise InputError(
            "this export is not of a login gallery, so it has no record of consent or of a live enrolment"
            if kind == "login"
            else "this export is of a login gallery, and its consent covers login alone: add --login"
        )
    try:
        return unseal(data[_HEADER_BYTES:], layout, _key(passphrase, header), header)
    except BrokenSeal:
        raise InputError("the passphrase is wrong, or the export is damaged") from None


def chosen[Person](people: dict[str, Person], names: Sequence[str]) -> dict[str, Person]:
    """Those who are named, or everybody."""
    if missing := [name for name in names if name not in people]:
        raise InputError(f"{missing[0]!r} is not in this export")
    return {name: people[name] for name in names or people}


def restore(
    gallery: Path | None,
    data: bytes,
    passphrase: str,
    names: Sequence[str],
    force: bool = False,
    replacing: bool = False,
) -> list[Imported]:
    """Into an ordinary gallery, in one transaction."""
    people = chosen(unpack("ordinary", dict[str, list[Record]], data, passphrase), [*map(clean_name, names)])
    current = {
        name: [for_installed_model(name, each) for each in records] for name, records in people.items()
    }
    stored = open_gallery(gallery)
    present, here = stored.names(), GalleryIndex(*stored.templates(), load_metric())
    skipped = (
        {}
        if force
        else {name: objection(here, present, name, () if replacing else current[name]) for name in current}
    )
    added = stored.restore(
        {name: current[name] for name in current if not skipped.get(name)}, train=True, replacing=replacing
    )
    return [Imported(name, added.get(name, 0), skipped.get(name)) for name in current]


def objection(here: GalleryIndex, names: Sequence[str], name: str, records: Sequence[Record]) -> str | None:
    """Why these may be of another person than the one who has that name here."""
    try:
        check_name(name, names)
        if templates := [each.enrolment().template for each in records if each.template]:
            check_body(here, name, [templates])
    except InputError as error:
        return str(error)
    return None


def for_installed_model(name: str, record: Record) -> Record:
    """A record from another machine or an earlier version, refitted if it needs to be."""
    try:
        stored, model_id = record.enrolment(), load_model().id
    except ValueError as error:
        raise InputError(f"an enrolment of {name!r} is malformed") from error
    if record.model_id != model_id:
        if enrolment := remade(name, stored.views):
            return Record.of(enrolment, record.enrolled_at)
        return replace(record, model_id=model_id, template=None, personal_model=None)
    sized = [] if stored.personal_model is None else [(stored.personal_model, STORED_SIZE)]
    if record.template is not None:
        sized += [(stored.template, TEMPLATE_SIZE)]
        sized += [(view.coefficients, COEFFICIENTS) for view in stored.views if len(view.coefficients)]
    is_whole = all(len(each) == size and np.isfinite(each).all() for each, size in sized)
    if not (is_whole and are_sound(stored.template.reshape(-1, TEMPLATE_SIZE)).all()):
        raise InputError(f"an enrolment of {name!r} is malformed")
    return record


def _key(passphrase: str, header: bytes) -> bytes:
    typed = unicodedata.normalize("NFC", passphrase).encode()
    return Scrypt(header[-_SALT_BYTES:], KEY_BYTES, _SCRYPT_COST, r=8, p=1).derive(typed)
