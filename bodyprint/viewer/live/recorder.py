"""Recording the sensor from the page, by attaching to the running capture as `bodyprint record` does."""

import threading
import time
from pathlib import Path

from bodyprint.errors import FAILURES
from bodyprint.processes.attach import open_or_attach
from capture.sources import SourceOptions
from capture.storage.recording import RecordingWriter


class Recorder:
    """Starts at once. `failure` is set if it ends by itself."""

    def __init__(self, sensor: str, folder: Path) -> None:
        self.started_at = time.monotonic()
        self.failure: Exception | None = None
        self.writer = RecordingWriter(folder / time.strftime("bodyprint-%Y%m%d-%H%M%S.mcap"))
        self._is_stopped, self._writing = False, threading.Lock()
        threading.Thread(target=self._record, args=(sensor,), daemon=True).start()

    def stop(self) -> None:
        """It does not wait for the thread, which may itself be waiting for a lost sensor."""
        with self._writing:
            self._is_stopped = True
            self.writer.close()

    def _record(self, sensor: str) -> None:
        try:
            with open_or_attach(sensor, SourceOptions(), newest_only=False) as frames:
                for frame in frames:
                    with self._writing:
                        if self._is_stopped:
                            return
                        self.writer.write(frame)
        except FAILURES as error:
            self.failure = error
