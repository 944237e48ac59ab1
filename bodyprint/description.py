"""A fitted body, as `fit` reports it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fitting.fit import BodyFit
from fitting.measurements import measure_mm
from fitting.model import load_model
from matching.evidence import Evidence
from matching.matcher import Matcher


@dataclass(frozen=True, eq=False)
class BodyDescription:
    """`shape`, `bodyprint` and `measurements_mm` pool the usable frames. The rest is the best `frame`'s."""

    frame: int
    residual_mm: float
    quality: float
    hint: str | None
    pose: NDArray[np.floating]
    shape: NDArray[np.floating]
    bodyprint: NDArray[np.floating]
    measurements_mm: dict[str, float]
    _fit: BodyFit

    def mesh(self) -> tuple[NDArray[np.float32], NDArray[np.integer]]:
        """The (n, 3) vertices that fitted `frame`, in metres and camera axes, and the (m, 3) triangles."""
        model = load_model()
        return model.posed_vertices(self._fit.pose, self._fit.shape, self._fit.outfit), model.faces


def describe(evidence: Evidence, matcher: Matcher) -> BodyDescription:
    fit, shape = evidence.best_fit, evidence.shape
    assert fit is not None
    return BodyDescription(
        fit.cloud.frame,
        fit.residual_mm,
        fit.quality,
        fit.hint,
        fit.pose,
        shape,
        matcher.bodyprint(evidence),
        measure_mm(shape),
        fit,
    )
