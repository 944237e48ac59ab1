"""Other poses for a limb that has settled in the wrong place."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from capture.arrays import F32, F64
from fitting.body.kinematics import pose_joints
from fitting.body.model import BodyModel
from fitting.body.rig import unit
from fitting.scans.pairing import FACING, Readings
from fitting.scans.template import SKIN
from fitting.skeleton import ANGLE_JOINTS, HIGHEST, LOWEST, POSE_SIZE, SIDES, joints_named
from fitting.solver.gauss_newton import COEFFICIENT_PART

LIMBS = [
    joints_named(*(f"{side}_{name}" for name in limb))
    for limb in (("hip", "knee", "ankle"), ("shoulder", "elbow", "wrist"))
    for side in SIDES
]
_POINTS, _PROBES, _READINGS = 1500, 24, 2000
_FAR = 0.06  # in place and direction together
_CANDIDATES, _TRIES = 1500, 2
_UNCLAIMED_READINGS = 8
_STRAY, _A_FOREARM = 0.1, 0.02  # shares of a limb, and of the body
_ANOTHER_POSE = 0.1  # metres that some part of the limb has moved


def other_poses(model: BodyModel, readings: Readings, unknowns: F64) -> Iterator[F64]:
    """For each limb, the few poses that best cover what the rest of the body leaves unexplained."""
    surface, used = model.surface, slice(0, _POINTS)
    rest = surface.mean[used] + surface.basis[used] @ unknowns[COEFFICIENT_PART].astype(np.float32)
    joints, bones, weights = rest[: len(model.mean_joints)].astype(np.float64), surface.bones, surface.weights

    def posed(poses: F64, chosen: NDArray[np.intp]) -> F32:
        """(poses, points, 6): places and directions."""
        transforms = np.array([pose_joints(pose, joints)[0] for pose in poses], np.float32)
        blended = np.einsum("ps,npsij->npij", weights[chosen], transforms[:, bones[chosen]])
        places, normals = (
            np.einsum("npij,pj->npi", blended[..., :3], each[chosen]) for each in (rest, surface.normals)
        )
        return np.concatenate([places + blended[..., 3], FACING * unit(normals)], axis=2)

    everything, chosen = np.arange(_POINTS)[SKIN], readings.order[:_READINGS]
    wanted = np.hstack([readings.points[chosen], FACING * readings.normals[chosen]])
    now, parts = posed(unknowns[None, :POSE_SIZE], everything)[0], bones[everything, 0]
    gaps, owners = KDTree(now).query(wanted)
    unclaimed, astray = gaps > _FAR, KDTree(wanted).query(now)[0] > _FAR
    if unclaimed.sum() < _UNCLAIMED_READINGS:
        return
    strays = [astray[np.isin(parts, limb[1:])].mean() for limb in LIMBS]
    for stray, limb in sorted(zip(strays, LIMBS, strict=True), reverse=True):
        if stray < _STRAY and unclaimed.mean() < _A_FOREARM:  # with more left over, two limbs may share one
            return
        free = unclaimed | np.isin(parts[owners], limb)
        probes = everything[np.isin(parts, limb)][:_PROBES]
        angles = 3 + np.flatnonzero(np.isin(ANGLE_JOINTS, limb))
        poses = np.tile(unknowns[:POSE_SIZE], (_CANDIDATES, 1))
        poses[:, angles] = _library(model)[:, angles]
        tried = posed(poses, probes)
        gaps_now, nearest = KDTree(wanted[free]).query(tried, distance_upper_bound=2 * _FAR, eps=0.5)
        worth = np.append(1.0 + unclaimed[free], 0)[nearest]
        scores = np.sum(worth * np.exp(-np.square(gaps_now / _FAR) / 2), axis=1)
        last = posed(unknowns[None, :POSE_SIZE], probes)[0]
        for _ in range(_TRIES):
            scores[np.linalg.norm((tried - last)[..., :3], axis=2).max(axis=1) < _ANOTHER_POSE] = 0
            best = scores.argmax()
            if not unclaimed[free][nearest[best][np.isfinite(gaps_now[best])]].any():
                break
            last = tried[best]
            yield np.r_[poses[best], unknowns[POSE_SIZE:]]


@cache
def _library(model: BodyModel) -> F64:
    """Half are everyday poses, and half anything that the joints allow."""
    rng, half = np.random.default_rng(0), _CANDIDATES // 2
    anything = LOWEST[3:] + rng.beta(1.3, 1.3, (half, POSE_SIZE - 3)) * (HIGHEST - LOWEST)[3:]
    return np.vstack(
        [model.poses[rng.integers(len(model.poses), size=half)], np.pad(anything, ((0, 0), (3, 0)))]
    )
