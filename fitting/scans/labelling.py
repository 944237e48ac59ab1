"""The landmark paper's labelling: the nearest example at the same scale, then coarse labels handed down."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from capture.arrays import F32, F64
from fitting.scans.heat import SCALES, Salient

EXAMPLES_PATH = Path(__file__).parents[1] / "assets" / "landmark_examples.npz"
type Labels = NDArray[np.intp]  # indices into regions.LABELS
DESCRIPTORS: dict[str, Callable[[F64], F64]] = {
    "HKS": lambda signatures: signatures,
    "DHKS": np.diff,
    "D2HKS": lambda signatures: np.diff(signatures, 2),
}
BEST = ("D2HKS", "chi square")  # in benchmarks.scan_landmarks
_SAME_POINT = 0.1  # metres that a salient point may drift from one scale to the next


def _intersection(one: F64, other: F64) -> F64:
    shared = np.array([np.minimum(row, other).sum(axis=1) for row in one])
    return np.asarray(1 - shared / np.maximum.outer(np.abs(one).sum(axis=1), np.abs(other).sum(axis=1)))


def _chi_square(one: F64, other: F64) -> F64:
    return np.array([((row - other) ** 2 / (np.abs(row) + np.abs(other) + 1e-30)).sum(axis=1) for row in one])


def _diffusion(one: F64, other: F64) -> F64:
    """The L1 distance over a Gaussian pyramid."""
    from scipy.ndimage import gaussian_filter1d  # slow to load, and the default distance does without

    distances = cdist(one, other, "cityblock")
    while one.shape[1] > 1:
        one, other = (gaussian_filter1d(each, 1.0)[:, ::2] for each in (one, other))
        distances += cdist(one, other, "cityblock")
    return np.asarray(distances)


DISTANCES: dict[str, Callable[[F64, F64], F64]] = {
    "Euclidean": cdist,
    "intersection": _intersection,
    "chi square": _chi_square,
    "angular": lambda one, other: cdist(one, other, "cosine"),
    "Minkowski": lambda one, other: cdist(one, other, "minkowski", p=3),
    "diffusion": _diffusion,
}


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled salient points."""

    signatures: F32
    scales: NDArray[np.intp]
    labels: Labels

    def where(self, chosen: NDArray[np.bool_]) -> Examples:
        return Examples(self.signatures[chosen], self.scales[chosen], self.labels[chosen])

    def save(self) -> None:
        np.savez_compressed(EXAMPLES_PATH, signatures=self.signatures, scales=self.scales, labels=self.labels)


@cache
def shipped_examples() -> Examples:
    """From simulated scans of Anny bodies, labelled by the template's regions."""
    with np.load(EXAMPLES_PATH) as stored:
        return Examples(stored["signatures"], stored["scales"], stored["labels"])


def nearest_labels(
    salient: Salient, examples: Examples, descriptor: str = BEST[0], distance: str = BEST[1]
) -> Labels:
    labels = np.zeros(len(salient.vertices), np.intp)
    for scale in range(len(SCALES)):
        asked, known = salient.scales == scale, examples.scales == scale
        described = (
            DESCRIPTORS[descriptor](signatures.astype(np.float64))
            for signatures in (salient.signatures[asked], examples.signatures[known])
        )
        labels[asked] = examples.labels[known][DISTANCES[distance](*described).argmin(axis=1)]
    return labels


def propagated(salient: Salient, labels: Labels) -> Labels:
    """Each point hands its label to the nearest point of the next finer scale, along the surface."""
    labels = labels.copy()
    for scale in range(len(SCALES) - 1):
        finer = np.flatnonzero(salient.scales == scale + 1)
        for point in np.flatnonzero(salient.scales == scale)[::-1]:
            if len(finer) and salient.distances[point, finer].min() < _SAME_POINT:
                labels[finer[salient.distances[point, finer].argmin()]] = labels[point]
    return labels
