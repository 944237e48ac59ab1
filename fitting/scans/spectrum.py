"""The lowest eigenpairs of a surface's Laplace-Beltrami operator."""

import numpy as np
import robust_laplacian
from scipy.linalg import eigh, qr
from scipy.sparse import diags
from scipy.sparse.linalg import splu

from capture.arrays import F32, F64
from capture.scan import Faces, Points

EIGENPAIRS = 200
_BLOCK, _KRYLOV_VECTORS = 16, 512
_SHIFT = 100.0  # a twenty-fifth of the highest eigenvalue wanted, so single precision spans them all


def eigenpairs(vertices: Points, faces: Faces) -> tuple[F64, F32]:
    """Eigenvalues, rising from zero, and (vertices, EIGENPAIRS) eigenfunctions, scaled to a unit area.

    Block Lanczos on the shifted inverse takes a fifth of ARPACK's time, since it works by matrix products.
    """
    stiffness, mass = robust_laplacian.mesh_laplacian(vertices - vertices.mean(axis=0), faces)
    masses = mass.diagonal() / mass.sum()
    inverse = splu(
        (stiffness + _SHIFT * diags(masses)).tocsc().astype(np.float32),
        permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        options={"SymmetricMode": True},
    )
    roots = np.sqrt(masses).astype(np.float32)
    basis = np.empty((_KRYLOV_VECTORS, len(vertices)), np.float32)
    projected = np.zeros((_KRYLOV_VECTORS, _KRYLOV_VECTORS))
    block = np.random.default_rng(0).standard_normal((_BLOCK, len(vertices)), np.float32)
    for start in range(0, _KRYLOV_VECTORS, _BLOCK):
        end = start + _BLOCK
        basis[start:end] = qr(block.T, mode="economic", check_finite=False)[0].T
        block = inverse.solve((basis[start:end] * roots).T).T * roots
        for first in (max(0, start - _BLOCK), 0):  # the recurrence, then what rounding has let back in
            overlaps = block @ basis[first:end].T
            block -= overlaps @ basis[first:end]
            projected[start:end, first:end] += overlaps
    values, mixtures = eigh(projected)
    wanted = slice(-1, -EIGENPAIRS - 1, -1)
    functions = basis.T @ mixtures[:, wanted].astype(np.float32) / roots[:, None]
    return np.maximum(1 / values[wanted] - _SHIFT, 0), functions
