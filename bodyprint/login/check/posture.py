"""Which gesture a fitted body is making. Angles are between its own parts, so tilting a statue makes none."""

from dataclasses import dataclass

import numpy as np

from capture.arrays import F64
from fitting.body.kinematics import pose_joints
from fitting.body.model import load_model
from fitting.fit import BodyFit
from fitting.skeleton import JOINT, SIDES, joints_named

# In degrees. A wide gap lies between each gesture and the next, and between all of them and standing at ease.
_ARM_DOWN, _ARM_OUT, _ARM_UP = 45, (62, 115), 128
_SIDEWAYS = 0.6  # of an outstretched arm's length
_UPRIGHT_LEAN, _UPRIGHT_BOW, _SEATED_KNEE = 12, 25, 70
_LEAN, _BOW, _BENT_KNEE = 12, 28, 40
_SHORTER_LEGS = 0.95  # a skirt hides the knees, so the hips must sink as well


@dataclass(frozen=True, eq=False)
class Posture:
    """`joints` and the pelvis's `rotation` are in camera axes.

    Pairs are (left, right); `lean` is towards the person's left.
    """

    joints: F64
    rotation: F64
    leg_span_m: float
    arms: tuple[float, ...]
    sideways: tuple[float, ...]
    knees: tuple[float, ...]
    lean: float
    bow: float

    @classmethod
    def of(cls, fit: BodyFit) -> Posture:
        model = load_model()
        transforms, joints, _ = pose_joints(
            fit.pose, model.mean_joints + model.joint_basis @ fit.coefficients
        )

        def span(start: str, end: str) -> F64:
            return np.asarray(
                joints[joints_named(end)].mean(axis=0) - joints[joints_named(start)].mean(axis=0)
            )

        def direction(start: str, end: str) -> F64:
            return _unit(span(start, end))

        trunk, legs = direction("hip", "neck"), direction("ankle", "hip")
        left = direction("right_hip", "left_hip")
        left = _unit(left - legs * (left @ legs))
        arms = [direction(f"{side}_shoulder", f"{side}_wrist") for side in SIDES]
        return cls(
            joints,
            transforms[JOINT["pelvis"], :, :3],
            float(np.linalg.norm(span("ankle", "hip"))),
            tuple(_degrees(arm, -trunk) for arm in arms),
            (float(arms[0] @ left), -float(arms[1] @ left)),
            tuple(
                _degrees(direction(f"{side}_hip", f"{side}_knee"), direction(f"{side}_knee", f"{side}_ankle"))
                for side in SIDES
            ),
            90 - _degrees(trunk, left),
            90 - _degrees(trunk, np.cross(left, legs)),
        )

    @property
    def pelvis(self) -> F64:
        return np.asarray(self.joints[JOINT["pelvis"]])

    @property
    def at_ease(self) -> bool:
        upright = abs(self.lean) < _UPRIGHT_LEAN and abs(self.bow) < _UPRIGHT_BOW
        return upright and max(self.arms) < _ARM_DOWN and min(self.knees) < _SEATED_KNEE

    def gesture(self, stance: Posture) -> str | None:
        """None unless it is clearly one gesture and no other. `stance` is how the same person stood."""
        left, right = map(_arm_state, self.arms, self.sideways, strict=True)
        made = [
            f"{which}-{state}"
            for state in ("up", "out")
            for which, states in (
                ("left", (state, "down")),
                ("right", ("down", state)),
                ("both", (state, state)),
            )
            if (left, right) == states
        ]
        if abs(self.lean - stance.lean) > _LEAN:
            made.append("lean-left" if self.lean > stance.lean else "lean-right")
        if min(self.knees) > _BENT_KNEE and self.leg_span_m < _SHORTER_LEGS * stance.leg_span_m:
            made.append("bend-knees")
        elif self.bow - stance.bow > _BOW:
            made.append("bow")
        return made[0] if len(made) == 1 else None

    def turn_from(self, other: Posture) -> float:
        """The largest change of the arms or the trunk, in degrees. Knees are too unsteady under cloth."""
        mine, theirs = ([*each.arms, each.lean, each.bow] for each in (self, other))
        return float(np.abs(np.subtract(mine, theirs)).max())


def _arm_state(elevation: float, sideways: float) -> str | None:
    if elevation < _ARM_DOWN:
        return "down"
    if _ARM_OUT[0] < elevation < _ARM_OUT[1] and sideways > _SIDEWAYS:
        return "out"
    return "up" if elevation > _ARM_UP else None


def _unit(vector: F64) -> F64:
    return np.asarray(vector / np.linalg.norm(vector))


def _degrees(one: F64, other: F64) -> float:
    return float(np.degrees(np.arccos(np.clip(one @ other, -1, 1))))
