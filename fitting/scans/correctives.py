"""How a body gives way in a pose as skinning does not: shoulders and hips slip, and hands open.

A bare body has no use for the outfit's coefficients, so they carry this, and keep it out of the shape.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.spatial.distance import cdist

from capture.arrays import F32, F64
from fitting.body.model import SHAPE_SIZE, BodyModel, load_model
from fitting.body.rig import Body, unit
from fitting.scans.template import at_surface_points, bare_model, template_geodesics
from fitting.skeleton import ANGLE_JOINTS, JOINT, JOINTS, SIDES, STANDING, joints_named

HAND_OPENINGS = [SHAPE_SIZE + 6, SHAPE_SIZE + 14]  # among the coefficients
_SLIPPING = (("collar", "shoulder", "elbow", "wrist"), ("hip", "knee", "ankle"))
_SLIP_PER_RADIAN = 0.01  # a standard deviation, in metres
_FINGER_THICKNESS, _THUMB = 0.02, 0.09
_REACH = 0.015
_PALM = 0.09  # metres from the wrist


@dataclass(frozen=True, eq=False)
class PoseCorrectives:
    """Offsets of the (vertices, 3, coefficients) and of the (joints, 3, coefficients)."""

    vertices: F32
    joints: F64

    @classmethod
    def in_pose(cls, pose: F64) -> PoseCorrectives:
        """A joint may slip as far as it is bent."""
        bends, sizes = (pose - STANDING)[3:], []
        for side in SIDES:
            for limb in _SLIPPING:
                bend = np.linalg.norm(
                    bends[np.isin(ANGLE_JOINTS, [JOINT[f"{side}_{name}"] for name in limb[:2]])]
                )
                sizes += [_SLIP_PER_RADIAN * float(bend)] * 3
            sizes += [1.0, 1.0]
        full = _directions()
        return cls(full.vertices * np.array(sizes, np.float32), full.joints * sizes)

    def model(self) -> BodyModel:
        bare = bare_model()
        basis = bare.surface.basis.copy()
        basis[:, :, SHAPE_SIZE:] = at_surface_points(self.vertices, self.joints)
        joint_basis = basis[: len(JOINTS)].astype(np.float64)
        return replace(bare, surface=replace(bare.surface, basis=basis), joint_basis=joint_basis)

    def body(self, coefficients: F64) -> Body:
        body, given = load_model().body(coefficients[:SHAPE_SIZE]), coefficients[SHAPE_SIZE:]
        return Body(
            body.rig,
            body.vertices + self.vertices @ given.astype(np.float32),
            body.joints + self.joints @ given,
        )


@cache
def _directions() -> PoseCorrectives:
    rig, vertices, joints = load_model().rig, [], []
    for side in SIDES:
        for limb in _SLIPPING:
            moved = joints_named(*(f"{side}_{name}" for name in limb))
            shares = np.sum(rig.weights * np.isin(rig.bones, moved), axis=1)
            vertices += [np.outer(shares, axis) for axis in np.eye(3)]
            joints += [np.outer(np.isin(np.arange(len(JOINTS)), moved), axis) for axis in np.eye(3)]
        vertices += _hand(side)
        joints += [np.zeros((len(JOINTS), 3))] * 2
    return PoseCorrectives(np.stack(vertices, axis=2).astype(np.float32), np.stack(joints, axis=2))


def _hand(side: str) -> list[F64]:
    """Flattening fingers and thumb into the plane of the palm, and reaching farther."""
    model, wrist = load_model(), JOINT[f"{side}_wrist"]
    offsets, on_hand = model.mean - model.mean_joints[wrist], model.rig.parts == wrist
    tip = offsets[model.rig.landmarks[f"{side}_fingertip"]]
    knuckles = offsets[on_hand & (np.abs(np.linalg.norm(offsets, axis=1) - _PALM - 0.01) < 0.01)]
    along = unit(np.median(knuckles, axis=0))
    inward = unit(tip - along * (tip @ along))
    thumbward = np.cross(inward, along) * (1 if side == "left" else -1)
    thumb_tip = np.where(on_hand, offsets @ thumbward, -np.inf).argmax()
    [from_thumb_tip] = template_geodesics().from_vertices(np.array([thumb_tip]), _THUMB)
    thumb = on_hand * np.clip(1 - from_thumb_tip / _THUMB, 0, 1)
    past_palm = (
        on_hand * np.clip((offsets @ along - _PALM / 2) / (_PALM / 2), 0, 1) * np.clip(1 - 4 * thumb, 0, 1)
    )
    curl = past_palm * np.maximum(offsets @ inward, 0)
    near = cdist(offsets[on_hand], offsets[on_hand]) < _FINGER_THICKNESS
    curl[on_hand] = near @ curl[on_hand] / near.sum(axis=1)  # so that a finger is moved, and not squashed
    opening = np.outer(curl, 0.8 * (along - inward)) + np.outer(
        thumb, _THUMB / 4 * (thumbward - 1.3 * inward)
    )
    share = np.sum(model.rig.weights * (model.rig.bones == wrist), axis=1)
    return [opening, np.outer(share * (1 + offsets @ along / (2 * _PALM)), _REACH * along)]
