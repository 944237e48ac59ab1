"""The BodyPrint paper's metric learning. Equation numbers are the paper's, and so are the defaults."""

import math

import numpy as np

from capture.arrays import F64
from matching.metric.triplets import Triplets

_CHECKS = 20  # how often the whole objective is worked out, as the paper's footnote 2 allows


def differences(vectors: F64, triplets: Triplets) -> tuple[F64, F64]:
    """Each anchor less what is alike, and less what is unlike: all that learning needs of a triplet."""
    anchors = vectors[triplets[:, 0]]
    return anchors - vectors[triplets[:, 1]], anchors - vectors[triplets[:, 2]]


def hinge_losses(metric: F64, alike: F64, unlike: F64) -> F64:
    """Eq. 5, for rows of differences."""
    gaps = np.sum(alike @ metric * alike, axis=-1) - np.sum(unlike @ metric * unlike, axis=-1)
    return np.asarray(np.maximum(1 + gaps, 0))


def objective(metric: F64, alike: F64, unlike: F64, anchoring: float) -> float:
    """Eq. 6."""
    drift = np.square(metric - np.eye(len(metric))).sum()
    return float(anchoring / 2 * drift + hinge_losses(metric, alike, unlike).mean())


def subgradient(metric: F64, alike: F64, unlike: F64, anchoring: float) -> F64:
    """Line 6 of Algorithm 1."""
    violated = hinge_losses(metric, alike, unlike) > 0
    scatter = alike[violated].T @ alike[violated] - unlike[violated].T @ unlike[violated]
    return np.asarray(anchoring * (metric - np.eye(len(metric))) + scatter / len(alike))


def nearest_psd(matrix: F64) -> F64:
    values, vectors = np.linalg.eigh(matrix)
    return matrix if values[0] >= 0 else np.asarray(vectors * np.maximum(values, 0) @ vectors.T)


def learn_batch(
    alike: F64,
    unlike: F64,
    rng: np.random.Generator,
    *,
    anchoring: float = 0.01,
    rate: float = 1e-3,
    steps: int = 2000,
    batch: int = 256,
) -> F64:
    """Algorithm 1: mini-batch subgradient descent from the identity, keeping the best metric seen."""
    metric = best = np.eye(alike.shape[1])
    lowest = objective(best, alike, unlike, anchoring)
    for step in range(1, steps + 1):
        chosen = rng.integers(len(alike), size=batch)
        slope = subgradient(metric, alike[chosen], unlike[chosen], anchoring)
        metric = nearest_psd(metric - rate / math.sqrt(step) * slope)
        if (
            step % max(1, steps // _CHECKS) == 0
            and (value := objective(metric, alike, unlike, anchoring)) < lowest
        ):
            best, lowest = metric, value
    return best


def online_step(metric: F64, alike: F64, unlike: F64, aggressiveness: float) -> F64:
    """Eq. 18-19, then Eq. 11. Infinite aggressiveness gives the separable case's Eq. 13-15."""
    loss = float(hinge_losses(metric, alike, unlike))
    if loss == 0:
        return metric
    direction = np.outer(unlike, unlike) - np.outer(alike, alike)
    resistance = np.square(direction).sum() + 1 / (2 * aggressiveness)
    return nearest_psd(metric + loss / resistance * direction) if resistance else metric


def learn_online(metric: F64, alike: F64, unlike: F64, aggressiveness: float = 0.01) -> F64:
    for near, far in zip(alike, unlike, strict=True):
        metric = online_step(metric, near, far, aggressiveness)
    return metric


def projection(metric: F64) -> F64:
    """The symmetric L with L L = M, under which Eq. 3 is a plain Euclidean distance."""
    values, vectors = np.linalg.eigh(metric)
    return np.asarray(vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T)
