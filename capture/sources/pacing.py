"""Replay at the pace of the recording."""

import time
from collections.abc import Iterable, Iterator

from capture.errors import InputError
from capture.frame import DepthFrame


def paced(frames: Iterable[DepthFrame], speed: float = 1.0) -> Iterator[DepthFrame]:
    """Holds each frame back until it is due, and drops none. A `speed` of 2 plays twice as fast."""
    if not speed > 0:
        raise InputError("The replay speed must be more than 0; 1 is the recording's own pace.")
    clock_offset = None
    for frame in frames:
        due = frame.time_s / speed
        if clock_offset is None:
            clock_offset = time.monotonic() - due
        time.sleep(max(0.0, clock_offset + due - time.monotonic()))
        yield frame
