"""What a running pipeline reports."""

from typing import Literal

import msgspec

EventKind = Literal["arrived", "identified", "unknown", "hint", "left"]


class Event(msgspec.Struct, frozen=True, omit_defaults=True):
    """News of one track. `time_s` is on the source's clock. `left` carries the track's last name."""

    event: EventKind
    sensor: str
    track: int
    time_s: float
    name: str | None = None
    score: float | None = None
    reason: str | None = None


class Summary(msgspec.Struct, frozen=True, tag_field="event", tag="summary"):
    """`frames` reached the matcher and `dropped` did not. Latency runs from reading a frame to its result."""

    frames: int
    dropped: int
    fps: float
    latency_ms_p95: float
    malformed: int
    restarts: int
