"""People placed in the world, and the clouds that a segmenter would cut out of their depth images."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from capture.arrays import F64
from capture.cloud import BodyCloud
from capture.lens import Lens
from fitting.body.kinematics import pose_joints
from fitting.body.rig import Body
from fitting.skeleton import ORIENTATION, POSITION
from training.simulator.camera import Camera, Labels
from training.simulator.outfits import Outfit
from training.simulator.props import FLOOR, HAIR, NOTHING, Mesh, turned
from training.simulator.sensors import Sensor

Rng = np.random.Generator


@dataclass(frozen=True, eq=False)
class PlacedBody:
    """A posed, dressed person in world axes."""

    mesh: Mesh
    joints: F64
    transforms: F64


def place(
    dressed: Body, outfit: Outfit | None, pose: F64, x: float, z: float, yaw: float = 0.0
) -> PlacedBody:
    """Stand a pose on the floor with its pelvis over (x, z); at yaw 0 it faces the camera."""
    pose = pose.copy()
    pose[ORIENTATION] = Rotation.from_matrix(
        turned(yaw) @ Rotation.from_rotvec(pose[ORIENTATION]).as_matrix()
    ).as_rotvec()
    pose[POSITION] = x, 0, z
    vertices, _ = dressed.posed(pose)
    pose[1] = -vertices[:, 1].max()
    vertices[:, 1] += pose[1]
    transforms, joints, _ = pose_joints(pose, dressed.joints)
    labels = dressed.rig.parts.astype(np.uint8)
    if outfit:
        labels[np.flatnonzero(outfit.scalp)] = HAIR
    return PlacedBody(Mesh(vertices, dressed.rig.faces, labels), joints, transforms)


def aimed_camera(lens: Lens, height: float, distance: float, rng: Rng) -> Camera:
    """A camera aimed, a little carelessly, so that a standing person at that distance is mid-image."""
    to_middle = (np.arctan2(height, distance) + np.arctan2(height - 1.85, distance)) / 2
    off_axis = np.arctan2(lens.height / 2 - lens.cy, lens.fy)
    return Camera(lens, height, to_middle - off_axis + rng.normal(0, 0.02), rng.normal(0, 0.015))


@dataclass(frozen=True)
class Cut:
    """How a segmenter cuts: the band it takes with the floor, and how far floor stays stuck to the feet."""

    floor_band: float = 0.03
    floor_kept: float = 0.0
    knows_floor: bool = True


def cut_out(
    camera: Camera, sensor: Sensor, subject: Mesh, rng: Rng, cut: Cut, in_front: Mesh | None = None
) -> tuple[BodyCloud, Labels] | None:
    """The subject's cloud with each pixel's true label, or None if it is out of sight."""
    window = camera.window_round(subject.vertices[::7], margin=int(0.05 * camera.lens.fx))
    if min(part.stop - part.start for part in window) < 8:
        return None
    depth, labels = camera.room(None, window)
    camera.draw(subject, depth, labels, window)
    covered = np.zeros(depth.shape, bool)
    if in_front:
        before = depth.copy()
        camera.draw(in_front, depth, labels, window)
        covered = depth < before
    depth_mm, labels = sensor.read(depth, labels, rng)
    rays, (ux, uy, uz) = camera.lens.rays()[window], camera.up
    height = (rays[..., 0] * ux + rays[..., 1] * uy + uz) * depth_mm / np.float32(1000) + camera.height
    low = (height < cut.floor_band) & (depth_mm > 0)
    solid = (labels < FLOOR) & ~covered & (depth_mm > 0)
    kept = solid & ~low
    if kept.sum() < 100:
        return None
    if cut.floor_kept:
        feet = (solid & (height < 0.12)).astype(np.uint8)
        reach = (
            cv2.distanceTransform(1 - feet, cv2.DIST_L2, 3)
            * np.median(depth_mm[kept])
            / 1000
            / camera.lens.fx
        )
        ragged = cv2.resize(rng.uniform(0, 1.6, (12, 12)), depth.shape[::-1]) * cut.floor_kept
        near_feet = np.abs(depth_mm - np.median(depth_mm[feet > 0])) < 250 if feet.any() else False
        kept |= (labels != NOTHING) & low & (reach < ragged) & near_feet & ~covered
    cloud = BodyCloud(
        depth_mm=np.where(kept, depth_mm, 0).astype(np.uint16),
        hidden=~kept & (covered | (low & cut.knows_floor)),
        origin=(int(window[1].start), int(window[0].start)),
        lens=camera.lens,
        up=camera.up if cut.knows_floor else (0.0, -1.0, 0.0),
        sensor_height=camera.height if cut.knows_floor else None,
        track=0,
        frame=0,
        time_s=0.0,
    )
    return cloud, labels
