"""A fitted body, as `fit` reports it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fitting.body.measurements import measure_mm
from fitting.body.model import SHAPE_SIZE, load_model
from fitting.embedding import BODY
from fitting.fit import BodyFit
from fitting.personal_model import PersonalModel
from fitting.skeleton import JOINTS
from matching.coverage import seen_sides
from matching.evidence import VALUES, Evidence
from matching.matcher import Matcher

if TYPE_CHECKING:
    from fitting.scans.fit import ScanFit


@dataclass(frozen=True, eq=False)
class BodyDescription:
    """`shape`, `bodyprint`, `embedding` and `measurements_mm` pool the usable frames.

    The rest is the best `frame`'s. Unlike the bodyprint, the embedding depends on no gallery.
    """

    frame: int
    time_s: float
    track: int
    residual_mm: float
    quality: float
    hint: str | None
    pose: NDArray[np.floating]
    shape: NDArray[np.floating]
    bodyprint: NDArray[np.floating]
    embedding: NDArray[np.floating]
    measurements_mm: dict[str, float]
    sides: tuple[str, ...]
    _fit: BodyFit | ScanFit
    _model: PersonalModel

    @property
    def scan(self) -> ScanFit | None:
        """For a scan: its cleaned mesh, heat function and landmarks."""
        return None if isinstance(self._fit, BodyFit) else self._fit

    @property
    def up(self) -> tuple[float, float, float] | None:
        """For a depth frame: the direction against gravity, in the camera's axes."""
        return self._fit.cloud.up if isinstance(self._fit, BodyFit) else None

    @property
    def joints_m(self) -> dict[str, tuple[float, float, float]]:
        """By name, in the source's axes. Left and right are the person's own."""
        joints = load_model().posed_joints(self._fit.pose, self._fit.shape, self._fit.outfit)
        return {name: (x, y, z) for name, (x, y, z) in zip(JOINTS, joints.tolist(), strict=True)}

    def mesh(self) -> tuple[NDArray[np.floating], NDArray[np.int32]]:
        """The (n, 3) vertices that fitted `frame`, in metres and the source's axes, and (m, 3) triangles."""
        if not isinstance(self._fit, BodyFit):
            return self._fit.mesh()
        model = load_model()
        return model.posed_vertices(self._fit.pose, self._fit.shape, self._fit.outfit), model.faces

    def personal_mesh(self) -> tuple[NDArray[np.floating], NDArray[np.int32]]:
        """The dressed person from all the `sides` that were seen, at rest: y up, facing +z, soles at 0."""
        vertices = self._model.body().vertices * np.array([1, -1, -1], np.float32)
        return vertices - np.array([0, vertices[:, 1].min(), 0], np.float32), load_model().faces

    def points(self) -> NDArray[np.floating]:
        """What the mesh was fitted to: the frame's readings of the body, or the cleaned scan's vertices."""
        return self._fit.cloud.points() if isinstance(self._fit, BodyFit) else self._fit.scan.vertices


def describe(evidence: Evidence, matcher: Matcher, scan: ScanFit | None = None) -> BodyDescription:
    """A scan is measured from its own fit, and only its bodyprint and embedding come from the evidence."""
    assert evidence.best_fit is not None
    cloud, model = evidence.best_fit.cloud, evidence.personal_model()
    fit, shape = (scan, scan.shape) if scan else (evidence.best_fit, model.coefficients[:SHAPE_SIZE])
    return BodyDescription(
        *((0, 0.0, 0) if scan else (cloud.frame, round(cloud.time_s, 6), cloud.track)),
        fit.residual_mm,
        fit.quality,
        fit.hint,
        fit.pose,
        shape,
        matcher.bodyprint(evidence),
        evidence.estimate().template[VALUES][BODY],
        measure_mm(shape),
        () if scan else seen_sides(evidence),
        fit,
        model,
    )
