"""numba compiles on first use, then keeps a cache: explain the wait, and have it before frames come."""

import logging
import os
import subprocess
import sys
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from bodyprint.bundled import enrolment_recordings
from bodyprint.processes.runtime import ONE_THREAD
from capture.cloud import BodyCloud
from capture.frame import DepthFrame
from capture.sources import open_source

FIRST_RUN = "First run: compiling for this machine. That takes up to a minute, and happens only once."

_SHOULDER_TO_SHOULDER = 52  # pixels
_BODY_DEPTH_MM = 300
_log = logging.getLogger("bodyprint")


@cache
def announce_compilation(share_out: bool = False) -> None:
    """Logs FIRST_RUN if this process goes on to compile anything. Loading from the cache does not count.

    With `share_out`, another core then compiles the fitter while this one is busy with the segmenter.
    """
    from numba.core import event

    class Announcer(event.Listener):
        def on_start(self, started: Any) -> None:
            _announce()
            if share_out and started.data["dispatcher"].py_func.__module__.startswith("capture.segmentation"):
                _compile_elsewhere()

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Announcer())  # type: ignore[no-untyped-call]


def warm_up() -> None:
    """For a process that runs every stage."""
    announce_compilation(share_out=True)
    warm_up_segmenter()
    warm_up_fitter()
    warm_up_matcher()


def warm_up_segmenter() -> list[BodyCloud]:
    """Loads the kernels by segmenting a few bundled frames."""
    from capture.segmenter import Segmenter

    segmenter, (*frames, last) = Segmenter(), _bundled_frames(3)
    clouds = [cloud for frame in frames for cloud in segmenter.step(frame)]
    headless = last.depth_mm.copy()  # a track that loses its head has a kernel of its own
    headless[: len(headless) // 2] = 0
    segmenter.step(replace(last, depth_mm=headless))
    beside = np.roll(last.depth_mm, _SHOULDER_TO_SHOULDER, axis=1)  # and so have two people who touch
    Segmenter().step(
        replace(last, depth_mm=np.where(beside > 0, np.minimum(last.depth_mm, beside), last.depth_mm))
    )
    return clouds


def warm_up_fitter() -> None:
    """On a bundled person cut out roughly, which needs no segmenter."""
    from fitting.fitter import Fitter  # each process loads only its own stage

    (frame,) = _bundled_frames(1)
    depth, (rows, columns) = frame.depth_mm, frame.depth_mm.shape
    middle = depth[rows // 2, columns // 3 : -columns // 3]
    near = np.abs(depth.astype(int) - middle[middle > 0].min()) < _BODY_DEPTH_MM
    near[:, : columns // 3] = near[:, -columns // 3 :] = False
    Fitter().fit(BodyCloud(depth * near, near & False, (0, 0), frame.lens, (0.0, -1.0, 0.0), 1.0, 0, 0, 0.0))


def warm_up_matcher() -> None:
    from fitting.body.model import COEFFICIENTS
    from fitting.personal_model import PersonalModel
    from matching.metric.scoring import load_metric

    load_metric()
    PersonalModel.of(np.zeros(COEFFICIENTS), [])


def _bundled_frames(count: int) -> list[DepthFrame]:
    with open_source(str(next(iter(enrolment_recordings().values())))) as source:
        return list(islice(source, count))


@cache
def _announce() -> None:
    _log.warning(FIRST_RUN)
    _log.addFilter(lambda record: record.getMessage() != FIRST_RUN)  # supervised processes may say it too


@cache
def _compile_elsewhere() -> None:
    quiet = subprocess.DEVNULL
    command = [sys.executable, "-P", "-m", __name__]
    subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, env=os.environ | ONE_THREAD)


if __name__ == "__main__":
    warm_up_fitter()
    warm_up_segmenter()
