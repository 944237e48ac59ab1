"""CPU time and memory of capture at 640x576, on one thread: `python -m benchmarks.capture_speed`."""

import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from capture.cloud import BodyCloud
from capture.frame import DepthFrame
from capture.segmenter import Segmenter
from capture.sources import open_source
from capture.storage.recording import RecordingWriter
from tests.rigs.rooms import film, office, somebody
from training.simulator import motions
from training.simulator.room import FRAME_RATE
from training.simulator.sensors import AZURE_UNBINNED


def report[Item](name: str, work: Callable[[Item], object], items: Iterable[Item]) -> None:
    times_ms = []
    for item in items:
        start = time.process_time()
        work(item)
        times_ms.append(1000 * (time.process_time() - start))
    median, slow = np.percentile(times_ms, [50, 95])
    print(f"{name}: mean {np.mean(times_ms):.2f} ms, median {median:.2f}, 95th percentile {slow:.2f}")


def gesturing(people: int) -> list[DepthFrame]:
    rng = np.random.default_rng(people)
    outfits = [somebody(rng) for _ in range(people)]
    cast = [
        (
            outfit,
            motions.act(outfit.person, 0.9 * (k - (people - 1) / 2), 2.4 + 0.2 * k, 0, "stand", 0.6, 4, rng),
        )
        for k, outfit in enumerate(outfits)
    ]
    return [frame for frame, _ in film(office(AZURE_UNBINNED, rng), cast, rng)]


def time_segmentation(name: str, frames: list[DepthFrame]) -> list[BodyCloud]:
    """The first pass compiles; the timed one starts afresh, so it includes finding the floor."""
    warm_up, segmenter = Segmenter(), Segmenter()
    clouds = [cloud for frame in frames for cloud in warm_up.step(frame)]
    title = f"segment and unproject, {name} ({len(clouds) / len(frames):.1f} bodies a frame)"
    report(title, lambda frame: [cloud.points() for cloud in segmenter.step(frame)], frames)
    return clouds


def time_recording(frames: list[DepthFrame], count: int, path: Path) -> None:
    repeated = enumerate(islice(cycle(frames), count))
    with RecordingWriter(path) as writer:
        numbered = (replace(frame, index=index, time_s=index / FRAME_RATE) for index, frame in repeated)
        report(f"record {count} frames", writer.write, numbered)

    def replay() -> None:
        segmenter = Segmenter()
        for frame in open_source(str(path)):
            segmenter.step(frame)

    start = time.process_time()
    replay()
    seconds = time.process_time() - start
    tracemalloc.start()
    replay()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    size_kb = path.stat().st_size / count / 1000
    print(
        f"  {size_kb:.0f} kB a frame; replay and segment {seconds:.2f} s, peak allocation {peak / 1e6:.1f} MB"
    )


def main() -> None:
    cv2.setNumThreads(1)
    frames = gesturing(1)
    clouds = time_segmentation("one person", frames)
    time_segmentation("three people", gesturing(3))
    report("a cloud to bytes", BodyCloud.to_bytes, clouds)
    report("a cloud from bytes", BodyCloud.from_bytes, [cloud.to_bytes() for cloud in clouds])
    report("a new ray table", lambda k: replace(AZURE_UNBINNED, cx=330.0 + k).rays(), range(5))
    with tempfile.TemporaryDirectory() as folder:
        for count in (120, 1200):
            time_recording(frames, count, Path(folder) / f"{count}.mcap")


if __name__ == "__main__":
    main()
