"""Real and simulated rooms, with what segmentation should find in them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from capture.cloud import BodyCloud
from capture.frame import DepthFrame
from capture.lens import Lens
from capture.segmenter import Segmenter
from capture.sources import open_source
from fitting.body.model import SHAPE_SIZE, load_model
from training.simulator import motions, poses, props, sensors
from training.simulator.outfits import Outfit, Person, dress
from training.simulator.room import FRAME_RATE, Room
from training.simulator.stage import aimed_camera, place

Rng = np.random.Generator
type Mask = NDArray[np.bool_]
type Labelled = tuple[DepthFrame, NDArray[np.uint8]]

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
