"""A volunteer's personal model, which turns beside them and fills in as more of them is seen."""

import time

import numpy as np
import viser
from viser.transforms import SO3

from bodyprint.viewer.graphics.palette import LINE, OF_STATE
from bodyprint.viewer.scene3d.nodes import add_points
from fitting.body.kinematics import pose_joints, skin
from fitting.body.model import load_model
from fitting.first_guess.format import KEYPOINTS
from fitting.skeleton import POSITION, STANDING
from matching.evidence import Evidence

_TURN_RADIANS_A_S = 1.2
_SCALE, _BESIDE_M = 0.7, 0.75


class ModelView:
    def __init__(self, server: viser.ViserServer) -> None:
        self._points = add_points(server.scene, "/model", np.zeros((1, 3), np.float32), LINE, 0.016)
        self._points.visible = False

    def draw(self, evidence: Evidence | None, is_enrolling: bool) -> None:
        """Without `evidence`, it only turns."""
        self._points.visible = is_enrolling and (
            self._points.visible or bool(evidence and evidence.usable_frames)
        )
        if self._points.visible:
            self._points.wxyz = SO3.from_z_radians(_TURN_RADIANS_A_S * time.monotonic()).wxyz
        if evidence and evidence.views:
            across, _, ahead = evidence.views[0].pose[POSITION]
            self._points.position = (across + _BESIDE_M, ahead, 0.35)
            own, surface, skin_points = (
                evidence.personal_model(),
                load_model().surface,
                slice(len(KEYPOINTS), None),
            )
            rest = surface.mean + surface.basis @ own.coefficients
            rest[skin_points] += surface.normals[skin_points] * own.heights[:, None]
            transforms = pose_joints(STANDING, rest[: len(load_model().mean_joints)].astype(np.float64))[0]
            x, y, z = skin(rest, surface.bones, surface.weights, transforms, 1.0)[skin_points].T
            self._points.points = _SCALE * np.column_stack([x, z, y.max() - y])
            self._points.colors = np.where(own.seen[:, None] > 0.3, OF_STATE["named"], LINE).astype(np.uint8)
