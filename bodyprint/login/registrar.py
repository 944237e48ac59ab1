"""What an administrator does to the login gallery, and the upkeep that it needs."""

import logging
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from msgspec.structs import replace

from bodyprint import archive
from bodyprint.archive import Imported
from bodyprint.login import protocol
from bodyprint.login.attempt import ENROLMENT_STANCE_S
from bodyprint.login.callers import Caller, uid_of_account
from bodyprint.login.doorkeeper import Call, Doorkeeper
from bodyprint.login.gestures import USUAL_GESTURES, checked_gestures
from bodyprint.login.protocol import AccountStatus, Enrolled, ServiceStatus
from bodyprint.login.vault import MAX_OUTFITS, Account, Consent, now
from bodyprint.login.verification import matches
from capture.errors import InputError
from fitting.model import load_model
from matching.enrolment import make_enrolment
from matching.gallery import Record

ERASE_AFTER = timedelta(30)  # from noticing a lapse: time to renew, or to put a wrong clock right

_log = logging.getLogger("bodyprint")


@dataclass(frozen=True)
class Registrar:
    door: Doorkeeper

    def enroll(self, request: protocol.Enroll, call: Call) -> Enrolled:
        name, vault = request.account, self.door.vault
        if (uid := uid_of_account(name)) is None:
            raise InputError(f"there is no account named {name!r}")

        def with_outfits(old: Account | None, new: tuple[Record, ...] = ()) -> Account:
            if old and old.uid != uid:
                raise InputError(f"an earlier account named {name!r} is enrolled: add --replace to erase it")
            if old and len(old.outfits) >= MAX_OUTFITS:
                raise InputError(
                    f"{name!r} has the limit of {MAX_OUTFITS} outfits: start again with --replace"
                )
            if request.consent is not None:
                consent = self._consent(request.consent, request.days, call.caller)
            elif old and not old.consent.has_lapsed and request.days is None:
                consent = old.consent
            else:
                raise InputError(
                    f"enrolling {name!r} needs their consent: say how it was given, with --consent"
                )
            gestures = old.gestures if old else USUAL_GESTURES
            if request.gestures is not None:
                gestures = checked_gestures(request.gestures)
            return Account(uid, consent, gestures, (old.outfits if old else ()) + new)

        # A trial run, so that a refusal comes before anybody stands up.
        planned = with_outfits(None if request.replace else vault.get(name))
        with self.door.booth.turn():
            evidence = self.door.watch(planned.gestures, call, ENROLMENT_STANCE_S)
        outfit = Record.of(make_enrolment(evidence), now().isoformat())
        self.door.audit.record(name, "enroll", call.caller.name)
        account = vault.change({name: partial(with_outfits, new=(outfit,))}, afresh=request.replace)[name]
        self.door.speaker.say("Thank you.")
        estimate, rate = evidence.estimate(), self.door.config.login.stranger_rate
        lookalikes = [
            other
            for other, theirs in self._readable_accounts().items()
            if other != name and theirs.templates() and matches(estimate, theirs.templates(), rate)
        ]
        return Enrolled(name, len(account.outfits), account.consent.expires.date().isoformat(), lookalikes)

    def renew(self, request: protocol.Renew, caller: Caller) -> AccountStatus:
        consent = self._consent(request.consent, request.days, caller)
        return self._amend(request.account, "renew", caller, consent=consent)

    def set_gestures(self, request: protocol.Gestures, caller: Caller) -> AccountStatus:
        return self._amend(request.account, "gestures", caller, gestures=checked_gestures(request.gestures))

    def remove(self, name: str, by: str) -> None:
        self.door.vault.remove(name)
        self.door.audit.clear_failures(name)
        self.door.audit.record(name, "remove", by)

    def reset(self, name: str, caller: Caller) -> None:
        _enrolled(name, self.door.vault.get(name))
        self.door.audit.clear_failures(name)
        self.door.audit.record(name, "reset", caller.name)

    def export(self, request: protocol.Export, caller: Caller) -> tuple[list[str], bytes]:
        vault = self.door.vault
        people = {name: _enrolled(name, vault.get(name)) for name in request.accounts or vault.names()}
        if not people:
            raise InputError("nobody is enrolled for login")
        data = archive.pack("login", people, request.passphrase)
        for name in people:
            self.door.audit.record(name, "export", caller.name)
        return list(people), data

    def import_(self, request: protocol.Import, caller: Caller) -> list[Imported]:
        """Each person is bound to the account of that name here, and keeps the consent that they gave."""
        people = archive.unpack("login", dict[str, Account], request.archive, request.passphrase)
        results, changes = {}, {}

        def merge(name: str, new: Account, old: Account | None) -> Account:
            if old and old.uid != new.uid:
                raise InputError(f"an earlier account named {name!r} is enrolled here: remove it first")
            kept = old.outfits if old else ()
            added = tuple(outfit for outfit in new.outfits if not outfit.is_among(kept))
            if len(kept + added) > MAX_OUTFITS:
                raise InputError(f"{name!r} would have over {MAX_OUTFITS} outfits: remove them here first")
            results[name] = Imported(name, len(added))
            consent = max((old or new).consent, new.consent, key=lambda each: each.given)
            return replace(old or new, consent=consent, outfits=kept + added)

        for name, person in archive.chosen(people, request.accounts).items():
            if (uid := uid_of_account(name)) is None:
                results[name] = Imported(name, 0, "there is no such account on this machine")
            elif person.consent.has_lapsed:
                results[name] = Imported(name, 0, "their consent has lapsed")
            else:
                here = replace(person, uid=uid, gestures=checked_gestures(person.gestures))
                changes[name] = partial(merge, name, _refitted(name, here))
        for name in self.door.vault.change(changes):
            self.door.audit.record(name, "import", caller.name)
        return [results[name] for name in sorted(results)]

    def status(self, caller: Caller) -> ServiceStatus:
        booth, accounts = self.door.booth, []
        problems = [f"no sensor: {booth.fault}"] if booth.trouble else []
        try:
            names = self.door.vault.names()
            visible = [
                each for each in names if caller.is_administrator or uid_of_account(each) == caller.uid
            ]
            accounts = [self._status_of(name) for name in visible]
            self.door.audit.require_writable()  # or no attempt can pass
        except InputError as error:
            problems.append(
                f"{error}. If the disk is full, make room. Otherwise move that file away; "
                "`gallery import --login` restores a gallery"
            )
        return ServiceStatus(None if booth.trouble else booth.sensor, problems, accounts)

    def tidy(self) -> None:
        """Erases what may no longer be kept, and refits what an earlier body model made."""
        for name, account in self._readable_accounts().items():
            noticed = _with_lapse_noted(name, account).consent.lapse_noticed
            if noticed and now() - noticed > ERASE_AFTER:
                self.remove(name, "(lapsed consent)")
                continue
            if noticed != account.consent.lapse_noticed:
                self.door.vault.change({name: partial(_with_lapse_noted, name)})
            if any(outfit.model_id != load_model().id for outfit in account.outfits):
                _log.warning("The body model has changed: refitting an account's stored views.")
                self.door.vault.change({name: partial(_refitted, name)})
        self.door.audit.forget_older_than(self.door.config.privacy.audit_days)

    def _consent(self, how: str, days: int | None, caller: Caller) -> Consent:
        if not how.strip():
            raise InputError("--consent says how the person agreed, such as 'signed form 12'")
        lasts = timedelta(days or self.door.config.privacy.consent_days)
        return Consent(how.strip(), caller.name, now(), now() + lasts)

    def _amend(self, name: str, action: str, caller: Caller, **fields: object) -> AccountStatus:
        self.door.vault.change({name: lambda old: replace(_enrolled(name, old), **fields)})
        self.door.audit.record(name, action, caller.name)
        return self._status_of(name)

    def _readable_accounts(self) -> dict[str, Account]:
        accounts = {}
        for name in self.door.vault.names():
            try:
                accounts[name] = _enrolled(name, self.door.vault.get(name))
            except InputError:
                continue  # `status` names it
        return accounts

    def _status_of(self, name: str) -> AccountStatus:
        try:
            account = _enrolled(name, self.door.vault.get(name))
        except InputError as error:
            return AccountStatus(name, problem=str(error))
        problem, consent = None, account.consent
        if account.uid != uid_of_account(name):
            problem = "the account is gone, or has another user id now: remove it"
        elif consent.has_lapsed:
            erased = (consent.lapse_noticed or now()) + ERASE_AFTER
            problem = f"consent has lapsed: renew it, or it is erased on {erased:%Y-%m-%d}"
        elif not account.templates():
            problem = "this body model can use none of the stored views: enrol again"
        return AccountStatus(
            name,
            len(account.templates()),
            account.gestures,
            consent.how,
            consent.recorded_by,
            consent.given.date().isoformat(),
            consent.expires.date().isoformat(),
            self.door.audit.wait_s(name),
            self.door.consent_warning(account),
            problem,
        )


def _enrolled(name: str, account: Account | None) -> Account:
    if account is None:
        raise InputError(f"{name!r} is not enrolled here")
    return account


def _with_lapse_noted(name: str, account: Account | None) -> Account:
    account = _enrolled(name, account)
    noticed = min(account.consent.lapse_noticed or now(), now()) if account.consent.has_lapsed else None
    return replace(account, consent=replace(account.consent, lapse_noticed=noticed))


def _refitted(name: str, account: Account | None) -> Account:
    account = _enrolled(name, account)
    return replace(
        account, outfits=tuple(archive.for_installed_model(name, each) for each in account.outfits)
    )
