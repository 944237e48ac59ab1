"""Triplets of row indices: an anchor, something like it, and something less like it."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from capture.arrays import F64

type Triplets = NDArray[np.intp]  # (n, 3)


def from_identities(
    people: ArrayLike, count: int, rng: np.random.Generator, hardest_of: int = 1, vectors: F64 | None = None
) -> Triplets:
    """At most `count` triplets: none without two people, one of them with two rows.

    Given `vectors`, each negative is the nearest of `hardest_of` random ones, since far ones teach nothing.
    """
    _, person, sizes = np.unique(np.asarray(people), return_inverse=True, return_counts=True)
    order = np.argsort(person, kind="stable")
    size, start = sizes[person[order]], (np.cumsum(sizes) - sizes)[person[order]]
    eligible = np.flatnonzero((size > 1) & (size < len(order)))
    if not len(eligible):
        return np.empty((0, 3), np.intp)
    anchor = rng.choice(eligible, count)
    size, start = size[anchor], start[anchor]
    alike = start + (anchor - start + rng.integers(1, size)) % size
    unlike = order[(start + size + rng.integers(0, len(order) - size, (hardest_of, count))) % len(order)]
    choice = np.zeros(count, np.intp)
    if vectors is not None:
        gaps = [np.square(vectors[rows] - vectors[order[anchor]]).sum(axis=1) for rows in unlike]
        choice = np.argmin(gaps, axis=0)
    return np.column_stack([order[anchor], order[alike], unlike[choice, np.arange(count)]])


def measurement_distances(measurements: F64) -> F64:
    """The paper's accumulated error between every two rows of measurements."""
    return np.asarray(np.abs(measurements[:, None] - measurements[None]).sum(axis=2))


def from_measurements(measurements: F64, count: int, rng: np.random.Generator) -> Triplets:
    """Of two other rows, the one whose measurements are nearer the anchor's is the more alike."""
    distances = measurement_distances(measurements)
    np.fill_diagonal(distances, np.inf)
    ranking = distances.argsort(axis=1, kind="stable")[:, :-1]
    anchor, first = rng.integers(len(ranking), size=count), rng.integers(ranking.shape[1], size=count)
    second = (first + rng.integers(1, ranking.shape[1], count)) % ranking.shape[1]
    nearer, farther = np.minimum(first, second), np.maximum(first, second)
    return np.column_stack([anchor, ranking[anchor, nearer], ranking[anchor, farther]])
