"""Whether this workstation is in an office, and its part in one."""

from collections.abc import Callable
from functools import partial

import msgspec

from bodyprint.errors import ServiceError
from bodyprint.login.audit import Audit
from bodyprint.login.gallery import LoginGallery, Store, enrolled, now
from bodyprint.login.layout import Layout
from bodyprint.login.protocol import HostReport, Join, Joined
from bodyprint.login.setup import pam_stack
from bodyprint.office.database import connected
from bodyprint.office.directory import Directory
from bodyprint.office.entries import Entry
from bodyprint.office.keys import Ticket
from bodyprint.office.member import Member
from bodyprint.storage.encryption import BrokenSeal, seal, unseal
from bodyprint.version import __version__
from capture.errors import InputError
from capture.storage.files import write_atomically

_CONTEXT = b"bodyprint office membership, version 1"


class _Stored(msgspec.Struct, frozen=True):
    ticket: Ticket
    host: str


class Membership:
    """`sensor` says how this workstation's is."""

    def __init__(
        self, layout: Layout, key: bytes, gallery: LoginGallery, audit: Audit, sensor: Callable[[], str]
    ) -> None:
        self._layout, self._key, self._gallery, self._audit, self._sensor = (
            layout,
            key,
            gallery,
            audit,
            sensor,
        )
        self._offline_days = layout.load_config().office.offline_days
        self.member: Member | None = None
        self._damage = ""
        try:
            if layout.membership.exists():
                self._begin(unseal(layout.membership.read_bytes(), _Stored, key, _CONTEXT))
        except (BrokenSeal, InputError, OSError) as error:
            self._damage = (
                f"this host's place in the office cannot be read ({error or 'damaged'}): join again"
            )

    @property
    def is_stale(self) -> bool:
        """Then a removal may not have arrived, and nobody passes."""
        return bool(self._damage or (self.member and self.member.replica.is_stale(self._offline_days)))

    def problem(self) -> str | None:
        if self._damage or not self.member or not self.is_stale:
            return self._damage or None
        days = f"{self._offline_days:g} days"
        return f"nobody passes, after {days} without the office's directory: {self.member.fault}"

    def store(self, signing_key: bytes | None, by: str) -> Store:
        if self._damage:
            raise InputError(self._damage)
        return (
            Directory(self.member.replica, self._gallery, signing_key, by) if self.member else self._gallery
        )

    def require_signer(self, signing_key: bytes | None) -> None:
        """Before anybody stands up for an enrolment that could not be stored."""
        if self.member:
            self.member.replica.ticket.require_signer(signing_key)
            self.member.sync()

    def join(self, request: Join, by: str) -> Joined:
        """Again with a new ticket of the same office, it takes the database's new address or password."""
        ticket = msgspec.json.decode(request.ticket, type=Ticket)
        if self.member and self.member.replica.ticket.verifying_key != ticket.verifying_key:
            raise InputError(
                "this host is in another office: `bodyprint login uninstall --purge` comes first"
            )
        with connected(ticket) as database:
            database.require(ticket)
            known = database.signatures()
        own = [name for name in self._gallery.names() if ticket.id_of("person", name) not in known]
        if own and request.signing_key is None:
            raise InputError(
                f"enrolled here alone: {', '.join(own)}. Give --admin-key to add them to the office."
            )
        if own:
            ticket.require_signer(request.signing_key)
        self.close()
        if self._damage:
            self._layout.office_copy.unlink(missing_ok=True)
        self._audit.record(request.host, "join", by)
        member = self._begin(stored := _Stored(ticket, request.host))
        member.replica.note_contact()
        write_atomically(self._layout.membership, seal(stored, self._key, _CONTEXT))
        self._damage = ""
        member.start()
        for name in own:
            self.store(request.signing_key, by).change({name: partial(enrolled, name)})
        return Joined(request.host, len(known), own)

    def hosts(self) -> list[HostReport]:
        if not self.member:
            raise ServiceError("this host is in no office: see `bodyprint office join --help`")
        return self.member.hosts()

    def close(self) -> None:
        if self.member:
            self.member.close()

    def _begin(self, stored: _Stored) -> Member:
        def report() -> HostReport:
            modes = [str(each) for each in pam_stack.policies(self._layout)]
            return HostReport(
                stored.host, __version__, now(), self._sensor(), modes, self._audit.daily_counts()
            )

        self.member = Member(
            self._layout.office_copy, stored.ticket, self._gallery, report, on_change=self._note
        )
        return self.member

    def _note(self, entry: Entry) -> None:
        is_exempt = entry.account and entry.account.is_exempt
        outcome = "exempt" if is_exempt else "changed" if entry.account else "removed"
        self._audit.record(entry.name, "office", entry.changed_by, outcome)
