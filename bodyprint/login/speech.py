"""Speaking the prompts, for a person who is too far from the screen to read them."""

import logging
import subprocess
from collections.abc import Sequence
from threading import Lock

_log = logging.getLogger("bodyprint")


class Speaker:
    """Never waits, and a new prompt cuts the last one short. A failure to speak fails nothing else."""

    def __init__(self, command: Sequence[str]) -> None:
        self._command, self._lock = command, Lock()
        self._speaking: subprocess.Popen[bytes] | None = None

    def say(self, text: str) -> None:
        with self._lock:
            if self._speaking:
                self._speaking.kill()
                self._speaking.wait()
                self._speaking = None
            if self._command and text:
                try:
                    self._speaking = subprocess.Popen(
                        [*self._command, text], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
                    )
                except OSError as error:
                    _log.warning("Cannot speak with %s: %s.", self._command[0], error.strerror)

    def close(self) -> None:
        self.say("")
