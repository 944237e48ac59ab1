"""Adapting the shipped metric to the people in a gallery, from their enrolled views and nothing else."""

import math

import numpy as np

from capture.errors import InputError
from fitting.kinematics import F32, F64
from matching import learning, triplets
from matching.gallery import Lessons
from matching.scoring import MARGIN, Metric

_TRIPLETS = 20_000
_ONLINE_TRIPLETS_PER_VIEW = 20
_MOST_ONLINE_TRIPLETS = 5000
_HARDEST_OF = 8
_RATE, _ANCHORING = 0.1, 0.1
_NEAREST_STRANGERS = 0.002


def adapt(shipped: Metric, lessons: Lessons, online: bool, seed: int = 0) -> F64:
    """A projection for `Metric.with_projection`: learned afresh, or `online` from the new views."""
    rng, vectors = np.random.default_rng(seed), _anchored(shipped, lessons.views)
    chosen = triplets.from_identities(lessons.people, _TRIPLETS, rng, _HARDEST_OF, vectors)
    if not len(chosen):
        raise InputError("training needs at least two people, and two or more views of one of them")
    if not online:
        pairs = learning.differences(vectors, chosen)
        return _calibrated(shipped, learning.learn_batch(*pairs, rng, rate=_RATE, anchoring=_ANCHORING))
    wanted = min(_ONLINE_TRIPLETS_PER_VIEW * (len(vectors) - lessons.learned), _MOST_ONLINE_TRIPLETS)
    chosen = chosen[(chosen >= lessons.learned).any(axis=1)][:wanted]
    anchor = shipped.same_outfit.projection
    change = (anchor if lessons.current is None else lessons.current) @ np.linalg.pinv(anchor)
    return _calibrated(
        shipped, learning.learn_online(change.T @ change, *learning.differences(vectors, chosen))
    )


def _anchored(shipped: Metric, views: F32 | F64) -> F64:
    """Coordinates in which the shipped metric is the identity that the paper's learning is anchored at."""
    return shipped.same_outfit.bodyprint(views) / math.sqrt(MARGIN)


def _calibrated(shipped: Metric, metric: F64) -> F64:
    """Scaled so that the nearest simulated strangers stay as far away as the thresholds assume."""
    anchor = shipped.same_outfit.projection
    projection = learning.projection(metric) @ anchor
    scale = nearest_strangers(shipped, anchor) / nearest_strangers(shipped, projection)
    return np.asarray(projection * scale)


def nearest_strangers(shipped: Metric, projection: F64) -> float:
    probes, templates = shipped.strangers @ projection.T
    squared = np.square(probes).sum(axis=2)[:, :, None] + np.square(templates).sum(axis=2)[:, None]
    squared -= 2 * probes @ templates.transpose(0, 2, 1)
    return float(np.sqrt(np.quantile(squared[:, ~np.eye(probes.shape[1], dtype=bool)], _NEAREST_STRANGERS)))
