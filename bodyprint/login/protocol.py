"""The messages on the login socket: one JSON line in, then any prompts and one answer out.

No request can carry a frame or name a source, and no answer carries a score.
"""

from datetime import datetime
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from bodyprint.defaults import MAX_ARCHIVE_BYTES, MAX_EXEMPTION_HOURS
from bodyprint.login.helper import VERSION

MAX_REQUEST_BYTES = 4096
MAX_ADMIN_BYTES = MAX_ARCHIVE_BYTES * 4 // 3 + 2**20  # an export, in base 64

Text = Annotated[str, Meta(pattern=r"\A[^\x00-\x1f\x7f-\x9f]*\Z", max_length=256)]
Days = Annotated[int, Meta(ge=1, le=3650)]
type Purpose = Literal["observe", "enforce", "unlock", "test"]


class _Request(
    msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True, tag_field="op", tag=str.lower
):
    version: int = VERSION


class Change(_Request, frozen=True, kw_only=True):
    """In an office, it needs the administrator's key."""

    signing_key: bytes | None = None


class Password(_Request, frozen=True):
    """What PAM made of the password, from the program that is about to ask, or has asked, for the body."""

    account: Text
    is_right: bool


class Verify(_Request, frozen=True):
    account: Text
    service: Text
    purpose: Purpose
    remote: bool = False


class Status(_Request, frozen=True):
    pass


class Enroll(Change, frozen=True):
    """`consent` says how it was given. Only an account whose consent is in force may do without."""

    account: Text
    consent: Text | None = None
    days: Days | None = None
    gestures: tuple[Text, ...] | None = None
    replace: bool = False
    force: bool = False
    presence: bool | None = None
    learning: bool | None = None


class Renew(Change, frozen=True):
    account: Text
    consent: Text
    days: Days | None = None
    presence: bool | None = None
    learning: bool | None = None


class Exempt(Change, frozen=True):
    """For no `hours`, it ends an exemption."""

    account: Text
    hours: Annotated[float, Meta(ge=0, le=MAX_EXEMPTION_HOURS)]
    reason: Text = ""


class Join(Change, frozen=True):
    ticket: bytes
    host: Text


class Hosts(_Request, frozen=True):
    pass


class Gestures(Change, frozen=True):
    account: Text
    gestures: tuple[Text, ...]


class List(_Request, frozen=True):
    account: Text


class Remove(Change, frozen=True):
    account: Text
    enrolment: Text | None = None


class Reset(_Request, frozen=True):
    account: Text


class Report(_Request, frozen=True):
    days: Days


class Checks(_Request, frozen=True):
    pass


class Export(_Request, frozen=True):
    accounts: tuple[Text, ...]
    passphrase: str


class Import(Change, frozen=True):
    accounts: tuple[Text, ...]
    passphrase: str
    archive: bytes
    force: bool = False
    replace: bool = False


type Request = (
    Verify
    | Status
    | Enroll
    | Renew
    | Gestures
    | List
    | Remove
    | Reset
    | Report
    | Password
    | Exempt
    | Join
    | Hosts
    | Checks
    | Export
    | Import
)


class Answer(msgspec.Struct, frozen=True):
    """`code` is `done`, `bad-input`, or one of `reasons`."""

    code: str
    text: str = ""
    result: object = None


class AccountStatus(msgspec.Struct, frozen=True):
    """`problem` says why the account cannot pass at all."""

    account: str
    outfits: int = 0
    gestures: tuple[str, ...] = ()
    consent: str | None = None
    consent_recorded_by: str | None = None
    consent_given: str | None = None
    consent_expires: str | None = None
    wait_s: int = 0
    warning: str | None = None
    problem: str | None = None
    presence: bool = False
    learning: bool = False
    learned: int = 0
    exempt_until: str | None = None


class ServiceStatus(msgspec.Struct, frozen=True):
    """Anybody but an administrator sees only their own account."""

    sensor: str | None
    problems: list[str]
    accounts: list[AccountStatus]
    office_contact: str | None = None  # when the office's database last answered, if this host is in one


class Joined(msgspec.Struct, frozen=True):
    """`added` are the people whom this host brought into the office."""

    host: str
    records: int
    added: list[str]


class DailyCount(msgspec.Struct, frozen=True, array_like=True):
    day: int  # since 1970, in UTC
    account: str
    action: str
    outcome: str
    count: int


class HostReport(msgspec.Struct, frozen=True):
    host: str
    version: str
    last_contact: datetime
    sensor: str
    modes: list[str]
    attempts: list[DailyCount] = []


class Enrolled(msgspec.Struct, frozen=True):
    account: str
    outfits: int
    consent_expires: str
    lookalikes: list[str]


class PassRate(msgspec.Struct, frozen=True):
    """`attempts` came through PAM, and `tests` through `login test`."""

    account: str
    attempts: int
    passed: int
    pass_rate: float | None
    failures: dict[str, int]
    tests: int
    tests_passed: int


class Entry(msgspec.Struct, frozen=True):
    """`action` is an attempt's purpose, or an administrator's command."""

    time: str
    account: str
    action: str
    service: str
    outcome: str
    caller: str
