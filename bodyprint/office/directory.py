"""An administrator's changes: signed, stored in the database, and only then acknowledged."""

import time
from collections.abc import Callable, Mapping
from datetime import datetime

from msgspec.structs import replace

from bodyprint.login.callers import uid_of_account
from bodyprint.login.gallery import Account, Change, LoginGallery, now
from bodyprint.office.entries import Entry, signed
from bodyprint.office.replica import Replica
from capture.errors import InputError
from matching.gallery.records import Record

_TRIES = 5


class Directory:
    """A `Store` for the whole office. Those whom only this host's `gallery` knows join it at a change."""

    def __init__(self, replica: Replica, gallery: LoginGallery, signing_key: bytes | None, by: str) -> None:
        self._replica, self._gallery, self._signing_key, self._by = replica, gallery, signing_key, by

    def names(self) -> list[str]:
        return self._gallery.names()

    def get(self, name: str) -> Account | None:
        """With its views, and this host's user id."""
        if (entry := self._replica.entry(name)) is None:
            return self._gallery.get(name)
        here = self._gallery.get(name)
        uid = here.uid if here and here.uid >= 0 else uid_of_account(name)
        return entry.account and replace(entry.account, uid=-1 if uid is None else uid)

    def change(
        self, changes: Mapping[str, Change], *, erase: bool = False, afresh: bool = False
    ) -> dict[str, Account]:
        entries = self._write(dict(changes), afresh)
        return {entry.name: entry.account for entry in entries if entry.account}

    def remove(self, name: str) -> None:
        def nothing(old: Account | None) -> None:
            if old is None and self._replica.entry(name):
                raise InputError(f"{name!r} is not enrolled in this office")

        self._write({name: nothing}, afresh=False)

    def was_erased(self, name: str, outfit: Record) -> bool:
        if (entry := self._replica.entry(name)) is None:
            return False
        if outfit.id in entry.erased:
            return True
        is_kept = entry.account is not None and outfit.is_among(entry.account.outfits)
        return not is_kept and bool(
            entry.cleared_at and datetime.fromisoformat(outfit.enrolled_at) <= entry.cleared_at
        )

    def _write(
        self, changes: dict[str, Callable[[Account | None], Account | None]], afresh: bool
    ) -> list[Entry]:
        """Each change is made to the newest record, and made again if another desk gets in between."""
        ticket = self._replica.ticket
        signing_key = ticket.require_signer(self._signing_key)
        with self._replica.connection() as database:
            for _ in range(_TRIES):
                found = self._replica.reconcile(database, [ticket.id_of("person", name) for name in changes])
                entries = [
                    self._next(name, change(None if afresh else self.get(name)), afresh)
                    for name, change in changes.items()
                ]
                rows = [signed(entry, ticket, signing_key) for entry in entries]
                if database.swap([(row, found.get(row.id)) for row in rows]):
                    self._replica.take(rows)
                    return entries
        raise InputError("other desks keep changing the same people. Try again.")

    def _next(self, name: str, account: Account | None, afresh: bool) -> Entry:
        """Versions follow the clock, so that a change outranks those that a restored database forgot."""
        last = self._replica.entry(name) or Entry(name, 0, None, "")
        kept = {each.id for each in account.outfits} if account else set()
        gone = [each.id for each in (last.account.outfits if last.account else ()) if each.id not in kept]
        return Entry(
            name,
            max(last.version + 1, time.time_ns() // 1000),
            account and replace(account, uid=-1, learned=()),
            self._by,
            (*last.erased, *gone),
            now() if afresh or not account else last.cleared_at,
        )
