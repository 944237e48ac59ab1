"""Time cold fits and tracked frames on one core: `python -m benchmarks.fit_speed`.

The people are simulated from the shipped model, filmed at 640x576 in a room and cut out by the segmenter.
Tracked frames include the cold fits that recover or refresh a track.
"""

import time
from collections.abc import Callable

import numpy as np

from capture.cloud import BodyCloud
from capture.segmenter import Segmenter
from capture.zone import main_body
from fitting.body.model import SHAPE_SIZE, load_model
from fitting.fitter import Fitter
from training.simulator.outfits import Person
from training.simulator.sensors import AZURE_UNBINNED
from training.simulator.visits import Day, Visit

_CLIPS = 8


def film(seed: int) -> list[BodyCloud]:
    rng, segmenter = np.random.default_rng([50, seed]), Segmenter()
    person = Person.draw(load_model().body(rng.normal(size=SHAPE_SIZE)), seed % 2 == 1, rng)
    frames = Visit.acting(Day.draw(person, AZURE_UNBINNED, rng), rng).frames(range(60), rng)
    return [cloud for frame in frames if (cloud := main_body(segmenter.step(frame)))]


def milliseconds(fit: Callable[[BodyCloud], object], cloud: BodyCloud) -> float:
    started = time.perf_counter()
    fit(cloud)
    return 1000 * (time.perf_counter() - started)


def main() -> None:
    clips = [film(seed) for seed in range(_CLIPS)]
    cold: list[float] = []
    tracked: list[float] = []
    for clip in clips:
        fitter = Fitter()
        fitter.track(clip[0])
        tracked += [milliseconds(fitter.track, cloud) for cloud in clip[1:]]
        cold += [milliseconds(fitter.fit, cloud) for cloud in clip[::4]]
    for name, times in (("cold fit", cold), ("tracked frame", tracked)):
        median, slow = np.percentile(times, [50, 95])
        print(
            f"{name}: mean {np.mean(times):.1f} ms, median {median:.1f}, p95 {slow:.1f} ({len(times)} fits)"
        )


if __name__ == "__main__":
    main()
