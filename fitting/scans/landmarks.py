"""Salient points as landmarks: named by where they lie on the fitted body, which also gives their side."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from capture.arrays import F64
from capture.scan import BodyScan
from capture.scans.rays import Floats
from fitting.body.model import load_model
from fitting.scans.heat import SCALES, Heat, Scale
from fitting.scans.labelling import Labels
from fitting.scans.landmark_start import TIPS
from fitting.scans.limbs import LIMBS
from fitting.scans.pairing import nearest_alike
from fitting.scans.regions import LABELS, ON_THE_MIDLINE, template_labels

type Side = Literal["left", "right"]
_PARTS = 1 + len(LIMBS)  # the rest of the body, then each limb
_CLEAR = 0.04  # metres by which one limb must be the nearest to be sure of a place
_OTHER_LIMB = 0.04  # metres charged for a counterpart on another


@dataclass(frozen=True)
class Landmark:
    """`side` is the person's own, and None for labels of the midline. `vertex` is the cleaned scan's.

    `heat_label` is what heat diffusion alone called the point. It is None for a head tip, finger or toe that
    diffusion missed, as it does where a hand touches the body, and that the fitted body supplied.
    """

    label: str
    side: Side | None
    scale: Scale
    position_m: tuple[float, float, float]
    heat_label: str | None
    vertex: int


def name_landmarks(scan: BodyScan, heat: Heat, heat_labels: Labels, fitted: F64) -> tuple[Landmark, ...]:
    """Coarse to fine. `fitted` are the model's posed vertices, in the scan's axes."""
    model, salient = load_model(), heat.salient
    limbs = np.select([np.isin(model.rig.parts, limb[1:]) for limb in LIMBS], range(1, _PARTS))
    on_model = _Skin(fitted, model.rig.normals((fitted - fitted[0]).astype(np.float32)), limbs)
    on_scan = _Skin(scan.vertices, scan.normals, _limbs_of(scan, heat, on_model))
    tips = [model.rig.landmarks[name] for name in TIPS]
    places, at_tips = (
        on_model.counterparts(on_scan, salient.vertices),
        on_scan.counterparts(on_model, np.array(tips)),
    )

    def landmark(vertex: int, place: int, scale: Scale, heat_label: str | None) -> Landmark:
        label = LABELS[template_labels()[place]]
        side: Side | None = (
            None if label in ON_THE_MIDLINE else "left" if model.mean[place, 0] > 0 else "right"
        )
        x, y, z = scan.vertices[vertex].tolist()
        return Landmark(label, side, scale, (x, y, z), heat_label, int(vertex))

    landmarks = []
    for index, scale in enumerate(SCALES):
        found = [
            landmark(salient.vertices[point], places[point], scale, LABELS[heat_labels[point]])
            for point in np.flatnonzero(salient.scales == index)
        ]
        present = {(each.label, each.side) for each in found}
        supplied = (landmark(vertex, tip, scale, None) for vertex, tip in zip(at_tips, tips, strict=True))
        found += [each for each in supplied if (each.label, each.side) not in present]
        landmarks += sorted(found, key=lambda each: (LABELS.index(each.label), each.side or ""))
    return tuple(landmarks)


@dataclass(frozen=True, eq=False)
class _Skin:
    """`limbs` counts forearms and lower legs from 1, and is 0 on the rest of the body."""

    points: Floats
    normals: Floats
    limbs: NDArray[np.intp]

    def counterparts(self, other: _Skin, chosen: NDArray[np.intp]) -> NDArray[np.intp]:
        """The nearest of these points to each of the other's, on the same limb if there is one nearby."""
        here, there = (
            np.column_stack([skin.points, _OTHER_LIMB * np.eye(_PARTS)[skin.limbs]]) for skin in (self, other)
        )
        return nearest_alike(here, self.normals, there[chosen], other.normals[chosen])


def _limbs_of(scan: BodyScan, heat: Heat, fitted: _Skin) -> NDArray[np.intp]:
    """Where two limbs touch, the nearer in space may be the wrong one, unlike the nearer along the skin."""
    trees = (KDTree(fitted.points[fitted.limbs == limb]) for limb in range(_PARTS))
    gaps = np.array([tree.query(scan.vertices, distance_upper_bound=2 * _CLEAR)[0] for tree in trees])
    nearest, next_nearest = np.sort(gaps, axis=0)[:2]
    clear = np.flatnonzero(next_nearest > nearest + _CLEAR)
    return np.asarray(gaps.argmin(axis=0)[heat.geodesics.nearest_of(clear)])
