"""The inner loop of decoding depth."""

import numpy as np
from numpy.typing import NDArray

from capture.compiled import lean_kernel


@lean_kernel
def add_up(values: NDArray[np.uint16], planes: NDArray[np.uint8]) -> None:
    """`planes` holds the zigzagged differences' low bytes, and then their high ones."""
    low, high = planes[: len(values)], planes[len(values) :]
    for at in range(len(values)):  # apart from the sum, so that it vectorises
        zigzag = np.uint16(low[at] | np.uint16(high[at]) << np.uint16(8))
        values[at] = np.uint16(zigzag >> np.uint16(1)) ^ np.uint16(np.uint16(0) - (zigzag & np.uint16(1)))
    total = np.uint16(0)
    for at in range(len(values)):
        values[at] = total = np.uint16(total + values[at])
