"""The login service: its parts put together, and each request sent to the one that handles it."""

import logging
import os
from contextlib import closing
from pathlib import Path
from threading import Event, Thread

from bodyprint.core.warm_up import warm_up
from bodyprint.errors import ServiceError
from bodyprint.login import protocol
from bodyprint.login.administration import Administration
from bodyprint.login.audit import Audit, pass_rates
from bodyprint.login.authenticator import Authenticator, Call
from bodyprint.login.gallery import LoginGallery, read_key
from bodyprint.login.layout import PRESENCE_GROUP, UNIT, Layout
from bodyprint.login.membership import Membership
from bodyprint.login.pinned_sensor import trusted_stream
from bodyprint.login.protocol import Answer, Request
from bodyprint.login.reasons import Refused
from bodyprint.login.sensor_session import SensorSession
from bodyprint.login.server import listening
from bodyprint.login.speech import Speaker
from bodyprint.network.presence import open_presence
from capture.errors import InputError
from capture.sensors.checks import Check, run_checks
from capture.sensors.placement import placement

_TIDY_INTERVAL_S = 3600
_SOUND_TEST = "BodyPrint can speak."

_log = logging.getLogger("bodyprint")


class Service:
    def __init__(self, layout: Layout, key: Path | None = None) -> None:
        if os.geteuid() != layout.service_uid():
            raise ServiceError(
                f"the login service runs as its own user: start it with `systemctl start {UNIT}`"
            )
        self._layout, config = layout, layout.load_config()
        secret, session = read_key(key or layout.key), SensorSession(config, layout.pinned_sensor)
        gallery, audit = LoginGallery(layout.gallery, secret), Audit(layout.audit_log)
        membership = Membership(layout, secret, gallery, audit, lambda: session.fault or str(session.sensor))
        self.authenticator = Authenticator(
            config, gallery, audit, session, Speaker(config.login.speech), membership
        )
        self._administration = Administration(self.authenticator)

    def run(self, stop: Event) -> None:
        """Answers from the start, and stays up without a sensor, so that people are told what is wrong."""
        layout, authenticator = self._layout, self.authenticator
        group = PRESENCE_GROUP if layout.is_system else None
        with (
            listening(layout.socket, self.respond),
            open_presence(layout.presence, authenticator.config.mqtt, group, "login") as presence,
            closing(authenticator.speaker),
            closing(authenticator.membership),
        ):
            if member := authenticator.membership.member:
                member.start()
            warm_up()
            self._tidy()
            Thread(target=self._keep_tidy, args=(stop,), daemon=True).start()
            authenticator.sensor_session.run(presence, stop)

    def respond(self, request: Request, call: Call) -> Answer:
        try:
            if isinstance(request, protocol.Verify):
                outcome = self.authenticator.verify(request, call)
                return Answer(outcome.code, outcome.text)
            if isinstance(request, protocol.Password):
                self.authenticator.note_password(request, call.caller)
                return Answer("done")
            if not (call.caller.is_administrator or isinstance(request, protocol.Status)):
                raise InputError("only an administrator may do that: use sudo")
            return Answer("done", result=self._administer(request, call))
        except Refused as refusal:
            return Answer(refusal.outcome.code, refusal.outcome.text)
        except InputError as error:
            return Answer("bad-input", str(error))
        except ServiceError as error:
            return Answer("no-office", str(error))

    def _administer(self, request: Request, call: Call) -> object:
        administration, caller = self._administration, call.caller
        match request:
            case protocol.Status():
                return administration.status(caller)
            case protocol.Enroll():
                return administration.enroll(request, call)
            case protocol.Renew():
                return administration.renew(request, caller)
            case protocol.Gestures():
                return administration.set_gestures(request, caller)
            case protocol.List():
                return administration.outfits(request.account, caller)
            case protocol.Remove():
                administration.remove(request, caller)
            case protocol.Reset():
                administration.reset(request.account, caller)
            case protocol.Report():
                return pass_rates(
                    self.authenticator.gallery.names(), self.authenticator.audit.daily_counts(request.days)
                )
            case protocol.Exempt():
                return administration.exempt(request, caller)
            case protocol.Join():
                return self.authenticator.membership.join(request, caller.name)
            case protocol.Hosts():
                return self.authenticator.membership.hosts()
            case protocol.Checks():
                return self._checks()
            case protocol.Export():
                return administration.export(request, caller)
            case protocol.Import():
                return administration.import_(request, caller)
        return None

    def _checks(self) -> list[Check]:
        """Run here, they see the service's own user, display and sandbox."""
        checks, frame, speech = (
            run_checks(trusted_stream(self.authenticator.config.sensor, self._layout.pinned_sensor).kind),
            self.authenticator.sensor_session.last_frame,
            self.authenticator.config.login.speech,
        )
        if frame:
            checks.append(placement([frame]))
        if speech:
            fault = self.authenticator.speaker.fault(_SOUND_TEST)
            fix = "Install espeak-ng and a loudspeaker, or change `speech` in the config." if fault else ""
            checks.append(
                Check("speech", not fault, fault or f"played '{_SOUND_TEST}' Did you hear it?", fix)
            )
        return checks

    def _keep_tidy(self, stop: Event) -> None:
        while not stop.wait(_TIDY_INTERVAL_S):
            self._tidy()

    def _tidy(self) -> None:
        try:
            self._administration.tidy()
        except InputError as error:
            _log.warning("%s", error)
