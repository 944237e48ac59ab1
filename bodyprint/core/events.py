"""What a running pipeline reports."""

from typing import Literal

import msgspec

type EventKind = Literal["arrived", "identified", "unknown", "hint", "left"]


class Event(msgspec.Struct, frozen=True, omit_defaults=True):
    """News of one track. `time_s` is on the source's clock. `left` carries the track's last name."""

    event: EventKind
    sensor: str
    track: int
    time_s: float
    name: str | None = None
    score: float | None = None
    reason: str | None = None


class TrackState(msgspec.Struct, frozen=True, array_like=True):
    """Where one track stands now. Being state, not news, it survives dropped frames.

    `text` is the name or the hint. `coefficients` pool the track's fits, as little-endian float32.
    """

    track: int
    state: Literal["looking", "hint", "unknown", "named"]
    text: str
    candidates: list[tuple[str, float]]
    threshold: float | None
    coefficients: bytes


class Summary(msgspec.Struct, frozen=True, tag_field="event", tag="summary"):
    """`frames` reached the matcher and `dropped` did not. Latency runs from reading a frame to its result."""

    frames: int
    dropped: int
    fps: float
    latency_ms_p95: float
    malformed: int
    restarts: int
