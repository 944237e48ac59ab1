"""One supervised process. Its orders are one line on stdin, and it lives until that pipe closes.

The kernel closes the pipe when the supervisor is killed, so no process is ever orphaned.
"""

import _thread
import json
import logging
import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
import zmq

from bodyprint.failures import FAILURES, ProcessError, encodable
from bodyprint.garbage import collect_seldom
from bodyprint.processes import pulse
from bodyprint.processes.addresses import endpoint
from bodyprint.processes.job import Job
from bodyprint.processes.messages import Alive, Failed, Message, Notice, StageName, encode
from bodyprint.processes.transport import new_socket, send_patiently
from capture.sources import is_live

HEARTBEAT_S = 0.2
GRACE_S = 1.0


@dataclass(frozen=True)
class Orders:
    stage: StageName
    job: Job
    folder: str


def inbox_address(folder: Path) -> str:
    return endpoint(folder / "supervisor")


def main() -> None:
    collect_seldom()
    orders = msgspec.convert(json.loads(sys.stdin.readline()), Orders)
    folder, ready = Path(orders.folder), threading.Event()
    outbox = _connected(folder)

    def tell(message: Message) -> None:
        send_patiently(outbox, encode(message))

    def on_ready() -> None:
        pulse.note_turn()
        ready.set()
        tell(Alive(os.getpid(), ready=True))

    logging.getLogger().addHandler(_Forwarder(tell))
    with until_dismissed(folder):
        threading.Thread(target=_beat, args=(folder, ready, is_live(orders.job.source)), daemon=True).start()
        try:
            _work(orders, folder / "pipeline", on_ready, tell)
        except FAILURES as error:
            tell(Failed(os.getpid(), type(error).__name__, encodable(error)))
        except OSError as error:
            tell(Failed(os.getpid(), ProcessError.__name__, f"The {orders.stage} process failed: {error}."))
        while True:  # an exit would look like a crash, and could overtake the last message
            time.sleep(0.02)


@contextmanager
def until_dismissed(folder: Path) -> Iterator[None]:
    """Interrupts the block when stdin closes. Then it removes the folder, and ends the process."""
    # A shell's `&` has it ignored, which is inherited.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    dismissed = threading.Event()
    try:
        threading.Thread(target=_await_dismissal, args=(folder, dismissed), daemon=True).start()
        yield
    except BaseException:  # within numba, the interrupt turns into a SystemError
        if not dismissed.is_set():
            raise
    _leave(folder)


def _work(
    orders: Orders, prefix: Path, on_ready: Callable[[], None], tell: Callable[[Message], None]
) -> None:
    """Each stage imports only its own libraries."""
    if orders.stage == "capture":
        from bodyprint.processes.capture_loop import run_capture

        run_capture(orders.job, prefix, on_ready)
    elif orders.stage == "fitter":
        from bodyprint.processes.fitter_loop import run_fitter

        run_fitter(prefix, on_ready)
    elif orders.job.relay:
        from bodyprint.network.uplink import uplink_reports

        for report in uplink_reports(Path(orders.job.relay), prefix, on_ready):
            tell(report)
    else:
        from bodyprint.processes.matcher_loop import matcher_reports

        for report in matcher_reports(orders.job, prefix, on_ready):
            tell(report)


class _Forwarder(logging.Handler):
    """Warnings go through the supervisor, which owns the terminal."""

    def __init__(self, tell: Callable[[Message], None]) -> None:
        super().__init__(logging.WARNING)
        self._tell = tell

    def emit(self, record: logging.LogRecord) -> None:
        self._tell(Notice(encodable(record.getMessage())))


def _connected(folder: Path) -> zmq.Socket[bytes]:
    socket = new_socket(zmq.PUSH)
    socket.connect(inbox_address(folder))
    return socket


def _beat(folder: Path, ready: threading.Event, live: bool) -> None:
    """Falls silent if a live loop hangs. A replay may rightly wait for any length of time."""
    socket = _connected(folder)
    while True:
        if not (live and ready.is_set() and pulse.is_stuck()):
            send_patiently(socket, encode(Alive(os.getpid(), ready.is_set())))
        time.sleep(HEARTBEAT_S)


def _await_dismissal(folder: Path, dismissed: threading.Event) -> None:
    os.read(sys.stdin.fileno(), 1)  # not sys.stdin, whose lock would hang the exit after a crash
    dismissed.set()
    _thread.interrupt_main()  # so that capture closes the sensor
    time.sleep(GRACE_S)
    _leave(folder)


def _leave(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)  # a killed supervisor cannot
    os._exit(0)


if __name__ == "__main__":
    main()
