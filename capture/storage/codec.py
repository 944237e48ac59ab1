"""Bytes for frames and clouds. Depth is compressed losslessly: differences, zigzag, byte planes, zstd."""

from compression import zstd

import msgspec
import numpy as np
from numpy.typing import NDArray

_FAST_AND_CHECKED: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}


def pack(message: msgspec.Struct) -> bytes:
    """MessagePack, taking numpy scalars for plain numbers."""
    return msgspec.msgpack.encode(message, enc_hook=lambda scalar: scalar.item())


def compress(data: bytes) -> bytes:
    return zstd.compress(data, options=_FAST_AND_CHECKED)


def decompress(data: bytes, size: int) -> NDArray[np.uint8]:
    """Raises ValueError unless `data` is intact and holds exactly `size` bytes."""
    try:
        if zstd.get_frame_info(data).decompressed_size != size:
            raise ValueError("the pixel data has the wrong length")
        frame = zstd.ZstdDecompressor()  # of one frame, so that others behind it cannot swell
        pixels = frame.decompress(data, size + 1)
        if not frame.eof:
            raise zstd.ZstdError("it is cut short")
        return np.frombuffer(pixels, np.uint8)
    except zstd.ZstdError as error:
        raise ValueError(f"the pixel data is damaged ({error})") from error


def encode_depth(depth_mm: NDArray[np.uint16]) -> bytes:
    steps = depth_mm.flatten()
    steps[1:] -= depth_mm.ravel()[:-1]
    signed = steps.view(np.int16)
    zigzag = ((signed << 1) ^ (signed >> 15)).view(np.uint16)
    return compress(zigzag.astype(np.uint8).tobytes() + (zigzag >> 8).astype(np.uint8).tobytes())


def decode_depth(data: bytes, count: int) -> NDArray[np.uint16]:
    """The `count` values, flat."""
    from capture.storage.differences import add_up  # numba is slow to import, and writing needs none

    add_up(depth_mm := np.empty(count, np.uint16), decompress(data, 2 * count))
    return depth_mm
