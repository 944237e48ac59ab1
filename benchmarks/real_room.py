"""UTD-MHAD's people at 640x576, in a simulated room: `python -m benchmarks.real_room FOLDER`.

Each repeats an action forwards and backwards, and cuts to their next one every few seconds.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from capture.frame import DepthFrame
from capture.storage.recording import RecordingWriter
from tests.rigs import splices
from training.real_people import clips_of
from training.simulator.camera import Camera
from training.simulator.room import FRAME_RATE, Room
from training.simulator.sensors import AZURE_UNBINNED, Sensor

_SECONDS = 30
_ENROLLED = 0, 13, 22  # of each person's clips; the others are played
_APART_RADIANS = 0.21
_SENSOR_HEIGHT = 1.11  # puts the floor under their feet


def acting(clips: list[Path], angle: float) -> Iterator[DepthFrame]:
    for path in clips:
        frames = [splices.panned(frame, angle, AZURE_UNBINNED) for frame in splices.clip(path)]
        yield from (frames + frames[::-1]) * 2


def record(path: Path, people: list[Iterator[DepthFrame]], count: int) -> None:
    room = Room(
        Camera(AZURE_UNBINNED, _SENSOR_HEIGHT), Sensor(AZURE_UNBINNED), np.random.default_rng(0), 4, 5.0
    )
    empty = [room.frame(index, [])[0] for index in range(FRAME_RATE)]
    with RecordingWriter(path, overwrite=True) as writer:
        for index, bodies in enumerate(islice(zip(*people, strict=False), count)):
            frame = empty[index % len(empty)]
            nearest = np.min([body.depth_mm - np.uint16(1) for body in bodies], axis=0) + np.uint16(1)
            depth_mm = np.where(nearest > 0, nearest, frame.depth_mm)
            writer.write(replace(frame, depth_mm=depth_mm, index=index, time_s=index / FRAME_RATE))


def main() -> None:
    folder, people = Path(sys.argv[1]), dict(islice(clips_of("utd-mhad").items(), 5))
    for name, clips in people.items():
        (folder / "enroll" / name).mkdir(parents=True, exist_ok=True)
        for at in _ENROLLED:
            record(folder / "enroll" / name / f"{at}.mcap", [acting([clips[at]], 0)], 2 * FRAME_RATE)
    others = [[clip for at, clip in enumerate(clips) if at not in _ENROLLED] for clips in people.values()]
    played = [clips[2 + 2 * number :] for number, clips in enumerate(others)]
    record(folder / "one.mcap", [acting(played[0], 0)], _SECONDS * FRAME_RATE)
    row = [acting(clips, (number - 2) * _APART_RADIANS) for number, clips in enumerate(played)]
    record(folder / "five.mcap", row, _SECONDS * FRAME_RATE)


if __name__ == "__main__":
    main()
