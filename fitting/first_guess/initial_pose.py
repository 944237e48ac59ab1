"""From guessed keypoints to a pose near enough for the solver."""

from functools import cache

import cv2
import numpy as np

from capture.arrays import F64
from fitting.body.kinematics import pose_joints
from fitting.body.model import BodyModel, load_model
from fitting.first_guess.network import Guess
from fitting.skeleton import (
    ANGLE_JOINTS,
    JOINT,
    ORIENTATION,
    POSE_SIZE,
    POSITION,
    POSTURE,
    SIDES,
    joints_named,
)

_TRUNK = joints_named("pelvis", "waist", "chest", "neck", "collar", "shoulder", "hip")
_LIMBS = [
    [JOINT[f"{side}_{name}"] for name in limb]
    for side in SIDES
    for limb in (("collar", "shoulder", "elbow", "wrist"), ("hip", "knee", "ankle"))
]


class _Initialiser:
    """Places the trunk rigidly, then takes each limb from the sample pose that points it best."""

    def __init__(self, model: BodyModel) -> None:
        self._trunk = model.mean_joints[_TRUNK]
        self._poses = model.poses.copy()
        self._poses[:, : POSTURE.start] = 0
        joints = np.array([pose_joints(pose, model.mean_joints)[1] for pose in self._poses])
        self._reaches = [joints[:, limb[-2:]] - joints[:, limb[-3], None] for limb in _LIMBS]
        self._angles = [3 + np.flatnonzero(np.isin(ANGLE_JOINTS, limb)) for limb in _LIMBS]
        deviations = (self._poses - np.median(self._poses, axis=0)) / (self._poses.std(axis=0) + 1e-9)
        self._pose_priors = [np.square(deviations[:, angles]).mean(axis=1) for angles in self._angles]

    def pose(self, guess: Guess) -> F64:
        trunk = guess.keypoints[_TRUNK]
        left, _, right = np.linalg.svd(
            (trunk - trunk.mean(axis=0)).T @ (self._trunk - self._trunk.mean(axis=0))
        )
        rotation = left * (1, 1, np.linalg.det(left @ right)) @ right
        pose = np.zeros(POSE_SIZE)
        pose[POSITION], pose[ORIENTATION] = (
            guess.keypoints[JOINT["pelvis"]],
            cv2.Rodrigues(rotation)[0].ravel(),
        )
        for limb, reaches, angles, pose_priors in zip(
            _LIMBS, self._reaches, self._angles, self._pose_priors, strict=True
        ):
            wanted = (guess.keypoints[limb[-2:]] - guess.keypoints[limb[-3]]) @ rotation
            costs = np.square(reaches - wanted).sum(axis=(1, 2)) + 0.04**2 * pose_priors
            pose[angles] = self._poses[costs.argmin(), angles]
        return pose


@cache
def _initialiser() -> _Initialiser:
    return _Initialiser(load_model())


def initial_pose(guess: Guess) -> F64:
    return _initialiser().pose(guess)
