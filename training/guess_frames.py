"""Simulated views with their true keypoints and regions, for the first-guess network to learn from."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from joblib import Memory
from numpy.typing import NDArray

from capture.arrays import F32
from fitting.first_guess.format import JOINT_REGIONS, KEYPOINTS, REGIONS, SURFACE_KEYPOINTS, encode
from fitting.skeleton import JOINT, joints_named
from fitting.view import look_at
from training.paths import BUILD
from training.population import population
from training.simulator import props, sensors
from training.simulator.outfits import Outfit, Person, dress
from training.simulator.poses import draw_pose, draw_stance
from training.simulator.stage import Cut, PlacedBody, aimed_camera, cut_out, place

Rng = np.random.Generator
SEED = 10
SHARD_SIZE = 10_000
NOT_BODY, EMPTY = len(REGIONS), len(REGIONS) + 1
_REGION_OF_LABEL = np.r_[JOINT_REGIONS, REGIONS.index("head"), [NOT_BODY] * 4].astype(np.uint8)
_LENSES = {
    sensors.AZURE_BINNED: 0.44,
    sensors.AZURE_UNBINNED: 0.1,
    sensors.KINECT_V1_HALF: 0.42,
    sensors.KINECT_V1: 0.04,
}
_FRAMES_PER_OUTFIT = 12


class Example(NamedTuple):
    image: NDArray[np.uint8]
    regions: NDArray[np.uint8]
    keypoints: F32  # (keypoints, 3) grid places; NaN when nobody is there


def shard(number: int) -> Example:
    """SHARD_SIZE stacked examples, seeded by the shard's number and cached."""
    return Example(*Memory(BUILD / "guess-frames", verbose=0).cache(_draw_shard)(number))


def _draw_shard(number: int) -> list[np.ndarray]:
    rng, bodies = np.random.default_rng([SEED, number]), population("model")
    examples: list[Example] = []
    while len(examples) < SHARD_SIZE:
        index = int(rng.integers(len(bodies)))
        outfit = dress(Person.draw(bodies[index], index % 2 == 1, rng), rng, variation=1.3)
        examples += filter(None, (draw_example(outfit, rng) for _ in range(_FRAMES_PER_OUTFIT)))
    return [np.stack(column) for column in zip(*examples[:SHARD_SIZE], strict=True)]


def draw_example(outfit: Outfit, rng: Rng) -> Example | None:
    lens = list(_LENSES)[rng.choice(len(_LENSES), p=list(_LENSES.values()))]
    distance = rng.uniform(1.0, 2.0) if rng.random() < 0.12 else rng.triangular(1.8, 2.5, 4.6)
    x = rng.normal(0, 0.15) * distance
    camera = aimed_camera(lens, rng.triangular(0.5, 1.1, 2.4), max(distance + rng.normal(0, 0.3), 1.8), rng)
    figure = None
    if rng.random() < 0.05:
        pieces = [
            props.furniture(rng).moved(np.eye(3), (x + 0.5 * i, 0, distance))
            for i in range(rng.integers(1, 3))
        ]
    else:
        figure, pieces = _draw_person(outfit, x, distance, rng)
    in_front = None
    if figure and rng.random() < 0.08:
        in_front = props.furniture(rng).moved(
            np.eye(3), (x + rng.normal(0, 0.45), 0, max(0.9, distance - 0.9))
        )
    cut = Cut(
        rng.uniform(0, 0.07),
        rng.exponential(0.04) * (rng.random() < 0.4),
        camera.pitch > 0.2 or rng.random() < 0.6,
    )
    seen = cut_out(camera, sensors.Sensor.draw(lens, rng), props.join(pieces), rng, cut, in_front)
    if seen is None:
        return None
    cloud, labels = seen
    up = np.array(cloud.up) + rng.normal(0, 0.015, 3)
    view = look_at(replace(cloud, up=tuple(up / np.linalg.norm(up))))
    regions = np.where(view.filled, _REGION_OF_LABEL[labels.ravel()[view.sources]], EMPTY).astype(np.uint8)
    keypoints = np.full((len(KEYPOINTS), 3), np.nan, np.float32)
    if figure:
        landmarks = [outfit.person.body.rig.landmarks[name] for name in SURFACE_KEYPOINTS]
        points = camera.from_world(np.r_[figure.joints, figure.mesh.vertices[landmarks]])
        keypoints[:] = view.to_grid(points @ view.rotation.T)
    return Example(encode(view), regions, keypoints)


def _draw_person(outfit: Outfit, x: float, z: float, rng: Rng) -> tuple[PlacedBody, list[props.Mesh]]:
    """A figure, and its mesh with whatever touches it."""
    dressed, stance = outfit.worn(rng), draw_stance(rng)
    yaw = rng.normal(0, 0.4) if rng.random() < 0.55 else rng.uniform(-np.pi, np.pi)
    figure = place(
        dressed, outfit, draw_pose(dressed.joints, stance, rng, int(rng.integers(2**31))), x, z, yaw
    )
    pieces, facing = [figure.mesh], props.turned(yaw)
    if stance == "sit":
        pieces.append(
            props.chair(max(0.25, -figure.joints[JOINT["left_hip"], 1] - 0.09), rng).moved(facing, (x, 0, z))
        )
    elif rng.random() < (0.4 if stance in ("squat", "bend") else 0.1):
        heels = figure.joints[joints_named("ankle")].mean(axis=0) * (1, 0, 1)
        pieces.append(
            props.chair(rng.uniform(0.4, 0.52), rng).moved(
                facing, heels + facing @ (rng.normal(0, 0.08), 0, 0.38)
            )
        )
    if rng.random() < 0.1:
        pieces.append(props.bag(figure.joints, figure.transforms, rng))
    if rng.random() < 0.07:
        bearing = rng.uniform(-1.9, 1.9)
        pieces.append(
            props.furniture(rng).moved(np.eye(3), (x + 0.65 * np.sin(bearing), 0, z + 0.65 * np.cos(bearing)))
        )
    return figure, pieces
