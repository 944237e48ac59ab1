"""A skinned triangle mesh: all that bodies of every shape have in common."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from capture.arrays import F32, F64, Ints
from fitting.body.kinematics import pose_joints, skin


@dataclass(frozen=True, eq=False)
class Rig:
    """`bones` and `weights` are (vertices, 4), strongest first. `landmarks` are vertex indices."""

    faces: Ints
    bones: Ints
    weights: F32
    landmarks: dict[str, int]

    def arrays(self) -> dict[str, Any]:
        names, indices = zip(*self.landmarks.items(), strict=True)
        skinning = {"faces": self.faces, "bones": self.bones, "weights": self.weights}
        return skinning | {"landmark_names": np.array(names), "landmarks": np.array(indices)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> Rig:
        landmarks = dict(zip(arrays["landmark_names"].tolist(), arrays["landmarks"].tolist(), strict=True))
        return cls(arrays["faces"], arrays["bones"], arrays["weights"], landmarks)

    @property
    def parts(self) -> Ints:
        """The joint that each vertex follows most."""
        return self.bones[:, 0]

    @cached_property
    def edges(self) -> Ints:
        """Each edge of the closed mesh once, as (edges, 2) vertex indices."""
        directed = self.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
        edges: Ints = directed[directed[:, 0] < directed[:, 1]]
        return edges

    def normals(self, vertices: F32) -> F32:
        a, b, c = vertices[self.faces.T]
        face_normals = np.repeat(np.cross(b - a, c - a), 3, axis=0)
        sums = np.stack([np.bincount(self.faces.ravel(), axis) for axis in face_normals.T], axis=1)
        return unit(sums.astype(np.float32))


@dataclass(frozen=True, eq=False)
class Body:
    """One shape on a rig, at rest."""

    rig: Rig
    vertices: F32
    joints: F64

    def posed(self, pose: F64) -> tuple[F32, F64]:
        """The vertices and the joint positions in that pose."""
        transforms, joints, _ = pose_joints(pose, self.joints)
        return skin(self.vertices, self.rig.bones, self.rig.weights, transforms, 1.0), joints


def unit(vectors: F32) -> F32:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))
