"""A flat hand fits nearly as well with its palm the wrong way, so each is tried at several twists."""

import numpy as np
from scipy.spatial import KDTree

from capture.arrays import F64
from fitting.scans.correctives import HAND_OPENINGS, PoseCorrectives
from fitting.scans.pairing import Readings, ScanPairing
from fitting.skeleton import JOINT, POSE_INDEX, POSE_SIZE, SIDES
from fitting.solver.gauss_newton import COEFFICIENT_PART, Solver, Stage

_TWISTS = np.radians([-60, 10, 80])
_SIGMA = 0.005  # or the few readings on a hand would not outweigh the prior on its pose
_STAGES = (Stage(3000, 1, 0.025),) * 5
_REACH, _FAR = 0.22, 0.03  # metres from the wrist, and from the other surface
_ANGLES = {
    side: [POSE_INDEX[f"{side}_wrist_{motion}"] for motion in ("twist", "flex", "tilt")] for side in SIDES
}


def with_best_hands(solver: Solver, correctives: PoseCorrectives, readings: Readings, unknowns: F64) -> F64:
    tried = []
    for twist in _TWISTS:
        start = unknowns.copy()
        start[COEFFICIENT_PART][HAND_OPENINGS] = 0.7
        for angles in _ANGLES.values():
            start[angles] = twist, 0, 0
        tried.append(solver.solve(start, ScanPairing(readings, sigma=_SIGMA), _STAGES).unknowns)
    misses = np.array([_misses(correctives, readings, each) for each in tried])
    # A palm is seldom turned far outwards, so that has to fit clearly better.
    twists = np.array(tried)[:, [angles[0] for angles in _ANGLES.values()]]
    misses *= 1 + np.square(twists.clip(max=0) / (np.pi / 2))
    best: F64 = np.mean(tried, axis=0)
    for side, choice in zip(SIDES, misses.argmin(axis=0), strict=True):
        arm = [
            index
            for name, index in POSE_INDEX.items()
            if name.startswith((f"{side}_shoulder", f"{side}_elbow"))
        ]
        best[arm + _ANGLES[side]] = tried[choice][arm + _ANGLES[side]]
    return best


def _misses(correctives: PoseCorrectives, readings: Readings, unknowns: F64) -> list[float]:
    """For each hand, how far the scan is from the model, and the model from the scan."""
    body = correctives.body(unknowns[COEFFICIENT_PART])
    vertices, joints = body.posed(unknowns[:POSE_SIZE])
    model, misses = KDTree(vertices, balanced_tree=False), []
    for wrist in (JOINT[f"{side}_wrist"] for side in SIDES):
        near = readings.points[readings.tree.query_ball_point(joints[wrist], _REACH)]
        there, back = model.query(near)[0], readings.tree.query(vertices[body.rig.parts == wrist])[0]
        misses.append(
            sum(float(np.square(gaps.clip(max=_FAR)).sum()) / max(len(gaps), 1) for gaps in (there, back))
        )
    return misses
