"""The two ways to measure how far a probe lies from enrolled templates."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from capture.arrays import F32, F64
from fitting.body.model import COEFFICIENTS
from matching.evidence import VALUES, VARIANCES, Estimate

UNCERTAINTY_SHARE = 0.5  # how much of a fit's own covariance is added to the usual variation of one person
_POSE_PENALTY_AT_EASE, _FRAMES_OF_A_VISIT = 0.4, 10.0
_NEAREST = 0.05  # squared distances below this say no more, and zero has no logarithm
_NEAREST_IN_OTHER_CLOTHES = 1.0
_LEAST_CHANGE, _MOST_CHANGE = 20.0, 220.0  # beyond what simulated wardrobes do, a change excuses no more
_EXCUSE = 0.65  # the power of the change by which a distance is divided; a logistic fit gives this
_EMBEDDING_SHARE = 0.35  # more suits the simulator better, but lets real strangers in


@dataclass(frozen=True, eq=False)
class SameOutfit:
    """Measures against what pose, view and noise do to one person in one outfit.

    `whitening` turns that variation, with a typical fit's covariance, into the identity; `variation` is its
    part of that identity. `projection` is the paper's L in those coordinates.
    `weights` turn `features` into a score.
    """

    whitening: F64
    variation: F64
    projection: F64
    weights: F64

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

    def features(self, estimate: Estimate, templates: F32 | F64) -> F64:
        squared = np.square(self.whitened(estimate, templates) @ self.projection.T).sum(axis=1)
        return _with_context(np.log(squared + _NEAREST), estimate)


@dataclass(frozen=True, eq=False)
class OtherOutfit:
    """Measures against what another day does: other clothes, shoes, hair and sensor placement.

    Along each of `axes`, one person's two days differ with unit variance. `shares` says how much of the
    variance between two strangers there comes from their bodies.
    """

    axes: F64
    shares: F64
    weights: F64

    def bodyprint(self, coefficients: F32 | F64) -> F64:
        return np.asarray(coefficients @ self.axes.T * np.sqrt(self.shares))

    def features(self, estimate: Estimate, templates: F32 | F64) -> F64:
        along_axes, by_embedding = self._along_axes(estimate, templates), _by_embedding(estimate, templates)
        return _with_context(along_axes + _EMBEDDING_SHARE * (by_embedding - along_axes), estimate)

    def _along_axes(self, estimate: Estimate, templates: F32 | F64) -> F64:
        """A large change of clothes also disturbs the body's axes, so it excuses some distance there."""
        squares = np.square((templates[:, :COEFFICIENTS] - estimate.coefficients) @ self.axes.T)
        change = np.minimum(_LEAST_CHANGE + squares @ (1 - self.shares), _MOST_CHANGE)
        distance = squares @ self.shares + _NEAREST_IN_OTHER_CLOTHES
        return np.asarray(np.log(distance) - _EXCUSE * np.log(change))


def _by_embedding(estimate: Estimate, templates: F32 | F64) -> F64:
    """The size of the error ellipsoid that reaches each template, so that uncertainty earns nothing."""
    variances = templates[:, VARIANCES] + estimate.template[VARIANCES]
    squared = (np.square(templates[:, VALUES] - estimate.template[VALUES]) / variances).sum(axis=1)
    return np.asarray(np.log(squared + _NEAREST) + np.log(variances).mean(axis=1))


def _with_context(log_distances: F64, estimate: Estimate) -> F64:
    features = np.tile([0.0, 1.0, estimate.pose_penalty, 1 / estimate.frames], (len(log_distances), 1))
    features[:, 0] = log_distances
    return features
