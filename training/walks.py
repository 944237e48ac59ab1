"""Real walks from motion capture, moved onto our skeleton. For benchmarks: nothing is trained on them."""

from functools import cache
from pathlib import Path

import numpy as np
from joblib import Memory
from scipy.optimize import approx_fprime
from scipy.spatial.transform import Rotation

from capture.arrays import F64
from fitting.body.kinematics import pose_joints
from fitting.body.model import load_model
from fitting.skeleton import HIGHEST, JOINT, LOWEST, POSE_SIZE, SIDES, STANDING
from training.paths import BUILD, DATA
from training.simulator.motions import GAIT_RATE, Gait

_LIMB = {
    "shoulder": "Upperarm",
    "elbow": "Forearm",
    "wrist": "Hand",
    "hip": "Thigh",
    "knee": "Calf",
    "ankle": "Foot",
}
_THEIRS = {
    f"{side}_{ours}": f"{side[0].upper()}_{theirs}" for side in SIDES for ours, theirs in _LIMB.items()
}
_THEIRS |= {"pelvis": "Hip", "neck": "NeckTwist01", "left_toe": "L_ToeBase", "right_toe": "R_ToeBase"}
_SEGMENTS = [("pelvis", "neck"), ("left_hip", "right_hip"), ("left_shoulder", "right_shoulder")] + [
    (f"{side}_{near}", f"{side}_{far}")
    for side in SIDES
    for near, far in (
        ("shoulder", "elbow"),
        ("elbow", "wrist"),
        ("hip", "knee"),
        ("knee", "ankle"),
        ("ankle", "toe"),
    )
]
_STIFFNESS = 0.15  # towards standing, for the angles that no segment shows


@cache
def gaits() -> list[Gait]:
    retargeted = Memory(BUILD / "walks", verbose=0).cache(_retargeted)
    return [Gait(*retargeted(file)) for file in sorted((DATA / "walks").glob("*.bvh"))]


def _retargeted(file: Path) -> tuple[F64, float]:
    joints = _read_bvh(file)
    way = (joints["Hip"][-1] - joints["Hip"][0]) * (1, 0, 1)  # the root's own turn leaves +y up
    forward, down = way / np.linalg.norm(way), np.array([0, -1.0, 0])
    to_ours = np.array([np.cross(down, -forward), down, -forward])
    wanted = _directions({ours: joints[theirs] @ to_ours.T for ours, theirs in _THEIRS.items()})
    poses = [STANDING]
    for directions in wanted:
        angles = poses[-1][3:]
        for _ in range(2 if len(poses) > 1 else 6):  # Gauss-Newton, from the frame before
            slopes = approx_fprime(angles, _misses, 1e-6, directions)
            angles = angles - np.linalg.solve(slopes.T @ slopes, slopes.T @ _misses(angles, directions))
        poses.append(np.r_[0, 0, 0, angles].clip(LOWEST, HIGHEST))
    return np.array(poses[1:]), float(np.linalg.norm(way) / 100 * GAIT_RATE / len(wanted))


def _misses(angles: F64, wanted: F64) -> F64:
    model, pose = load_model(), np.zeros(POSE_SIZE)
    pose[3:] = angles
    transforms, positions, _ = pose_joints(pose, model.mean_joints)
    places = dict(zip(JOINT, positions, strict=True))
    for side in SIDES:
        toe = np.r_[model.mean[model.rig.landmarks[f"{side}_toe"]], 1]
        places[f"{side}_toe"] = transforms[JOINT[f"{side}_ankle"]] @ toe
    return np.concatenate([(_directions(places) - wanted).ravel(), _STIFFNESS * (pose - STANDING)[6:]])


def _directions(places: dict[str, F64]) -> F64:
    segments = np.stack([places[far] - places[near] for near, far in _SEGMENTS], axis=-2)
    return np.asarray(segments / np.linalg.norm(segments, axis=-1, keepdims=True))


def _read_bvh(file: Path) -> dict[str, F64]:
    """Each joint's positions at GAIT_RATE."""
    hierarchy, _, motion = file.read_text(encoding="utf-8").partition("MOTION")
    _, frame_time, *rows = motion.strip().splitlines()
    columns = iter(np.loadtxt(rows[:: round(1 / GAIT_RATE / float(frame_time.split()[-1]))]).T)
    found, name, offset = {}, "", np.zeros(3)
    chain = [(np.zeros(3), Rotation.identity())]
    for word, *values in map(str.split, filter(str.strip, hierarchy.splitlines())):
        match word:
            case "ROOT" | "JOINT":
                name = values[0].removeprefix("CC_Base_")
            case "{":
                chain.append(chain[-1])
            case "}":
                chain.pop()
            case "OFFSET":
                offset = np.array(values, float)
            case "CHANNELS":
                channels = {channel: next(columns) for channel in values[1:]}
                turns = [channel for channel in channels if channel.endswith("rotation")]
                if "Xposition" in channels:
                    offset = np.column_stack([channels[f"{axis}position"] for axis in "XYZ"])
                angles = np.column_stack([channels[each] for each in turns])
                place, turn = chain[-1]
                found[name] = place + turn.apply(offset)
                order = "".join(each[0] for each in turns)
                chain[-1] = found[name], turn * Rotation.from_euler(order, angles, degrees=True)
    return found
