"""What the first-guess network takes and gives. Training and inference both follow this."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fitting.skeleton import JOINTS, SIDES, other_side
from fitting.view import View

NETWORK_PATH = Path(__file__).parents[1] / "assets" / "first_guess.onnx"
SURFACE_KEYPOINTS = ("crown", "nose", "navel", "left_fingertip", "right_fingertip", "left_toe", "right_toe")
KEYPOINTS = JOINTS + SURFACE_KEYPOINTS
_LIMB_REGIONS = {
    "shoulder": "arm",
    "elbow": "forearm",
    "wrist": "forearm",
    "hip": "thigh",
    "knee": "shin",
    "ankle": "shin",
}
REGIONS = (
    "trunk",
    "head",
    *(f"{side}_{region}" for side in SIDES for region in ("arm", "forearm", "thigh", "shin")),
)
OTHER_SIDE_KEYPOINTS = [KEYPOINTS.index(other_side(name)) for name in KEYPOINTS]
OTHER_SIDE_REGIONS = [REGIONS.index(other_side(name)) for name in REGIONS]
_DEPTH_STEP = 0.007


def _region_of(joint: str) -> str:
    side, _, name = joint.rpartition("_")
    if name in _LIMB_REGIONS:
        return f"{side}_{_LIMB_REGIONS[name]}"
    return "head" if name in ("neck", "head") else "trunk"


JOINT_REGIONS = np.array([REGIONS.index(_region_of(joint)) for joint in JOINTS], dtype=np.int32)


def encode(view: View) -> NDArray[np.uint8]:
    """The network's input: 0 where empty, else 128 plus the horizontal distance behind the body's centre."""
    behind = view.points @ view.level_forward.astype(np.float32) - view.distance * view.level_forward[2]
    return np.asarray(np.clip(behind / _DEPTH_STEP + 128.5, 1, 255) * view.filled, np.uint8)
