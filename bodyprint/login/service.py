"""The login service: its parts put together, and each request sent to the one that handles it."""

import logging
import os
import shutil
from contextlib import closing
from pathlib import Path
from threading import Event, Thread

from bodyprint.core.warm_up import warm_up
from bodyprint.errors import ServiceError
from bodyprint.login import protocol
from bodyprint.login.administration import Administration
from bodyprint.login.audit import Audit
from bodyprint.login.authenticator import Authenticator, Call
from bodyprint.login.gallery import LoginGallery, read_key
from bodyprint.login.layout import PRESENCE_GROUP, UNIT, Layout
from bodyprint.login.protocol import Answer, Request
from bodyprint.login.reasons import Refused
from bodyprint.login.sensor_session import SensorSession
from bodyprint.login.server import listening
from bodyprint.login.speech import Speaker
from bodyprint.network.presence import open_presence
from capture.errors import InputError
from capture.kinect.checks import Check, placement, run_checks

_TIDY_INTERVAL_S = 3600

_log = logging.getLogger("bodyprint")


class Service:
    def __init__(self, layout: Layout, key: Path | None = None) -> None:
        if os.geteuid() != layout.service_uid():
            raise ServiceError(
                f"the login service runs as its own user: start it with `systemctl start {UNIT}`"
            )
        self._layout, config = layout, layout.load_config()
        gallery, audit = LoginGallery(layout.gallery, read_key(key or layout.key)), Audit(layout.audit_log)
        self.authenticator = Authenticator(
            config, gallery, audit, SensorSession(config), Speaker(config.login.speech)
        )
        self._administration = Administration(self.authenticator)

    def run(self, stop: Event) -> None:
        """Answers from the start, and stays up without a sensor, so that people are told what is wrong."""
        layout, authenticator = self._layout, self.authenticator
        group = PRESENCE_GROUP if layout.is_system else None
        with (
            listening(layout.socket, self.respond),
            open_presence(layout.presence, authenticator.config.mqtt, group) as presence,
            closing(authenticator.speaker),
        ):
            warm_up()
            self._tidy()
            Thread(target=self._keep_tidy, args=(stop,), daemon=True).start()
            authenticator.sensor_session.run(presence, stop)

    def respond(self, request: Request, call: Call) -> Answer:
        try:
            if isinstance(request, protocol.Verify):
                outcome = self.authenticator.verify(request, call)
                return Answer(outcome.code, outcome.text)
            if not (call.caller.is_administrator or isinstance(request, protocol.Status)):
                raise InputError("only an administrator may do that: use sudo")
            return Answer("done", result=self._administer(request, call))
        except Refused as refusal:
            return Answer(refusal.outcome.code, refusal.outcome.text)
        except InputError as error:
            return Answer("bad-input", str(error))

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
                return administration.outfits(request.account)
            case protocol.Remove():
                administration.remove(request.account, caller.name, request.enrolment)
            case protocol.Reset():
                administration.reset(request.account, caller)
            case protocol.Report():
                return self.authenticator.audit.pass_rates(self.authenticator.gallery.names(), request.days)
            case protocol.Log():
                return self.authenticator.audit.entries(request.days)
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
            run_checks(),
            self.authenticator.sensor_session.last_frame,
            self.authenticator.config.login.speech,
        )
        if frame:
            checks.append(placement(frame))
        if speech:
            found = shutil.which(speech[0])
            fix = "" if found else "Install it, or change `speech` in the config."
            checks.append(Check("speech", bool(found), found or f"{speech[0]} is missing", fix))
        return checks

    def _keep_tidy(self, stop: Event) -> None:
        while not stop.wait(_TIDY_INTERVAL_S):
            self._tidy()

    def _tidy(self) -> None:
        try:
            self._administration.tidy()
        except InputError as error:
            _log.warning("%s", error)
