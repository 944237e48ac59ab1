"""Who arrived, was identified and left, for other programs: over local ZeroMQ, and MQTT if it is set up."""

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

import msgspec
import zmq

from bodyprint.config import MqttTable
from bodyprint.core.events import Event
from bodyprint.core.tracks import RECALL_S
from bodyprint.network.mqtt import BACKLOG, FLUSH_S, Broker, State
from bodyprint.processes.addresses import claim, endpoint
from capture.errors import InputError

VERSION = 1
_MAX_SUBSCRIPTION_BYTES = 256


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


class Health(msgspec.Struct, frozen=True):
    """A sensor began or ceased to work. `reason` says why it does not."""

    version: int
    event: Literal["health"]
    host: str
    sensor: str
    working: bool
    reason: str | None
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

    def __init__(self, local: zmq.Socket[bytes], broker: Broker | None) -> None:
        self._local, self._broker, self._host = local, broker, sockets.gethostname()
        self._visits: dict[tuple[str, int], _Visit] = {}
        self._present: dict[tuple[str, int], str | None] = {}
        self._working: dict[str, bool] = {}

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

    def report_sensor(self, sensor: str, fault: str | None = None) -> None:
        """Only a change is published."""
        if self._working.get(sensor) != (working := fault is None):
            self._working[sensor] = working
            self._send(
                sensor,
                "health",
                Health(VERSION, "health", self._host, sensor, working, fault, round(time.time(), 3)),
            )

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
        self._present[event.sensor, event.track] = name
        if kind == "left":
            del self._present[event.sensor, event.track]
        now = round(time.time(), 3)
        self._send(
            event.sensor,
            kind,
            Announcement(VERSION, kind, self._host, event.sensor, event.track, name, event.time_s, now),
        )

    def _send(self, sensor: str, kind: str, message: Announcement | Health) -> None:
        self._local.send_multipart([kind.encode(), payload := msgspec.json.encode(message)])
        if self._broker:
            names = [name for (each, _), name in self._present.items() if each == sensor]
            self._broker.publish(sensor, kind, payload)
            self._broker.set_state(
                sensor, State(len(names), sorted(filter(None, names)), self._working.get(sensor, True))
            )


@contextmanager
def open_presence(
    socket: Path, mqtt: MqttTable, group: str | None = None, role: str = "hub"
) -> Iterator[Presence]:
    """Only this user, and members of `group`, may subscribe at `socket`."""
    with ExitStack() as stack:
        try:
            local = stack.enter_context(_publisher(socket, group))
        except (OSError, LookupError, zmq.ZMQError) as error:
            raise InputError(f"cannot publish presence at {socket}: {error}") from error
        broker = Broker(mqtt, role) if mqtt.host else None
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
        local.linger, local.hwm, local.maxmsgsize = int(1000 * FLUSH_S), BACKLOG, _MAX_SUBSCRIPTION_BYTES
        # Bound out of reach and then moved, so that nobody connects before the permissions are set.
        with tempfile.TemporaryDirectory(prefix=".", dir=socket.parent) as folder:
            hidden = Path(folder) / "s"
            local.bind(endpoint(hidden))
            if group is not None:
                shutil.chown(hidden, group=group)
            hidden.chmod(0o600 if group is None else 0o660)
            hidden.replace(socket)
        yield local
