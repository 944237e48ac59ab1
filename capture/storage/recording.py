"""Our recording format: an MCAP file with one self-contained message for each frame."""

import errno
import math
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Self

import msgspec
from mcap.writer import Writer

from capture.errors import InputError
from capture.frame import DepthFrame, Vector, is_unit
from capture.lens import Lens
from capture.storage.codec import decode_depth, encode_depth, pack
from capture.storage.files import Draft, exists

TOPIC = "bodyprint/depth"
FORMAT_VERSION = "1"

_LATEST_S = 1.8e10  # MCAP counts nanoseconds in 64 bits
_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _StoredFrame(msgspec.Struct):
    index: int
    time_s: float
    up: Vector | None
    lens: Lens
    depth: bytes


def encode_frame(frame: DepthFrame) -> bytes:
    if frame.depth_mm.shape != (frame.lens.height, frame.lens.width) or frame.depth_mm.dtype != "uint16":
        raise ValueError("a frame's depth must be uint16, and the size of its lens")
    return pack(_StoredFrame(frame.index, frame.time_s, frame.up, frame.lens, encode_depth(frame.depth_mm)))


def decode_frame(data: bytes) -> DepthFrame:
    """The inverse of `encode_frame`. Raises InputError for anything else."""
    try:
        stored = msgspec.msgpack.decode(data, type=_StoredFrame)
        if not math.isfinite(stored.time_s) or not (stored.up is None or is_unit(stored.up)):
            raise ValueError("its time or up vector is invalid")
        lens = stored.lens
        depth_mm = decode_depth(stored.depth, lens.height * lens.width).reshape(lens.height, lens.width)
    except (msgspec.DecodeError, ValueError) as error:
        raise InputError(f"A recorded frame is damaged: {error}.") from error
    return DepthFrame(depth_mm, lens, stored.index, stored.time_s, stored.up)


class RecordingWriter:
    """Flushes every frame, so that a killed recorder or a full disk leaves a file that plays.

    The file is made, or replaced, only once its first frame is stored.
    """

    def __init__(self, path: str | Path, *, overwrite: bool = False) -> None:
        self.path = Path(path)
        self.frames_written = 0
        self._overwrite = overwrite
        self._file: BinaryIO | None = None
        if self.path.suffix.lower() != ".mcap":
            raise InputError(f"{self.path}: a recording's name must end in .mcap.")
        try:
            if self.path.is_dir():
                raise InputError(f"{self.path} is a folder. Choose another name.")
            self._require_free_name()
            if not self.path.parent.is_dir():
                raise InputError(f"The folder {self.path.parent} does not exist. Create it first.")
        except OSError as error:
            raise self._failure(error) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def write(self, frame: DepthFrame) -> None:
        data, time_ns = encode_frame(frame), round(min(max(frame.time_s, 0), _LATEST_S) * 1e9)
        try:
            if self._file is None:
                with Draft(self.path) as draft:
                    self._start(draft.path)
                    self._add(data, time_ns)
                    self._require_free_name()  # again, since a sensor's first frame may be long in coming
                    draft.commit()
            else:
                self._add(data, time_ns)
        except OSError as error:
            raise self._failure(error) from error
        self.frames_written += 1

    def close(self) -> None:
        if self._file is None or self._file.closed:
            return
        try:
            self._writer.finish()  # type: ignore[no-untyped-call]
            self._file.close()
        except OSError as error:
            raise self._failure(error) from error

    def _require_free_name(self) -> None:
        if exists(self.path) and not self._overwrite:
            raise InputError(f"{self.path} already exists. Choose another name, or add --overwrite.")

    def _start(self, path: Path) -> None:
        self._file = path.open("wb")
        self._writer = Writer(self._file, use_chunking=False)
        self._writer.start(library="bodyprint")
        self._channel = self._writer.register_channel(TOPIC, "msgpack", 0, {"version": FORMAT_VERSION})

    def _add(self, data: bytes, time_ns: int) -> None:
        assert self._file
        self._writer.add_message(self._channel, time_ns, data, time_ns)
        self._file.flush()

    def _failure(self, error: OSError) -> InputError:
        if self._file is not None:
            with suppress(OSError):
                self._file.close()
        fix = "Free some space or record elsewhere." if error.errno in _NO_SPACE else "Record elsewhere."
        kept = f" Its first {self.frames_written} frames still play." if self.frames_written else ""
        return InputError(f"Cannot write {self.path}: {error.strerror}. {fix}{kept}")
