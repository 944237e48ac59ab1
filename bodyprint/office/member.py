"""A host of an office: it follows the directory into its own gallery, and reports how it is."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Event, Thread

from msgspec.structs import replace

from bodyprint.errors import ServiceError
from bodyprint.login.callers import uid_of_account
from bodyprint.login.gallery import Account, LoginGallery
from bodyprint.login.protocol import HostReport
from bodyprint.office.entries import Entry
from bodyprint.office.keys import Ticket
from bodyprint.office.replica import Replica
from bodyprint.storage import archive
from bodyprint.storage.encryption import BrokenSeal, seal, unseal
from capture.errors import InputError

POLL_S = 10.0
_HOST_CONTEXT = b"bodyprint office host, version 1: "

_log = logging.getLogger("bodyprint")


class Member:
    """`wants` says whose accounts this host uses. `on_change` hears of each known person's new entry."""

    def __init__(
        self,
        path: Path,
        ticket: Ticket,
        gallery: LoginGallery,
        report: Callable[[], HostReport],
        wants: Callable[[Account], bool] = lambda _: True,
        on_change: Callable[[Entry], None] = lambda _: None,
    ) -> None:
        self._gallery, self._report, self._wants, self._on_change = gallery, report, wants, on_change
        self.replica, self.fault, self.changes = Replica(path, ticket, self._apply), "", 0
        self._stop = Event()
        self._threads = [Thread(target=each, daemon=True) for each in (self._follow, self._refit)]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._stop.set()

    def sync(self) -> None:
        ticket = self.replica.ticket
        with self.replica.connection() as database:
            self.replica.sync(database)
            key = ticket.id_of("host", (report := self._report()).host)
            database.report(key, seal(report, ticket.key, _HOST_CONTEXT + key))

    def hosts(self) -> list[HostReport]:
        """As they describe themselves. Any host could write another's."""
        reports = []
        self.sync()
        with self.replica.connection() as database:
            for key, sealed in database.reports():
                with suppress(BrokenSeal):
                    reports.append(unseal(sealed, HostReport, self.replica.ticket.key, _HOST_CONTEXT + key))
        return sorted(reports, key=lambda each: each.host)

    def _follow(self) -> None:
        while not self._stop.is_set():
            try:
                self.sync()
                self.fault = ""
            except (ServiceError, InputError, OSError) as error:
                if not self.fault:
                    _log.warning("Using this host's copy of the directory: %s", error)
                self.fault = str(error)
            self._stop.wait(POLL_S)

    def _refit(self) -> None:
        try:
            self.replica.refit()
        except InputError as error:
            _log.warning("%s", error)

    def _apply(self, entries: Sequence[Entry]) -> None:
        """Removals first, and refits outside any transaction, so that no login waits for one."""
        known = set(self._gallery.names())
        accounts = {
            e.name: _without_views(e.name, e.account) for e in entries if e.account and self._wants(e.account)
        }
        for name in known.intersection(each.name for each in entries) - accounts.keys():
            self._gallery.remove(name)
        if accounts:
            erase = any(each.name in known and each.erased for each in entries)
            changes = {name: partial(_following, name, account) for name, account in accounts.items()}
            try:
                self._gallery.change(changes, erase=erase)
            except InputError:  # a damaged record of this host's must not hold the office's back
                self._gallery.change(changes, afresh=True)
        self._gallery.templates()  # decrypted now, and not at the next login
        self.changes += 1
        for entry in (each for each in entries if each.name in known):
            self._on_change(entry)


def _without_views(name: str, account: Account) -> Account:
    """The replica has those."""
    outfits = (archive.for_installed_model(name, each) for each in account.outfits)
    return replace(account, outfits=tuple(replace(each, views=()) for each in outfits))


def _following(name: str, new: Account, old: Account | None) -> Account:
    """What this host has learned stays only while every outfit that vouched for it does."""
    if old is None or not {each.enrolled_at for each in old.outfits} & {
        each.enrolled_at for each in new.outfits
    }:
        return replace(new, uid=-1 if (uid := uid_of_account(name)) is None else uid)
    is_anchored = {each.enrolled_at for each in old.outfits} <= {each.enrolled_at for each in new.outfits}
    return replace(new, uid=old.uid, learned=old.learned if is_anchored and new.consent.learning else ())
