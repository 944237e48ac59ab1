"""The process of one stage: its loop, its heartbeat, and its messages to the supervisor."""

import logging
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import zmq

from bodyprint.errors import FAILURES, ProcessError, encodable
from bodyprint.processes import watchdog
from bodyprint.processes.addresses import endpoint
from bodyprint.processes.child import HEARTBEAT_S, read_arguments, until_stopped
from bodyprint.processes.job import Job
from bodyprint.processes.messages import Alive, Failed, Message, Notice, StageName, encode
from bodyprint.processes.runtime import collect_seldom
from bodyprint.processes.transport import new_socket, send_patiently
from capture.sources import is_live


@dataclass(frozen=True)
class Arguments:
    stage: StageName
    job: Job
    folder: str


def inbox_address(folder: Path) -> str:
    return endpoint(folder / "supervisor")


def main() -> None:
    collect_seldom()
    arguments = read_arguments(Arguments)
    folder, ready = Path(arguments.folder), threading.Event()
    outbox = _connected(folder)

    def tell(message: Message) -> None:
        send_patiently(outbox, encode(message))

    def on_ready() -> None:
        watchdog.feed()
        ready.set()
        tell(Alive(os.getpid(), ready=True))

    logging.getLogger().addHandler(_Forwarder(tell))
    with until_stopped(folder):
        threading.Thread(
            target=_beat, args=(folder, ready, is_live(arguments.job.source)), daemon=True
        ).start()
        try:
            _work(arguments, folder / "pipeline", on_ready, tell)
        except FAILURES as error:
            tell(Failed(os.getpid(), type(error).__name__, encodable(error)))
        except OSError as error:
            tell(
                Failed(os.getpid(), ProcessError.__name__, f"The {arguments.stage} process failed: {error}.")
            )
        while True:  # an exit would look like a crash, and could overtake the last message
            time.sleep(0.02)


def _work(
    arguments: Arguments, prefix: Path, on_ready: Callable[[], None], tell: Callable[[Message], None]
) -> None:
    """Each stage imports only its own libraries."""
    if arguments.stage == "capture":
        from bodyprint.processes.capture_loop import run_capture

        run_capture(arguments.job, prefix, on_ready)
    elif arguments.stage == "fitter":
        from bodyprint.processes.fitter_loop import run_fitter

        run_fitter(prefix, on_ready)
    elif arguments.job.relay:
        from bodyprint.network.uplink import uplink_reports

        for report in uplink_reports(Path(arguments.job.relay), prefix, on_ready):
            tell(report)
    else:
        from bodyprint.processes.matcher_loop import matcher_reports

        for report in matcher_reports(arguments.job, prefix, on_ready):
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
        if not (live and ready.is_set() and watchdog.is_stuck()):
            send_patiently(socket, encode(Alive(os.getpid(), ready.is_set())))
        time.sleep(HEARTBEAT_S)


if __name__ == "__main__":
    main()
