"""What an administrator does to the login gallery, and the upkeep that it needs."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

from msgspec.structs import replace

from bodyprint.login import protocol
from bodyprint.login.authenticator import Authenticator, Call
from bodyprint.login.callers import Caller, uid_of_account
from bodyprint.login.check.attempt import guided_enrolment
from bodyprint.login.check.gestures import USUAL_GESTURES, checked_gestures
from bodyprint.login.gallery import MAX_OUTFITS, Account, Consent, Exemption, Store, enrolled, now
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
        name, store = request.account, self._store(request, call.caller)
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
                consent = self._consent(request, call.caller, old)
            elif (
                old
                and not old.consent.has_lapsed
                and {request.days, request.presence, request.learning} == {None}
            ):
                consent = old.consent
            else:
                raise InputError(
                    f"enrolling {name!r} needs their consent: say how it was given, with --consent"
                )
            gestures = old.gestures if old else USUAL_GESTURES
            if request.gestures is not None:
                gestures = checked_gestures(request.gestures)
            if old:
                return replace(old, consent=consent, gestures=gestures, outfits=old.outfits + new)
            return Account(uid, consent, gestures, new)

        # A trial run, so that a refusal comes before anybody stands up.
        self.authenticator.membership.require_signer(request.signing_key)
        planned = with_outfits(None if request.replace else store.get(name))
        with self.authenticator.sensor_session.turn():
            evidence = self.authenticator.watch(planned.gestures, call, guided_enrolment)
        enrolment, index = make_enrolment(evidence), self.authenticator.gallery.index(name)
        if not (request.force or request.replace):
            check_body(index, name, [[enrolment.template]])
        outfit = Record.of(enrolment, now().isoformat())
        self.authenticator.audit.record(name, "enroll", call.caller.name)
        account = store.change({name: partial(with_outfits, new=(outfit,))}, afresh=request.replace)[name]
        self.authenticator.speaker.say("Thank you.")
        threshold = index.metric.threshold(self.authenticator.config.login.stranger_rate)
        lookalikes = [c.name for c in index.search(evidence.probe(), 5, without=name) if c.score >= threshold]
        return Enrolled(name, len(account.outfits), account.consent.expires.date().isoformat(), lookalikes)

    def renew(self, request: protocol.Renew, caller: Caller) -> AccountStatus:
        def renewed(old: Account) -> Account:
            consent = self._consent(request, caller, old)
            return replace(old, consent=consent, learned=old.learned if consent.learning else ())

        return self._amend(request, "renew", caller, renewed, erase=request.learning is False)

    def set_gestures(self, request: protocol.Gestures, caller: Caller) -> AccountStatus:
        gestures = checked_gestures(request.gestures)
        return self._amend(request, "gestures", caller, lambda old: replace(old, gestures=gestures))

    def exempt(self, request: protocol.Exempt, caller: Caller) -> AccountStatus:
        if request.hours and not request.reason.strip():
            raise InputError("an exemption is audited: say why, with --reason")
        until = now() + timedelta(hours=request.hours)
        exemption = Exemption(until, request.reason, caller.name) if request.hours else None
        outcome = f"until {until.isoformat()}: {request.reason}" if exemption else "ended"
        return self._amend(request, "exempt", caller, lambda old: replace(old, exemption=exemption), outcome)

    def outfits(self, name: str, caller: Caller) -> list[EnrolmentSummary]:
        return summaries(
            name, enrolled(name, self.authenticator.membership.store(None, caller.name).get(name)).outfits
        )

    def remove(self, request: protocol.Remove, caller: Caller) -> None:
        """With its last outfit, an account goes too. What was learned goes with any."""
        name, store = request.account, self._store(request, caller)

        def without_outfit(old: Account | None) -> Account:
            outfits = (old := enrolled(name, old)).outfits
            chosen = having_id(name, outfits, str(request.enrolment))
            return replace(
                old, outfits=tuple(o for o, goes in zip(outfits, chosen, strict=True) if not goes), learned=()
            )

        if request.enrolment is not None and without_outfit(store.get(name)).outfits:
            store.change({name: without_outfit}, erase=True)
            return self.authenticator.audit.record(name, "remove-outfit", caller.name)
        self._erase(name, store, caller.name)

    def reset(self, name: str, caller: Caller) -> None:
        enrolled(name, self.authenticator.gallery.get(name))
        self.authenticator.audit.clear_failures(name)
        self.authenticator.audit.record(name, "reset", caller.name)

    def export(self, request: protocol.Export, caller: Caller) -> tuple[list[str], bytes]:
        store = self.authenticator.membership.store(None, caller.name)
        people = {
            name: replace(enrolled(name, store.get(name)), exemption=None, learned=())
            for name in request.accounts or store.names()
        }
        if not people:
            raise InputError("nobody is enrolled for login")
        data = archive.pack("login", people, request.passphrase)
        for name in people:
            self.authenticator.audit.record(name, "export", caller.name)
        return list(people), data

    def import_(self, request: protocol.Import, caller: Caller) -> list[Imported]:
        """Each person is bound to the account of that name here, and keeps the consent that they gave."""
        people = archive.unpack("login", dict[str, Account], request.archive, request.passphrase)
        results, changes, store = {}, {}, self._store(request, caller)
        self.authenticator.membership.require_signer(request.signing_key)
        index = self.authenticator.gallery.index(*people)

        def merge(name: str, new: Account, old: Account | None) -> Account:
            if old and old.uid != new.uid:
                raise InputError(
                    "an earlier account of that name is enrolled here: remove it first, or add --replace"
                )
            kept = old.outfits if old else ()
            allowed = [outfit for outfit in new.outfits if not store.was_erased(name, outfit)]
            added = tuple(outfit for outfit in allowed if not outfit.is_among(kept))
            if not allowed:
                raise InputError("they were removed from the office, or enrolled afresh, since this export")
            if len(kept + added) > MAX_OUTFITS:
                raise InputError(
                    f"they would have over {MAX_OUTFITS} outfits: remove some here, or add --replace"
                )
            results[name] = Imported(name, len(added))
            consent = max((old or new).consent, new.consent, key=lambda each: each.given)
            return replace(old or new, consent=consent, outfits=kept + added)

        for name, person in archive.chosen(people, request.accounts).items():
            if (uid := uid_of_account(name)) is None:
                results[name] = Imported(name, 0, "there is no such account on this machine")
            elif person.consent.has_lapsed:
                results[name] = Imported(name, 0, "their consent has lapsed")
            else:
                gestures = checked_gestures(person.gestures)
                here = _refitted(
                    name, replace(person, uid=uid, gestures=gestures, exemption=None, learned=())
                )
                try:
                    merge(name, here, None if request.replace else store.get(name))
                    why = (
                        None
                        if request.force or request.replace
                        else archive.objection(index, [], name, here.outfits)
                    )
                except InputError as error:
                    why = str(error)
                if why:
                    results[name] = Imported(name, 0, why)
                else:
                    changes[name] = partial(merge, name, here)
        for name in store.change(changes, afresh=request.replace):
            self.authenticator.audit.record(name, "import", caller.name)
        return [results[name] for name in sorted(results)]

    def status(self, caller: Caller) -> ServiceStatus:
        sensor_session, membership, accounts = (
            self.authenticator.sensor_session,
            self.authenticator.membership,
            [],
        )
        problems = [f"no sensor: {sensor_session.fault}"] if sensor_session.trouble else []
        problems += filter(None, [sensor_session.orientation_problem(), membership.problem()])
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
        member = membership.member
        contact = datetime.fromtimestamp(int(member.replica.contact), UTC).isoformat() if member else None
        return ServiceStatus(
            None if sensor_session.trouble else sensor_session.sensor, problems, accounts, contact
        )

    def tidy(self) -> None:
        """Erases what may no longer be kept, and refits what an earlier body model made."""
        is_alone = (
            self.authenticator.membership.member is None
        )  # an office's records are refitted from its copy
        for name, account in self.authenticator.gallery.readable_accounts():
            noticed = _with_lapse_noted(name, account).consent.lapse_noticed
            if noticed and now() - noticed > ERASE_AFTER:
                self._erase(name, self.authenticator.gallery, "(lapsed consent)")
                continue
            if noticed != account.consent.lapse_noticed:
                self.authenticator.gallery.change({name: partial(_with_lapse_noted, name)})
            if is_alone and any(outfit.model_id != load_model().id for outfit in account.outfits):
                _log.warning("The body model has changed: refitting an account's stored views.")
                self.authenticator.gallery.change({name: partial(_refitted, name)})
        self.authenticator.audit.forget_older_than(self.authenticator.config.privacy.audit_days)

    def _consent(
        self, request: protocol.Enroll | protocol.Renew, caller: Caller, old: Account | None
    ) -> Consent:
        """What it covers stays as it was, unless that is said."""
        if not (how := (request.consent or "").strip()):
            raise InputError("--consent says how the person agreed, such as 'signed form 12'")
        lasts = timedelta(request.days or self.authenticator.config.privacy.consent_days)
        presence = bool(old and old.consent.presence) if request.presence is None else request.presence
        learning = bool(old and old.consent.learning) if request.learning is None else request.learning
        return Consent(how, caller.name, now(), now() + lasts, None, presence, learning)

    def _store(self, request: protocol.Change, caller: Caller) -> Store:
        return self.authenticator.membership.store(request.signing_key, caller.name)

    def _erase(self, name: str, store: Store, by: str) -> None:
        store.remove(name)
        self.authenticator.audit.clear_failures(name)
        self.authenticator.audit.record(name, "remove", by)

    def _amend(
        self,
        request: protocol.Renew | protocol.Gestures | protocol.Exempt,
        action: str,
        caller: Caller,
        amended: Callable[[Account], Account],
        outcome: str = "done",
        erase: bool = False,
    ) -> AccountStatus:
        name = request.account
        self._store(request, caller).change({name: lambda old: amended(enrolled(name, old))}, erase=erase)
        self.authenticator.audit.record(name, action, caller.name, outcome)
        return self._status_of(name)

    def _status_of(self, name: str) -> AccountStatus:
        try:
            account = enrolled(name, self.authenticator.gallery.get(name))
        except InputError as error:
            return AccountStatus(name, problem=str(error))
        problem, consent = None, account.consent
        if account.uid >= 0 and account.uid != uid_of_account(name):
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
            consent.presence,
            consent.learning,
            len(account.learned),
            account.exemption.until.isoformat() if account.exemption and account.is_exempt else None,
        )


def _with_lapse_noted(name: str, account: Account | None) -> Account:
    account = enrolled(name, account)
    noticed = min(account.consent.lapse_noticed or now(), now()) if account.consent.has_lapsed else None
    return replace(account, consent=replace(account.consent, lapse_noticed=noticed))


def _refitted(name: str, account: Account | None) -> Account:
    account = enrolled(name, account)
    return replace(
        account, outfits=tuple(archive.for_installed_model(name, each) for each in account.outfits)
    )
