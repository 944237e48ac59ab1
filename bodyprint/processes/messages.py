"""Every message that passes between the processes, and its bytes."""

import time
from typing import Literal

import msgspec

from bodyprint.core.events import Event, TrackState
from bodyprint.errors import ProcessError

VERSION = 3
MAX_MESSAGE_BYTES = 16 * 2**20

type StageName = Literal["capture", "fitter", "matcher", "uplink"]
STAGES: tuple[StageName, ...] = "capture", "fitter", "matcher"  # a relay has an uplink for the last


class Malformed(Exception):
    """Bytes that are not a message of this version."""


class Stamp(msgspec.Struct, frozen=True, array_like=True):
    """Which frame a message is about. Each start of capture is a new `stream`, numbered from 0.

    `time_s` is on the source's clock, and `captured_at` on the machine's monotonic one. At the end of a
    replay, `damage` says why it is not whole, and `is_fatal` that the rest could not be read. `skipped` is
    how many frames just before this one had nothing to tell, and so got no message.
    """

    sensor: str
    live: bool
    frame_count: int | None
    stream: int
    sequence: int
    time_s: float
    captured_at: float
    damage: str = ""
    is_fatal: bool = False
    skipped: int = 0

    @property
    def first(self) -> int:
        return self.sequence - self.skipped


class Picture(msgspec.Struct, frozen=True, array_like=True):
    """The whole frame as a small grey JPEG, and how long each stage so far has worked on the frame."""

    jpeg: bytes
    work_ms: tuple[float, ...] = ()

    def worked_on(self, since: float) -> Picture:
        return Picture(self.jpeg, (*self.work_ms, 1000 * (time.monotonic() - since)))


class Scene(msgspec.Struct, frozen=True, array_like=True):
    """What it takes to draw one frame. Each of `fits` has its entry in `states`."""

    stamp: Stamp
    picture: Picture
    fits: list[bytes]
    states: list[TrackState]
    tracks: list[int]
    finished_at: float
    hidden: list[int] = []
    resting: list[int] = []


class _Message(msgspec.Struct, frozen=True, array_like=True, tag=True):
    pass


class Frame(_Message, frozen=True):
    """A live sensor's whole depth frame, for `enroll` and `record`."""

    stamp: Stamp
    frame: bytes


class Bodies(_Message, frozen=True):
    """`tracks` lists all that have not ended. Being state, not news, it survives dropped messages.

    `hidden` and `resting` are as in a `Sample`. A resting track has a cloud only if it is to be drawn.
    """

    stamp: Stamp
    clouds: list[bytes]
    tracks: list[int]
    picture: Picture | None = None
    hidden: list[int] = []
    resting: list[int] = []


class Fits(_Message, frozen=True):
    """`malformed` counts the messages that the fitter has refused so far."""

    stamp: Stamp
    fits: list[bytes]
    tracks: list[int]
    malformed: int
    picture: Picture | None = None
    hidden: list[int] = []
    resting: list[int] = []


class End(_Message, frozen=True):
    """The source is over. It takes the next number in the sequence."""

    stamp: Stamp
    malformed: int = 0


class Report(_Message, frozen=True):
    """The matcher's result for one frame, or for the end of the source if it is the `last`."""

    stamp: Stamp
    events: list[Event]
    malformed: int
    finished_at: float
    last: bool
    scene: Scene | None = None


class Alive(_Message, frozen=True):
    pid: int
    ready: bool


class Notice(_Message, frozen=True):
    text: str


class Failed(_Message, frozen=True):
    """`kind` names one of `bodyprint.errors.FAILURES`."""

    pid: int
    kind: str
    text: str


Message = Frame | Bodies | Fits | End | Report | Alive | Notice | Failed


class Envelope(msgspec.Struct, frozen=True, array_like=True):
    sent_at: float
    message: Message


_HEADER = b"BP" + bytes([VERSION])
_DECODER = msgspec.msgpack.Decoder(Envelope)


def encode(message: Message) -> bytes:
    data = _HEADER + msgspec.msgpack.encode(Envelope(time.monotonic(), message))
    if len(data) > MAX_MESSAGE_BYTES:
        raise ProcessError(f"A message of {len(data)} bytes is over the limit of {MAX_MESSAGE_BYTES}.")
    return data


def decode(data: bytes) -> Envelope:
    if len(data) > MAX_MESSAGE_BYTES:
        raise Malformed("it is too large")
    if not data.startswith(_HEADER):
        raise Malformed("it is not from this version of BodyPrint")
    try:
        return _DECODER.decode(memoryview(data)[len(_HEADER) :])
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise Malformed(str(error)) from error
