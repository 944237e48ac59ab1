"""Forward kinematics and linear blend skinning."""

import numpy as np

from capture.arrays import F32, F64, Ints
from capture.compiled import fast_helper, fast_kernel
from fitting.skeleton import ANGLE_AXES, ANGLE_JOINTS, PARENTS


@fast_helper
def _series(x: float, y: float, z: float, first: float, second: float, out: F64) -> None:
    """out = I + first K + second K^2, where K is the cross-product matrix of (x, y, z)."""
    out[0, 0], out[1, 1] = 1 - second * (y * y + z * z), 1 - second * (x * x + z * z)
    out[2, 2] = 1 - second * (x * x + y * y)
    out[0, 1], out[1, 0] = second * x * y - first * z, second * x * y + first * z
    out[0, 2], out[2, 0] = second * x * z + first * y, second * x * z - first * y
    out[1, 2], out[2, 1] = second * y * z - first * x, second * y * z + first * x


@fast_kernel
def pose_joints(pose: F64, rest_joints: F64) -> tuple[F64, F64, F64]:
    """Each joint's transform from rest (joints, 3, 4), its position, and the axis that each angle turns."""
    count = len(PARENTS)
    transforms, positions = np.zeros((count, 3, 4)), np.zeros((count, 3))
    rotvecs, axes = np.zeros((count, 3)), np.zeros((len(ANGLE_JOINTS), 3))
    for angle in range(len(ANGLE_JOINTS)):
        for i in range(3):
            rotvecs[ANGLE_JOINTS[angle], i] += pose[3 + angle] * ANGLE_AXES[angle, i]
    local, rate, above = np.zeros((3, 3)), np.zeros((3, 3)), np.zeros((3, 3))
    for joint in range(count):
        parent = PARENTS[joint]
        x, y, z = rotvecs[joint, 0], rotvecs[joint, 1], rotvecs[joint, 2]
        turn = max(np.sqrt(x * x + y * y + z * z), 1e-4)
        versine = (1 - np.cos(turn)) / turn**2
        _series(x, y, z, np.sin(turn) / turn, versine, local)
        _series(x, y, z, versine, (turn - np.sin(turn)) / turn**3, rate)  # SO(3)'s left Jacobian
        for i in range(3):
            positions[joint, i] = pose[i] if parent < 0 else transforms[parent, i, 3]
            for j in range(3):
                above[i, j] = (i == j) * 1.0 if parent < 0 else transforms[parent, i, j]
                if parent >= 0:
                    positions[joint, i] += above[i, j] * rest_joints[joint, j]
            transforms[joint, i, 3] = positions[joint, i]
            for j in range(3):
                for k in range(3):
                    transforms[joint, i, j] += above[i, k] * local[k, j]
                transforms[joint, i, 3] -= transforms[joint, i, j] * rest_joints[joint, j]
        for angle in range(len(ANGLE_JOINTS)):
            if ANGLE_JOINTS[angle] == joint:
                for i in range(3):
                    for j in range(3):
                        for k in range(3):
                            axes[angle, i] += above[i, j] * rate[j, k] * ANGLE_AXES[angle, k]
    return transforms, positions, axes


@fast_kernel
def skin(rest: F32, bones: Ints, weights: F32, transforms: F64, offset: float = 1.0) -> F32:
    """Pose (n, 3) rest points, whose weights are sorted downwards. `offset` 0 turns directions."""
    posed = np.empty_like(rest)
    for point in range(len(rest)):
        x, y, z = rest[point, 0], rest[point, 1], rest[point, 2]
        px = py = pz = 0.0
        for slot in range(bones.shape[1]):
            weight, bone = weights[point, slot], bones[point, slot]
            if weight == 0:
                break
            t = transforms[bone]
            px += weight * (t[0, 0] * x + t[0, 1] * y + t[0, 2] * z + t[0, 3] * offset)
            py += weight * (t[1, 0] * x + t[1, 1] * y + t[1, 2] * z + t[1, 3] * offset)
            pz += weight * (t[2, 0] * x + t[2, 1] * y + t[2, 2] * z + t[2, 3] * offset)
        posed[point, 0], posed[point, 1], posed[point, 2] = px, py, pz
    return posed
