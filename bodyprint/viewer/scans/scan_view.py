"""A scan or a cloud to be looked at, with whatever was found on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

from capture.arrays import F64
from fitting.body.model import load_model
from fitting.body.upright import upright_axes

if TYPE_CHECKING:
    from bodyprint.core.description import BodyDescription
    from fitting.scans.fit import ScanFit

type Floats = NDArray[np.floating[Any]]

_VERTEX_SPACING_M = 0.015


class Mark(NamedTuple):
    label: str
    scale: str
    position: ArrayLike
    normal: ArrayLike


@dataclass(frozen=True)
class FailedSource:
    title: str
    reason: str


@dataclass(frozen=True, eq=False)
class ScanView:
    """Positions are in metres, in the source's own axes.

    `fitted` holds the body model's vertices, and `axes` its `upright_axes`. `heat` has, for each scale, a
    value for each of `vertices`. With a `shape`, it can be measured.
    """

    title: str
    vertices: Floats
    fitted: Floats
    axes: F64
    facts: Mapping[str, str]
    triangles: NDArray[np.integer[Any]] | None = None
    heat: Mapping[str, Floats] = field(default_factory=dict)
    landmarks: Sequence[Mark] = ()
    shape: Floats | None = None

    def errors_mm(self) -> Floats:
        """How far each vertex lies off the fitted body."""
        normals = load_model().rig.normals((self.fitted - self.fitted[0]).astype(np.float32))
        gaps, nearest = KDTree(self.fitted).query(self.vertices)
        across = np.abs(((self.vertices - self.fitted[nearest]) * normals[nearest]).sum(axis=1))
        return np.asarray(1000 * np.maximum(across, gaps - _VERTEX_SPACING_M))

    def upright(self, points: ArrayLike) -> NDArray[np.float32]:
        """Turned and moved so that the body stands on the scene's origin, and faces back along y."""
        left, down, back = self.axes.T
        turn = np.column_stack([left, back, -down])
        whole = self.fitted @ turn
        low, high = whole.min(axis=0), whole.max(axis=0)
        return np.asarray(np.reshape(points, (-1, 3)) @ turn - [*(low + high)[:2] / 2, low[2]], np.float32)


def view_of_scan(title: str, found: ScanFit) -> ScanView:
    from fitting.scans.heat import SCALES

    scan, heat = found.scan, {str(scale): found.heat.at(scale) for scale in SCALES}
    marks = [
        Mark(
            f"{each.side or ''} {each.label}".strip(), each.scale, each.position_m, scan.normals[each.vertex]
        )
        for each in found.landmarks
    ]
    facts = {"residual": f"{found.residual_mm:.1f} mm"} | ({"unreliable": found.hint} if found.hint else {})
    return ScanView(
        title, scan.vertices, found.vertices, upright_axes(found.pose), facts, scan.faces, heat, marks
    )


def view_of_fit(title: str, body: BodyDescription) -> ScanView:
    facts = {"quality": f"{body.quality:.2f}", "residual": f"{body.residual_mm:.1f} mm"}
    facts |= {"unreliable": body.hint} if body.hint else {}
    if body.scan:
        return replace(view_of_scan(title, body.scan), facts=facts, shape=body.shape)
    return ScanView(
        title, body.points(), body.mesh()[0], upright_axes(body.pose, body.up), facts, shape=body.shape
    )
