"""The joints, and the angles that move them.

At rest the body stands in camera axes and faces the camera: its left is +x, its feet +y, its back +z.
A pose is the pelvis's position followed by one angle for each entry of ANGLES, in radians. A joint's
rotation vector is the sum of its angles times their axes.
"""

from dataclasses import dataclass
from math import cos, radians, sin

import numpy as np
from numpy.typing import NDArray

type Axis = tuple[float, float, float]

REST_ARM_ABDUCTION = radians(40)
REST_ELBOW_FLEXION = radians(40)
REST_LEG_ABDUCTION = radians(5)
UPPER_ARM = (sin(REST_ARM_ABDUCTION), cos(REST_ARM_ABDUCTION), 0.0)
FOREARM = (
    UPPER_ARM[0] * cos(REST_ELBOW_FLEXION),
    UPPER_ARM[1] * cos(REST_ELBOW_FLEXION),
    -sin(REST_ELBOW_FLEXION),
)
_ELBOW_HINGE = (-UPPER_ARM[1], UPPER_ARM[0], 0.0)
_WRIST_HINGE = (FOREARM[2] * UPPER_ARM[0], FOREARM[2] * UPPER_ARM[1], -cos(REST_ELBOW_FLEXION))

SIDES = ("left", "right")
_TRUNK = {"pelvis": None, "waist": "pelvis", "chest": "waist", "neck": "chest", "head": "neck"}
_LIMBS = {
    "collar": "chest",
    "shoulder": "collar",
    "elbow": "shoulder",
    "wrist": "elbow",
    "hip": "pelvis",
    "knee": "hip",
    "ankle": "knee",
}
_PARENT_OF = _TRUNK | {
    f"{side}_{joint}": parent if parent in _TRUNK else f"{side}_{parent}"
    for side in SIDES
    for joint, parent in _LIMBS.items()
}
JOINTS = tuple(_PARENT_OF)
JOINT = {name: index for index, name in enumerate(JOINTS)}
PARENTS = np.array([-1 if parent is None else JOINT[parent] for parent in _PARENT_OF.values()])


def other_side(name: str) -> str:
    side, _, rest = name.partition("_")
    return {"left": f"right_{rest}", "right": f"left_{rest}"}.get(side, name)


def joints_named(*endings: str) -> list[int]:
    """Joint indices by name; a limb joint without its side means both."""
    return [index for name, index in JOINT.items() if name.endswith(endings)]


@dataclass(frozen=True)
class Angle:
    joint: str
    motion: str
    axis: Axis
    lowest_deg: float
    highest_deg: float

    def on(self, side: str) -> Angle:
        x, y, z = self.axis
        axis = (x, y, z) if side == "left" else (x, -y, -z)
        return Angle(f"{side}_{self.joint}", self.motion, axis, self.lowest_deg, self.highest_deg)


def _spine(joint: str, back: float, forward: float, turn: float, lean: float) -> list[Angle]:
    return [
        Angle(joint, "flex", (1, 0, 0), -back, forward),
        Angle(joint, "turn", (0, 1, 0), -turn, turn),
        Angle(joint, "lean", (0, 0, 1), -lean, lean),
    ]


_LIMB_ANGLES = [
    Angle("collar", "raise", (0, 0, -1), -15, 40),
    Angle("collar", "forward", (0, 1, 0), -20, 30),
    Angle("shoulder", "flex", (-1, 0, 0), -75, 175),
    Angle("shoulder", "inward", (0, 1, 0), -110, 130),
    Angle("shoulder", "raise", (0, 0, -1), -100, 140),
    Angle("elbow", "flex", _ELBOW_HINGE, -45, 110),
    Angle("wrist", "twist", FOREARM, -90, 90),
    Angle("wrist", "flex", _WRIST_HINGE, -60, 60),
    Angle("wrist", "tilt", _ELBOW_HINGE, -30, 30),
    Angle("hip", "flex", (-1, 0, 0), -35, 130),
    Angle("hip", "inward", (0, 1, 0), -50, 35),
    Angle("hip", "raise", (0, 0, -1), -30, 60),
    Angle("knee", "flex", (1, 0, 0), -15, 145),
    Angle("ankle", "flex", (-1, 0, 0), -50, 40),
    Angle("ankle", "inward", (0, 1, 0), -30, 20),
    Angle("ankle", "raise", (0, 0, -1), -25, 25),
]
ANGLES = (
    *_spine("pelvis", 720, 720, 720, 720),
    *_spine("waist", 20, 45, 25, 22),
    *_spine("chest", 20, 35, 30, 22),
    *_spine("neck", 30, 35, 35, 20),
    *_spine("head", 35, 30, 45, 20),
    *(angle.on(side) for side in SIDES for angle in _LIMB_ANGLES),
)
POSE_SIZE = 3 + len(ANGLES)
POSITION, ORIENTATION, POSTURE = slice(0, 3), slice(3, 6), slice(6, POSE_SIZE)
POSE_INDEX = {f"{angle.joint}_{angle.motion}": 3 + index for index, angle in enumerate(ANGLES)}
ANGLE_JOINTS = np.array([JOINT[angle.joint] for angle in ANGLES])
ANGLE_AXES = np.array([angle.axis for angle in ANGLES], dtype=np.float64)
LOWEST = np.r_[[-np.inf] * 3, np.radians([angle.lowest_deg for angle in ANGLES])]
HIGHEST = np.r_[[np.inf] * 3, np.radians([angle.highest_deg for angle in ANGLES])]


def pose_from_degrees(**degrees: float) -> NDArray[np.float64]:
    """A pose from named angles, such as `left_knee_flex=30`; `knee_flex=30` bends both knees."""
    pose = np.zeros(POSE_SIZE)
    for name, value in degrees.items():
        for full_name in [name] if name in POSE_INDEX else [f"{side}_{name}" for side in SIDES]:
            pose[POSE_INDEX[full_name]] = radians(value)
    return pose


STANDING = pose_from_degrees(collar_raise=-8, shoulder_raise=-23, elbow_flex=-28, hip_raise=-4, ankle_raise=4)
SITTING = STANDING + pose_from_degrees(hip_flex=86, knee_flex=82)
