"""What bags and a program's own frames share: each image comes with a time, on any clock."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

from numpy.typing import NDArray

from capture.frame import DepthFrame, Vector
from capture.lens import Lens
from capture.sources.base import Source
from capture.sources.stills import FRAME_RATE
from capture.sources.units import check_scale, to_millimetres, usual_scale


class TimedImage(NamedTuple):
    image: NDArray[Any]
    lens: Lens
    time_s: float
    up: Vector | None = None


class TimedSource(Source):
    """Time counts from the first image. One whose time does not advance comes a thirtieth of a second on."""

    @abstractmethod
    def _images(self) -> Iterator[TimedImage]: ...

    def _frames(self, start_s: float, end_s: float) -> Iterator[DepthFrame]:
        time_s, last_s, scale_checked = 0.0, None, False
        for index, (image, lens, stamp_s, up) in enumerate(self._images()):
            if last_s is not None:
                time_s += stamp_s - last_s if stamp_s > last_s else 1 / FRAME_RATE
            last_s = stamp_s
            if time_s >= end_s:
                return
            if time_s >= start_s:
                scale = self.options.depth_scale or usual_scale(image)
                scale_checked = scale_checked or check_scale(image, scale, lens)
                yield DepthFrame(to_millimetres(image, scale), lens, index, round(time_s, 6), up)
