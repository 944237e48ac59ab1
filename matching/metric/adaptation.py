"""Adapting the shipped metric to the people in a gallery, from their enrolled views and nothing else."""

import math
from contextlib import suppress
from itertools import groupby

import numpy as np

from capture.arrays import F32, F64
from capture.errors import InputError
from fitting.body.model import COEFFICIENTS
from matching.gallery.records import TrainingSet
from matching.metric import learning, triplets
from matching.metric.scoring import MARGIN, Metric, load_metric

_TRIPLETS = 10_000
_ONLINE_TRIPLETS_PER_VIEW = 20
_MOST_ONLINE_TRIPLETS = 5000
_HARDEST_OF = 8
_RATE, _ANCHORING = 2.0, 0.01
_NEAREST_STRANGERS = 0.002


class NothingToLearn(InputError):
    pass


def updated_metric(training_set: TrainingSet) -> F64 | None:
    """Folds in whatever is new, as soon as there are two people to tell apart."""
    with suppress(NothingToLearn):
        return adapt(load_metric(), training_set, online=True)
    return None


def adapt_in_turn(shipped: Metric, training_set: TrainingSet, seed: int = 0) -> F64 | None:
    """What `updated_metric` arrives at when each run of one person's views is one enrolment."""
    current, learned, end = None, 0, 0
    for _, run in groupby(training_set.people):
        end += len(list(run))
        with suppress(NothingToLearn):
            so_far = TrainingSet(training_set.people[:end], training_set.views[:end], current, learned)
            current, learned = adapt(shipped, so_far, online=True, seed=seed), end
    return current


def adapt(shipped: Metric, training_set: TrainingSet, online: bool, seed: int = 0) -> F64:
    """A projection for `Metric.with_projection`: learned afresh, or `online` from the new views."""
    views = training_set.views.reshape(-1, COEFFICIENTS)
    rng, vectors = np.random.default_rng(seed), _anchored(shipped, views)
    chosen = triplets.from_identities(training_set.people, _TRIPLETS, rng, _HARDEST_OF, vectors)
    if not len(chosen):
        raise NothingToLearn("training needs at least two people, and two or more views of one of them")
    if not online:
        pairs = learning.differences(vectors, chosen)
        return _calibrated(shipped, learning.learn_batch(*pairs, rng, rate=_RATE, anchoring=_ANCHORING))
    count = min(_ONLINE_TRIPLETS_PER_VIEW * (len(vectors) - training_set.learned), _MOST_ONLINE_TRIPLETS)
    pairs = learning.differences(vectors, chosen[(chosen >= training_set.learned).any(axis=1)][:count])
    anchor = shipped.space.projection
    change = (anchor if training_set.current is None else training_set.current) @ np.linalg.pinv(anchor)
    return _calibrated(shipped, learning.learn_online(change.T @ change, *pairs))


def _anchored(shipped: Metric, views: F32 | F64) -> F64:
    """Coordinates in which the shipped metric is the identity that the paper's learning is anchored at."""
    return shipped.space.bodyprint(views) / math.sqrt(MARGIN)


def _calibrated(shipped: Metric, metric: F64) -> F64:
    """Scaled so that the nearest simulated strangers stay as far away as the thresholds assume."""
    anchor = shipped.space.projection
    projection = learning.projection(metric) @ anchor
    scale = nearest_strangers(shipped, anchor) / nearest_strangers(shipped, projection)
    return np.asarray(projection * scale)


def nearest_strangers(shipped: Metric, projection: F64) -> float:
    probes, templates = shipped.strangers @ projection.T
    squared = np.square(probes).sum(axis=2)[:, :, None] + np.square(templates).sum(axis=2)[:, None]
    squared -= 2 * probes @ templates.transpose(0, 2, 1)
    return float(np.sqrt(np.quantile(squared[:, ~np.eye(probes.shape[1], dtype=bool)], _NEAREST_STRANGERS)))
