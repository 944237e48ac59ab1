"""Segmentation on real rooms, on real cut-out bodies and on simulated rooms: `python -m benchmarks.rooms`."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from capture.cloud import BodyCloud
from capture.frame import DepthFrame
from capture.framing import cut_off_parts
from capture.lens import Lens
from capture.segmenter import Segmenter
from capture.sources import open_source
from fitting.model import SHAPE_SIZE, load_model
from training.simulator import motions, poses, props, sensors
from training.simulator.outfits import Outfit, Person, dress
from training.simulator.room import FRAME_RATE, Room
from training.simulator.stage import aimed_camera, place

Rng = np.random.Generator
type Mask = NDArray[np.bool_]
type Labelled = tuple[DepthFrame, NDArray[np.uint8]]

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
PEOPLE_IN = {
    "rooms/biwi/depth.pgm": 1,
    "rooms/five-people/depth.png": 5,
    "rooms/itop/kick.npy": 1,
    "rooms/itop/arms-out.npy": 1,
    "rooms/cut-off/crouching.png": 1,
    "rooms/empty/stairs-1.png": 0,
    "rooms/empty/stairs-3.png": 0,
    "rooms/empty/stairs-5.png": 0,
    "azure-kinect/pyk4a_recording.mkv": 0,
}
SITUATIONS = (
    "plain",
    "wall behind",
    "high sensor",
    "bag",
    "furniture beside",
    "any pose",
    "too close",
    "empty",
)
_LENSES = (sensors.AZURE_UNBINNED, sensors.AZURE_BINNED, sensors.KINECT_V1)


def first_bodies(path: Path) -> list[BodyCloud]:
    return Segmenter().step(next(iter(open_source(str(path)))))


def image_mask(cloud: BodyCloud) -> Mask:
    mask = np.zeros((cloud.lens.height, cloud.lens.width), bool)
    (left, top), (rows, columns) = cloud.origin, cloud.depth_mm.shape
    mask[top : top + rows, left : left + columns] = cloud.depth_mm > 0
    return mask


def biwi_errors(data: Path) -> tuple[float, float, float]:
    """The mask's IoU, and the floor's error in degrees and in metres, against the sensor's own tracker."""
    folder = data / "rooms/biwi"
    (cloud,) = first_bodies(folder / "depth.pgm")
    mask, truth = image_mask(cloud), np.asarray(cv2.imread(str(folder / "truth/person-mask.pgm"), 0)) > 0
    x, y, z, height = np.loadtxt(folder / "truth/floor-plane.txt", delimiter=",")
    up = np.array([x, -y, z]) / np.linalg.norm([x, y, z])  # the tracker's y points up
    degrees = np.degrees(np.arccos(up @ cloud.up))
    return (mask & truth).sum() / (mask | truth).sum(), degrees, abs((cloud.sensor_height or 0.0) - height)


def follow(path: Path) -> tuple[set[int], list[int], float]:
    """A clip's tracks, its bodies in each frame, and the least share of a frame's readings that they kept."""
    segmenter, tracks, counts, least = Segmenter(), set(), [], 1.0
    for frame in open_source(str(path)):
        clouds = segmenter.step(frame)
        tracks |= {cloud.track for cloud in clouds}
        counts.append(len(clouds))
        kept = sum(np.count_nonzero(cloud.depth_mm) for cloud in clouds)
        least = min(least, float(kept / max(1, int(np.count_nonzero(frame.depth_mm)))))
    return tracks, counts, least


def somebody(rng: Rng) -> Outfit:
    return dress(Person.draw(load_model().body(rng.normal(size=SHAPE_SIZE)), rng.random() < 0.5, rng), rng)


def film(
    room: Room, cast: Sequence[tuple[Outfit, motions.Motion]], rng: Rng, still: Sequence[props.Mesh] = ()
) -> Iterator[Labelled]:
    """Frames with each pixel's label, which for a person is their place in the cast."""
    bodies = [outfit.worn(rng) for outfit, _ in cast]
    for index in range(int(min(motion.duration_s for _, motion in cast) * FRAME_RATE)):
        meshes = list(still)
        for label, (outfit, motion) in enumerate(cast):
            now = motion.at(index / FRAME_RATE)
            mesh = place(bodies[label], outfit, now.pose, now.x, now.z, now.yaw).mesh
            meshes.append(replace(mesh, labels=np.full_like(mesh.labels, label)))
        yield room.frame(index, meshes)


def office(lens: Lens, rng: Rng, pieces: int = 4) -> Room:
    return Room(aimed_camera(lens, 1.2, 2.5, rng), sensors.Sensor(lens), rng, pieces, depth=4.8)


def crossing(rng: Rng, gap_m: float, turn_back: bool, pieces: int = 4) -> Iterator[Labelled]:
    """Two people walk at each other on lines `gap_m` apart, and either pass or turn back."""
    cast = []
    for side, z in ((-1, 2.4), (1, 2.4 + gap_m)):
        outfit, start, middle = somebody(rng), (1.3 * side, z), (0.05 * side, z)
        end = start if turn_back else (-start[0], z)
        legs = [motions.walk(outfit.person, *leg, rng) for leg in ((start, middle), (middle, end))]
        cast.append((outfit, motions.in_turn(*legs)))
    return film(office(sensors.AZURE_BINNED, rng, pieces), cast, rng)


def people_by_track(frames: Iterator[Labelled], cast_size: int) -> dict[int, Counter[int]]:
    """For each track, the frames in which it was 80% one person, by person. A merged pair is neither."""
    segmenter = Segmenter()
    seen: defaultdict[int, Counter[int]] = defaultdict(Counter)
    for frame, labels in frames:
        for cloud in segmenter.step(frame):
            counts = np.bincount(labels[image_mask(cloud)])
            if counts[:cast_size].max() > 0.8 * counts.sum():
                seen[cloud.track][int(counts.argmax())] += 1
    return dict(seen)


def snapshot(
    situation: str, lens: Lens, outfit: Outfit, rng: Rng, pieces: int = 4
) -> tuple[DepthFrame, Mask]:
    """One frame of a situation, with or without an IMU, and the person's true mask."""
    z = rng.uniform(1.2, 1.7) if situation == "too close" else rng.uniform(2.0, 3.6)
    height = rng.uniform(1.9, 2.6) if situation == "high sensor" else rng.uniform(0.7, 1.6)
    at_wall = situation == "wall behind"
    depth = z + (rng.uniform(0.17, 0.35) if at_wall else rng.uniform(1.2, 2.5))
    camera = aimed_camera(lens, height, z, rng)
    room = Room(camera, sensors.Sensor.draw(lens, rng), rng, 0 if at_wall else pieces, depth)
    stances = (
        ["sit", "sit", "squat", "lunge", "bend", "kick"] if situation == "any pose" else ["stand", "walk"]
    )
    stance = "stand" if at_wall else str(rng.choice(stances))
    x, yaw = (
        rng.uniform(-0.25, 0.25) * z,
        rng.normal(0, 0.2) if at_wall or rng.random() < 0.5 else rng.uniform(0, 7),
    )
    pose = poses.draw_pose(outfit.person.body.joints, stance, rng, gesturing=0.35)
    figure = place(outfit.worn(rng), outfit, pose, x, z, yaw)
    meshes = [] if situation == "empty" else [figure.mesh]
    if situation == "bag":
        meshes.append(props.bag(figure.joints, figure.transforms, rng))
    if stance == "sit":
        meshes.append(props.chair(-figure.joints[0, 1] - 0.1, rng).moved(props.turned(yaw), (x, 0, z)))
    if situation == "furniture beside":
        beside = x + rng.choice([-1, 1]) * rng.uniform(0.5, 0.8), 0, z + rng.uniform(0, 0.3)
        meshes.append(props.furniture(rng).moved(np.eye(3), beside))
    frame, labels = room.frame(0, meshes)
    return replace(frame, up=frame.up if rng.random() < 0.5 else None), (labels <= props.HAIR) & (
        frame.depth_mm > 0
    )


def report_real(data: Path) -> None:
    for name, people in PEOPLE_IN.items():
        clouds = first_bodies(data / name)
        cut = ["+".join(cut_off_parts(cloud)) or "whole" for cloud in clouds]
        print(f"{name}: {len(clouds)} of {people} bodies {cut or ''}")
    print("rooms/biwi: IoU {:.3f}, floor off by {:.2f} degrees and {:.3f} m".format(*biwi_errors(data)))
    tracks, counts, _ = follow(data / "rooms/walk")
    print(f"rooms/walk: {len(tracks)} track(s), one body in {counts.count(1)} of {len(counts)} frames")
    clips = [follow(path) for path in sorted((data / "utd-mhad").glob("*.mat"))]
    whole = sum(len(tracks) == 1 and set(counts) == {1} for tracks, counts, _ in clips)
    least = min(kept for _, _, kept in clips)
    print(f"utd-mhad: one track throughout {whole} of {len(clips)} clips; worst frame kept {least:.1%}")


def report_simulated(count: int, rng: Rng) -> None:
    print(
        f"Simulated first frames, {count} of each: found, 90% kept, 80% pure, other things taken for bodies"
    )
    outfits = [somebody(rng) for _ in range(23)]
    for situation in SITUATIONS:
        results = []
        for index in range(count):
            frame, truth = snapshot(situation, _LENSES[index % 3], outfits[rng.integers(len(outfits))], rng)
            masks = [image_mask(cloud) for cloud in Segmenter().step(frame)]
            best = max(masks, key=lambda mask: int((mask & truth).sum()), default=np.zeros_like(truth))
            kept, pure = ((best & truth).sum() / max(1, int(whole.sum())) for whole in (truth, best))
            results.append((kept > 0.5, kept > 0.9, pure > 0.8, len(masks) - (kept > 0.1)))
        print("  {:17}{:5.0%}{:6.0%}{:6.0%}{:6.2f} a frame".format(situation, *np.mean(results, axis=0)))
    meetings = [
        people_by_track(crossing(rng, rng.uniform(0.25, 1.0), k % 2 == 1), 2) for k in range(count // 3)
    ]
    swapped = sum(any(len(people) > 1 for people in tracks.values()) for tracks in meetings)
    unbroken = sum(len(tracks) == 2 for tracks in meetings)
    print(
        f"{len(meetings)} simulated meetings: a track changed person in {swapped}; both went on in {unbroken}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=SHARED_DATA)
    parser.add_argument("--count", type=int, default=60, help="simulated frames of each situation")
    parser.add_argument("--seed", type=int, default=7)
    arguments = parser.parse_args()
    if arguments.data.is_dir():
        report_real(arguments.data)
    else:
        print(f"No real data at {arguments.data}; simulated rooms only.")
    if arguments.count:
        report_simulated(arguments.count, np.random.default_rng(arguments.seed))


if __name__ == "__main__":
    main()
