"""Tape and caliper measurements of a body in ANSUR II's standing and seated postures."""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from capture.arrays import F32, F64
from fitting.body.rig import Body, Rig
from fitting.skeleton import JOINT, SITTING, STANDING, joints_named

_TORSO = joints_named("pelvis", "waist", "chest", "collar", "hip")
_DOWN = np.array([0.0, 1.0, 0.0])
_THIGH_BELOW_CROTCH = 0.03
_SEAT_REACH = 0.06  # how far in front of the hip joint the seat still bears weight


def measure_body(body: Body) -> dict[str, float]:
    """22 measurements in metres."""
    vertices, joints = body.posed(STANDING)
    at = {name: vertices[index] for name, index in body.rig.landmarks.items()}
    floor = vertices[:, 1].max()

    def section(parts: list[int], level: F32 | F64, axis: F64 = _DOWN) -> F32:
        return _section(body, vertices, parts, level, axis)

    neck, head = joints[JOINT["neck"]], joints[JOINT["head"]]
    elbow, wrist = joints[JOINT["left_elbow"]], joints[JOINT["left_wrist"]]
    chest, waist, hips = (section(_TORSO, at[name]) for name in ("chest", "navel", "buttock"))
    shoulders = vertices[np.isin(body.rig.parts, joints_named("shoulder"))]
    deltoids = shoulders[shoulders[:, 1] < at["left_acromion"][1] + 0.1]
    foot = vertices[body.rig.parts == JOINT["left_ankle"]]
    measurements = {
        "stature": floor - vertices[:, 1].min(),
        "cervicale_height": floor - at["cervicale"][1],
        "acromial_height": floor - at["left_acromion"][1],
        "waist_height": floor - at["navel"][1],
        "crotch_height": floor - at["crotch"][1],
        "knee_height": floor - at["left_kneecap"][1],
        "shoulder_breadth": np.ptp(deltoids[:, 0]),
        "waist_breadth": np.ptp(waist[:, 0]),
        "hip_breadth": np.ptp(hips[:, 0]),
        "chest_depth": np.ptp(chest[:, 1]),
        "head_circumference": _girth(section([JOINT["head"]], at["forehead"])),
        "neck_circumference": _girth(section(joints_named("neck", "head"), (neck + head) / 2, neck - head)),
        "chest_circumference": _girth(chest),
        "waist_circumference": _girth(waist),
        "hip_circumference": _girth(hips),
        "thigh_circumference": _girth(
            section([JOINT["left_hip"]], at["crotch"] + _THIGH_BELOW_CROTCH * _DOWN)
        ),
        "calf_circumference": _girth(section([JOINT["left_knee"]], at["left_calf"])),
        "upper_arm_length": np.linalg.norm(at["left_acromion"] - at["left_radiale"]),
        "forearm_length": np.linalg.norm(elbow - wrist),
        "foot_length": np.ptp(foot[:, 2]),
    }
    return {name: float(value) for name, value in measurements.items()} | _seated(body, at["buttock"])


def _seated(body: Body, standing_buttock: F32) -> dict[str, float]:
    """Skinning flattens a bent hip, which flesh does not, so the buttock keeps its standing place."""
    vertices, joints = body.posed(SITTING)
    lap = vertices[np.isin(body.rig.parts, joints_named("pelvis", "hip", "knee"))]
    seat = lap[lap[:, 2] > joints[JOINT["left_hip"], 2] - _SEAT_REACH]
    return {
        "sitting_height": float(seat[:, 1].max() - vertices[:, 1].min()),
        "buttock_knee_length": float(standing_buttock[2] - lap[:, 2].min()),
    }


def _section(body: Body, vertices: F32, parts: list[int], level: F32 | F64, axis: F64) -> F32:
    """Where a plane through `level`, square to `axis`, cuts those parts: (n, 2), across and fore-aft."""
    axis = axis / np.linalg.norm(axis)
    along = (vertices - level.astype(np.float32)) @ axis.astype(np.float32)
    edges, below = _edges_of(body.rig, *parts), along > 0
    a, b = edges[:, below[edges[0]] != below[edges[1]]]
    cuts = vertices[a] + (along[a] / (along[a] - along[b]))[:, None] * (vertices[b] - vertices[a])
    return np.stack([cuts[:, 0], cuts @ np.cross((1, 0, 0), axis)], axis=1).astype(np.float32)


@lru_cache(maxsize=16)
def _edges_of(rig: Rig, *parts: int) -> NDArray[np.intp]:
    """Those with an end in one of the parts, as (2, edges)."""
    return np.ascontiguousarray(rig.edges[np.isin(rig.parts[rig.edges], parts).any(axis=1)].T, np.intp)


def _girth(section: F32) -> float:
    """A tape bridges hollows, so it follows the convex hull."""
    return cv2.arcLength(cv2.convexHull(section), closed=True)
