"""Deciding one request for a body check: who may ask, whether it may run, and what came of it."""

import logging
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta

from bodyprint.config import Config
from bodyprint.login import callers
from bodyprint.login.audit import Audit
from bodyprint.login.callers import Caller, uid_of_account
from bodyprint.login.check.attempt import STANCE_S, attempt
from bodyprint.login.check.gestures import draw_offers
from bodyprint.login.gallery import Account, LoginGallery
from bodyprint.login.protocol import Verify
from bodyprint.login.reasons import Outcome, Refused
from bodyprint.login.sensor_session import SensorSession
from bodyprint.login.speech import Speaker
from capture.errors import InputError
from matching import scale, verdict
from matching.evidence import Evidence

_NO_GUESS_MADE = ("nobody", "no-sensor", "starting")

_log = logging.getLogger("bodyprint")


@dataclass(frozen=True)
class Call:
    """One connection. `show` prints a line for the person."""

    caller: Caller
    show: Callable[[str], None]
    hung_up: Callable[[], bool]


@dataclass(frozen=True)
class Authenticator:
    config: Config
    gallery: LoginGallery
    audit: Audit
    sensor_session: SensorSession
    speaker: Speaker
    _scale_errors: deque[float] = field(default_factory=lambda: deque(maxlen=2), init=False)

    def verify(self, request: Verify, call: Call) -> Outcome:
        """What cannot be written to the audit log does not pass."""
        name, evidence = request.account, None
        try:
            try:
                self._admit(request, call.caller)
                account = self.usable_account(name)
                with self.sensor_session.turn():
                    evidence = self._counted_attempt(name, account, call)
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
        return outcome

    def usable_account(self, name: str) -> Account:
        try:
            account = self.gallery.get(name)
        except InputError:
            raise Refused("damaged") from None
        if account is None or account.uid != uid_of_account(name) or not account.templates():
            raise Refused("not-enrolled")
        if account.consent.has_lapsed:
            raise Refused("lapsed")
        return account

    def consent_warning(self, account: Account) -> str | None:
        remaining = account.consent.remaining
        if not timedelta(0) < remaining <= timedelta(self.config.privacy.warning_days):
            return None
        return f"consent lapses on {account.consent.expires:%Y-%m-%d}, unless an administrator renews it"

    def watch(self, gestures: tuple[str, ...], call: Call, stance_s: float = STANCE_S) -> Evidence:
        """Prompts and follows one attempt, within a turn of the sensor session."""

        def say(text: str) -> None:
            self.speaker.say(text)
            call.show(text)

        steps = attempt(draw_offers(gestures), self.config.login.step_back_s, say, stance_s)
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
        if request.remote or not callers.is_local(caller):
            raise Refused("remote")

    def _counted_attempt(self, name: str, account: Account, call: Call) -> Evidence:
        if wait_s := self.audit.wait_s(name):
            wait = f"{wait_s} seconds" if wait_s < 120 else f"{math.ceil(wait_s / 60)} minutes"
            raise Refused("throttled", f"try again in {wait}, or ask your administrator for a reset")
        if self.sensor_session.trouble:
            raise Refused(self.sensor_session.trouble)
        if warning := self.consent_warning(account):
            call.show(f"Your {warning}.")
        self.audit.count_failures(name, 1)  # beforehand, so that killing either end saves no guess
        try:
            evidence = self.watch(account.gestures, call)
            self._match(name, evidence)
        except Refused as refusal:
            self.audit.count_failures(name, -1 if refusal.outcome.code in _NO_GUESS_MADE else 0)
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
        decision = verdict.verify(index, name, estimate := evidence.estimate(), rate)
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
