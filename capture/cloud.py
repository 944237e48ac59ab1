"""One body in one frame: what capture hands on."""

import math
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np
from numpy.typing import NDArray

from capture.errors import InputError
from capture.frame import Vector, is_unit
from capture.lens import Lens
from capture.storage.codec import compress, decode_depth, decompress, encode_depth, pack

_SIGNATURE = b"BPC"
_VERSION = b"\x01"
_UNMOVED_MM = 40


@dataclass(frozen=True, eq=False)
class BodyCloud:
    """A crop of the depth image, a few pixels larger than the body, whose corner is `origin` (column, row).

    `depth_mm` is 0 off the body. `hidden` marks crop pixels off the body where it may still go on unseen:
    behind something nearer, in the band that was cut away with the floor, outside the lens's view,
    or in a short run without readings just above it, as dark hair leaves. On the body, it marks a hole
    that gave no reading: its outline is true, and its depth a guess.
    A point's height above the floor is `up . point + sensor_height`; that is None where no floor was found.
    """

    depth_mm: NDArray[np.uint16]
    hidden: NDArray[np.bool_]
    origin: tuple[int, int]
    lens: Lens
    up: Vector
    sensor_height: float | None
    track: int
    frame: int
    time_s: float

    def rays(self) -> NDArray[np.float32]:
        """The crop's (rows, columns, 2) part of the lens's ray table."""
        (column, row), (rows, columns) = self.origin, self.depth_mm.shape
        return self.lens.rays()[row : row + rows, column : column + columns]

    def points(self) -> NDArray[np.float32]:
        """The body's (n, 3) points in metres, in the row-major order of their pixels."""
        on_body = self.depth_mm > 0
        z = self.depth_mm[on_body] * np.float32(0.001)
        # As complex numbers, because numpy selects whole items far faster than pairs.
        rays = self.rays().view(np.complex64)[..., 0][on_body]
        points = np.empty((len(z), 3), np.float32)
        np.multiply(rays.real, z, out=points[:, 0])
        np.multiply(rays.imag, z, out=points[:, 1])
        points[:, 2] = z
        return points

    def centroid(self) -> NDArray[np.float64]:
        """The mean of `points()`."""
        return self._centroid.copy()

    @cached_property
    def _centroid(self) -> NDArray[np.float64]:
        return np.asarray(np.ascontiguousarray(self.points().T).mean(axis=1, dtype=np.float64))

    def share_unmoved_since(self, earlier: BodyCloud) -> float:
        """How much of the larger of two clouds of one lens lies where it lay."""
        (columns, rows), before = np.subtract(self.origin, earlier.origin), earlier.depth_mm
        before = before[max(rows, 0) :, max(columns, 0) :]
        now = self.depth_mm[max(-rows, 0) :, max(-columns, 0) :][: before.shape[0], : before.shape[1]]
        gaps = np.abs(now.astype(np.int32) - before[: now.shape[0], : now.shape[1]])
        larger = max(1, *(int(np.count_nonzero(each.depth_mm)) for each in (self, earlier)))
        return float(np.count_nonzero((now > 0) & (gaps < _UNMOVED_MM)) / larger)

    def to_bytes(self) -> bytes:
        on_body = self.depth_mm > 0
        stored = _Stored(
            shape=(on_body.shape[0], on_body.shape[1]),
            masks=compress(np.packbits([on_body, self.hidden]).tobytes()),
            depth=encode_depth(self.depth_mm[on_body]),
            origin=self.origin,
            lens=self.lens,
            up=self.up,
            sensor_height=self.sensor_height,
            track=self.track,
            frame=self.frame,
            time_s=self.time_s,
        )
        return _SIGNATURE + _VERSION + pack(stored)

    @classmethod
    def from_bytes(cls, data: bytes) -> BodyCloud:
        """The inverse of `to_bytes`. Raises InputError for anything else."""
        if data[:3] != _SIGNATURE:
            raise InputError("This is not a stored body cloud.")
        if data[3:4] != _VERSION:
            raise InputError("This body cloud was stored by another version of BodyPrint. Upgrade BodyPrint.")
        try:
            stored = _DECODER.decode(data[4:])
            stored.validate()
            rows, columns = stored.shape
            bits = decompress(stored.masks, (2 * rows * columns + 7) // 8)
            on_body, hidden = (
                np.unpackbits(bits, count=2 * rows * columns).view(bool).reshape(2, rows, columns)
            )
            depth_mm = np.zeros(stored.shape, np.uint16)
            depth_mm[on_body] = decode_depth(stored.depth, int(np.count_nonzero(on_body)))
        except (msgspec.DecodeError, ValueError) as error:
            raise InputError(f"A stored body cloud is damaged: {error}.") from error
        return cls(
            depth_mm,
            hidden,
            stored.origin,
            stored.lens,
            stored.up,
            stored.sensor_height,
            stored.track,
            stored.frame,
            stored.time_s,
        )


class _Stored(msgspec.Struct, array_like=True):
    shape: tuple[int, int]
    masks: bytes
    depth: bytes
    origin: tuple[int, int]
    lens: Lens
    up: Vector
    sensor_height: float | None
    track: int
    frame: int
    time_s: float

    def validate(self) -> None:
        (column, row), (rows, columns) = self.origin, self.shape
        if not (
            0 <= row < row + rows <= self.lens.height and 0 <= column < column + columns <= self.lens.width
        ):
            raise ValueError("the crop lies outside the image")
        if not (is_unit(self.up) and math.isfinite(self.time_s + (self.sensor_height or 0.0))):
            raise ValueError("its up vector, floor or time is invalid")


_DECODER = msgspec.msgpack.Decoder(_Stored)
