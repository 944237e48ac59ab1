"""Two embeddings of a fit, which hold from any side: of the body under any clothes, and of its look in these.

A small network reads them from the coefficients, pose and surface residuals. Together they are
(2, EMBEDDING_SIZE): a value on each axis, and its variance.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import cv2
import numpy as np
from numpy.typing import NDArray

from capture.arrays import F32, F64
from fitting.body.model import COEFFICIENTS, EMBEDDING_PATH, load_model
from fitting.first_guess.format import KEYPOINTS
from fitting.fit import BodyFit
from fitting.skeleton import ORIENTATION, POSITION, POSTURE

EMBEDDING_SIZE = 80
BODY, LOOK = slice(0, 40), slice(40, EMBEDDING_SIZE)
CORRECTED = 2 * COEFFICIENTS
PATCHES = 256
BLOCKS = 2
_AFTER_POSTURE = COEFFICIENTS + POSTURE.stop - POSTURE.start
SENSOR_DIRECTION = slice(_AFTER_POSTURE, _AFTER_POSTURE + 3)  # among the features
_FACING_APART = 0.04  # metres for each unit between two normals, so that no patch wraps round a limb
_LARGE_RESIDUAL = 0.015
_ODDEST = 6.0  # standard deviations of a feature
_WIDEST_LOG_VARIANCE = 8.0

_embeddings = WeakKeyDictionary[BodyFit, F64]()  # a fit joins several pools


def embedding_of(fit: BodyFit) -> F64:
    if fit not in _embeddings:
        _embeddings[fit] = np.array(read(_weights(), features(fit), np.exp)[:2], np.float64)
    return _embeddings[fit]


def embedding_shift(change: F32 | F64) -> F64:
    """Roughly how the values follow a change of the coefficients."""
    return np.asarray(np.tile(change.astype(np.float64), 2) @ _weights()["axes"])


def read(
    weights: Mapping[str, Any],
    found: Any,
    exp: Callable[[Any], Any],
    bend: Callable[[Any], Any] = lambda hidden: hidden.clip(0),
) -> tuple[Any, Any, Any]:
    """The network, on numpy's arrays or torch's: values, variances, and raw outputs for training to judge.

    The values are mixtures of the coefficients, as the network corrects them: once for each embedding.
    """
    inputs = ((found - weights["centre"]) / weights["spread"]).clip(-_ODDEST, _ODDEST)
    hidden = inputs @ weights["first"]
    for block in range(BLOCKS):
        inner = bend(hidden @ weights[f"in{block}"] + weights[f"bias{block}"])
        hidden = hidden + inner @ weights[f"out{block}"]
    outputs = hidden @ weights["last"] + weights["bias"]
    twice = found[..., [*range(COEFFICIENTS)] * 2]
    corrected = twice + inputs @ weights["direct"] + outputs[..., :CORRECTED]
    uncertainties = outputs[..., CORRECTED:].clip(-_WIDEST_LOG_VARIANCE, _WIDEST_LOG_VARIANCE)
    values, variances = corrected @ weights["axes"], exp(uncertainties[..., :EMBEDDING_SIZE])
    return values, variances, (corrected, uncertainties[..., EMBEDDING_SIZE:])


def features(fit: BodyFit) -> F32:
    """The coefficients come first, and the patches' heights and readings last."""
    turn = cv2.Rodrigues(fit.pose[ORIENTATION])[0]
    distance = np.linalg.norm(fit.pose[POSITION])
    sums, readings = (np.bincount(_patches(), row, PATCHES) for row in fit.surface_residuals)
    parts = (
        fit.coefficients,
        fit.pose[POSTURE],
        fit.pose[POSITION] @ turn / distance,
        fit.cloud.up @ turn,
        np.array([distance, fit.quality, fit.residual_mm, fit.cloud.sensor_height is not None]),
        np.tanh(sums / (readings + 1) / _LARGE_RESIDUAL),
        np.sqrt(readings),
    )
    return np.concatenate(parts, dtype=np.float32)


@cache
def _weights() -> dict[str, F32]:
    with np.load(EMBEDDING_PATH) as stored:
        return {name: array.astype(np.float32) for name, array in stored.items()}


@cache
def _patches() -> NDArray[np.intp]:
    """Each skin point's patch. A patch covers the same place on both sides of the body."""
    surface = load_model().surface
    points = np.c_[surface.mean, _FACING_APART * surface.normals][len(KEYPOINTS) :]
    on_left = points[:, 0] > 0
    points[~on_left] *= (-1, 1, 1, -1, 1, 1)
    centres = points[on_left][:PATCHES]
    return np.asarray((np.square(centres).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1))
