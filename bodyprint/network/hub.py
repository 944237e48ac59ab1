"""One matcher for every allowed sensor host, each under the name that its key was given."""

import logging
import math
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress

import zmq
from msgspec.structs import replace
from zmq.auth.thread import ThreadAuthenticator

from bodyprint.config import NetworkTable
from bodyprint.errors import ProcessError
from bodyprint.network.keys import as_text, from_text
from bodyprint.network.sockets import network_socket
from bodyprint.processes.matcher_loop import Reporter
from bodyprint.processes.messages import End, Envelope, Fits, Malformed, Report, Stamp, decode
from bodyprint.processes.transport import WAIT_MS
from matching.matcher import Matcher

SILENT_S = 3.0
_STALE_S = 0.5
_CLOCK_DRIFT = 1e-3  # far more than two quartz clocks differ by
_MOST_REFUSALS_LOGGED = 20
_DOMAIN = "bodyprint"
_log = logging.getLogger("bodyprint")


class _Sensor:
    def __init__(self, name: str, matcher: Matcher) -> None:
        self.name, self.reporter = name, Reporter(matcher)
        self.heard_at, self.malformed = 0.0, 0
        self.stamp: Stamp | None = None  # of its last message, while it is connected
        self._clock_offset = 0.0

    def receive(self, envelope: Envelope) -> Fits | End | None:
        """The message under this sensor's name and on this host's clock, or None if it is stale."""
        message, now = envelope.message, time.monotonic()
        if not isinstance(message, Fits | End):
            raise Malformed(f"it is a {type(message).__name__}")
        stamp, previous = message.stamp, self.stamp
        if not math.isfinite(envelope.sent_at + stamp.captured_at + stamp.time_s):
            raise Malformed("its times are not numbers")
        # The hosts' clocks are unrelated, so delay counts from the quickest delivery so far.
        offset = now - envelope.sent_at
        if previous and previous.stream == stamp.stream:
            offset = min(offset, self._clock_offset + _CLOCK_DRIFT * (now - self.heard_at))
            if not stamp.live and stamp.first != previous.sequence + 1:
                _log.warning("The replay from %s lost frames before number %d.", self.name, stamp.sequence)
        self._clock_offset, self.heard_at = offset, now
        self.stamp = replace(stamp, sensor=self.name, captured_at=stamp.captured_at + offset)
        if isinstance(message, Fits) and stamp.live and now - envelope.sent_at - offset > _STALE_S:
            return None
        return replace(message, stamp=self.stamp)


class _Allowlist:
    def __init__(self, sensors: dict[bytes, _Sensor]) -> None:
        self._sensors, self._refused = sensors, set[bytes]()

    def callback(self, domain: str, key: bytes) -> bool:
        if key in self._sensors:
            return True
        if key not in self._refused and len(self._refused) < _MOST_REFUSALS_LOGGED:
            self._refused.add(key)
            _log.warning("Refused a host whose key is not in [network.sensors]: %s", as_text(key))
        return False


def hub_reports(
    network: NetworkTable, secret: bytes, matcher: Matcher, on_ready: Callable[[], None]
) -> Generator[Report]:
    """Never ends. A sensor that stops, or falls silent, has its tracks ended."""
    sensors = {from_text(key): _Sensor(name, matcher) for name, key in network.sensors.items()}
    with _listening(network.listen, secret, _Allowlist(sensors)) as socket:
        on_ready()
        while True:
            if socket.poll(WAIT_MS):
                route, body, *extra = socket.recv_multipart(copy=False)
                sensor = sensors[str(body.get("User-Id")).encode()]
                try:
                    if extra:
                        raise Malformed("it has several parts")
                    if message := sensor.receive(decode(body.bytes)):
                        yield sensor.reporter.report(message, sensor.malformed)
                    if isinstance(message, End):
                        sensor.stamp = None
                        with suppress(zmq.Again):
                            socket.send_multipart([route, b"received"], zmq.DONTWAIT)
                except Malformed as error:
                    sensor.malformed += 1
                    if sensor.malformed == 1:
                        _log.warning("Dropped a malformed message from %s (%s).", sensor.name, error)
            for sensor in sensors.values():
                if sensor.stamp and time.monotonic() - sensor.heard_at > SILENT_S:
                    _log.warning("The sensor %s has fallen silent.", sensor.name)
                    end = End(replace(sensor.stamp, sequence=sensor.stamp.sequence + 1, skipped=0))
                    sensor.stamp = None
                    yield sensor.reporter.report(end, sensor.malformed)


@contextmanager
def _listening(address: str, secret: bytes, allowlist: _Allowlist) -> Iterator[zmq.Socket[bytes]]:
    with zmq.Context() as context:
        authenticator = ThreadAuthenticator(context)
        authenticator.start()
        try:
            authenticator.configure_curve_callback(_DOMAIN, allowlist)
            with network_socket(context, zmq.ROUTER) as socket:
                socket.curve_server, socket.curve_secretkey = True, secret
                socket.zap_domain, socket.zap_enforce_domain = _DOMAIN.encode(), True  # no check, no entry
                try:
                    socket.bind(f"tcp://{address}")
                except zmq.ZMQError as error:
                    raise ProcessError(f"Cannot listen on {address}: {error.strerror}.") from error
                yield socket
        finally:
            authenticator.stop()
