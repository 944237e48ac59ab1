"""A body scanner: people in underwear, seen by a ring of range cameras, with noise and holes."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from capture.arrays import F64
from capture.scan import Points, normalised
from capture.scans import RawScan
from capture.scans.mesh import decimated
from capture.scans.rays import Solid
from fitting.body.rig import Body
from fitting.skeleton import JOINT, REST_ARM_ABDUCTION, STANDING, pose_from_degrees
from training.simulator.flesh import Flesh
from training.simulator.outfits import Outfit, Person, dress
from training.simulator.poses import draw_pose, draw_stance, resting
from training.simulator.stage import PlacedBody, place

Rng = np.random.Generator
_A_POSE = pose_from_degrees(shoulder_raise=0.35 * np.degrees(REST_ARM_ABDUCTION), hip_raise=5, ankle_raise=-5)
_CAMERAS = [(turn, height) for turn in np.arange(6) * np.pi / 3 for height in (0.4, 2.3)]
_CAMERA_DISTANCE, _SPACING = 2.0, 0.014
_STEEPEST = np.cos(np.radians(72))
_NOISE, _NORMAL_NOISE = 0.001, 0.1
_HOLES, _HOLE_RADII = 8, (0.01, 0.04)
_EXPORTED_VERTICES = 6000
_CLEARANCE, _FAR_APART = 0.03, 0.3


def undressed(person: Person, rng: Rng, hair: bool) -> Outfit:
    """Nothing worn, and the hair either free or under a cap."""
    outfit, rig = dress(person, rng), person.body.rig
    on_head = np.sum(rig.weights * (rig.bones == JOINT["head"]), axis=1, keepdims=True)
    return replace(outfit, offsets=outfit.offsets * on_head * hair, slack=0 * outfit.slack, skirt=0.0)


def standard_pose(person: Person, rng: Rng) -> F64:
    """What a scanner's operator asks for: upright, with arms and legs a little apart."""
    return STANDING + _A_POSE + (resting(person.habits, rng) - STANDING) / 2


def varied_pose(person: Person, rng: Rng, touching: bool) -> F64:
    """Any stance and gesture in which limbs either do or do not touch the body."""
    while True:
        pose = draw_pose(person.body.joints, draw_stance(rng), rng, person.habits, gesturing=1.0)
        if _touches_itself(person.body, pose) == touching:
            return pose


def posed(outfit: Outfit, pose: F64, rng: Rng) -> PlacedBody:
    return place(Flesh(outfit, rng).at(pose, 0.0), None, pose, 0.0, 0.0, rng.uniform(0, 2 * np.pi))


def scanned(figure: PlacedBody, rng: Rng) -> RawScan:
    """Points with normals. What no camera sees, such as a sole, is missing, and so are some patches."""
    vertices = figure.mesh.vertices
    solid, centre = Solid(vertices, figure.mesh.faces), (vertices.min(axis=0) + vertices.max(axis=0)) / 2
    views = []
    for turn, height in _CAMERAS:
        eye = np.array([_CAMERA_DISTANCE * np.sin(turn), -height, _CAMERA_DISTANCE * np.cos(turn)])
        axes = np.linalg.svd((centre - eye)[None])[2]
        flat = (vertices - eye) @ axes[1:].T / ((vertices - eye) @ axes[0])[:, None]
        steps = (np.arange(side.min(), side.max(), _SPACING / _CAMERA_DISTANCE) for side in flat.T)
        rays = np.stack(np.meshgrid(*steps), axis=-1).reshape(-1, 2) @ axes[1:] + axes[0]
        rays = normalised(rays * np.sign((centre - eye) @ axes[0]))
        reach, normals = solid.cast(eye, rays)
        seen = np.isfinite(reach) & (np.sum(normals * rays, axis=1) < -_STEEPEST)
        reach = reach[seen] + rng.normal(0, _NOISE, seen.sum())
        views.append(np.column_stack([eye + rays[seen] * reach[:, None], normals[seen]]))
    points, normals = np.hsplit(np.concatenate(views), 2)
    kept = _outside_holes(points, rng)
    normals = normalised(normals[kept] + rng.normal(0, _NORMAL_NOISE, (kept.sum(), 3)))
    return RawScan(points[kept], np.zeros((0, 3), np.int32), normals)


def watertight(figure: PlacedBody, rng: Rng) -> RawScan:
    """A closed mesh with noise, as a scanner's own software would export it. Limbs that touch stay apart."""
    vertices, faces = decimated(
        figure.mesh.vertices.astype(np.float64), figure.mesh.faces, _EXPORTED_VERTICES
    )
    return RawScan(vertices + rng.normal(0, _NOISE / 2, vertices.shape), faces)


def _outside_holes(points: Points, rng: Rng) -> np.ndarray:
    gaps = np.linalg.norm(points[:, None] - rng.choice(points, _HOLES), axis=2)
    return np.asarray((gaps > rng.uniform(*_HOLE_RADII, _HOLES)).all(axis=1))


def _touches_itself(body: Body, pose: F64) -> bool:
    """Whether places that are far apart at rest come close."""
    rest, moved = body.vertices[::4], body.posed(pose)[0][::4]
    one, other = KDTree(moved).query_pairs(_CLEARANCE, output_type="ndarray").T
    return bool((np.linalg.norm(rest[one] - rest[other], axis=1) > _FAR_APART).any())
