"""Frames from the user's own program."""

import math
from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from capture.errors import InputError
from capture.formats.cameras import Camera
from capture.frame import Vector
from capture.lens import Lens
from capture.sources.base import SourceOptions
from capture.sources.intrinsics import lens_from
from capture.sources.timed import TimedImage, TimedSource

NAME = "frames"


@dataclass(frozen=True, eq=False)
class Frame:
    """One depth image, (height, width): integers are millimetres, floats are metres, and 0 is no reading.

    `intrinsics` are (fx, fy, cx, cy) in pixels, or the 3x3 camera matrix. `time_s` may be on any clock. `up`
    points against gravity in the camera's axes (x right, y down, z forward), at any length.
    """

    depth: ArrayLike
    intrinsics: ArrayLike | Lens
    time_s: float = 0.0
    up: ArrayLike | None = None


class MemorySource(TimedSource):
    def __init__(self, frames: Frame | Iterable[Frame], options: SourceOptions) -> None:
        super().__init__(NAME, options)
        self._given = [frames] if isinstance(frames, Frame) else frames
        if not isinstance(self._given, Iterable) or isinstance(frames, np.ndarray):
            raise InputError(
                f"A source is a path, a sensor or bodyprint.Frame objects, not {type(frames).__name__}."
            )
        if isinstance(self._given, Sized) and self._plays_whole():
            self.frame_count = len(self._given)

    def _images(self) -> Iterator[TimedImage]:
        for number, frame in enumerate(self._given):
            if not isinstance(frame, Frame):
                raise InputError(
                    f"item {number} is of type {type(frame).__name__}, and must be a bodyprint.Frame."
                )
            try:
                yield self._checked(frame)
            except (InputError, TypeError, ValueError) as error:
                raise InputError(f"frame {number}: {error}") from error

    def _why_no_frames(self) -> str:
        return (
            super()._why_no_frames()
            if self.options.start_s
            else "there are none. A generator can be read only once."
        )

    def _checked(self, frame: Frame) -> TimedImage:
        image = np.asarray(frame.depth)
        image = image[..., 0] if image.shape[2:] == (1,) else image
        if image.ndim != 2 or image.dtype.kind not in "uif" or image.dtype.itemsize < 2:
            raise InputError(
                f"depth must be (height, width) numbers of 16 bits or more, not {image.shape} {image.dtype}."
            )
        if not math.isfinite(frame.time_s):
            raise InputError("time_s must be a finite number of seconds.")
        return TimedImage(image, self._lens(frame, image.shape), float(frame.time_s), _direction(frame.up))

    def _lens(self, frame: Frame, shape: tuple[int, ...]) -> Lens:
        if isinstance(lens := frame.intrinsics, Lens):
            if shape != (lens.height, lens.width):
                raise InputError("the lens is of another size than the depth.")
            return lens
        numbers = np.asarray(lens, np.float64)
        if numbers.shape not in ((4,), (3, 3)):
            raise InputError("intrinsics must be (fx, fy, cx, cy), or the 3x3 camera matrix.")
        fx, fy, cx, cy = (numbers[[0, 1, 0, 1], [0, 1, 2, 2]] if numbers.ndim == 2 else numbers).tolist()
        return lens_from("intrinsics", Camera((fx, fy, cx, cy)), [(shape[1], shape[0])], self.options)[0]


def _direction(up: ArrayLike | None) -> Vector | None:
    if up is None:
        return None
    vector = np.asarray(up, np.float64)
    if vector.shape != (3,) or not 0 < np.linalg.norm(vector) < math.inf:
        raise InputError("up must be three finite numbers, not all zero.")
    x, y, z = (vector / np.linalg.norm(vector)).tolist()
    return x, y, z
