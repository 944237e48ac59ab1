"""Noticing a wrong depth scale, which makes everybody a few per cent too large or small, and so unknown."""

from dataclasses import replace
from functools import cache

import numpy as np

from capture.arrays import F64
from fitting.body.model import COEFFICIENTS, load_model
from fitting.embedding import embedding_shift
from matching.decision import Decision
from matching.evidence import VALUES, Estimate
from matching.gallery.index import GalleryIndex

_ERRORS = (0.03, 0.045, 0.06, 0.08, 0.1)
_GAIN, _LEEWAY = 4.0, 2.0  # of score; a smaller gain is within what a lookalike gets by chance
_SURFACE_SIGMA = 0.02  # metres, over all points


def explained(
    index: GalleryIndex, estimate: Estimate, decision: Decision, name: str | None = None
) -> Decision:
    """A refusal says so if the body would fit at another size. `name` is the claimed one, if any."""
    if error := scale_error(index, estimate, decision, name):
        advice = "If that happens to everybody, check the depth scale and the intrinsics"
        return replace(decision, reason=f"{decision.reason}: it seems {size_text(error)}. {advice}")
    return decision


def scale_error(
    index: GalleryIndex, estimate: Estimate, decision: Decision, name: str | None
) -> float | None:
    """How much too large a refused body is, if at another size it is clearly more alike."""
    if decision.decision != "unknown" or decision.score is None or decision.threshold is None:
        return None

    def score_at(error: float) -> float:
        scaled = _scaled(estimate, 1 / (1 + error))
        return index.score(scaled, name) if name else index.search(scaled, 1)[0].score

    score, error = max((score_at(sign * each), sign * each) for each in _ERRORS for sign in (1, -1))
    return error if score >= max(decision.threshold - _LEEWAY, decision.score + _GAIN) else None


def size_text(error: float) -> str:
    return f"about {abs(error):.0%} too {'large' if error > 0 else 'small'}"


def _scaled(estimate: Estimate, factor: float) -> Estimate:
    mean, slope = _growth()
    change, template = (factor - 1) * (mean + slope @ estimate.coefficients), estimate.template.copy()
    change -= estimate.covariance @ change  # a fit leans on its prior
    template[:COEFFICIENTS] += change
    template[VALUES] += embedding_shift(change)
    return replace(estimate, template=template, model=None)


@cache
def _growth() -> tuple[F64, F64]:
    """The coefficients that best add a body's own surface to it once more, as a linear function."""
    surface = load_model().surface
    columns = np.concatenate([surface.mean[..., None], surface.basis], axis=2).astype(np.float64)
    columns = (columns - columns.mean(axis=0)).reshape(-1, 1 + COEFFICIENTS)
    basis = columns[:, 1:]
    growth = np.linalg.solve(basis.T @ basis + _SURFACE_SIGMA**2 * np.eye(COEFFICIENTS), basis.T @ columns)
    return growth[:, 0], growth[:, 1:]
