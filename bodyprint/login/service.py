"""The login service: its parts put together, and each request sent to the one that handles it."""

import logging
import os
import shutil
from contextlib import closing
from pathlib import Path
from threading import Event, Thread

from bodyprint.compiling import warm_up
from bodyprint.failures import ServiceError
from bodyprint.login import protocol
from bodyprint.login.audit import Audit
from bodyprint.login.booth import Booth
from bodyprint.login.doorkeeper import Call, Doorkeeper
from bodyprint.login.layout import PRESENCE_GROUP, UNIT, Layout
from bodyprint.login.protocol import Answer, Request
from bodyprint.login.reasons import Refused
from bodyprint.login.registrar import Registrar
from bodyprint.login.server import listening
from bodyprint.login.speech import Speaker
from bodyprint.login.vault import Vault, read_key
from bodyprint.presence import open_presence
from capture.checks import Check, placement, run_checks
from capture.errors import InputError
from fitting.fitter import Fitter

_TIDY_INTERVAL_S = 3600

_log = logging.getLogger("bodyprint")


class Service:
    def __init__(self, layout: Layout, key: Path | None = None) -> None:
        if os.geteuid() != layout.service_uid():
            raise ServiceError(
                f"the login service runs as its own user: start it with `systemctl start {UNIT}`"
            )
        self._layout, config = layout, layout.load_config()
        vault, audit = Vault(layout.gallery, read_key(key or layout.key)), Audit(layout.audit_log)
        self.door = Doorkeeper(config, vault, audit, Booth(config), Speaker(config.login.speech))
        self._registrar = Registrar(self.door)

    def run(self, stop: Event) -> None:
        """Answers from the start, and stays up without a sensor, so that people are told what is wrong."""
        layout, door = self._layout, self.door
        group = PRESENCE_GROUP if layout.is_system else None
        with (
            listening(layout.socket, self.respond),
            open_presence(layout.presence, door.config.mqtt, group) as presence,
            closing(door.speaker),
        ):
            fitter = Fitter()
            warm_up(fitter)
            self._tidy()
            Thread(target=self._keep_tidy, args=(stop,), daemon=True).start()
            door.booth.run(fitter, presence, stop)

    def respond(self, request: Request, call: Call) -> Answer:
        try:
            if isinstance(request, protocol.Verify):
                outcome = self.door.verify(request, call)
                return Answer(outcome.code, outcome.text)
            if not (call.caller.is_administrator or isinstance(request, protocol.Status)):
                raise InputError("only an administrator may do that: use sudo")
            return Answer("done", result=self._administer(request, call))
        except Refused as refusal:
            return Answer(refusal.outcome.code, refusal.outcome.text)
        except InputError as error:
            return Answer("bad-input", str(error))

    def _administer(self, request: Request, call: Call) -> object:
        registrar, caller = self._registrar, call.caller
        match request:
            case protocol.Status():
                return registrar.status(caller)
            case protocol.Enroll():
                return registrar.enroll(request, call)
            case protocol.Renew():
                return registrar.renew(request, caller)
            case protocol.Gestures():
                return registrar.set_gestures(request, caller)
            case protocol.Remove():
                registrar.remove(request.account, caller.name)
            case protocol.Reset():
                registrar.reset(request.account, caller)
            case protocol.Report():
                return self.door.audit.pass_rates(self.door.vault.names(), request.days)
            case protocol.Log():
                return self.door.audit.entries(request.days)
            case protocol.Checks():
                return self._checks()
            case protocol.Export():
                return registrar.export(request, caller)
            case protocol.Import():
                return registrar.import_(request, caller)
        return None

    def _checks(self) -> list[Check]:
        """Run here, they see the service's own user, display and sandbox."""
        checks, frame, speech = run_checks(), self.door.booth.last_frame, self.door.config.login.speech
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
            self._registrar.tidy()
        except InputError as error:
            _log.warning("%s", error)
