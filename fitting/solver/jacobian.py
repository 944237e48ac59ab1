"""The analytic Jacobian of the terms, by pose, the sensor's swelling of outlines, and coefficients."""

import numpy as np

from capture.arrays import F32, F64, Ints
from capture.compiled import fast_kernel
from fitting.body.model import COEFFICIENTS
from fitting.skeleton import ANGLE_JOINTS, PARENTS, POSE_SIZE
from fitting.solver.terms import Terms

SWELLING = POSE_SIZE
FIRST_COEFFICIENT = SWELLING + 1
UNKNOWNS = FIRST_COEFFICIENT + COEFFICIENTS
WIDTH = UNKNOWNS + 1  # the residual rides along as a last column, so one product gives the normal equations


@fast_kernel
def joint_motions(transforms: F64, positions: F64, axes: F64, joint_basis: F64) -> F32:
    """(joints, 6, WIDTH): how each unknown shifts (first three rows) and spins what is fixed to a joint."""
    motions = np.zeros((len(PARENTS), 6, WIDTH), np.float32)
    for joint in range(len(PARENTS)):
        parent = PARENTS[joint]
        for i in range(6):
            for unknown in range(WIDTH):
                motions[joint, i, unknown] = (
                    (i < 3 and i == unknown) * 1.0 if parent < 0 else motions[parent, i, unknown]
                )
        for angle in range(len(ANGLE_JOINTS)):
            if ANGLE_JOINTS[angle] == joint:
                for i in range(3):
                    j, k = (i + 1) % 3, (i + 2) % 3
                    motions[joint, i, 3 + angle] = (
                        positions[joint, j] * axes[angle, k] - positions[joint, k] * axes[angle, j]
                    )
                    motions[joint, 3 + i, 3 + angle] = axes[angle, i]
        for i in range(3):
            for j in range(3):
                turn = (0.0 if parent < 0 else transforms[parent, i, j]) - transforms[joint, i, j]
                for c in range(COEFFICIENTS):
                    motions[joint, i, FIRST_COEFFICIENT + c] += turn * joint_basis[joint, j, c]
    return motions


@fast_kernel
def fill_rows(
    rows: F32, terms: Terms, rest: F32, basis: F32, bones: Ints, weights: F32, transforms: F32, motions: F32
) -> None:
    """One row for each of the first len(rows) terms, scaled by the root of its weight."""
    for t in range(len(rows)):
        point, root, row = terms.points[t], np.sqrt(terms.weights[t]), rows[t]
        x, y, z = rest[point, 0], rest[point, 1], rest[point, 2]
        for unknown in range(WIDTH):
            row[unknown] = 0
        rest_x = rest_y = rest_z = np.float32(0)
        for slot in range(bones.shape[1]):
            share = weights[point, slot] * root
            if share == 0:
                break
            m, b = motions[bones[point, slot]], transforms[bones[point, slot]]
            nx, ny, nz = (
                terms.directions[t, 0] * share,
                terms.directions[t, 1] * share,
                terms.directions[t, 2] * share,
            )
            px = b[0, 0] * x + b[0, 1] * y + b[0, 2] * z + b[0, 3]
            py = b[1, 0] * x + b[1, 1] * y + b[1, 2] * z + b[1, 3]
            pz = b[2, 0] * x + b[2, 1] * y + b[2, 2] * z + b[2, 3]
            mx, my, mz = py * nz - pz * ny, pz * nx - px * nz, px * ny - py * nx
            for u in range(WIDTH):
                row[u] += (
                    nx * m[0, u] + ny * m[1, u] + nz * m[2, u] + mx * m[3, u] + my * m[4, u] + mz * m[5, u]
                )
            rest_x += b[0, 0] * nx + b[1, 0] * ny + b[2, 0] * nz
            rest_y += b[0, 1] * nx + b[1, 1] * ny + b[2, 1] * nz
            rest_z += b[0, 2] * nx + b[1, 2] * ny + b[2, 2] * nz
        own, of_shape = basis[point], row[FIRST_COEFFICIENT:UNKNOWNS]
        for c in range(COEFFICIENTS):
            of_shape[c] += rest_x * own[0, c] + rest_y * own[1, c] + rest_z * own[2, c]
        row[SWELLING], row[UNKNOWNS] = terms.on_outline[t] * root, terms.residuals[t] * root
