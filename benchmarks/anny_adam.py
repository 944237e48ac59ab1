"""The usual way to fit a body: Anny's own PyTorch layer under Adam, on the solver's pairing and priors."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from capture.arrays import F64
from fitting.body.model import load_model
from fitting.first_guess.format import JOINT_REGIONS, KEYPOINTS
from fitting.skeleton import ANGLE_AXES, ANGLE_JOINTS, HIGHEST, JOINTS, LOWEST, POSE_SIZE, POSITION
from fitting.solver import terms
from fitting.solver.gauss_newton import JOINT_LIMIT_SIGMA, Problem, Solver, Stage
from fitting.solver.jacobian import SWELLING
from fitting.view import COLUMNS, ROWS
from training.anny_source import TO_CAMERA_AXES
from training.body_model import surface_points
from training.population import SEXES, anny_source, parameter_prior

_UNMOVED = np.tile(np.eye(3, 4), (len(JOINTS), 1, 1))
_SHAPE_PACE = 10.0  # a shape score may step this much further than an angle


def _tensor(values: Any) -> Any:
    return torch.as_tensor(np.asarray(values), dtype=torch.float32)


class AnnyUnderAdam:
    def __init__(self, solver: Solver) -> None:
        self._source, model = anny_source(), load_model()
        centres, spreads = np.moveaxis(np.array([parameter_prior(sex) for sex in SEXES]), 1, 0)
        self._centre = _tensor(centres.mean(axis=0))
        self._spread = _tensor(np.hypot(spreads.mean(axis=0), centres.std(axis=0)))
        self._prior = _tensor(solver.prior[: SWELLING + 1, : SWELLING + 1])
        self._prior_mean = _tensor(solver.prior_mean[: SWELLING + 1])
        self._axes = _tensor(np.eye(len(JOINTS))[ANGLE_JOINTS][:, :, None] * ANGLE_AXES[:, None])
        corners, self._shares = surface_points(
            model.rig, model.mean, model.mean_joints, np.random.default_rng(0)
        )
        self._corners = torch.as_tensor(np.flatnonzero(self._source.kept)[corners])
        bones = np.r_[model.surface.bones[: len(JOINTS)], model.rig.bones[corners[:, 0]]]
        self._surface = replace(
            model.surface,
            normals=model.surface.normals.copy(),
            bones=bones,
            regions=JOINT_REGIONS[bones[:, 0]],
        )
        self._found = terms.Terms.with_room(2 * len(model.surface.mean) + ROWS * COLUMNS)
        heads = self._layer(None, torch.zeros(len(self._centre)))["rest_bone_heads"][0].numpy()
        self._rest = _tensor(self._source.rest_transforms(heads @ TO_CAMERA_AXES.T)[:, :3, :3])
        self._parents = torch.as_tensor(np.maximum(self._source.anny.bone_parents, 0))

    def residuals(self, pose: F64, problem: Problem, stages: Iterator[Stage], rate: float) -> Iterator[float]:
        """The mean distance from the readings to the body, before each step."""
        unknowns = _tensor(np.r_[pose, 0]).requires_grad_()
        scores = torch.zeros(len(self._centre), requires_grad=True)
        groups = [{"params": [unknowns]}, {"params": [scores], "lr": _SHAPE_PACE * rate}]
        optimiser = torch.optim.Adam(groups, rate)
        for stage in stages:
            loss, residual = self._loss(unknowns, scores, problem, stage)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            yield residual

    def _layer(self, bones: Any, scores: Any) -> Any:
        phenotypes, changes = (self._centre + self._spread * scores)[None].tensor_split(
            [len(self._source.phenotypes)], dim=1
        )
        changes = changes @ torch.from_numpy(self._source.tying)
        return self._source.anny(bones, phenotypes, changes, pose_parameterization="local-ref")

    def _points(self, pose: Any, scores: Any) -> tuple[Any, Any]:
        import roma  # type: ignore[import-not-found]  # comes with Anny

        turns = roma.rotvec_to_rotmat(torch.einsum("a,ajx->jx", pose[3:], self._axes))
        local = torch.eye(3).repeat(len(self._rest), 1, 1)
        local[self._source.joint_bones[1:]] = turns[1:]
        to_camera, bones = _tensor(TO_CAMERA_AXES), torch.eye(4).repeat(1, len(local), 1, 1)
        bones[0, :, :3, :3] = to_camera.T @ self._rest[self._parents].mT @ local @ self._rest @ to_camera
        posed = self._layer(bones, scores)
        joints, corners = (
            posed["bone_poses"][0, self._source.joint_bones, :3, 3],
            posed["vertices"][0, self._corners],
        )
        points = torch.cat([joints, torch.einsum("pc,pcx->px", _tensor(self._shares), corners)]) - joints[0]
        normals = torch.linalg.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]).detach()
        normals = torch.cat([0 * joints.detach(), torch.nn.functional.normalize(normals)])
        rotation = turns[0] @ to_camera
        return points @ rotation.T + pose[POSITION], normals @ rotation.detach().T

    def _loss(self, unknowns: Any, scores: Any, problem: Problem, stage: Stage) -> tuple[Any, float]:
        pose, swelling = unknowns[:POSE_SIZE], unknowns[SWELLING]
        points, normals = self._points(pose, scores)
        surface, used = self._surface, len(KEYPOINTS) + stage.skin_points
        surface.normals[:] = normals.numpy()
        count, (_, residual, *_) = problem.pair(
            self._found, surface, points[:used].detach().numpy(), _UNMOVED, swelling.item(), stage
        )
        index, directions, residuals, weights, on_outline = (
            torch.from_numpy(each[:count]) for each in self._found
        )
        # Zero in value, these carry the gradient.
        moves, swell = (points - points.detach())[index.long()], swelling - swelling.detach()
        misses = residuals + (directions * moves).sum(dim=1) + on_outline * swell
        excess, unusual = pose - pose.clamp(_tensor(LOWEST), _tensor(HIGHEST)), unknowns - self._prior_mean
        priors = unusual @ self._prior @ unusual + scores @ scores + excess @ excess / JOINT_LIMIT_SIGMA**2
        return weights @ misses.square() + priors, residual
