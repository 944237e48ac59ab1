"""What the solver fits to: a view's body points and outline, each with the regions it may belong to."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from capture.arrays import F32
from capture.compiled import fast_helper, fast_kernel
from fitting.first_guess.network import Guess
from fitting.view import (
    COLUMNS,
    EDGE_COUNT,
    EDGE_NORMAL_X,
    EDGE_NORMAL_Y,
    EDGE_UNSEEN,
    EDGE_X,
    EDGE_Y,
    EDGE_Z,
    ROWS,
    View,
)


class Targets(NamedTuple):
    """`regions` are probabilities. An outline row is x/z, y/z, depth, and the outward normal in the image;
    the normal is zero where the view ends but the body may not."""

    points: F32
    regions: F32
    outline: F32
    outline_regions: F32
    depth: F32  # (ROWS, COLUMNS), clutter included
    focal: float
    roughness: float


def gather_targets(view: View, guess: Guess) -> Targets:
    gathered = _gather(
        view.points, view.edges, view.guessed, guess.clutter, guess.region_logits, int(view.filled.sum())
    )
    return Targets(*gathered, np.ascontiguousarray(view.points[..., 2]), view.focal, view.roughness)


@fast_helper
def _softmax(logits: F32, row: int, column: int, out: F32) -> None:
    top, total = logits[0, row // 2, column // 2], 0.0
    for region in range(len(out)):
        top = max(top, logits[region, row // 2, column // 2])
    for region in range(len(out)):
        gap = logits[region, row // 2, column // 2] - top
        out[region] = np.exp(gap) if gap > -5 else 0.0
        total += out[region]
    for region in range(len(out)):
        out[region] /= total


@fast_kernel
def _gather(
    points: F32, edges: F32, guessed: NDArray[np.bool_], clutter: NDArray[np.bool_], logits: F32, most: int
) -> tuple[F32, F32, F32, F32]:
    body, regions = np.empty((most, 3), np.float32), np.empty((most, len(logits)), np.float32)
    outline, outline_regions = np.zeros((most, 5), np.float32), np.empty((most, len(logits)), np.float32)
    count = outlined = 0
    for i in range(ROWS):
        for j in range(COLUMNS):
            x, y, z = points[i, j, 0], points[i, j, 1], points[i, j, 2]
            if z == 0:
                continue
            edge, row = edges[i, j], outline[outlined]
            if not (clutter[i, j] or guessed[i, j]):
                body[count, 0], body[count, 1], body[count, 2] = x, y, z
                _softmax(logits, i, j, regions[count])
                count += 1
            if edge[EDGE_UNSEEN] > edge[EDGE_COUNT] or (clutter[i, j] and edge[EDGE_COUNT] > 0):
                row[0], row[1], row[2] = x / z, y / z, z
            elif np.hypot(edge[EDGE_NORMAL_X], edge[EDGE_NORMAL_Y]) > 0.25:
                # Borders round a pinhole cancel, and those along a ragged edge add up to its direction.
                normal_x = normal_y = 0.0
                for r in range(max(i - 1, 0), min(i + 2, ROWS)):
                    for c in range(max(j - 1, 0), min(j + 2, COLUMNS)):
                        across, down = edges[r, c, EDGE_NORMAL_X], edges[r, c, EDGE_NORMAL_Y]
                        if across * edge[EDGE_NORMAL_X] + down * edge[EDGE_NORMAL_Y] >= 0:
                            normal_x += across
                            normal_y += down
                length = np.hypot(normal_x, normal_y)
                row[0], row[1] = edge[EDGE_X] / edge[EDGE_COUNT], edge[EDGE_Y] / edge[EDGE_COUNT]
                row[2], row[3], row[4] = edge[EDGE_Z] / edge[EDGE_COUNT], normal_x / length, normal_y / length
            else:
                continue
            _softmax(logits, i, j, outline_regions[outlined])
            outlined += 1
    return body[:count], regions[:count], outline[:outlined], outline_regions[:outlined]
