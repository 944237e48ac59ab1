"""A scan or a cloud to be looked at, with whatever was found on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fitting.kinematics import F64
from fitting.model import load_model
from fitting.skeleton import SIDES, joints_named

if TYPE_CHECKING:
    from bodyprint.description import BodyDescription
    from fitting.scans.fit import ScanFit

Floats = NDArray[np.floating[Any]]

_LEANING = 0.9  # the cosine within which a person is leaning, and the scanner's own axis is the true up


@dataclass(frozen=True, eq=False)
class Exhibit:
    """Positions are in metres, in the source's own axes. `heat` has a value for each of `vertices`.

    `fitted` holds the vertices of the body model, as fitted. `facts` are listed as they are.
    Without `up`, it is taken from the fit, or else from the longest extent.
    """

    title: str
    vertices: Floats
    triangles: NDArray[np.integer[Any]] | None = None
    heat: Floats | None = None
    landmarks: Sequence[tuple[str, ArrayLike]] = ()
    fitted: Floats | None = None
    up: ArrayLike | None = None
    facts: Mapping[str, str] = field(default_factory=dict)

    def upright(self, points: ArrayLike) -> NDArray[np.float32]:
        """Turned and moved so that the body stands on the scene's origin, and faces back along y."""
        axes = self._axes()
        whole = (self.vertices if self.fitted is None else self.fitted) @ axes.T
        low, high = whole.min(axis=0), whole.max(axis=0)
        return np.asarray(np.reshape(points, (-1, 3)) @ axes.T - [*(low + high)[:2] / 2, low[2]], np.float32)

    def _axes(self) -> F64:
        up, leftwards = self._directions()
        up = _unit(up, np.array([0.0, 0.0, 1.0]))
        across = _unit(leftwards - up * (leftwards @ up), np.cross(up, np.eye(3)[np.abs(up).argmin()]))
        return np.array([across, np.cross(up, across), up])

    def _directions(self) -> tuple[F64, F64]:
        """Roughly: up, and towards the body's own left."""
        _, second, longest = np.eye(3)[np.ptp(self.vertices, axis=0).argsort()]
        if self.fitted is not None:
            fitted, rig = self.fitted, load_model().rig
            left, right = (
                fitted[np.isin(rig.parts, joints_named(f"{side}_collar"))].mean(axis=0) for side in SIDES
            )
            up, leftwards = fitted[rig.landmarks["crown"]] - fitted[rig.landmarks["crotch"]], left - right
            axis = np.eye(3)[np.abs(up).argmax()] * np.sign(up)
            up = axis if axis @ up > _LEANING * np.linalg.norm(up) else up
        else:
            middle = self.vertices.mean(axis=0)
            head, left, right = (self._mean_of(word, middle) for word in ("head", "left", "right"))
            up = -longest if (head - middle) @ longest < 0 else longest
            leftwards = left - right if np.any(left != right) else second
        return np.asarray(up if self.up is None else self.up, float), np.asarray(leftwards, float)

    def _mean_of(self, word: str, default: Floats) -> Floats:
        places = [np.asarray(place) for label, place in self.landmarks if word in label.lower()]
        return np.mean(places, axis=0) if places else default


def _unit(vector: F64, otherwise: F64) -> F64:
    chosen = vector if np.linalg.norm(vector) > 1e-6 else otherwise
    return np.asarray(chosen / np.linalg.norm(chosen))


def scan_exhibit(title: str, found: "ScanFit") -> Exhibit:
    landmarks = [(f"{each.side or ''} {each.label}".strip(), each.position_m) for each in found.landmarks]
    facts = {"residual": f"{found.residual_mm:.1f} mm"} | ({"unreliable": found.hint} if found.hint else {})
    scan = found.scan
    return Exhibit(
        title, scan.vertices, scan.faces, found.heat.at("middle"), landmarks, found.mesh()[0], facts=facts
    )


def fit_exhibit(title: str, body: "BodyDescription") -> Exhibit:
    facts = {
        "stature": f"{body.measurements_mm['stature'] / 10:.0f} cm",
        "residual": f"{body.residual_mm:.1f} mm",
    }
    facts |= {"unreliable": body.hint} if body.hint else {}
    if body.scan:
        return replace(scan_exhibit(title, body.scan), facts=facts)
    return Exhibit(title, body.points(), fitted=body.mesh()[0], facts=facts)
