"""Deciding one request for a body check: who may ask, whether it may run, and what came of it."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from msgspec import structs

from bodyprint.config import Config
from bodyprint.login import callers
from bodyprint.login.audit import Audit, failure_counter
from bodyprint.login.callers import Caller, uid_of_account
from bodyprint.login.check.attempt import Say, Steps, attempt
from bodyprint.login.check.gestures import draw_offers
from bodyprint.login.gallery import Account, LoginGallery, enrolled
from bodyprint.login.learning import with_todays_outfit
from bodyprint.login.membership import Membership
from bodyprint.login.protocol import Password, Verify
from bodyprint.login.reasons import Outcome, Refused
from bodyprint.login.sensor_session import SensorSession
from bodyprint.login.speech import Speaker
from capture.errors import InputError
from matching import scale, verdict
from matching.evidence import Evidence

_NO_GUESS_MADE = ("nobody", "no-sensor", "starting")
_NEXT_LINE_S = 10.0
_GNOME_S_A_CHARACTER, _LONGEST_PREFIX = 0.048, 42  # for which it shows each message before the next

type Procedure = Callable[[Sequence[str], float, Say], Steps]

_log = logging.getLogger("bodyprint")


@dataclass(frozen=True)
class Call:
    """One connection. `show` prints a line for the person."""

    caller: Caller
    show: Callable[[str], None]
    hung_up: Callable[[], bool]
    speak: Callable[[str], None] = lambda _: None  # in the caller's own session


@dataclass(frozen=True)
class Authenticator:
    config: Config
    gallery: LoginGallery
    audit: Audit
    sensor_session: SensorSession
    speaker: Speaker
    membership: Membership
    _wrong_passwords: dict[tuple[int, str], float] = field(default_factory=dict, init=False)
    _scale_errors: deque[float] = field(default_factory=lambda: deque(maxlen=2), init=False)

    def note_password(self, request: Password, caller: Caller) -> None:
        """PAM goes on after a failed substack, and tells no module. So one line reports it to the next."""
        if not caller.is_administrator and caller.uid != uid_of_account(request.account):
            raise Refused("not-yours")
        if request.is_right:
            if not self._was_wrong(caller, request.account):
                self.audit.clear_failures(request.account, ["unlock"])
            return
        for key, until in list(self._wrong_passwords.items()):
            if until < time.monotonic():
                self._wrong_passwords.pop(key, None)
        self._wrong_passwords[caller.parent, request.account] = time.monotonic() + _NEXT_LINE_S

    def verify(self, request: Verify, call: Call) -> Outcome:
        """What cannot be written to the audit log does not pass."""
        name, evidence = request.account, None
        if self._was_wrong(call.caller, name):
            return Outcome("wrong-password")
        try:
            try:
                self._admit(request, call.caller)
                if request.purpose == "enforce" and (own := self._own_account(name)) and own.is_exempt:
                    raise Refused("exempt")
                account = self.usable_account(name)
                with self.sensor_session.turn():
                    evidence = self._counted_attempt(request, account, call)
                outcome = Outcome("match")
            except Refused as refusal:
                outcome = refusal.outcome
            if not (request.purpose == "observe" and outcome.code == "not-enrolled"):
                # A name that is no account may be a password, typed in the wrong place.
                logged = name if uid_of_account(name) is not None else "(no such account)"
                self.audit.record(logged, request.purpose, call.caller.name, outcome.code, request.service)
        except InputError as error:
            _log.warning("%s", error)
            return Outcome("damaged")
        if evidence:
            self.sensor_session.name(evidence, name)
        if evidence and request.purpose == "enforce" and account.consent.learning:
            self._learn(name, evidence)
        return outcome

    def usable_account(self, name: str) -> Account:
        if (account := self._own_account(name)) is None or not account.templates():
            raise Refused("not-enrolled")
        if account.consent.has_lapsed:
            raise Refused("lapsed")
        if self.membership.is_stale:
            raise Refused("stale")
        return account

    def _was_wrong(self, caller: Caller, name: str) -> bool:
        return self._wrong_passwords.pop((caller.parent, name), 0) > time.monotonic()

    def _own_account(self, name: str) -> Account | None:
        """An office's person is bound to the first account of their name that this host has."""
        uid = uid_of_account(name)
        try:
            if (account := self.gallery.get(name)) and account.uid < 0 and uid is not None:
                account = self.gallery.change(
                    {name: lambda old: structs.replace(enrolled(name, old), uid=uid)}
                )[name]
        except InputError:
            raise Refused("damaged") from None
        return account if account and account.uid == uid else None

    def _learn(self, name: str, evidence: Evidence) -> None:
        rate = self.config.login.stranger_rate
        try:
            self.gallery.change({name: lambda old: with_todays_outfit(enrolled(name, old), evidence, rate)})
        except InputError as error:
            _log.warning("Could not keep today's outfit: %s", error)

    def consent_warning(self, account: Account) -> str | None:
        remaining = account.consent.remaining
        if not timedelta(0) < remaining <= timedelta(self.config.privacy.warning_days):
            return None
        return f"consent lapses on {account.consent.expires:%Y-%m-%d}, unless an administrator renews it"

    def watch(
        self, gestures: tuple[str, ...], call: Call, procedure: Procedure = attempt, service: str = ""
    ) -> Evidence:
        """Prompts and follows one attempt, within a turn of the sensor session."""
        free_at = 0.0

        def say(text: str) -> float:
            nonlocal free_at
            self.speaker.say(text)
            call.show(text)
            delay_s = max(free_at - time.monotonic(), 0)
            if service.startswith("gdm-"):
                free_at = time.monotonic() + delay_s + _GNOME_S_A_CHARACTER * (len(text) + _LONGEST_PREFIX)
            return delay_s

        self.speaker.otherwise = call.speak
        steps = procedure(draw_offers(gestures), self.config.login.step_back_s, say)
        return self.sensor_session.run_attempt(steps, call.hung_up)

    def _admit(self, request: Verify, caller: Caller) -> None:
        if not caller.is_administrator and caller.uid != uid_of_account(request.account):
            raise Refused("not-yours")
        login = self.config.login
        allowed = login.screen_lockers if request.purpose == "unlock" else login.allowlist
        if request.purpose != "test" and request.service not in allowed:
            raise Refused("not-allowed")
        if request.purpose == "observe":
            self.usable_account(request.account)  # first, so that a trial logs nothing of the others
        if request.remote or not callers.is_local(
            replace(caller, is_greeter=request.service.startswith("gdm-"))
        ):
            raise Refused("remote")

    def _counted_attempt(self, request: Verify, account: Account, call: Call) -> Evidence:
        name, counter = request.account, failure_counter(request.account, request.purpose)
        if wait_s := self.audit.wait_s(counter):
            wait = f"{wait_s} seconds" if wait_s < 120 else f"{math.ceil(wait_s / 60)} minutes"
            raise Refused("throttled", f"try again in {wait}, or ask your administrator for a reset")
        if self.sensor_session.trouble:
            raise Refused(self.sensor_session.trouble)
        if warning := self.consent_warning(account):
            call.show(f"Your {warning}.")
        self.audit.count_failures(counter, 1)  # beforehand, so that killing either end saves no guess
        try:
            evidence = self.watch(account.gestures, call, service=request.service)
            self._match(name, evidence)
        except Refused as refusal:
            self.audit.count_failures(counter, -1 if refusal.outcome.code in _NO_GUESS_MADE else 0)
            self.speaker.say("Not confirmed. See the screen.")
            raise
        self.audit.clear_failures(name)
        self.speaker.say("Thank you.")
        return evidence

    def _match(self, name: str, evidence: Evidence) -> None:
        self.usable_account(name)  # it may have been removed meanwhile
        index, rate = self.gallery.index(), self.config.login.stranger_rate
        if name not in index:
            raise Refused("no-match")
        decision = verdict.verify(index, name, estimate := evidence.probe(), rate)
        if decision.name:
            return self._scale_errors.clear()
        if error := scale.scale_error(index, estimate, decision, name):
            self._scale_errors.append(error)
        raise Refused("no-match")

    def scale_problem(self) -> str | None:
        """For the administrator alone, since it says how close a body came."""
        errors = list(self._scale_errors)
        if len(errors) < 2 or errors[0] * errors[1] < 0:
            return None
        size = scale.size_text(sum(errors) / 2)
        return (
            f"since the last pass, refused bodies seem {size}: check the sensor's depth scale, or enrol again"
        )
