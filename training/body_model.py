"""Distil Anny into the shipped body model: `python -m training.body_model`."""

import argparse

import numpy as np

from capture.arrays import F32, F64, Ints
from fitting.body.model import BASIS_STEP, MODEL_PATH, OUTFIT_SIZE, SHAPE_SIZE, SKIN_POINTS
from fitting.body.rig import Rig, unit
from fitting.first_guess.format import SURFACE_KEYPOINTS
from fitting.skeleton import JOINT, JOINTS
from training.anny_source import strongest_weights
from training.population import population
from training.shape_space import principal_mixtures, triangle_areas, vertex_features
from training.simulator.outfits import Person, dress
from training.simulator.poses import draw_pose, draw_stance

SEED = 0
_OUTFITS = 600
_POSES = 1500


def build() -> None:
    rng, people = np.random.default_rng(SEED), population("model")
    rig = people[0].rig
    vertices, joints = (
        np.stack([body.vertices for body in people]),
        np.stack([body.joints for body in people]),
    )
    mean, mean_joints = vertices.mean(axis=0), joints.mean(axis=0)
    mixtures = principal_mixtures(vertex_features(vertices - mean, mean, rig.faces), SHAPE_SIZE)
    outfits = np.stack(
        [
            dress(Person.draw(body, index % 2 == 1, rng), rng, 1.3).offsets
            for index, body in enumerate(people[:_OUTFITS])
        ]
    )
    typical_outfit = outfits.mean(axis=0)
    outfit_mixtures = principal_mixtures(
        vertex_features(outfits - typical_outfit, mean, rig.faces), OUTFIT_SIZE
    )
    basis = np.r_[_mix(mixtures, vertices - mean), _mix(outfit_mixtures, outfits - typical_outfit)]
    joint_basis = np.r_[_mix(mixtures, joints - mean_joints), np.zeros((OUTFIT_SIZE, len(JOINTS), 3))]

    dressed = mean + typical_outfit
    corners, shares = surface_points(rig, dressed, mean_joints, rng)

    def at_points(joint_values: F32 | F64, vertex_values: F32) -> F32:
        on_skin = np.einsum("pc,pc...->p...", shares, vertex_values[corners])
        return np.concatenate([joint_values, on_skin]).astype(np.float32)

    dense_weights = np.zeros((len(mean), len(JOINTS)), np.float32)
    np.put_along_axis(dense_weights, rig.bones, rig.weights, axis=1)
    point_bones, point_weights = strongest_weights(at_points(np.eye(len(JOINTS)), dense_weights))
    np.savez_compressed(
        MODEL_PATH,
        **rig.arrays(),
        mean=mean,
        typical_outfit=typical_outfit,
        vertex_basis=_quantised(basis.reshape(len(basis), -1)),
        point_mean=at_points(mean_joints, dressed),
        point_basis=_quantised(at_points(joint_basis.transpose(1, 2, 0), basis.transpose(1, 2, 0))),
        point_normals=unit(at_points(np.zeros_like(mean_joints), rig.normals(dressed))),
        point_bones=point_bones,
        point_weights=point_weights,
        poses=np.array(
            [draw_pose(mean_joints, draw_stance(rng), rng, habits) for habits in range(_POSES)], np.float16
        ),
    )


def _mix(mixtures: F64, offsets: F32 | F64) -> F32:
    return np.tensordot(mixtures.astype(np.float32), offsets, 1).astype(np.float32)


def _quantised(basis: F32) -> np.ndarray:
    return np.ascontiguousarray(np.rint(basis / BASIS_STEP), np.int16)


def surface_points(rig: Rig, vertices: F32, joints: F64, rng: np.random.Generator) -> tuple[Ints, F64]:
    """Triangle corners and their shares: the keypoints, then points each farthest from those before."""
    areas = triangle_areas(vertices, rig.faces).astype(np.float64)
    outward = np.einsum(
        "ij,ij->i", rig.normals(vertices), unit(vertices - (joints[JOINT["head"]] - (0, 0.03, 0)))
    )
    areas[((rig.parts == JOINT["head"]) & (outward < 0.2))[rig.faces].any(axis=1)] = (
        0  # mouth and eye sockets
    )
    corners = rig.faces[rng.choice(len(areas), 20 * SKIN_POINTS, p=areas / areas.sum())]
    shares = rng.dirichlet(np.ones(3), len(corners))
    candidates = np.einsum("pc,pcx->xp", shares, vertices[corners])
    chosen, nearest = [], np.full(len(corners), np.inf)
    for _ in range(SKIN_POINTS):
        chosen.append(int(nearest.argmax()))
        nearest = np.minimum(nearest, ((candidates - candidates[:, chosen[-1:]]) ** 2).sum(axis=0))
    keypoints = np.array([[rig.landmarks[name]] * 3 for name in SURFACE_KEYPOINTS], np.int32)
    return np.r_[keypoints, corners[chosen]], np.r_[np.full(keypoints.shape, 1 / 3), shares[chosen]]


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    build()
