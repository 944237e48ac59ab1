"""How flesh and cloth move in ways that skinning does not, so that no fit of a simulated person is exact."""

import numpy as np
from scipy.spatial.distance import cdist

from capture.arrays import F64
from fitting.body.rig import Body
from fitting.skeleton import ANGLE_JOINTS, JOINTS, POSTURE, STANDING
from training.simulator.outfits import Outfit

_BULGE = 0.014  # metres for each radian that a joint is bent
_BULGE_REACH = 0.11
_SWAY = 0.15  # of the cloth's slack, standing still
_SWAY_PER_RADIAN = 0.3
_SWAY_WAVES = 8


class Flesh:
    """One visit's dressed body. Bulges are the person's own, and the cloth's sway is the moment's."""

    def __init__(self, outfit: Outfit, rng: np.random.Generator) -> None:
        self._dressed, self._outfit = outfit.worn(rng), outfit
        body = outfit.person.body
        gaps = cdist(body.vertices, body.joints, "sqeuclidean").astype(np.float32)
        self._nearness = np.exp(-gaps / np.float32(2 * _BULGE_REACH**2))
        self._bulges = np.random.default_rng([outfit.person.habits, 1]).normal(
            0, _BULGE, (len(STANDING[POSTURE]), 4)
        )
        waves = (body.vertices @ rng.normal(0, 6, (3, _SWAY_WAVES)) + rng.uniform(0, 7, _SWAY_WAVES)).astype(
            np.float32
        )
        self._waves = np.sin(waves) * np.minimum(outfit.slack, 0.03)[:, None] / (_SWAY_WAVES / 2) ** 0.5
        self._rates, self._phases = rng.uniform(1, 5, _SWAY_WAVES), rng.uniform(0, 7, _SWAY_WAVES)

    def at(self, pose: F64, time_s: float) -> Body:
        bends, bulges = (pose - STANDING)[POSTURE], np.zeros((len(JOINTS), 4), np.float32)
        np.add.at(bulges, ANGLE_JOINTS[-len(bends) :], self._bulges * np.tanh(bends)[:, None])
        shift = self._nearness @ bulges  # sideways in three axes, then outward
        sway = (_SWAY + _SWAY_PER_RADIAN * min(float(np.linalg.norm(bends)), 2.5)) * np.sin(
            self._rates * time_s + self._phases
        )
        outward = shift[:, 3] / 2 + self._waves @ sway.astype(np.float32)
        vertices = self._dressed.vertices.copy()
        moves = self._outfit.spread(shift[:, :3] + outward[:, None] * self._outfit.normals)
        vertices[: len(moves)] += moves
        return Body(self._dressed.rig, vertices, self._dressed.joints)
