"""The landmark paper's labels, marked out on the template by geometric rules."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from fitting.body.model import load_model
from fitting.skeleton import FOREARM, JOINT, UPPER_ARM, joints_named

LABELS = (
    "head tip", "ear", "nose", "chin", "scapular region", "shoulder", "pectoral", "abdomen", "pubic",
    "crotch", "gluteal", "trochanterion", "femoral region", "knee", "crural", "heel", "toe", "arm", "elbow",
    "forearm", "finger", "vertebral", "other",
)  # fmt: skip
ON_THE_MIDLINE = ("head tip", "nose", "chin", "abdomen", "pubic", "crotch", "vertebral", "other")


@cache
def template_labels() -> NDArray[np.intp]:
    """An index into LABELS for each vertex of the body model. Later rules paint over earlier ones."""
    model = load_model()
    points = np.column_stack([np.abs(model.mean[:, 0]), model.mean[:, 1:]])  # both sides as the left
    x, y, z = points.T
    at = {name: points[vertex] for name, vertex in model.rig.landmarks.items()}
    at |= {name.removeprefix("left_"): model.mean_joints[joint] for name, joint in JOINT.items()}

    def part(*names: str) -> NDArray[np.bool_]:
        return np.isin(model.rig.parts, joints_named(*names))

    def within(distance: float, place: NDArray[np.floating]) -> NDArray[np.bool_]:
        return np.asarray(np.linalg.norm(points - place, axis=1) < distance)

    head, arm, leg = part("head"), part("shoulder", "elbow", "wrist"), part("hip", "knee", "ankle")
    trunk = ~(head | arm | part("neck")) & (y < at["crotch"][1] + 0.02)
    front, ribs = z < at["pelvis"][2], y < (at["navel"][1] + points[model.rig.landmarks["chest"], 1]) / 2
    below_waist = y > at["navel"][1] + 0.02
    past_shoulder, past_elbow = (points - at["shoulder"]) @ UPPER_ARM, (points - at["elbow"]) @ UPPER_ARM
    ear = points[np.where(head & (np.abs(y - at["nose"][1] + 0.01) < 0.03), x, 0).argmax()]
    rules = [
        ("abdomen", trunk),
        ("pectoral", trunk & ribs & front),
        ("scapular region", trunk & ribs & ~front),
        ("vertebral", trunk & ~front & (x < np.where(ribs, 0.04, 0.08))),
        ("femoral region", leg | (trunk & (y > at["hip"][1] - 0.02))),
        ("gluteal", trunk & below_waist & (z > at["hip"][2] + 0.04)),
        ("trochanterion", trunk & below_waist & (x > 0.13) & (np.abs(z - at["hip"][2]) < 0.06)),
        ("pubic", trunk & front & (y > at["crotch"][1] - 0.1) & (x < 0.05)),
        ("crotch", within(0.04, at["crotch"])),
        ("knee", leg & (y > at["knee"][1] - 0.08)),
        ("crural", leg & (y > at["knee"][1] + 0.07)),
        ("heel", leg & (y > at["ankle"][1] - 0.02)),
        ("toe", leg & (y > at["ankle"][1] - 0.02) & (z < at["ankle"][2] - 0.05)),
        ("arm", arm),
        ("shoulder", (arm & (past_shoulder < 0.1)) | (trunk & within(0.09, at["left_acromion"]))),
        ("elbow", arm & (past_elbow > -0.06)),
        ("forearm", arm & (past_elbow > -0.06) & ((points - at["elbow"]) @ FOREARM > 0.06)),
        ("finger", part("wrist")),
        ("head tip", head & (y < at["nose"][1] - 0.045)),
        ("ear", head & within(0.035, ear)),
        ("chin", head & (y > at["nose"][1] + 0.03) & (z < at["nose"][2] + 0.07)),
        ("nose", head & within(0.035, at["nose"])),
    ]
    labels = np.full(len(points), LABELS.index("other"))
    for label, region in rules:
        labels[region] = LABELS.index(label)
    return labels
