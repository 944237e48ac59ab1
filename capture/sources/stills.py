"""What images, arrays and clouds share: they carry no clock, and often no camera or unit."""

from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capture.frame import DepthFrame
from capture.sources import clouds
from capture.sources.base import Source
from capture.sources.intrinsics import find_lens, lacks_kinect_lens
from capture.sources.units import check_scale, to_millimetres, usual_scale

FRAME_RATE = 30.0


class StillsSource(Source):
    """Each still is a depth image or, after `_use_points`, an array of points."""

    @abstractmethod
    def _stills(self, indices: range) -> Iterator[NDArray[Any]]:
        """Those frames' values as stored."""

    def _use_camera(self, folder: Path, sizes: list[tuple[int, int]]) -> None:
        self._lens, self._scale = find_lens(folder, sizes, self.options)
        self._has_points = False

    def _use_points(self, first: NDArray[Any]) -> None:
        self._lens, self._has_points = clouds.lens_of(first), True
        self._scale = self.options.depth_scale or clouds.units_per_metre(first)

    def _set_length(self, length: int) -> None:
        self._length = length
        self.frame_count = None if self.options.loop else len(self._indices(*self.options.window()))

    def _indices(self, start_s: float, end_s: float) -> range:
        first, end = np.clip(np.ceil([start_s * FRAME_RATE, end_s * FRAME_RATE]), 0, self._length)
        return range(int(first), int(end))

    def _frames(self, start_s: float, end_s: float) -> Iterator[DepthFrame]:
        indices, scale_checked = self._indices(start_s, end_s), False
        for index, still in zip(indices, self._stills(indices), strict=True):
            image = clouds.depth_of(still, self._lens) if self._has_points else still
            scale = self._scale or usual_scale(image)
            scale_checked = scale_checked or check_scale(image, scale, self._lens)
            depth_mm = to_millimetres(image, scale)
            if index == indices.start and not self._has_points and lacks_kinect_lens(self._lens, depth_mm):
                self._warn(
                    "this looks like an Azure Kinect's frame, but its camera has no lens distortion. Unless "
                    "it was undistorted, people may measure 8 cm short: use the sensor's calibration.json."
                )
            yield DepthFrame(depth_mm, self._lens, index, index / FRAME_RATE)
