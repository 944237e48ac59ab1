"""What all sources share: their options, the time window and looping."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

from capture.errors import InputError
from capture.formats.kinect_calibration import DEFAULT_DEPTH_MODE, depth_mode_named
from capture.frame import TURNS, DepthFrame

LOOP_GAP_S = 1.0  # long enough to end every track, so that no name crosses the seam
TIME_SLACK_S = 1e-4  # timestamps are rounded, and a window's edge often falls on one

_log = logging.getLogger("capture")


@dataclass(frozen=True)
class SourceOptions:
    """`intrinsics` (fx, fy, cx, cy) and `depth_scale` (units per metre) apply to images and arrays.

    `start_s` and `end_s` count from the first frame; the end is excluded. `depth_mode` is a Kinect's.
    `rotate` turns the image clockwise to upright. `topic` chooses among a ROS bag's depth images.
    """

    intrinsics: tuple[float, float, float, float] | None = None
    depth_scale: float | None = None
    start_s: float | None = None
    end_s: float | None = None
    loop: bool = False
    depth_mode: str = DEFAULT_DEPTH_MODE
    rotate: int = 0
    topic: str | None = None

    def __post_init__(self) -> None:
        depth_mode_named(self.depth_mode)
        if self.rotate not in (0, *TURNS):
            raise InputError(
                f"--rotate turns the image clockwise by 90, 180 or 270 degrees, not {self.rotate}."
            )
        if self.depth_scale is not None and not 1e-3 <= self.depth_scale <= 1e9:
            raise InputError("--depth-scale is units per metre, and must be positive: 1000 means mm.")
        start_s, end_s = self.window()
        if not (self.start_s or 0.0) >= 0 or not start_s < end_s:
            raise InputError("The start time must be 0 or more, and the end time must come after it.")

    def window(self) -> tuple[float, float]:
        """Frames with start <= time < end are played."""
        end_s = math.inf if self.end_s is None else self.end_s
        return (self.start_s or 0.0) - TIME_SLACK_S, end_s - TIME_SLACK_S


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Puts the source's name in front of whatever goes wrong while reading it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except OSError as error:
        raise InputError(f"{name}: cannot be read: {error.strerror or error}.") from error


class Source(ABC):
    """A stream of frames, as fast as they are asked for.

    `frame_count` is how many it will give, where that is known; `missing_frames` counts those that
    the sensor or the recorder dropped, so far.
    """

    live = False

    def __init__(self, name: str, options: SourceOptions) -> None:
        self.name = name
        self.options = options
        self.frame_count: int | None = None
        self.missing_frames = 0
        self.warning = ""  # the latest

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:  # noqa: B027 (files are open only while they are iterated)
        """Releases the sensor."""

    def __iter__(self) -> Iterator[DepthFrame]:
        index_shift, time_shift = 0, 0.0
        while True:
            first = last = None
            with reading(self.name):
                for last in self._frames(*self.options.window()):
                    first = first or (last.index, last.time_s)
                    frame = last.turned(self.options.rotate)
                    yield replace(frame, index=last.index + index_shift, time_s=last.time_s + time_shift)
                if first is None or last is None:
                    raise InputError(self._why_no_frames())
            if self.live or not self.options.loop:
                return
            index_shift += last.index - first[0] + 1
            time_shift += last.time_s - first[1] + LOOP_GAP_S

    @abstractmethod
    def _frames(self, start_s: float, end_s: float) -> Iterator[DepthFrame]:
        """One pass over the frames in that window."""

    def _plays_whole(self) -> bool:
        return not (self.options.start_s or self.options.end_s or self.options.loop)

    def _why_no_frames(self) -> str:
        if self.options.start_s or self.options.end_s:
            return "no frame lies between the start and end times. They are seconds from the first frame."
        return "it holds no complete depth frame. Copy or record it again."

    def _warn(self, message: str) -> None:
        self.warning = message
        _log.warning("%s: %s", self.name, message)
