"""Speaking the prompts, for a person who is too far from the screen, or whose screen locker shows none."""

import logging
import re
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Lock, Thread

# Under PipeWire the default device belongs to a user's session, so the sound card itself is tried next.
_ESPEAK_DEVICES = ((), ("-d", "sysdefault"))
_FAILED = re.compile(
    r"^.*(error:|host is down|cannot (open|find)|unable to open).*$", re.IGNORECASE | re.MULTILINE
)
_LONGEST_S = 15

_log = logging.getLogger("bodyprint")


class Speaker:
    """`say` never waits, and a new prompt cuts the last one short. A failure to speak fails nothing else."""

    def __init__(self, command: Sequence[str]) -> None:
        is_espeak = bool(command) and Path(command[0]).name == "espeak-ng" and "-d" not in command
        self._commands = [[*command, *each] for each in (_ESPEAK_DEVICES if is_espeak else [()]) if command]
        self._lock, self._prompts = Lock(), 0
        self._speaking: subprocess.Popen[str] | None = None
        self.otherwise: Callable[[str], None] = lambda _: None  # is given what could not be spoken

    def say(self, text: str) -> None:
        def speak(prompt: int, otherwise: Callable[[str], None]) -> None:
            if fault := self._speak(text, prompt):
                _log.warning("Cannot speak: %s", fault)
                otherwise(text)

        prompt = self._interrupt()
        if self._commands and text:
            Thread(target=speak, args=(prompt, self.otherwise), daemon=True).start()

    def fault(self, text: str) -> str | None:
        """Speaks it to the end, and says why that failed. espeak-ng exits with 0 even then."""
        return self._speak(text, self._interrupt())

    def close(self) -> None:
        self._interrupt()

    def _interrupt(self) -> int:
        with self._lock:
            if self._speaking:
                self._speaking.kill()
            self._prompts += 1
            return self._prompts

    def _speak(self, text: str, prompt: int) -> str | None:
        fault, quiet = None, subprocess.DEVNULL
        for command in self._commands:
            try:
                with self._lock:
                    if prompt != self._prompts:
                        return None
                    process = self._speaking = subprocess.Popen(
                        [*command, text], stdin=quiet, stdout=quiet, stderr=subprocess.PIPE, errors="replace"
                    )
                complaint = _FAILED.search(process.communicate(timeout=_LONGEST_S)[1])
            except OSError as error:
                return f"{command[0]}: {error.strerror}"
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
                return f"{command[0]} hangs"
            if prompt != self._prompts or not (complaint or process.returncode):
                return None
            fault = complaint[0] if complaint else f"{command[0]} failed with status {process.returncode}"
        return fault
