"""What the watchdog asks of one opening of a camera, whatever its SDK."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from capture.frame import Vector
from capture.lens import Lens

WAIT_MS = 100  # an SDK's own wait is deaf to Ctrl-C

type Depth = tuple[NDArray[np.uint16], float]
"""An image in millimetres, and its time in seconds on the sensor's clock."""


class StreamLost(Exception):
    """The sensor stalled or went away. It must be closed, and may be opened again."""


class Device(Protocol):
    """Opening raises SensorError, and the rest StreamLost."""

    serial: str
    lens: Lens
    fps: int

    def newest_depth(self) -> Depth | None:
        """Waits up to WAIT_MS. Older images in the queue are dropped."""

    def up(self) -> Vector | None:
        """Gravity, from the IMU's samples since the last call."""

    def close(self) -> None: ...


def no_such_serial(wanted: str | None, others: Sequence[str]) -> str:
    return f"No sensor has the serial number {wanted}. Choose one of: {', '.join(others)}."
