"""The kinds of evidence: how far a probe lies from enrolled templates, each as a logarithm."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from capture.arrays import F32, F64
from fitting.body.model import COEFFICIENTS
from fitting.embedding import BODY, LOOK
from matching.evidence import VALUES, VARIANCES, Estimate

KINDS = ("coefficients", "look", "body", "surface")
UNCERTAINTY_SHARE = 0.2  # how much of a fit's own covariance is added to the usual variation of one person
_POSE_PENALTY_AT_EASE, _FRAMES_OF_A_VISIT = 0.4, 10.0
_NEAREST = 0.05  # squared distances below this say no more, and zero has no logarithm


@dataclass(frozen=True, eq=False)
class CoefficientSpace:
    """Measures against what pose, view and sensor do to one person in one outfit.

    `whitening` turns that variation, with a typical fit's covariance, into the identity; `variation` is its
    part of that identity. `projection` is the paper's L in those coordinates.
    """

    whitening: F64
    variation: F64
    projection: F64

    def bodyprint(self, coefficients: F32 | F64) -> F64:
        return coefficients @ (self.projection @ self.whitening).T

    def typical_estimate(self, template: F32 | F64) -> Estimate:
        """A stored template as a probe: that of a well-seen person standing at ease."""
        colouring = np.linalg.inv(self.whitening)
        covariance = colouring @ (np.eye(len(colouring)) - self.variation) @ colouring.T / UNCERTAINTY_SHARE
        return Estimate(template.astype(np.float64), covariance, _POSE_PENALTY_AT_EASE, _FRAMES_OF_A_VISIT)

    def whitened(self, estimate: Estimate, templates: F32 | F64) -> F64:
        """Differences from each template, shrunk in the directions that this probe saw badly."""
        spread = self.variation + UNCERTAINTY_SHARE * self.whitening @ estimate.covariance @ self.whitening.T
        root, _ = lapack.dpotrf(spread, lower=True)
        differences = self.whitening @ (templates[:, :COEFFICIENTS] - estimate.coefficients).T
        return np.asarray(lapack.dtrtrs(root, differences, lower=True)[0].T)

    def distances(self, estimate: Estimate, templates: F32 | F64) -> F64:
        """A row of KINDS for each template. A template holds no surface, so that is NaN."""
        squared = np.square(self.whitened(estimate, templates) @ self.projection.T).sum(axis=1)
        embedded = (_by_embedding(estimate, templates, axes) for axes in (LOOK, BODY))
        return np.column_stack([np.log(squared + _NEAREST), *embedded, np.full(len(templates), np.nan)])


def _by_embedding(estimate: Estimate, templates: F32 | F64, axes: slice) -> F64:
    """The size of the error ellipsoid that reaches each template, so that uncertainty earns nothing."""
    variances = templates[:, VARIANCES][:, axes] + estimate.template[VARIANCES][axes]
    squared = (np.square(templates[:, VALUES][:, axes] - estimate.template[VALUES][axes]) / variances).sum(
        axis=1
    )
    return np.asarray(np.log(squared + _NEAREST) + np.log(variances).mean(axis=1))
