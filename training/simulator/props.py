"""Things that are not people. The world's y points down, and the floor is y = 0."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from capture.arrays import F32, F64, Ints
from fitting.skeleton import JOINT, JOINTS, SIDES

# A pixel's label is the joint that a body follows there, or one of these.
HAIR, CARRIED, FURNITURE, FLOOR, NOTHING = range(len(JOINTS), len(JOINTS) + 5)
Rng = np.random.Generator


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: F32
    faces: Ints
    labels: NDArray[np.uint8]  # one for each vertex

    def moved(self, rotation: F64, shift: ArrayLike) -> Mesh:
        return Mesh(
            (self.vertices @ rotation.T + np.asarray(shift)).astype(np.float32), self.faces, self.labels
        )


def join(meshes: list[Mesh]) -> Mesh:
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes[:-1]]).tolist()
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.faces + start for mesh, start in zip(meshes, starts, strict=True)]),
        np.concatenate([mesh.labels for mesh in meshes]),
    )


def turned(yaw: float) -> F64:
    return np.asarray(Rotation.from_rotvec([0, yaw, 0]).as_matrix())


def block(centre: ArrayLike, size: ArrayLike, label: int = FURNITURE, roundness: float = 0.0) -> Mesh:
    """A box, or at roundness 1 an ellipsoid."""
    directions, faces = _sphere()
    cube = directions / np.abs(directions).max(axis=1, keepdims=True)
    vertices = (cube + roundness * (directions - cube)) * np.asarray(size) / 2 + np.asarray(centre)
    return Mesh(vertices.astype(np.float32), faces, np.full(len(vertices), label, np.uint8))


def chair(seat_height: float, rng: Rng) -> Mesh:
    """Faces -z, with the back edge of its seat at z = 0.17."""
    width, soft = rng.uniform(0.36, 0.56), rng.uniform(0, 0.6)
    parts = [block((0, 0.03 - seat_height, -0.04), (width, rng.uniform(0.03, 0.1), 0.44), roundness=soft)]
    if rng.random() < 0.75:
        tall = rng.uniform(0.2, 0.6)
        parts.append(block((0, -seat_height - 0.1 - tall / 2, 0.21), (width, tall, 0.05), roundness=soft))
    if rng.random() < 0.35:
        parts += [
            block((side * (width / 2 + 0.03), -seat_height - 0.2, 0), (0.05, 0.04, 0.32)) for side in (-1, 1)
        ]
    if rng.random() < 0.5:
        corners = [(x * (width / 2 - 0.02), z) for x in (-1, 1) for z in (-0.23, 0.17)]
        return join(parts + [block((x, -seat_height / 2, z), (0.03, seat_height, 0.03)) for x, z in corners])
    parts.append(block((0, -seat_height / 2, 0), (0.06, seat_height, 0.06)))
    spoke = block((0.15, -0.07, 0), (0.32, 0.05, 0.04))
    return join(parts + [spoke.moved(turned(1.257 * index), 0) for index in range(5)])


def bag(joints: F64, transforms: F64, rng: Rng) -> Mesh:
    """In a hand, at a hip, on the back or held in front, of a posed person."""
    size, soft, side = (
        rng.uniform((0.08, 0.2, 0.22), (0.2, 0.42, 0.42)),
        rng.uniform(0.1, 0.8),
        rng.integers(2),
    )
    chest, kind = transforms[JOINT["chest"], :, :3], rng.random()
    if kind < 0.4:
        hanging = block((0, size[1] / 2 + 0.13, 0), size, CARRIED, soft)
        return hanging.moved(turned(rng.uniform(0, np.pi)), joints[JOINT[f"{SIDES[side]}_wrist"]])
    if kind < 0.65:
        return block(((0.22 + size[0] / 2) * (2 * side - 1), 0.22, 0), size, CARRIED, soft).moved(
            chest, joints[JOINT["chest"]]
        )
    centre = (0, -0.03, 0.12 + size[0] / 2) if kind < 0.88 else (0, 0.08, -0.2 - size[0] / 2)
    return block(centre, size[::-1], CARRIED, soft).moved(chest, joints[JOINT["chest"]])


def furniture(rng: Rng) -> Mesh:
    """One piece, standing at the origin: a chair, a table, a cabinet, or a heap such as a plant or coats."""
    kind = rng.random()
    if kind < 0.22:
        piece = chair(rng.uniform(0.4, 0.6), rng)
    elif kind < 0.4:
        width, depth, tall = rng.uniform((0.5, 0.5, 0.6), (1.5, 0.8, 1.05))
        legs = [
            block((x * width, -tall / 2, z * depth), (0.05, tall, 0.05))
            for x in (-0.45, 0.45)
            for z in (-0.45, 0.45)
        ]
        screen = block((rng.normal(0, 0.15), -tall - 0.2, 0), rng.uniform((0.1, 0.38, 0.04), (0.6, 0.5, 0.2)))
        piece = join([block((0, -tall, 0), (width, 0.04, depth)), screen, *legs])
    elif kind < 0.62:
        size = rng.uniform((0.15, 0.5, 0.05), (1.0, 2.1, 0.6))
        piece = block((0, -size[1] / 2, 0), size, roundness=rng.uniform(0, 0.5) * rng.integers(2))
    else:
        tall, lump = rng.uniform(0.7, 2.0), rng.uniform(0.15, 0.7)
        lumps = [
            block((0, 0, 0), rng.uniform(0.04, lump, 3), roundness=rng.random()).moved(
                Rotation.from_rotvec(rng.normal(0, 0.5, 3)).as_matrix(),
                (rng.normal(0, 0.15), -rng.uniform(0.1, tall), rng.normal(0, 0.12)),
            )
            for _ in range(int(5 / lump))
        ]
        piece = join([block((0, -tall / 2, 0), (rng.uniform(0.03, 0.3), tall, 0.05)), *lumps])
    return piece.moved(turned(rng.uniform(0, 2 * np.pi)), 0)


@cache
def _sphere() -> tuple[F64, Ints]:
    """Finely enough divided that straight edges bend with the lens."""
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 7)] * 3), axis=-1).reshape(-1, 3)
    cube = grid[np.abs(grid).max(axis=1) == 1]
    directions = cube / np.linalg.norm(cube, axis=1, keepdims=True)
    return directions, ConvexHull(directions).simplices.astype(np.int32)
