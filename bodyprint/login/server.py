"""The login socket. Anybody may connect, so each user's connections, requests and bytes are limited."""

import socket
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from socketserver import BaseRequestHandler, ThreadingUnixStreamServer
from threading import Event, Lock, Thread
from typing import Any

import msgspec

from bodyprint.login import helper
from bodyprint.login.authenticator import Call
from bodyprint.login.callers import Caller
from bodyprint.login.protocol import MAX_ADMIN_BYTES, MAX_REQUEST_BYTES, Answer, Request
from bodyprint.processes.addresses import claim
from capture.errors import InputError

CONNECTIONS_PER_USER, REQUESTS_PER_MINUTE = 4, 30
_READ_S, _ADMIN_READ_S = 2.0, 60.0
_DECODER: msgspec.json.Decoder[Request] = msgspec.json.Decoder(Request)

type Respond = Callable[[Request, Call], Answer]


class Limits:
    """Administrators have none, so that no user can crowd out a login."""

    def __init__(self) -> None:
        self._lock, self._open = Lock(), Counter[int]()
        self._recent = defaultdict[int, deque[float]](lambda: deque(maxlen=REQUESTS_PER_MINUTE))

    def enter(self, caller: Caller) -> bool:
        with self._lock:
            recent = self._recent[caller.uid]
            too_often = len(recent) == REQUESTS_PER_MINUTE and time.monotonic() - recent[0] < 60
            if not caller.is_administrator and (too_often or self._open[caller.uid] >= CONNECTIONS_PER_USER):
                return False
            recent.append(time.monotonic())
            self._open[caller.uid] += 1
            return True

    def leave(self, caller: Caller) -> None:
        with self._lock:
            self._open[caller.uid] -= 1


class _Server(ThreadingUnixStreamServer):
    daemon_threads, request_queue_size = True, 128

    def __init__(self, path: Path, respond: Respond) -> None:
        super().__init__(str(path), BaseRequestHandler)
        self._respond, self._limits = respond, Limits()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        if self._limits.enter(Caller(*helper.peer_of(request))):
            return True
        with suppress(OSError):
            _send(request, Answer("busy", "your programs have asked too often. Try again in a minute"))
        return False

    def finish_request(self, request: Any, client_address: Any) -> None:
        caller = Caller(*helper.peer_of(request))
        try:
            with suppress(OSError):
                self._converse(request, caller)
        finally:
            self._limits.leave(caller)

    def _converse(self, connection: socket.socket, caller: Caller) -> None:
        try:
            request = _read_request(connection, caller)
        except InputError as error:
            return _send(connection, Answer("bad-input", str(error)))
        outgoing: SimpleQueue[dict[str, str] | None] = SimpleQueue()
        hung_up = Event()
        call = Call(
            caller,
            lambda text: outgoing.put({"say": text}),
            hung_up.is_set,
            lambda text: outgoing.put({"speak": text}),
        )
        with ThreadPoolExecutor(1) as worker:
            answer = worker.submit(self._respond, request, call)
            answer.add_done_callback(lambda _: outgoing.put(None))
            try:
                _relay(outgoing, connection)
            finally:
                hung_up.set()
        _send(connection, answer.result())


def _relay(outgoing: SimpleQueue[dict[str, str] | None], connection: socket.socket) -> None:
    """Heartbeats tell the caller that the service lives, and the service that the caller has gone."""
    while True:
        try:
            message = outgoing.get(timeout=helper.HEARTBEAT_S)
        except Empty:
            connection.sendall(b"\n")
            continue
        if message is None:
            return
        _send(connection, message)


def _read_request(connection: socket.socket, caller: Caller) -> Request:
    trusted = caller.is_administrator
    limit, patience_s = (MAX_ADMIN_BYTES, _ADMIN_READ_S) if trusted else (MAX_REQUEST_BYTES, _READ_S)
    line, deadline = bytearray(), time.monotonic() + patience_s
    while not line.endswith(b"\n"):
        connection.settimeout(max(deadline - time.monotonic(), 1e-6))
        if not (data := connection.recv(min(limit + 1, 2**20))) or time.monotonic() > deadline:
            raise ConnectionError
        line += data
        if len(line) > limit:
            raise InputError(f"the request is over the limit of {limit} bytes")
    connection.settimeout(patience_s)
    try:
        request = _DECODER.decode(line)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise InputError(f"the request is malformed ({error})") from error
    if request.version != helper.VERSION:
        raise InputError("the login service is of another version of BodyPrint: restart it")
    return request


def _send(connection: socket.socket, message: object) -> None:
    connection.sendall(msgspec.json.encode(message) + b"\n")


@contextmanager
def listening(path: Path, respond: Respond) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make {path.parent}: {error.strerror}") from error
    with claim(path, "login service"):
        path.unlink(missing_ok=True)
        try:
            server = _Server(path, respond)
        except OSError as error:
            raise InputError(f"cannot listen at {path}: {error}") from error
        with server:
            path.chmod(0o666)  # screen lockers run as their users; the kernel says who each caller is
            Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
            try:
                yield
            finally:
                server.shutdown()
