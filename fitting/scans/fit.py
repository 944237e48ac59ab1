"""One scan, landmarked and fitted: what fitting hands on for a scan."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from capture.arrays import F64, Ints
from capture.errors import InputError
from capture.scan import BodyScan
from capture.scans.rays import Solid
from fitting.body.model import load_model
from fitting.scans.heat import Heat, diffuse
from fitting.scans.labelling import nearest_labels, propagated, shipped_examples
from fitting.scans.landmarks import Landmark, name_landmarks
from fitting.scans.regions import LABELS
from fitting.scans.search import NO_BODY, oddness, solve
from fitting.scans.template import SKIN, surface_vertices
from fitting.skeleton import joints_named
from fitting.solver.gauss_newton import Solution

POOR_FIT = "the body model does not fit this scan well: scan one whole person, with limbs clear of the body"
INCOMPLETE = "part of the body is missing from this scan: scan the whole person, from all sides"
_UNSEEN = 0.05  # metres from anything that the scanner saw
_MOST_UNSEEN_OF_A_PART = 0.5
_LOOSE, _MOST_LOOSE = 0.025, {"elbow": 0.3, "ankle": 0.12}
_MOST_LOPSIDED = 0.08  # the normals of a surface that was seen from all sides cancel
_HALF_QUALITY_AT = 0.1  # of the scan unexplained, plus of the model outside it
_HALF_QUALITY_ODDNESS = 3.0  # real people have about 1
_LEAST_QUALITY, _NOT_A_BODY = 0.5, 0.001


@dataclass(frozen=True, eq=False)
class ScanFit:
    """`pose` and the posed model's `vertices` are in the scan's axes. `outfit` is None for a bare body.

    `quality` runs from 0 to 1. `hint` says why the fit cannot be trusted, and is None when it can.
    """

    scan: BodyScan
    heat: Heat
    landmarks: tuple[Landmark, ...]
    pose: F64
    shape: F64
    outfit: F64 | None
    vertices: F64
    quality: float
    hint: str | None

    @cached_property
    def residual_mm(self) -> float:
        """The mean distance from what the scanner saw to the model's surface."""
        distances = Solid(*self.mesh()).distances(self.scan.vertices)
        return 1000 * float(np.average(distances, weights=self.scan.areas * self.scan.seen))

    def mesh(self) -> tuple[F64, Ints]:
        """The fitted model's vertices and triangles."""
        return self.vertices, load_model().faces

    def geodesic_distances(self) -> F64:
        """Between every two landmarks, along the scan's surface, in metres."""
        return self.heat.geodesics.between(np.array([landmark.vertex for landmark in self.landmarks]))


def fit_scan(scan: BodyScan) -> ScanFit:
    """Raises InputError if the scan is not of a person."""
    heat = diffuse(scan)
    heat_labels = propagated(heat.salient, nearest_labels(heat.salient, shipped_examples()))
    solved = solve(scan, heat, [LABELS[label] for label in heat_labels])
    quality = _quality(solved.solution)
    if quality < _NOT_A_BODY:
        raise InputError(NO_BODY)
    landmarks = name_landmarks(scan, heat, heat_labels, solved.vertices)
    hint = (
        POOR_FIT if quality < _LEAST_QUALITY else INCOMPLETE if _incomplete(scan, solved.vertices) else None
    )
    return ScanFit(
        scan, heat, landmarks, solved.pose, solved.shape, solved.outfit, solved.vertices, quality, hint
    )


def _quality(solution: Solution) -> float:
    """The model can be blown up into nearly anything, so an unheard-of shape counts against it too."""
    misses = (1 - solution.explained + solution.free_space_violation) / _HALF_QUALITY_AT
    return float(0.5 ** (misses**2 + (oddness(solution) / _HALF_QUALITY_ODDNESS) ** 4))


def _incomplete(scan: BodyScan, fitted: F64) -> bool:
    """The model would make up what is missing, and it would be measured. Only hands may be out of sight."""
    spread = surface_vertices()[SKIN]
    gaps = KDTree(scan.vertices[scan.seen]).query(fitted[spread], distance_upper_bound=_UNSEEN)[0]
    parts, is_sole = load_model().rig.parts[spread], load_model().surface.normals[SKIN, 1] > 0.7

    def share(is_far: NDArray[np.bool_]) -> F64:
        return np.asarray(np.bincount(parts, is_far & ~is_sole) / np.bincount(parts, ~is_sole).clip(1))

    # The fit hides what is missing: it tucks an arm into the trunk, and shrinks to put its feet at a cut.
    has_loose_limb = any(
        share(gaps > _LOOSE)[joints_named(name)].max() > most for name, most in _MOST_LOOSE.items()
    )
    shares = np.delete(share(np.isinf(gaps)), joints_named("wrist"))
    lopsidedness = np.linalg.norm(np.average(scan.normals, 0, scan.areas * scan.seen))
    return has_loose_limb or bool(shares.max() > _MOST_UNSEEN_OF_A_PART or lopsidedness > _MOST_LOPSIDED)
