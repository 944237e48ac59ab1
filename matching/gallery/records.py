"""What a gallery holds of a person, in memory and as bytes."""

import hashlib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import msgspec
import numpy as np
from numpy.typing import NDArray

from capture.errors import InputError

DRESSED_SCAN = b"dressed:"  # before a stored scan that is to be shown in typical clothes
MAX_NAME_LENGTH = 100
_STORED_FLOAT = np.dtype("<f4")
_CONTROL_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
_DIRECTION_OVERRIDES = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


@dataclass(frozen=True, eq=False)
class View:
    """One look at a person: a serialised cloud, and its coefficients if the metric can learn from them."""

    cloud: bytes
    coefficients: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Enrolment:
    """What one source showed of a person."""

    template: NDArray[np.float32]
    views: tuple[View, ...]
    model_id: str
    personal_model: NDArray[np.float32] | None = None


class Record(msgspec.Struct, frozen=True):
    """An enrolment as plain bytes. Each view is a cloud and its coefficients.

    Without a template, the model could use none of the views.
    """

    enrolled_at: str
    model_id: str
    template: bytes | None
    views: tuple[tuple[bytes, bytes], ...]
    personal_model: bytes | None = msgspec.field(default=None, name="relief")  # as stored since 0.1.0

    @classmethod
    def of(cls, enrolment: Enrolment, enrolled_at: str) -> Record:
        views = tuple((view.cloud, to_blob(view.coefficients, 1)) for view in enrolment.views)
        personal_model = None if enrolment.personal_model is None else to_blob(enrolment.personal_model, 1)
        return cls(enrolled_at, enrolment.model_id, to_blob(enrolment.template, 1), views, personal_model)

    def enrolment(self) -> Enrolment:
        views = tuple(View(cloud, from_blob(coefficients)) for cloud, coefficients in self.views)
        personal_model = from_blob(self.personal_model) if self.personal_model else None
        return Enrolment(from_blob(self.template or b""), views, self.model_id, personal_model)

    @property
    def id(self) -> str:
        """The same on every machine and under every body model. A scan's two enrolments share theirs."""
        clouds = b"".join(cloud.removeprefix(DRESSED_SCAN) for cloud, _ in self.views)
        return hashlib.sha256(self.enrolled_at.encode() + clouds).hexdigest()[:8]

    def is_among(self, others: Iterable[Record]) -> bool:
        """By its clouds, which a refit leaves alone."""
        clouds = {cloud for cloud, _ in self.views}
        return any(cloud in clouds for other in others for cloud, _ in other.views)


@dataclass(frozen=True)
class Person:
    """`enrolments` counts those that the present body model can use. `enrolled_at` is the latest, in UTC."""

    name: str
    enrolments: int
    enrolled_at: str


@dataclass(frozen=True)
class EnrolmentSummary:
    """`usable` is False if the present body model can use none of its `views`. `enrolled_at` is in UTC."""

    name: str
    id: str
    enrolled_at: str
    views: int
    usable: bool


def summaries(name: str, records: Iterable[Record]) -> list[EnrolmentSummary]:
    by_id = {each.id: each for each in records}
    return [
        EnrolmentSummary(name, key, each.enrolled_at, len(each.views), each.template is not None)
        for key, each in by_id.items()
    ]


def having_id(name: str, records: Iterable[Record], wanted: str) -> list[bool]:
    found = [each.id == wanted.strip().lower() for each in records]
    if not any(found):
        raise InputError(f"'{name}' has no enrolment {wanted!r}: `list` with their name shows the ids")
    return found


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Each view's person and coefficients, oldest first. `current` has seen the first `learned`."""

    people: list[str]
    views: NDArray[np.float32]
    current: NDArray[np.floating] | None = None
    learned: int = 0


def clean_name(name: str) -> str:
    """The name as it is stored: trimmed, and composed so that accents match however they were typed."""
    name = unicodedata.normalize("NFC", name).strip()
    if not name:
        raise InputError("the name is empty")
    if len(name) > MAX_NAME_LENGTH:
        raise InputError(f"the name has {len(name)} characters, and the limit is {MAX_NAME_LENGTH}")
    for character in name:
        if (
            unicodedata.category(character) in _CONTROL_CATEGORIES
            or unicodedata.bidirectional(character) in _DIRECTION_OVERRIDES
        ):
            raise InputError(f"the name {name!a} holds a control character or is not valid text")
    return name


def to_blob(values: NDArray[np.floating], dimensions: int) -> bytes:
    if values.ndim != dimensions or not np.isfinite(values).all():
        raise ValueError(f"expected finite numbers in {dimensions} dimensions, in a shape of {values.shape}")
    return values.astype(_STORED_FLOAT).tobytes()


def from_blob(blob: bytes) -> NDArray[np.float32]:
    return np.frombuffer(blob, _STORED_FLOAT).astype(np.float32)
