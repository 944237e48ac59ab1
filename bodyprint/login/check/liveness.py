"""Checks that the body which stood on the spot is solid, and is the one that made the gesture."""

import numpy as np
from scipy.spatial import KDTree

from bodyprint.login.check.posture import Posture
from capture.cloud import BodyCloud
from fitting.fit import BodyFit
from fitting.skeleton import JOINT, SIDES

_LEAST_THICKNESS_M = 0.014  # simulated people have 25 to 50 mm, and card has the sensor's noise
_FOREARM_RADIUS_M = 0.06
_ALONG_FOREARM = np.linspace(0.2, 1.2, 6)[:, None]
_SAME_PLACE_M = 0.025
_MOST_LEFT_BEHIND = 0.55


def is_flat(cloud: BodyCloud) -> bool:
    points = cloud.points()
    points -= points.mean(axis=0)
    normal = np.linalg.eigh(points.T @ points)[1][:, 0]
    return bool(np.median(np.abs(points @ normal)) < _LEAST_THICKNESS_M)


def borrows_an_arm(stance: BodyFit, gesture: BodyFit) -> bool:
    """Whether a raised arm is also still hanging where it was: then the raised one is somebody else's."""
    return any(share > _MOST_LEFT_BEHIND for share in _left_behind(stance, gesture))


def _left_behind(stance: BodyFit, gesture: BodyFit) -> list[float]:
    """For each raised arm, the share of its forearm's readings that have stayed with the trunk."""
    before, after, points = Posture.of(stance), Posture.of(gesture), stance.cloud.points()
    readings, shares = KDTree(gesture.cloud.points()), []
    for side, was, now in zip(SIDES, before.arms, after.arms, strict=True):
        elbow, wrist = (before.joints[JOINT[f"{side}_{joint}"]] for joint in ("elbow", "wrist"))
        forearm = points[
            KDTree(elbow + _ALONG_FOREARM * (wrist - elbow)).query(points)[0] < _FOREARM_RADIUS_M
        ]
        if now - was > 30 and len(forearm):
            carried = (forearm - before.pelvis) @ before.rotation @ after.rotation.T + after.pelvis
            shares.append(
                max(float(np.mean(readings.query(each)[0] < _SAME_PLACE_M)) for each in (forearm, carried))
            )
    return shares
