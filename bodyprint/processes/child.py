"""Both ends of a supervised process. It gets one line on stdin, and lives until that pipe closes.

The kernel closes the pipe when the parent is killed, so no process is ever orphaned. Unlike a command line,
the pipe can also carry a secret.
"""

import _thread
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec

from bodyprint.processes.runtime import ONE_THREAD

HEARTBEAT_S = 0.2
_GRACE_S = 1.0
_HEALTHY_S, _LONGEST_BACKOFF_S = 10.0, 8.0


class Child:
    """Runs `module`, across its restarts. `arguments` is a dataclass, and `name` shows in process lists."""

    def __init__(self, module: str, name: str, arguments: Any, descriptors: Sequence[int] = ()) -> None:
        # -P: a folder called `capture` where the user stands must not be imported.
        self._command = [sys.executable, "-P", "-m", module, name]
        self._line, self._descriptors = json.dumps(asdict(arguments)).encode() + b"\n", descriptors
        self._backoff_s = 0.0
        self.start()

    def start(self) -> None:
        self.restart_at: float | None = None
        self._started_at = time.monotonic()
        self._popen = subprocess.Popen(
            self._command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=2,  # the sensor's SDK logs to stdout, which is kept for results
            env=os.environ | ONE_THREAD,
            pass_fds=self._descriptors,
            start_new_session=True,  # Ctrl-C reaches the parent alone, which then stops the rest
        )
        assert self._popen.stdin
        self.pid, self._pipe = self._popen.pid, self._popen.stdin
        self._pipe.write(self._line)

    def death(self) -> str | None:
        """How it ended, if it has."""
        if (status := self._popen.poll()) is None:
            return None
        return f"was killed by signal {-status}" if status < 0 else f"died with status {status}"

    def schedule_restart(self) -> None:
        """At once, unless it keeps failing."""
        self.close(grace_s=0)
        now = time.monotonic()
        if now - self._started_at > _HEALTHY_S:
            self._backoff_s = 0.0
        self.restart_at = now + self._backoff_s
        self._backoff_s = min(2 * self._backoff_s + 0.25, _LONGEST_BACKOFF_S)

    def restart_if_due(self) -> bool:
        if is_due := self.restart_at is not None and time.monotonic() >= self.restart_at:
            self.start()
        return is_due

    def ask_to_stop(self) -> None:
        self._pipe.close()

    def close(self, grace_s: float = 2 * _GRACE_S) -> None:
        if grace_s:  # asked to stop, it would remove the folder that a restart still needs
            self.ask_to_stop()
            with suppress(subprocess.TimeoutExpired):
                self._popen.wait(grace_s)
        self._popen.kill()
        self._popen.wait()
        self._pipe.close()


def read_arguments[Arguments](kind: type[Arguments]) -> Arguments:
    return msgspec.convert(json.loads(sys.stdin.readline()), kind)


@contextmanager
def until_stopped(folder: Path) -> Iterator[None]:
    """Interrupts the block when stdin closes. Then it removes the folder, and ends the process."""
    # A shell's `&` has it ignored, which is inherited.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    stopped = threading.Event()
    try:
        threading.Thread(target=_await_stop, args=(folder, stopped), daemon=True).start()
        yield
    except BaseException:  # within numba, the interrupt turns into a SystemError
        if not stopped.is_set():
            raise
    _leave(folder)


def _await_stop(folder: Path, stopped: threading.Event) -> None:
    os.read(sys.stdin.fileno(), 1)  # not sys.stdin, whose lock would hang the exit after a crash
    stopped.set()
    _thread.interrupt_main()  # so that capture closes the sensor
    time.sleep(_GRACE_S)
    _leave(folder)


def _leave(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)  # a killed supervisor cannot
    os._exit(0)
