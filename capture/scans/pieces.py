"""Tells the body from the stray pieces round it."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from capture.errors import InputError
from capture.scans.samples import Samples

_LONELY = 2.5  # times the usual distance to a point's neighbours
_WIDEST_GAP = 0.05  # a band of missing readings may cut a limb or the hair off
_SMALLEST_PART = 0.004  # of the largest piece
_RIVAL = 0.5


def pieces(pairs: NDArray[np.integer], count: int) -> NDArray[np.intp]:
    """The connected piece that each of `count` things is in, given (n, 2) links."""
    links = coo_matrix((np.ones(len(pairs), bool), pairs.T), (count, count))
    return np.asarray(connected_components(links, directed=False)[1], np.intp)


def main_piece(samples: Samples) -> Samples:
    distances, near = samples.neighbours
    reach = _LONELY * np.median(distances[:, -1])
    dense = distances[:, -1] < reach
    pairs = np.column_stack([np.arange(len(near)).repeat(near.shape[1]), near.ravel()])
    piece = pieces(pairs[dense[pairs].all(axis=1)], len(near))
    sizes = np.bincount(piece)
    body, parts = piece == sizes.argmax(), sizes[piece] > _SMALLEST_PART * sizes.max()
    while (rest := parts & ~body).any():
        gaps = KDTree(samples.points[body]).query(samples.points[rest], distance_upper_bound=_WIDEST_GAP)[0]
        if np.isinf(gaps).all():
            break
        body |= np.isin(piece, piece[rest][np.isfinite(gaps)])
    if np.bincount(piece[~body]).max(initial=0) > _RIVAL * body.sum():
        raise InputError("it holds more than one large piece. Crop it to one person.")
    return samples.where(body)
