"""One hop of the pipeline. Live drops what is stale; a replay drops nothing, or fails."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import zmq

from bodyprint.errors import ProcessError
from bodyprint.processes import watchdog
from bodyprint.processes.addresses import claim, endpoint
from bodyprint.processes.messages import Bodies, End, Fits, Frame, Malformed, Stamp, decode, encode

STALE_S = 0.25
_TURN_S = 0.05
WAIT_MS = 100  # every wait is a loop of these, so that a process can always be interrupted
_QUEUE_MESSAGES = 16
_RECONNECT_MS = 20
_NOBODY = b"nobody"  # a subscription is the one thing that flows back, and it ends with its subscriber


_log = logging.getLogger("bodyprint")


def new_socket(kind: int) -> zmq.Socket[bytes]:
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
    socket.linger, socket.sndtimeo, socket.reconnect_ivl = 0, WAIT_MS, _RECONNECT_MS
    socket.hwm = _QUEUE_MESSAGES
    return socket


def send_patiently(socket: zmq.Socket[bytes], data: bytes) -> None:
    while True:
        with suppress(zmq.Again):
            return socket.send(data)


class Publisher:
    def __init__(self, socket: zmq.Socket[bytes]) -> None:
        self._socket = socket
        self._topics = set[bytes]()

    def has_subscriber(self, wait_ms: int = 0) -> bool:
        watchdog.feed()
        # XPUB reports a topic's first subscriber as 1, and the last one's departure as 0.
        while self._socket.poll(wait_ms):
            news, wait_ms = self._socket.recv(), 0
            (self._topics.add if news[:1] == b"\x01" else self._topics.discard)(news[1:])
        return b"" in self._topics

    @property
    def subscriber_sees_nobody(self) -> bool:
        return _NOBODY in self._topics

    def await_subscriber(self) -> None:
        while not self.has_subscriber():
            self.has_subscriber(WAIT_MS)

    def send(self, message: Frame | Bodies | Fits | End) -> None:
        """Live, a subscriber that is behind misses the message. In a replay it holds the publisher up."""
        if not self.has_subscriber() and not message.stamp.live:
            raise ProcessError("The next process stopped, so the replay is incomplete.")
        self._socket.xpub_nodrop = not message.stamp.live or isinstance(message, End)
        send_patiently(self._socket, encode(message))

    def finish(self, end: End) -> None:
        """Stays until the subscriber hangs up, because closing discards whatever it has not yet read."""
        self.send(end)
        while self.has_subscriber():
            self.has_subscriber(WAIT_MS)


class Subscriber[Data: (Frame, Bodies, Fits)]:
    def __init__(self, socket: zmq.Socket[bytes], kind: type[Data]) -> None:
        self.malformed = 0
        self._socket = socket
        self._kind: type[Data] = kind
        self._previous: Stamp | None = None
        self._sees_nobody = False

    def messages(
        self, newest_only: bool = True, on_silence: Callable[[], None] = lambda: None
    ) -> Iterator[Data | End]:
        """Each message that is worth working on, up to and including the End."""
        while True:
            watchdog.feed()
            if not self._socket.poll(WAIT_MS):
                on_silence()
                continue
            try:
                envelope = decode(self._socket.recv())
                message = envelope.message
                if not isinstance(message, self._kind | End):
                    raise Malformed(f"it is a {type(message).__name__}")
            except Malformed as error:
                self._count(error)
                continue
            self._check_sequence(message.stamp)
            if isinstance(message, End):
                yield message
                return
            age_s = time.monotonic() - envelope.sent_at
            # While bodies take turns, the next message is a poor substitute, so this may be a little late.
            may_go = age_s > _TURN_S or not getattr(message, "resting", None)
            is_stale = age_s > STALE_S or (may_go and self._socket.poll(0))
            if not (message.stamp.live and newest_only and is_stale):
                yield message

    def say_nobody(self, sees_nobody: bool) -> None:
        """Lets the publisher rest while the scene stays as it is."""
        if sees_nobody != self._sees_nobody:
            self._sees_nobody = sees_nobody
            (self._socket.subscribe if sees_nobody else self._socket.unsubscribe)(_NOBODY)

    def refuse(self, stamp: Stamp, error: Exception) -> None:
        """For a message whose payload turned out to be damaged."""
        self._count(error)
        if not stamp.live:
            raise ProcessError(f"Frame {stamp.sequence} of the replay was damaged on its way: {error}")

    def _count(self, error: Exception) -> None:
        self.malformed += 1
        if self.malformed == 1:
            _log.warning("Dropped a malformed message (%s). Any more will only be counted.", error)

    def _check_sequence(self, stamp: Stamp) -> None:
        previous, self._previous = self._previous, stamp
        expected = previous.sequence + 1 if previous and previous.stream == stamp.stream else 0
        if not stamp.live and stamp.first != expected:
            raise ProcessError(f"The replay lost frames: {stamp.first} came where {expected} was due.")


@contextmanager
def publisher(path: Path, owner: str) -> Iterator[Publisher]:
    address = endpoint(path)
    with claim(path, owner), new_socket(zmq.XPUB) as socket:
        socket.bind(address)
        yield Publisher(socket)


@contextmanager
def subscriber[Data: (Frame, Bodies, Fits)](path: Path, kind: type[Data]) -> Iterator[Subscriber[Data]]:
    with new_socket(zmq.SUB) as socket:
        socket.subscribe(b"")
        socket.connect(endpoint(path))
        yield Subscriber(socket, kind)
