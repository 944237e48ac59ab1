"""What images and arrays share: they carry no clock, no camera and no unit."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capture.frame import DepthFrame
from capture.lens import Lens
from capture.sources.base import Source, SourceOptions
from capture.sources.units import check_scale, to_millimetres

FRAME_RATE = 30.0


class StillsSource(Source):
    def __init__(self, name: str, options: SourceOptions, lens: Lens, length: int) -> None:
        super().__init__(name, options)
        self._lens, self._length = lens, length
        self.frame_count = None if options.loop else len(self._indices(*options.window()))

    @abstractmethod
    def _images(self, indices: range) -> Iterator[NDArray[Any]]:
        """Those frames' values as stored, each the size of the lens."""

    def _indices(self, start_s: float, end_s: float) -> range:
        first, end = np.clip(np.ceil([start_s * FRAME_RATE, end_s * FRAME_RATE]), 0, self._length)
        return range(int(first), int(end))

    def _frames(self, start_s: float, end_s: float) -> Iterator[DepthFrame]:
        indices, scale_checked = self._indices(start_s, end_s), False
        for index, image in zip(indices, self._images(indices), strict=True):
            scale = self.options.depth_scale or (1.0 if image.dtype.kind == "f" else 1000.0)
            scale_checked = scale_checked or check_scale(image, scale, self._lens)
            yield DepthFrame(to_millimetres(image, scale), self._lens, index, index / FRAME_RATE)
