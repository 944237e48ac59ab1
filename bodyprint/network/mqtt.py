"""Presence over MQTT: events, each sensor's retained state, a last will, and Home Assistant's discovery."""

import hashlib
import logging
import socket
import time
from pathlib import Path
from urllib.parse import quote

import msgspec
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from bodyprint.config import MqttTable
from bodyprint.storage.secret_file import read_secret
from capture.errors import InputError

BACKLOG = 1000  # events kept for a slow subscriber or an absent broker; later ones are dropped
FLUSH_S = 1.0
_ENTITIES: tuple[tuple[str, str, str, dict[str, str]], ...] = (
    (
        "binary_sensor",
        "occupancy",
        "{{ 'ON' if value_json.people else 'OFF' }}",
        {"device_class": "occupancy"},
    ),
    ("binary_sensor", "problem", "{{ 'OFF' if value_json.working else 'ON' }}", {"device_class": "problem"}),
    ("sensor", "names", "{{ value_json.names | join(', ') | truncate(250) }}", {}),
)

_log = logging.getLogger("bodyprint")


class State(msgspec.Struct, frozen=True):
    """Who is before one sensor now."""

    people: int
    names: list[str]
    working: bool


class Broker:
    """Connects and reconnects in the background."""

    def __init__(self, settings: MqttTable, role: str) -> None:
        self._root, self._states = settings.topic.rstrip("/"), dict[str, State]()
        self._availability = f"{self._root}/{quote(socket.gethostname(), safe='')}/{role}/availability"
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
        client.max_queued_messages_set(BACKLOG)
        client.reconnect_delay_set(1, 30)
        client.on_connect = lambda _client, _data, _flags, code, _properties: self._connected(code)
        client.on_connect_fail = lambda _client, _data: self._complain("cannot be reached or trusted")
        client.on_disconnect = lambda _client, _data, _flags, code, _properties: self._disconnected(code)
        client.on_publish = self._count_delivery
        client.will_set(self._availability, "offline", qos=1, retain=True)
        client.connect_async(settings.host, settings.port or (8883 if settings.uses_tls else 1883))
        client.loop_start()

    def publish(self, sensor: str, kind: str, payload: bytes) -> None:
        self._send(self._topic(sensor, kind), payload)

    def set_state(self, sensor: str, state: State) -> None:
        is_new, self._states[sensor] = sensor not in self._states, state
        if self._client.is_connected():  # or else it is sent on connecting, and none that is out of date
            self._announce(sensor, is_new)

    def close(self) -> None:
        if self._client.is_connected():  # a clean goodbye cancels the will
            for sensor in self._states:
                self.set_state(sensor, State(0, [], working=False))
            self._send(self._availability, b"offline", retain=True)
        deadline = time.monotonic() + FLUSH_S
        while self._delivered < self._sent and time.monotonic() < deadline:
            time.sleep(0.01)
        self._client.disconnect()
        self._client.loop_stop()

    def _topic(self, sensor: str, kind: str) -> str:
        return f"{self._root}/{quote(sensor, safe=':')}/{kind}"

    def _send(self, topic: str, payload: bytes, retain: bool = False) -> None:
        self._sent += (
            self._client.publish(topic, payload, qos=1, retain=retain).rc != MQTTErrorCode.MQTT_ERR_QUEUE_SIZE
        )

    def _announce(self, sensor: str, with_discovery: bool) -> None:
        topic = self._topic(sensor, "state")
        device = f"bodyprint_{hashlib.sha256(topic.encode()).hexdigest()[:12]}"
        for component, name, template, more in (
            _ENTITIES if with_discovery and self._settings.discovery else ()
        ):
            config = {
                "name": name.capitalize(),
                "unique_id": f"{device}_{name}",
                "state_topic": topic,
                "value_template": template,
                "availability_topic": self._availability,
                "device": {"identifiers": [device], "name": f"BodyPrint {sensor}"},
            }
            where = f"{self._settings.discovery}/{component}/{device}/{name}/config"
            self._send(where, msgspec.json.encode(config | more), retain=True)
        self._send(topic, msgspec.json.encode(self._states[sensor]), retain=True)

    def _count_delivery(self, *_: object) -> None:
        self._delivered += 1

    def _connected(self, code: ReasonCode) -> None:
        if code.is_failure:
            self._complain(f"refused the connection ({code})")
        else:
            self._complaint = ""
            for sensor in list(self._states):
                self._announce(sensor, with_discovery=True)
            self._send(self._availability, b"online", retain=True)

    def _disconnected(self, code: ReasonCode) -> None:
        if code.is_failure and not self._complaint:
            self._complain("hung up: it has stopped, or it wants TLS")

    def _complain(self, complaint: str) -> None:
        if complaint != self._complaint:
            self._complaint = complaint
            _log.warning("The MQTT broker %s %s. Still trying.", self._settings.host, complaint)
