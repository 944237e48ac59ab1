"""A replay's scenes in a file, so that the page can go to any of them and holds none in memory."""

import struct
from array import array
from collections.abc import Iterator
from pathlib import Path

import msgspec

from bodyprint.processes.messages import Scene
from capture.errors import InputError

LARGEST_BYTES = 2 * 10**9
_LENGTH = struct.Struct("<I")
_DECODER = msgspec.msgpack.Decoder(Scene)
_REMEDY = "Choose a part with --start and --end."


def append_scene(path: Path, scene: Scene) -> None:
    data = msgspec.msgpack.encode(scene)
    try:
        with path.open("ab") as file:
            if file.tell() > LARGEST_BYTES:
                raise InputError(f"The page holds only the first {scene.stamp.time_s:.0f} s. {_REMEDY}")
            file.write(_LENGTH.pack(len(data)) + data)
    except OSError as error:
        raise InputError(f"Cannot hold more of the recording: {error.strerror}. {_REMEDY}") from error


class SceneLog:
    """Reads a file that may still be growing. `times_s` count from the first frame, and never go back."""

    def __init__(self, path: Path) -> None:
        self.times_s = array("d")
        self._file = path.open("rb", buffering=0)
        self._offsets, self._end, self.first_s = array("q"), 0, 0.0

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, frame: int) -> Scene:
        return _DECODER.decode(self._record(self._offsets[frame]))

    def new_scenes(self) -> Iterator[Scene]:
        while data := self._record(self._end):
            scene = _DECODER.decode(data)
            if not self._offsets:
                self.first_s = scene.stamp.time_s
            self.times_s.append(max([scene.stamp.time_s - self.first_s, *self.times_s[-1:]]))
            self._offsets.append(self._end)
            self._end += _LENGTH.size + len(data)
            yield scene

    def close(self) -> None:
        self._file.close()

    def _record(self, offset: int) -> bytes:
        """Empty until it is all there."""
        self._file.seek(offset)
        if len(header := self._file.read(_LENGTH.size)) < _LENGTH.size:
            return b""
        (length,) = _LENGTH.unpack(header)
        data = self._file.read(length)
        return data if len(data) == length else b""
