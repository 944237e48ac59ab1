"""Who arrived, was identified and left, for other programs: over local ZeroMQ, and MQTT if it is set up."""

import logging
import math
import shutil
import socket as sockets
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import quote

import msgspec
import zmq
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from bodyprint.config import MqttTable
from bodyprint.core.events import Event
from bodyprint.core.tracks import RECALL_S
from bodyprint.processes.addresses import claim, endpoint
from bodyprint.storage.secret_file import read_secret
from capture.errors import InputError

VERSION = 1
_BACKLOG = 1000  # events kept for a slow subscriber or an absent broker; later ones are dropped
_FLUSH_S = 1.0
_MAX_SUBSCRIPTION_BYTES = 256

_log = logging.getLogger("bodyprint")


class Announcement(msgspec.Struct, frozen=True):
    """An event as it is published. It has no score, which would let a listener practise at being matched."""

    version: int
    event: Literal["arrived", "identified", "left"]
    host: str
    sensor: str
    track: int
    name: str | None
    time_s: float
    unix_time: float


@dataclass
class _Visit:
    """A named track. `loss` is the event that took its name, while that is held back."""

    name: str
    loss: Event | None = None
    has_ended: bool = False


class Presence:
    """Never blocks. Use it from one thread.

    Screens lock on a named `left`, so that waits until the person has had the time to be seen again.
    """

    def __init__(self, local: zmq.Socket[bytes], broker: _Broker | None) -> None:
        self._local, self._broker, self._host = local, broker, sockets.gethostname()
        self._visits: dict[tuple[str, int], _Visit] = {}

    def publish(self, event: Event) -> None:
        """Takes every kind of event. A track that loses its name is a person leaving and another arriving."""
        track = event.sensor, event.track
        if (visit := self._visits.get(track)) and visit.has_ended:  # a restarted capture reuses numbers
            self._leave(track, visit.name)
            visit = None
        if event.event == "identified" and event.name:
            self._identify(event, event.name)
        elif visit and event.event in ("unknown", "left"):
            visit.loss, visit.has_ended = visit.loss or event, event.event == "left"
        elif event.event == "arrived" or event.event == "left":
            self._announce(event.event, event, event.name)

    def advance(self, sensor: str, time_s: float) -> None:
        """Call at each frame, and with infinity when the sensor stops."""
        for track, visit in list(self._visits.items()):
            if track[0] == sensor and visit.loss and not 0 <= time_s - visit.loss.time_s < RECALL_S:
                self._leave(track, visit.name)

    def finish(self) -> None:
        for sensor in {sensor for sensor, _ in self._visits}:
            self.advance(sensor, math.inf)

    def _identify(self, event: Event, name: str) -> None:
        own = event.sensor, event.track
        for track, visit in list(self._visits.items()):
            if track == own and visit.name != name:
                visit.loss = visit.loss or event
                self._leave(track, visit.name)
            elif track != own and track[0] == event.sensor and visit.name == name and visit.loss:
                self._leave(track, None)  # they are back, as another track
        self._visits[own] = _Visit(name)
        self._announce("identified", event, name)

    def _leave(self, track: tuple[str, int], name: str | None) -> None:
        visit = self._visits.pop(track)
        assert visit.loss
        self._announce("left", visit.loss, name)
        if not visit.has_ended:
            self._announce("arrived", visit.loss, None)

    def _announce(
        self, kind: Literal["arrived", "identified", "left"], event: Event, name: str | None
    ) -> None:
        now = round(time.time(), 3)
        payload = msgspec.json.encode(
            Announcement(VERSION, kind, self._host, event.sensor, event.track, name, event.time_s, now)
        )
        self._local.send_multipart([kind.encode(), payload])
        if self._broker:
            self._broker.publish(f"{quote(event.sensor, safe=':')}/{kind}", payload)


@contextmanager
def open_presence(socket: Path, mqtt: MqttTable, group: str | None = None) -> Iterator[Presence]:
    """Only this user, and members of `group`, may subscribe at `socket`."""
    with ExitStack() as stack:
        try:
            local = stack.enter_context(_publisher(socket, group))
        except (OSError, LookupError, zmq.ZMQError) as error:
            raise InputError(f"cannot publish presence at {socket}: {error}") from error
        broker = _Broker(mqtt) if mqtt.host else None
        if broker:
            stack.callback(broker.close)
        presence = Presence(local, broker)
        stack.callback(presence.finish)
        yield presence


@contextmanager
def _publisher(socket: Path, group: str | None) -> Iterator[zmq.Socket[bytes]]:
    endpoint(socket)  # refuses a path that is too long for subscribers
    with (
        claim(socket, "presence publisher"),
        zmq.Context() as context,  # its own, so that closing waits for the last events
        context.socket(zmq.PUB) as local,
    ):
        local.linger, local.hwm, local.maxmsgsize = int(1000 * _FLUSH_S), _BACKLOG, _MAX_SUBSCRIPTION_BYTES
        # Bound out of reach and then moved, so that nobody connects before the permissions are set.
        with tempfile.TemporaryDirectory(prefix=".", dir=socket.parent) as folder:
            hidden = Path(folder) / "s"
            local.bind(endpoint(hidden))
            if group is not None:
                shutil.chown(hidden, group=group)
            hidden.chmod(0o600 if group is None else 0o660)
            hidden.replace(socket)
        yield local


class _Broker:
    """Connects and reconnects in the background."""

    def __init__(self, settings: MqttTable) -> None:
        self._settings, self._complaint = settings, ""
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        self._sent = self._delivered = 0
        if settings.uses_tls:
            try:
                client.tls_set(settings.ca_file or None)
            except OSError as error:
                raise InputError(
                    f"cannot use {settings.ca_file} as the ca_file of [mqtt]: {error}"
                ) from error
        if settings.username:
            password = read_secret(Path(settings.password_file)) if settings.password_file else None
            client.username_pw_set(settings.username, password)
        client.max_queued_messages_set(_BACKLOG)
        client.reconnect_delay_set(1, 30)
        client.on_connect = lambda _client, _data, _flags, code, _properties: self._connected(code)
        client.on_connect_fail = lambda _client, _data: self._complain("cannot be reached or trusted")
        client.on_disconnect = lambda _client, _data, _flags, code, _properties: self._disconnected(code)
        client.on_publish = self._count_delivery
        client.connect_async(settings.host, settings.port or (8883 if settings.uses_tls else 1883))
        client.loop_start()

    def publish(self, subtopic: str, payload: bytes) -> None:
        message = self._client.publish(f"{self._settings.topic.rstrip('/')}/{subtopic}", payload, qos=1)
        self._sent += message.rc != MQTTErrorCode.MQTT_ERR_QUEUE_SIZE

    def close(self) -> None:
        deadline = time.monotonic() + _FLUSH_S
        while self._delivered < self._sent and time.monotonic() < deadline:
            time.sleep(0.01)
        self._client.disconnect()
        self._client.loop_stop()

    def _count_delivery(self, *_: object) -> None:
        self._delivered += 1

    def _connected(self, code: ReasonCode) -> None:
        if code.is_failure:
            self._complain(f"refused the connection ({code})")
        else:
            self._complaint = ""

    def _disconnected(self, code: ReasonCode) -> None:
        if code.is_failure and not self._complaint:
            self._complain("hung up: it has stopped, or it wants TLS")

    def _complain(self, complaint: str) -> None:
        if complaint != self._complaint:
            self._complaint = complaint
            _log.warning("The MQTT broker %s %s. Still trying.", self._settings.host, complaint)
