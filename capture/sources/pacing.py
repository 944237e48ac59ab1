"""Replay at the pace of the recording."""

import time
from collections.abc import Iterable, Iterator

from capture.errors import InputError
from capture.frame import DepthFrame

_LONGEST_PAUSE_S = 10.0  # one damaged timestamp must not stall the replay for ever


def paced(frames: Iterable[DepthFrame], speed: float = 1.0) -> Iterator[DepthFrame]:
    """Holds each frame back until it is due, and drops none. A `speed` of 2 plays twice as fast."""
    if not speed > 0:
        raise InputError("The replay speed must be more than 0; 1 is the recording's own pace.")
    due, previous_s = 0.0, None
    for frame in frames:
        if previous_s is None:
            due = time.monotonic()
        else:
            due += min(max(frame.time_s - previous_s, 0.0), _LONGEST_PAUSE_S) / speed
        previous_s = frame.time_s
        time.sleep(max(0.0, due - time.monotonic()))
        yield frame
