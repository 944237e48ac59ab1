"""A replay's events as a table that is safe to open in a spreadsheet."""

import csv
from pathlib import Path

from bodyprint.core.events import Event

_COLUMNS = ("time_s", "frame", "track", "event", "name", "score", "reason")
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # the full-width ones too


class DecisionWriter:
    """Without a byte order mark, Excel misreads accents. Text is quoted, since some split at semicolons."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("w", encoding="utf-8-sig", newline="")
        csv.writer(self._file).writerow(_COLUMNS)
        self._table = csv.writer(self._file, quoting=csv.QUOTE_NONNUMERIC)

    def write(self, frame: int, event: Event) -> None:
        score = None if event.score is None else round(event.score, 3)
        self._table.writerow(
            [
                event.time_s,
                frame,
                event.track,
                event.event,
                _as_text(event.name),
                score,
                _as_text(event.reason),
            ]
        )

    def close(self) -> None:
        self._file.close()


def _as_text(cell: str | None) -> str | None:
    return f"'{cell}" if cell and cell.lstrip().startswith(_FORMULA_STARTS) else cell
