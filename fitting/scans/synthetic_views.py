"""A scanned person as a depth camera would see them, standing at ease.

A depth fit is not the true shape: it leans on its priors wherever it cannot see. Recognition compares depth
fits, so a scan joins in by way of views that are fitted just the same.
"""

from dataclasses import replace

import numpy as np

from capture.scans.rays import Solid
from fitting.body.model import OUTFIT_SIZE, load_model
from fitting.fit import BodyFit
from fitting.fitter import Fitter
from fitting.scans.fit import ScanFit
from fitting.skeleton import STANDING, pose_from_degrees

_AT_EASE = STANDING + pose_from_degrees(
    shoulder_raise=8, shoulder_inward=8, elbow_flex=6, hip_raise=2, hip_inward=-6
)
_TURNS = np.radians([-20, -7, 7, 20, 70, 135, 180, -135, -70])
_DISTANCE, _SENSOR_HEIGHT = 2.4, 1.1


def synthetic_views(fit: ScanFit, fitter: Fitter, dressed: bool = False) -> list[BodyFit]:
    """With `dressed`, a bare body is given a typical outfit."""
    model, outfit = load_model(), np.zeros(OUTFIT_SIZE) if dressed and fit.outfit is None else fit.outfit
    vertices = model.posed_vertices(_AT_EASE, fit.shape, outfit)
    solid, level = Solid(vertices, model.faces), np.array([0, vertices[:, 1].max() - _SENSOR_HEIGHT, 0])
    views = []
    for turn in _TURNS:
        axes = np.array([[np.cos(turn), 0, -np.sin(turn)], [0, 1, 0], [np.sin(turn), 0, np.cos(turn)]])
        if view := fitter.fit(solid.depth_view(level - _DISTANCE * axes[2], axes, _SENSOR_HEIGHT)):
            views.append(replace(view, hint=fit.hint or view.hint))
    return views
