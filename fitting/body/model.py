"""The shipped body model: shape and outfit coefficients to a rest body, and the solver's points on it."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from capture.arrays import F32, F64, Ints
from fitting.body.kinematics import pose_joints
from fitting.body.rig import Body, Rig
from fitting.first_guess.format import JOINT_REGIONS, NETWORK_PATH

MODEL_PATH = Path(__file__).parents[1] / "assets" / "body_model.npz"
EMBEDDING_PATH = MODEL_PATH.with_name("embedding.npz")
SHAPE_SIZE = 60
OUTFIT_SIZE = 16
COEFFICIENTS = SHAPE_SIZE + OUTFIT_SIZE
SKIN_POINTS = 3000
BASIS_STEP = 4e-5  # metres per stored unit
# Raise this with any change to the fitting code that moves coefficients, so that galleries are refitted.
_FITTING_VERSION = b"2"


@dataclass(frozen=True, eq=False)
class Surface:
    """Points of a typically dressed body: first the keypoints, then skin points that are evenly spread
    however many are taken. `basis` is (points, 3, COEFFICIENTS)."""

    mean: F32
    basis: F32
    normals: F32
    bones: Ints
    weights: F32
    regions: Ints


@dataclass(frozen=True, eq=False)
class BodyModel:
    """Coefficients are standard normal over the population. `id` names all that a fit depends on."""

    id: str
    rig: Rig
    mean: F32
    typical_outfit: F32
    mean_joints: F64
    joint_basis: F64  # (joints, 3, COEFFICIENTS)
    surface: Surface
    poses: F64  # a sample of how people stand and move

    @property
    def faces(self) -> Ints:
        return self.rig.faces

    def body(self, shape: F32 | F64, outfit: F32 | F64 | None = None) -> Body:
        """At rest; without an outfit, the body under the clothes."""
        coefficients = _coefficients(shape, outfit)
        vertices = self.mean + (coefficients.astype(np.float32) @ _vertex_basis()).reshape(-1, 3)
        if outfit is not None:
            vertices += self.typical_outfit
        return Body(self.rig, vertices, self.mean_joints + self.joint_basis @ coefficients)

    def posed_vertices(self, pose: F64, shape: F32 | F64, outfit: F32 | F64 | None = None) -> F32:
        return self.body(shape, outfit).posed(np.asarray(pose, np.float64))[0]

    def posed_joints(self, pose: F64, shape: F32 | F64, outfit: F32 | F64 | None = None) -> F64:
        rest = self.mean_joints + self.joint_basis @ _coefficients(shape, outfit)
        return pose_joints(np.asarray(pose, np.float64), rest)[1]


def _coefficients(shape: F32 | F64, outfit: F32 | F64 | None) -> F64:
    return np.concatenate([shape, np.zeros(OUTFIT_SIZE) if outfit is None else outfit], dtype=np.float64)


@cache
def load_model() -> BodyModel:
    assets = MODEL_PATH, NETWORK_PATH, EMBEDDING_PATH
    digest = hashlib.sha256(b"".join([_FITTING_VERSION, *map(Path.read_bytes, assets)]))
    with np.load(MODEL_PATH) as stored:
        bones = stored["point_bones"]
        surface = Surface(
            stored["point_mean"],
            stored["point_basis"] * np.float32(BASIS_STEP),
            stored["point_normals"],
            bones,
            stored["point_weights"],
            JOINT_REGIONS[bones[:, 0]],
        )
        joints = len(JOINT_REGIONS)
        return BodyModel(
            digest.hexdigest()[:16],
            Rig.from_arrays(stored),
            stored["mean"],
            stored["typical_outfit"],
            surface.mean[:joints].astype(np.float64),
            surface.basis[:joints].astype(np.float64),
            surface,
            stored["poses"].astype(np.float64),
        )


@cache
def _vertex_basis() -> F32:
    """(COEFFICIENTS, vertices x 3). Recognition never needs the full mesh, so it loads on first use."""
    with np.load(MODEL_PATH) as stored:
        basis: F32 = stored["vertex_basis"] * np.float32(BASIS_STEP)
    return basis
