"""Plays our own recordings."""

import os
import struct
from collections.abc import Iterator
from compression.zstd import ZstdDecompressor, ZstdError
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import lz4.frame
from mcap.exceptions import McapError
from mcap.reader import SeekingReader
from mcap.records import Channel, Chunk, McapRecord, Message
from mcap.stream_reader import StreamReader, breakup_chunk

from capture.errors import InputError
from capture.frame import DepthFrame
from capture.limits import MAX_CHUNK_BYTES, MAX_FRAME_BYTES
from capture.sources.base import Source, SourceOptions
from capture.storage.recording import FORMAT_VERSION, TOPIC, decode_frame

_MAGIC = b"\x89MCAP0\r\n"
_UNREADABLE = (McapError, struct.error, ValueError, OverflowError, MemoryError, RuntimeError, ZstdError)


class McapSource(Source):
    def __init__(self, name: str, options: SourceOptions) -> None:
        super().__init__(name, options)
        self._path = Path(name)
        with self._path.open("rb") as file:
            if not _MAGIC.startswith(file.read(len(_MAGIC))):
                raise InputError("this is not an MCAP recording. Make one with `bodyprint record`.")
            file.seek(0)
            try:
                summary = SeekingReader(file, record_size_limit=MAX_FRAME_BYTES).get_summary()
            except (*_UNREADABLE, OSError):
                summary = None  # a recorder that was killed wrote none
        if summary and summary.statistics and self._plays_whole():
            self.frame_count = summary.statistics.message_count

    def _frames(self, start_s: float, end_s: float) -> Iterator[DepthFrame]:
        first_ns = previous_index = None
        for message in self._messages():
            first_ns = message.log_time if first_ns is None else first_ns
            time_s = (message.log_time - first_ns) / 1e9
            if time_s >= end_s:
                return
            if time_s >= start_s or not self.options.start_s:
                frame = decode_frame(message.data)
                if previous_index is not None:
                    self.missing_frames += max(0, frame.index - previous_index - 1)
                previous_index = frame.index
                yield frame

    def _messages(self) -> Iterator[Message]:
        channel_id, count = None, 0
        with self._path.open("rb") as file:
            try:
                for record in _records(file):
                    if isinstance(record, Channel) and record.topic == TOPIC:
                        if record.metadata.get("version") != FORMAT_VERSION:
                            raise InputError("it was recorded by a newer BodyPrint. Upgrade to play it.")
                        channel_id = record.id
                    elif isinstance(record, Message) and record.channel_id == channel_id:
                        if file.tell() == os.fstat(file.fileno()).st_size and not _is_whole(record):
                            raise McapError("cut short")
                        count += 1
                        yield record
            except _UNREADABLE:
                if count:
                    self._warn(f"the recording is truncated; played its {count} complete frame(s).")
                    return
                raise InputError("it is truncated before its first frame. Copy or record it again.") from None
        if channel_id is None:
            raise InputError("this MCAP file was not made by BodyPrint. Make one with `bodyprint record`.")


def _records(file: BinaryIO) -> Iterator[McapRecord]:
    """MCAP's own tools put records in compressed chunks, which its reader would unpack without limit."""
    for record in StreamReader(file, emit_chunks=True, record_size_limit=MAX_CHUNK_BYTES).records:
        if not isinstance(record, Chunk):
            yield record
            continue
        if (size := record.uncompressed_size) > MAX_CHUNK_BYTES:
            raise InputError(f"a chunk is over the limit of {MAX_CHUNK_BYTES >> 20} MiB. Use smaller chunks.")
        if record.compression:
            stream = lz4.frame.LZ4FrameDecompressor() if record.compression == "lz4" else ZstdDecompressor()
            record = replace(record, compression="", data=stream.decompress(record.data, size))
        yield from breakup_chunk(record, validate_crc=True)


def _is_whole(last: Message) -> bool:
    """The MCAP reader hands over a message that the end of the file cut short as if it were complete."""
    try:
        decode_frame(last.data)
    except InputError:
        return False
    return True
