"""What the command and its viewer process tell each other. Neither ever waits for the other."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
import zmq

from bodyprint.processes.addresses import endpoint
from bodyprint.processes.messages import Scene
from bodyprint.processes.transport import new_socket
from capture.zone import Zone

type SourceKind = Literal["sensor", "sample", "file"]


@dataclass(frozen=True)
class Settings:
    """Without a `gallery` of the user's, nobody can be kept. The last two are how recordings start."""

    gallery: str | None
    stranger_rate: float
    zone: Zone
    record_to: str
    speed: float = 1.0
    repeat: bool = False


class Choice(msgspec.Struct, frozen=True):
    """What to show. `source` is the sensor's name or the recording's path."""

    kind: SourceKind
    source: str


class Status(msgspec.Struct, frozen=True):
    """`run` counts the pipelines so far, and `revision` is the galleries' when this one started.

    `message` says what is being waited for, or what went wrong. `choices` are the other sources.
    """

    run: int
    source: Choice
    choices: list[Choice] = []
    phase: Literal["starting", "running", "finished", "failed"] = "starting"
    message: str = ""
    is_sensors_fault: bool = False
    health: dict[str, str] = {}
    frames: int = 0
    fps: float = 0.0
    revision: int | None = None
    damage: str = ""  # why a recording is not whole
    advice: str = ""  # why nobody may be in view


class Update(msgspec.Struct, frozen=True):
    """A live frame comes with it. A recording's go to the scene log, which loses none."""

    status: Status
    scene: Scene | None = None


class Link[Outgoing: (Update, Choice), Incoming: (Update, Choice)]:
    """The command's end receives each `Choice`, and the viewer's each `Update`."""

    def __init__(self, folder: Path, incoming: type[Incoming]) -> None:
        self._decoder: msgspec.msgpack.Decoder[Incoming] = msgspec.msgpack.Decoder(incoming)
        self._socket = new_socket(zmq.DEALER)
        self._socket.immediate = True  # nothing stale waits for a viewer that is not there
        attach = self._socket.bind if incoming is Choice else self._socket.connect
        attach(endpoint(folder / "link"))

    def send(self, message: Outgoing) -> None:
        with suppress(zmq.Again):
            self._socket.send(msgspec.msgpack.encode(message), zmq.NOBLOCK)

    def received(self, wait_ms: int = 0) -> Iterator[Incoming]:
        while self._socket.poll(wait_ms):
            wait_ms = 0
            yield self._decoder.decode(self._socket.recv())

    def close(self) -> None:
        self._socket.close()
