"""Ways to cheat a gesture check with a perfect copy of somebody's body."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from fitting.skeleton import JOINT, joints_named
from training.simulator.gestures import Actor
from training.simulator.props import Mesh

_TILT = 0.3  # radians


def cut_out(actor: Actor, time_s: float) -> Mesh:
    """The actor's outline in card, jointed so well that it follows their every move."""
    now = actor.moment(time_s)
    mesh = actor.figure(now, time_s).mesh
    vertices = mesh.vertices.copy()
    vertices[:, 2] = now.z + 0.01 * (vertices[:, 2] - now.z)
    return replace(mesh, vertices=vertices)


def mannequin(actor: Actor, rocked_s: float = 0.0) -> Mesh:
    """The actor frozen at ease. It can be rocked on its feet, in the hope of passing for a lean."""
    now = actor.motion.at(0)
    tilt = _TILT * np.clip(2 * np.sin(rocked_s), -1, 1)
    foot, rocking = np.array([now.x, 0, now.z]), Rotation.from_rotvec([0, 0, tilt]).as_matrix()
    return actor.figure(now, 0).mesh.moved(rocking, foot - rocking @ foot)


def lent_arms(lender: Actor, owner: Actor, time_s: float) -> Mesh:
    """The arms of somebody who hides perfectly behind `owner`, shoulder behind shoulder."""
    figure, front = lender.figure(lender.moment(time_s), time_s), owner.figure(owner.motion.at(0), 0)
    shift = front.joints[JOINT["neck"]] - figure.joints[JOINT["neck"]] + (0, 0, 0.15)
    on_arm = np.isin(figure.mesh.labels, joints_named("shoulder", "elbow", "wrist"))
    arms = replace(figure.mesh, faces=figure.mesh.faces[on_arm[figure.mesh.faces].all(axis=1)])
    return arms.moved(np.eye(3), shift)
