"""numba compiles on first use, then keeps a cache: explain the wait, and have it before frames come."""

import logging
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from bodyprint.bundled import enrolment_recordings
from capture.cloud import BodyCloud
from capture.segmenter import Segmenter
from capture.sources import open_source

if TYPE_CHECKING:  # the capture process has no use for it
    from fitting.fitter import Fitter

FIRST_RUN = "First run: compiling for this machine. That can take a minute, and happens only once."

_SHOULDER_TO_SHOULDER = 52  # pixels
_log = logging.getLogger("bodyprint")


@cache
def announce_compilation() -> None:
    """Logs FIRST_RUN if this process goes on to compile anything. Loading from the cache does not count."""
    from numba.core import event

    class Announcer(event.Listener):
        announced = False

        def on_start(self, _: Any) -> None:
            if not self.announced:
                self.announced = True
                _log.warning(FIRST_RUN)

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Announcer())  # type: ignore[no-untyped-call]


def warm_up_segmenter() -> list[BodyCloud]:
    """Loads the kernels by segmenting a few bundled frames."""
    announce_compilation()
    segmenter = Segmenter()
    with open_source(str(next(iter(enrolment_recordings().values())))) as source:
        *frames, last = islice(source, 3)
    clouds = [cloud for frame in frames for cloud in segmenter.step(frame)]
    headless = last.depth_mm.copy()  # a track that loses its head has a kernel of its own
    headless[: len(headless) // 2] = 0
    segmenter.step(replace(last, depth_mm=headless))
    beside = np.roll(last.depth_mm, _SHOULDER_TO_SHOULDER, axis=1)  # and so have two people who touch
    Segmenter().step(
        replace(last, depth_mm=np.where(beside > 0, np.minimum(last.depth_mm, beside), last.depth_mm))
    )
    return clouds


def warm_up_fitter(fitter: "Fitter") -> None:
    clouds = warm_up_segmenter()
    for cloud in clouds:
        fitter.track(cloud)
    for cloud in clouds:
        fitter.forget(cloud.track)
