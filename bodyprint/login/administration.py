"""What an administrator does to the login gallery, and the upkeep that it needs."""

import logging
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from msgspec.structs import replace

from bodyprint.login import protocol
from bodyprint.login.authenticator import Authenticator, Call
from bodyprint.login.callers import Caller, uid_of_account
from bodyprint.login.check.attempt import ENROLMENT_STANCE_S
from bodyprint.login.check.gestures import USUAL_GESTURES, checked_gestures
from bodyprint.login.gallery import MAX_OUTFITS, Account, Consent, now
from bodyprint.login.protocol import AccountStatus, Enrolled, ServiceStatus
from bodyprint.storage import archive
from bodyprint.storage.archive import Imported
from capture.errors import InputError
from fitting.body.model import load_model
from matching.enrolment import check_body, make_enrolment
from matching.gallery.records import EnrolmentSummary, Record, having_id, summaries

ERASE_AFTER = timedelta(30)  # from noticing a lapse: time to renew, or to put a wrong clock right

_log = logging.getLogger("bodyprint")


@dataclass(frozen=True)
class Administration:
    authenticator: Authenticator

    def enroll(self, request: protocol.Enroll, call: Call) -> Enrolled:
        name, gallery = request.account, self.authenticator.gallery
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
        planned = with_outfits(None if request.replace else gallery.get(name))
        with self.authenticator.sensor_session.turn():
            evidence = self.authenticator.watch(planned.gestures, call, ENROLMENT_STANCE_S)
        enrolment, index = make_enrolment(evidence), gallery.index(name)
        if not (request.force or request.replace):
            check_body(index, name, [[enrolment.template]])
        outfit = Record.of(enrolment, now().isoformat())
        self.authenticator.audit.record(name, "enroll", call.caller.name)
        account = gallery.change({name: partial(with_outfits, new=(outfit,))}, afresh=request.replace)[name]
        self.authenticator.speaker.say("Thank you.")
        threshold = index.metric.threshold(self.authenticator.config.login.stranger_rate)
        lookalikes = [
            c.name for c in index.search(evidence.estimate(), 5, without=name) if c.score >= threshold
        ]
        return Enrolled(name, len(account.outfits), account.consent.expires.date().isoformat(), lookalikes)

    def renew(self, request: protocol.Renew, caller: Caller) -> AccountStatus:
        consent = self._consent(request.consent, request.days, caller)
        return self._amend(request.account, "renew", caller, consent=consent)

    def set_gestures(self, request: protocol.Gestures, caller: Caller) -> AccountStatus:
        return self._amend(request.account, "gestures", caller, gestures=checked_gestures(request.gestures))

    def outfits(self, name: str) -> list[EnrolmentSummary]:
        return summaries(name, _enrolled(name, self.authenticator.gallery.get(name)).outfits)

    def remove(self, name: str, by: str, enrolment: str | None = None) -> None:
        """With its last outfit, an account goes too."""

        def without_outfit(old: Account | None) -> Account:
            outfits = (old := _enrolled(name, old)).outfits
            chosen = having_id(name, outfits, str(enrolment))
            return replace(old, outfits=tuple(o for o, goes in zip(outfits, chosen, strict=True) if not goes))

        if enrolment is not None and without_outfit(self.authenticator.gallery.get(name)).outfits:
            self.authenticator.gallery.change({name: without_outfit}, erase=True)
            return self.authenticator.audit.record(name, "remove-outfit", by)
        self.authenticator.gallery.remove(name)
        self.authenticator.audit.clear_failures(name)
        self.authenticator.audit.record(name, "remove", by)

    def reset(self, name: str, caller: Caller) -> None:
        _enrolled(name, self.authenticator.gallery.get(name))
        self.authenticator.audit.clear_failures(name)
        self.authenticator.audit.record(name, "reset", caller.name)

    def export(self, request: protocol.Export, caller: Caller) -> tuple[list[str], bytes]:
        gallery = self.authenticator.gallery
        people = {name: _enrolled(name, gallery.get(name)) for name in request.accounts or gallery.names()}
        if not people:
            raise InputError("nobody is enrolled for login")
        data = archive.pack("login", people, request.passphrase)
        for name in people:
            self.authenticator.audit.record(name, "export", caller.name)
        return list(people), data

    def import_(self, request: protocol.Import, caller: Caller) -> list[Imported]:
        """Each person is bound to the account of that name here, and keeps the consent that they gave."""
        people = archive.unpack("login", dict[str, Account], request.archive, request.passphrase)
        results, changes = {}, {}
        index = self.authenticator.gallery.index(*people)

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
                here = _refitted(name, here)
                if not request.force and (why := archive.objection(index, [], name, here.outfits)):
                    results[name] = Imported(name, 0, why)
                else:
                    changes[name] = partial(merge, name, here)
        for name in self.authenticator.gallery.change(changes):
            self.authenticator.audit.record(name, "import", caller.name)
        return [results[name] for name in sorted(results)]

    def status(self, caller: Caller) -> ServiceStatus:
        sensor_session, accounts = self.authenticator.sensor_session, []
        problems = [f"no sensor: {sensor_session.fault}"] if sensor_session.trouble else []
        if caller.is_administrator and (problem := self.authenticator.scale_problem()):
            problems.append(problem)
        try:
            names = self.authenticator.gallery.names()
            visible = [
                each for each in names if caller.is_administrator or uid_of_account(each) == caller.uid
            ]
            accounts = [self._status_of(name) for name in visible]
            self.authenticator.audit.require_writable()  # or no attempt can pass
        except InputError as error:
            problems.append(
                f"{error}. If the disk is full, make room. Otherwise move that file away; "
                "`gallery import --login` restores a gallery"
            )
        return ServiceStatus(None if sensor_session.trouble else sensor_session.sensor, problems, accounts)

    def tidy(self) -> None:
        """Erases what may no longer be kept, and refits what an earlier body model made."""
        for name, account in self.authenticator.gallery.readable_accounts().items():
            noticed = _with_lapse_noted(name, account).consent.lapse_noticed
            if noticed and now() - noticed > ERASE_AFTER:
                self.remove(name, "(lapsed consent)")
                continue
            if noticed != account.consent.lapse_noticed:
                self.authenticator.gallery.change({name: partial(_with_lapse_noted, name)})
            if any(outfit.model_id != load_model().id for outfit in account.outfits):
                _log.warning("The body model has changed: refitting an account's stored views.")
                self.authenticator.gallery.change({name: partial(_refitted, name)})
        self.authenticator.audit.forget_older_than(self.authenticator.config.privacy.audit_days)

    def _consent(self, how: str, days: int | None, caller: Caller) -> Consent:
        if not how.strip():
            raise InputError("--consent says how the person agreed, such as 'signed form 12'")
        lasts = timedelta(days or self.authenticator.config.privacy.consent_days)
        return Consent(how.strip(), caller.name, now(), now() + lasts)

    def _amend(self, name: str, action: str, caller: Caller, **fields: object) -> AccountStatus:
        self.authenticator.gallery.change({name: lambda old: replace(_enrolled(name, old), **fields)})
        self.authenticator.audit.record(name, action, caller.name)
        return self._status_of(name)

    def _status_of(self, name: str) -> AccountStatus:
        try:
            account = _enrolled(name, self.authenticator.gallery.get(name))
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
            self.authenticator.audit.wait_s(name),
            self.authenticator.consent_warning(account),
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
