"""Poses and motions, drawn from rules about what people do in front of a sensor."""

import math
from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

from capture.arrays import F64
from fitting.body.kinematics import pose_joints
from fitting.skeleton import (
    ANGLE_AXES,
    HIGHEST,
    JOINT,
    LOWEST,
    POSE_INDEX,
    POSE_SIZE,
    REST_ARM_ABDUCTION,
    SIDES,
    STANDING,
    joints_named,
    pose_from_degrees,
)

Rng = np.random.Generator
STANCES = {"stand": 0.44, "walk": 0.2, "sit": 0.12, "squat": 0.07, "lunge": 0.06, "bend": 0.06, "kick": 0.05}
_SWAY = pose_from_degrees(
    pelvis_flex=2.5, pelvis_lean=1.2, waist_flex=2.5, waist_turn=2.5, waist_lean=1.5, chest_flex=2.5,
    chest_turn=2.5, chest_lean=1.5, neck_flex=4, neck_turn=4, neck_lean=2,
    head_flex=5, head_turn=7, head_lean=3,
    collar_raise=2.5, collar_forward=4, shoulder_flex=5, shoulder_inward=8, shoulder_raise=2.5, elbow_flex=7,
    wrist_twist=22, wrist_flex=10, wrist_tilt=6, hip_flex=2.5, hip_inward=6, hip_raise=1.8, knee_flex=3,
    ankle_flex=2, ankle_inward=4, ankle_raise=2,
)  # fmt: skip
# Elevation, azimuth from sideways to forward, inward twist and elbow flexion, in degrees.
_ARM_HABITS = (
    (25, 80, 72, 108),  # folded
    (42, -25, 65, 88),  # on the hip
    (14, 60, 55, 55),  # clasped in front
    (18, -45, 35, 42),  # in a pocket
    (30, -65, 80, 55),  # behind the back
    (18, 70, 25, 100),  # holding a phone
    (50, 70, 20, 135),  # at the face
    (65, 25, -55, 105),  # waving
)


def draw_pose(rest_joints: F64, stance: str, rng: Rng, habits: int = 0, gesturing: float = 0.6) -> F64:
    """A pose facing -z, with the pelvis at the origin. `gesturing` is the chance that the arms are busy."""
    legs = _STANCE_RULES[stance](rng)
    body = resting(habits, rng) + legs
    if rng.random() > gesturing:
        return body.clip(LOWEST, HIGHEST)
    if rng.random() < 0.4:
        body += (
            rng.normal(size=POSE_SIZE) * _SWAY * 2 * (np.arange(POSE_SIZE) < POSE_INDEX["left_collar_raise"])
        )
    while True:
        pose, arm = body.copy(), _draw_arm(rng)
        kind = rng.random()
        for side in SIDES if kind < 0.55 else [SIDES[rng.integers(2)]]:
            set_arm(pose, side, (arm if kind < 0.3 else _draw_arm(rng)) + rng.normal(0, 7, 4))
        pose = pose.clip(LOWEST, HIGHEST)
        if not _arms_inside_trunk(pose, rest_joints):
            return pose


def draw_stance(rng: Rng) -> str:
    return str(rng.choice(list(STANCES), p=list(STANCES.values())))


def resting(habits: int, rng: Rng) -> F64:
    """Standing at ease: partly the person's habit, partly the moment's."""
    sway = 0.7 * (np.random.default_rng(habits).normal(size=POSE_SIZE) + rng.normal(size=POSE_SIZE)) * _SWAY
    ease = pose_from_degrees(shoulder_raise=3, shoulder_inward=8, elbow_flex=6, hip_raise=1, hip_inward=-6)
    pose: F64 = STANDING + ease + sway
    for side in SIDES:  # the legs stay under a pelvis that tilts
        pose[POSE_INDEX[f"{side}_hip_flex"]] += pose[POSE_INDEX["pelvis_flex"]]
    return pose


def stride(phase: float, vigour: float = 1.0) -> F64:
    """What walking adds to a resting pose; `phase` goes round once in two steps."""
    degrees = {"chest_turn": -5 * np.sin(phase), "pelvis_flex": 2.0}
    for side, cycle in zip(SIDES, (phase, phase + np.pi), strict=True):
        swing = max(0.0, np.cos(cycle + 0.35)) ** 2
        degrees[f"{side}_hip_flex"] = 8 + 19 * np.sin(cycle) + 10 * swing
        degrees[f"{side}_knee_flex"] = 8 + 52 * swing
        degrees[f"{side}_ankle_flex"] = 6 * np.sin(cycle)
        degrees[f"{side}_shoulder_flex"] = -14 * np.sin(cycle)
        degrees[f"{side}_elbow_flex"] = 8 - 9 * np.sin(cycle)
    return pose_from_degrees(**degrees) * vigour


def ease_between(start: F64, end: F64, progress: float) -> F64:
    return start + (end - start) * (1 - math.cos(math.pi * min(max(progress, 0), 1))) / 2


def leg_angles(
    lean: float, curl: float, thighs: tuple[float, float], knees: tuple[float, float], apart: float
) -> F64:
    """Thighs are angles forward of vertical. The feet stay as flat as the ankles allow."""
    degrees = {"pelvis_flex": lean, "waist_flex": curl * 0.6, "chest_flex": curl * 0.4}
    degrees |= {"neck_flex": -0.2 * (lean + curl), "head_flex": -0.25 * (lean + curl)}
    degrees["shoulder_flex"] = 0.7 * max(0.0, lean + curl)
    for side, thigh, knee in zip(SIDES, thighs, knees, strict=True):
        degrees |= {
            f"{side}_hip_flex": thigh + lean,
            f"{side}_knee_flex": knee,
            f"{side}_ankle_flex": knee - thigh,
        }
        degrees |= {f"{side}_hip_raise": apart * 0.7, f"{side}_hip_inward": -apart * thigh / 110}
    return pose_from_degrees(**degrees)


def _stand(rng: Rng) -> F64:
    bent = rng.permutation([0, rng.exponential(7)]) + rng.exponential(3)
    return leg_angles(0, 0, (bent[0] / 2, bent[1] / 2), (bent[0], bent[1]), rng.exponential(3.5) - 1.5)


def _sit(rng: Rng) -> F64:
    thigh, knees = rng.uniform(72, 92), rng.uniform(60, 110) + rng.normal(0, 8, 2)
    pose = leg_angles(
        rng.uniform(-22, 18), rng.uniform(5, 30), (thigh, thigh), (knees[0], knees[1]), rng.uniform(0, 18)
    )
    return pose + pose_from_degrees(
        shoulder_flex=rng.uniform(0, 15), shoulder_inward=15, elbow_flex=rng.uniform(5, 55)
    )


def _squat(rng: Rng) -> F64:
    thigh = rng.uniform(20, 100)
    knee = thigh * rng.uniform(1.15, 1.6)
    return leg_angles(
        thigh * rng.uniform(0.1, 0.5), rng.uniform(0, 25), (thigh, thigh), (knee, knee), rng.uniform(0, 22)
    )


def _lunge(rng: Rng) -> F64:
    depth, order = rng.uniform(0.3, 1), rng.permutation(2)
    thighs = depth * np.array([rng.uniform(55, 90), rng.uniform(-30, 5)])[order]
    knees = depth * np.array([rng.uniform(55, 105), rng.uniform(15, 95)])[order]
    return leg_angles(
        rng.uniform(0, 35) * rng.random(),
        rng.uniform(0, 25),
        (thighs[0], thighs[1]),
        (knees[0], knees[1]),
        rng.uniform(0, 6),
    )


def _bend(rng: Rng) -> F64:
    knee = rng.uniform(0, 50)
    pose = leg_angles(
        rng.uniform(0, 50), rng.uniform(0, 45), (knee * 0.7,) * 2, (knee, knee), rng.uniform(0, 10)
    )
    turn, lean = rng.normal(0, 10), rng.normal(0, 7)
    return pose + pose_from_degrees(waist_turn=turn, chest_turn=turn, waist_lean=lean, chest_lean=lean)


def _kick(rng: Rng) -> F64:
    side, flex = SIDES[rng.integers(2)], rng.uniform(-20, 85)
    angles = {"hip_flex": flex, "knee_flex": rng.uniform(0, 105), "hip_raise": rng.exponential(12)}
    return pose_from_degrees(**{f"{side}_{name}": value for name, value in angles.items()})


_STANCE_RULES: dict[str, Callable[[Rng], F64]] = {
    "stand": _stand,
    "walk": lambda rng: stride(rng.uniform(0, 2 * np.pi), rng.uniform(0.5, 1.4)),
    "sit": _sit,
    "squat": _squat,
    "lunge": _lunge,
    "bend": _bend,
    "kick": _kick,
}


def _draw_arm(rng: Rng) -> F64:
    if rng.random() < 0.35:
        return np.array(_ARM_HABITS[rng.integers(len(_ARM_HABITS))], dtype=np.float64)
    elevation, azimuth = 8 + 162 * rng.beta(1.1, 1.7), rng.uniform(-15, 120)
    twist = rng.uniform(-35, 70) - 0.65 * elevation * np.cos(np.radians(azimuth))
    return np.array([elevation, azimuth, twist, 142 * rng.beta(0.9, 1.0)])


def set_arm(pose: F64, side: str, arm: F64) -> None:
    elevation, azimuth, twist, elbow = np.radians(arm)
    swing = Rotation.from_rotvec(elevation * np.array([-np.sin(azimuth), 0, -np.cos(azimuth)]))
    whole = swing * Rotation.from_rotvec([0, twist, 0]) * Rotation.from_rotvec([0, 0, REST_ARM_ABDUCTION])
    collar = np.array([0.14 * abs(elevation) ** 1.5 - 0.14, 0.2 * np.sin(elevation) * np.sin(azimuth)])
    shoulder = Rotation.from_rotvec([0, collar[1], -collar[0]]).inv() * whole
    first, left = POSE_INDEX[f"{side}_collar_raise"], POSE_INDEX["left_shoulder_flex"] - 3
    pose[first : first + 2] += collar - STANDING[first : first + 2]
    pose[first + 2 : first + 5] = ANGLE_AXES[left : left + 3] @ shoulder.as_rotvec()
    pose[first + 5] = elbow + LOWEST[first + 5] + np.radians(5)


def _arms_inside_trunk(pose: F64, rest_joints: F64) -> bool:
    transforms, joints, _ = pose_joints(pose, rest_joints)
    elbows, wrists = joints[joints_named("elbow")], joints[joints_named("wrist")]
    forearms = np.concatenate([elbows + (wrists - elbows) * reach for reach in (0, 0.5, 1, 1.35)])
    for name, shift, radii in (
        ("pelvis", (0, 0, 0), (0.17, 0.2, 0.12)),
        ("chest", (0, -0.08, -0.03), (0.16, 0.26, 0.13)),
        ("head", (0, -0.04, -0.01), (0.1, 0.14, 0.12)),
    ):
        local = (forearms - joints[JOINT[name]]) @ transforms[JOINT[name], :, :3] - shift
        if (np.sum((local / radii) ** 2, axis=1) < 1).any():
            return True
    return False
