"""A scan or a cloud to be looked at, with whatever was found on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from capture.arrays import F64
from fitting.body.upright import upright_axes

if TYPE_CHECKING:
    from bodyprint.core.description import BodyDescription
    from fitting.scans.fit import ScanFit

type Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True, eq=False)
class ScanView:
    """Positions are in metres, in the source's own axes. `heat` has a value for each of `vertices`.

    `fitted` holds the vertices of the body model, and `axes` its `upright_axes`.
    """

    title: str
    vertices: Floats
    fitted: Floats
    axes: F64
    facts: Mapping[str, str]
    triangles: NDArray[np.integer[Any]] | None = None
    heat: Floats | None = None
    landmarks: Sequence[tuple[str, ArrayLike]] = ()

    def upright(self, points: ArrayLike) -> NDArray[np.float32]:
        """Turned and moved so that the body stands on the scene's origin, and faces back along y."""
        left, down, back = self.axes.T
        turn = np.column_stack([left, back, -down])
        whole = self.fitted @ turn
        low, high = whole.min(axis=0), whole.max(axis=0)
        return np.asarray(np.reshape(points, (-1, 3)) @ turn - [*(low + high)[:2] / 2, low[2]], np.float32)


def view_of_scan(title: str, found: ScanFit) -> ScanView:
    landmarks = [(f"{each.side or ''} {each.label}".strip(), each.position_m) for each in found.landmarks]
    facts = {"residual": f"{found.residual_mm:.1f} mm"} | ({"unreliable": found.hint} if found.hint else {})
    scan, axes, heat = found.scan, upright_axes(found.pose), found.heat.at("middle")
    return ScanView(title, scan.vertices, found.vertices, axes, facts, scan.faces, heat, landmarks)


def view_of_fit(title: str, body: BodyDescription) -> ScanView:
    facts = {
        "stature": f"{body.measurements_mm['stature'] / 10:.0f} cm",
        "residual": f"{body.residual_mm:.1f} mm",
    }
    facts |= {"unreliable": body.hint} if body.hint else {}
    if body.scan:
        return replace(view_of_scan(title, body.scan), facts=facts)
    return ScanView(title, body.points(), body.mesh()[0], upright_axes(body.pose, body.up), facts)
