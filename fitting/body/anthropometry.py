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
SEATED = ("sitting_height", "buttock_knee_length")


def measure_body(body: Body) -> dict[str, float]:
    """22 measurements in metres."""
    return {
        name: float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())
        for name, path in tape_paths(body).items()
    }


def tape_paths(body: Body) -> dict[str, F64]:
    """Where each measurement is taken: (n, 3) points on the body STANDING, or SITTING if it is SEATED."""
    vertices, joints = body.posed(STANDING)
    at = {name: vertices[index] for name, index in body.rig.landmarks.items()}
    floor = vertices[:, 1].max()

    def section(parts: list[int], level: F32 | F64, axis: F64 = _DOWN) -> F64:
        return _section(body, vertices, parts, level, axis)

    neck, head = joints[JOINT["neck"]], joints[JOINT["head"]]
    chest, waist, hips = (section(_TORSO, at[name]) for name in ("chest", "navel", "buttock"))
    shoulders = vertices[np.isin(body.rig.parts, joints_named("shoulder"))]
    heights = {
        "stature": vertices[vertices[:, 1].argmin()],
        "cervicale_height": at["cervicale"],
        "acromial_height": at["left_acromion"],
        "waist_height": at["navel"],
        "crotch_height": at["crotch"],
        "knee_height": at["left_kneecap"],
    }
    paths = {name: _along(place, 1, floor) for name, place in heights.items()} | {
        "shoulder_breadth": _span(shoulders[shoulders[:, 1] < at["left_acromion"][1] + 0.1], 0),
        "waist_breadth": _span(waist, 0),
        "hip_breadth": _span(hips, 0),
        "chest_depth": _span(chest, 2),
        "head_circumference": section([JOINT["head"]], at["forehead"]),
        "neck_circumference": section(joints_named("neck", "head"), (neck + head) / 2, neck - head),
        "chest_circumference": chest,
        "waist_circumference": waist,
        "hip_circumference": hips,
        "thigh_circumference": section([JOINT["left_hip"]], at["crotch"] + _THIGH_BELOW_CROTCH * _DOWN),
        "calf_circumference": section([JOINT["left_knee"]], at["left_calf"]),
        "upper_arm_length": np.array([at["left_acromion"], at["left_radiale"]], np.float64),
        "forearm_length": joints[[JOINT["left_elbow"], JOINT["left_wrist"]]],
        "foot_length": _span(vertices[body.rig.parts == JOINT["left_ankle"]], 2),
    }
    return paths | _seated(body, at["buttock"])


def _seated(body: Body, standing_buttock: F32) -> dict[str, F64]:
    """Skinning flattens a bent hip, which flesh does not, so the buttock keeps its standing place."""
    vertices, joints = body.posed(SITTING)
    lap = vertices[np.isin(body.rig.parts, joints_named("pelvis", "hip", "knee"))]
    seat = lap[lap[:, 2] > joints[JOINT["left_hip"], 2] - _SEAT_REACH]
    return {
        "sitting_height": _along(vertices[vertices[:, 1].argmin()], 1, seat[:, 1].max()),
        "buttock_knee_length": _along(lap[lap[:, 2].argmin()], 2, standing_buttock[2]),
    }


def _along(start: F32 | F64, axis: int, end: float | np.floating) -> F64:
    path = np.array([start, start], np.float64)
    path[1, axis] = end
    return path


def _span(points: F32 | F64, axis: int) -> F64:
    return _along(points[points[:, axis].argmin()], axis, points[:, axis].max())


def _section(body: Body, vertices: F32, parts: list[int], level: F32 | F64, axis: F64) -> F64:
    """A tape round those parts, in the plane through `level` square to `axis`. It bridges hollows."""
    axis = axis / np.linalg.norm(axis)
    along = (vertices - level.astype(np.float32)) @ axis.astype(np.float32)
    edges, below = _edges_of(body.rig, *parts), along > 0
    a, b = edges[:, below[edges[0]] != below[edges[1]]]
    cuts = vertices[a] + (along[a] / (along[a] - along[b]))[:, None] * (vertices[b] - vertices[a])
    flat = np.stack([cuts[:, 0], cuts @ np.cross((1, 0, 0), axis)], axis=1).astype(np.float32)
    hull = cv2.convexHull(flat, returnPoints=False).ravel()
    return np.asarray(cuts[np.r_[hull, hull[0]]], np.float64)


@lru_cache(maxsize=16)
def _edges_of(rig: Rig, *parts: int) -> NDArray[np.intp]:
    """Those with an end in one of the parts, as (2, edges)."""
    return np.ascontiguousarray(rig.edges[np.isin(rig.parts[rig.edges], parts).any(axis=1)].T, np.intp)
