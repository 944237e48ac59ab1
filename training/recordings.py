"""Make the bundled recordings: `python -m training.recordings`.

With `--benchmark DIR`, write the same story there at 640x576, from the shipped model and without torch,
and one more recording of the three together.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from capture.frame import DepthFrame
from capture.lens import Lens
from capture.storage.recording import RecordingWriter
from fitting.body.model import SHAPE_SIZE, load_model
from fitting.body.rig import Body
from training.garment_files import collection
from training.paths import ROOT
from training.population import population
from training.simulator import motions, sensors
from training.simulator.outfits import Outfit, Person, dress, dress_from
from training.simulator.props import Mesh
from training.simulator.room import FRAME_RATE, Room
from training.simulator.stage import aimed_camera, place

SEED = 20
NAMES = ("sim-a", "sim-b", "sim-c")
_SPOT = 2.3
_TOGETHER_S = 8.0
_EMPTY_FRAMES = 8
# The bundled files keep every third frame, and a coarse, noiseless room behind the people, to stay small.
_BUNDLED_FRAME_STEP = 3
_BACKGROUND_MM, _BACKGROUND_STEP_MM = 3300, 128


def write_story(folder: Path, bodies: list[Body], lens: Lens, compact: bool) -> None:
    """Three people enrol; then they and a stranger pass the sensor, in the same clothes.

    The three keep the look that released galleries know them by. The stranger wears modelled garments.
    """
    rng = np.random.default_rng(SEED)
    outfits = [dress(Person.draw(body, index % 2 == 1, rng), rng) for index, body in enumerate(bodies)]
    if compact:
        outfits[-1] = dress_from(collection(), outfits[-1].person, np.random.default_rng([SEED, 1]))
    room = Room(aimed_camera(lens, 1.15, _SPOT, rng), sensors.Sensor(lens), rng)
    for name in ("enroll", "turn"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    step = _BUNDLED_FRAME_STEP if compact else 1

    def film(outfit: Outfit, motion: motions.Motion, first: int, quiet: bool = False) -> Iterator[DepthFrame]:
        dressed, frames = outfit.worn(rng), int(motion.duration_s * FRAME_RATE)
        for index in range(0, frames, step):
            yield room.frame(first + index, [_mesh(dressed, outfit, motion, index)], quiet)[0]

    def save(path: Path, frames: Iterator[DepthFrame]) -> None:
        with RecordingWriter(path, overwrite=True) as writer:
            for index, frame in enumerate(frames):
                writer.write(replace(_coarsened(frame) if compact else frame, index=index))

    for name, outfit in zip(NAMES, outfits, strict=False):
        standing = motions.act(outfit.person, 0, _SPOT, 0, "stand", 0, 2.0, rng)
        save(folder / "enroll" / f"{name}.mcap", film(outfit, standing, 0))

    for name, outfit in zip(NAMES, outfits, strict=False):
        turning = film(outfit, motions.turn_round(outfit.person, 0, _SPOT, 6.0, rng), 0, compact)
        save(folder / "turn" / f"{name}.mcap", islice(turning, 0, None, 2 if compact else 1))

    truth: list[dict[str, str | float | None]] = []

    def visits() -> Iterator[DepthFrame]:
        index = 0
        for scene in _scenes(outfits, rng):
            cast = [(outfits[who].worn(rng), outfits[who], motion) for who, motion in scene.items()]
            start, frames = index, int(max(each.duration_s for each in scene.values()) * FRAME_RATE)
            for frame in range(0, frames, step):
                yield room.frame(start + frame, [_mesh(*each, frame) for each in cast], quiet=compact)[0]
            index += (frames // step + 1) * step
            times = {"start_s": round(start / FRAME_RATE, 2), "end_s": round(index / FRAME_RATE, 2)}
            truth.extend({"name": (*NAMES, None)[who], **times} for who in scene)
            for _ in range(_EMPTY_FRAMES * _BUNDLED_FRAME_STEP // step):
                yield room.frame(index, [], quiet=compact)[0]
                index += step

    def together() -> Iterator[DepthFrame]:
        cast = [
            (
                outfit.worn(rng),
                outfit,
                motions.act(outfit.person, x, _SPOT + 0.3, 0, "stand", 0.5, _TOGETHER_S, rng),
            )
            for outfit, x in zip(outfits, (-1.05, 0, 1.05), strict=False)
        ]
        for index in range(int(_TOGETHER_S * FRAME_RATE)):
            yield room.frame(index, [_mesh(*member, index) for member in cast])[0]

    save(folder / "visit.mcap", visits())
    if not compact:
        save(folder / "together.mcap", together())
    (folder / "visit.json").write_text(json.dumps(truth, indent=1) + "\n")


def _scenes(outfits: list[Outfit], rng: np.random.Generator) -> list[dict[int, motions.Motion]]:
    """Who does what in each. The stranger turns round, as a volunteer would."""
    a, b, c, stranger = (outfit.person for outfit in outfits)
    spot, left, right = (0.0, _SPOT), (-1.7, 2.6), (1.7, 2.5)

    def stand(person: Person, duration_s: float, at: tuple[float, float] = spot) -> motions.Motion:
        return motions.act(person, *at, rng.normal(0, 0.1), "stand", 0, duration_s, rng)

    def visit(
        person: Person, start: tuple[float, float], end: tuple[float, float], *stay: motions.Motion
    ) -> motions.Motion:
        return motions.in_turn(
            motions.walk(person, start, spot, rng), *stay, motions.walk(person, spot, end, rng)
        )

    def approach(person: Person, x: float) -> motions.Motion:
        return motions.in_turn(motions.walk(person, (x, 3.3), (x, 2.45), rng), stand(person, 2.4, (x, 2.45)))

    turn = stand(stranger, 4.5), motions.turn_round(stranger, *spot, 5.0, rng), stand(stranger, 1.0)
    return [
        {0: visit(a, left, right, stand(a, 2.4))},
        {1: visit(b, right, left, stand(b, 2.4))},
        {3: visit(stranger, left, right, *turn)},
        {2: motions.walk(c, (1.6, 2.4), (-1.6, 2.5), rng)},
        {0: approach(a, -0.5), 1: approach(b, 0.5)},
    ]


def _mesh(dressed: Body, outfit: Outfit, motion: motions.Motion, frame: int) -> Mesh:
    now = motion.at(frame / FRAME_RATE)
    return place(dressed, outfit, now.pose, now.x, now.z, now.yaw).mesh


def _coarsened(frame: DepthFrame) -> DepthFrame:
    depth = frame.depth_mm
    return replace(
        frame, depth_mm=np.where(depth > _BACKGROUND_MM, depth - depth % _BACKGROUND_STEP_MM, depth)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--benchmark", type=Path, metavar="DIR")
    folder, count = parser.parse_args().benchmark, len(NAMES) + 1
    if folder:
        shapes = np.random.default_rng(SEED).normal(size=(count, SHAPE_SIZE))
        write_story(
            folder, [load_model().body(shape) for shape in shapes], sensors.AZURE_UNBINNED, compact=False
        )
    else:
        write_story(ROOT / "recordings", population("benchmark")[:count], sensors.AZURE_BINNED, compact=True)


if __name__ == "__main__":
    main()
