"""Pairs the posed model with a view. Every term asks one model point to move along one direction."""

from typing import NamedTuple

import numpy as np

from capture.arrays import F32, F64, Ints
from capture.compiled import fast_helper, fast_kernel
from fitting.first_guess.format import KEYPOINTS
from fitting.solver.targets import Targets
from fitting.view import COLUMNS, ROWS

_FIRST_SKIN_POINT = len(KEYPOINTS)
_BIN = 2  # view cells to a side of one bin of the search grid
_BIN_ROWS, _BIN_COLUMNS = ROWS // _BIN, COLUMNS // _BIN
_WRONG_REGION = 0.04**2  # squared distance charged for pairing across body regions
_EXPLAINED = 0.035
_IN_FRONT = 0.07  # nearer the camera than the reading by this much, a model point would have been seen


class Terms(NamedTuple):
    """Filled up to a count that the caller keeps. A residual is how far the point is past its target."""

    points: Ints
    directions: F32
    residuals: F32
    weights: F32
    on_outline: F32  # 1 where the sensor's swelling of outlines applies

    @classmethod
    def with_room(cls, size: int) -> Terms:
        columns = np.empty((3, size), np.float32)
        return cls(np.empty(size, np.int32), np.empty((size, 3), np.float32), *columns)


class Grid(NamedTuple):
    """Model points sorted by the bin they project to. Those of bin b are `starts[b]` to `starts[b + 1]`."""

    starts: Ints
    indices: Ints
    places: F32
    regions: Ints


@fast_helper
def _add(
    terms: Terms, at: int, point: int, x: float, y: float, z: float, residual: float, weight: float
) -> int:
    terms.points[at], terms.residuals[at], terms.weights[at], terms.on_outline[at] = (
        point,
        residual,
        weight,
        0,
    )
    terms.directions[at, 0], terms.directions[at, 1], terms.directions[at, 2] = x, y, z
    return at + 1


@fast_helper
def _trust(miss_squared: float, scale: float) -> float:
    """Geman-McClure's weight, which lets go of outliers altogether."""
    return 1 / (1 + miss_squared / (4 * scale * scale)) ** 2


@fast_helper
def _bin_of(x: float, y: float, focal: float) -> tuple[int, int]:
    row, column = int((y * focal + ROWS / 2) / _BIN), int((x * focal + COLUMNS / 2) / _BIN)
    return min(max(row, 0), _BIN_ROWS - 1), min(max(column, 0), _BIN_COLUMNS - 1)


@fast_kernel
def sort_into_grid(
    points: F32, normals: F32, regions: Ints, focal: float, lowest: float, highest: float
) -> Grid:
    """Takes the skin points whose normal's cosine to the line of sight is between those limits."""
    bins, starts = np.full(len(points), -1, np.int32), np.zeros(_BIN_ROWS * _BIN_COLUMNS + 2, np.int32)
    for p in range(_FIRST_SKIN_POINT, len(points)):
        x, y, z = points[p, 0], points[p, 1], points[p, 2]
        if z > 0.1 and lowest * z < normals[p, 0] * x + normals[p, 1] * y + normals[p, 2] * z < highest * z:
            row, column = _bin_of(x / z, y / z, focal)
            bins[p] = row * _BIN_COLUMNS + column
            starts[bins[p] + 2] += 1
    for b in range(2, len(starts)):
        starts[b] += starts[b - 1]
    size = starts[-1]
    grid = Grid(starts, np.empty(size, np.int32), np.empty((size, 3), np.float32), np.empty(size, np.int32))
    for p in range(len(points)):
        if bins[p] >= 0:
            slot = starts[bins[p] + 1]
            starts[bins[p] + 1] += 1
            grid.indices[slot], grid.regions[slot] = p, regions[p]
            for axis in range(3):
                grid.places[slot, axis] = points[p, axis]
    return grid


@fast_kernel
def surface_terms(
    terms: Terms,
    at: int,
    points: F32,
    normals: F32,
    grid: Grid,
    targets: Targets,
    stride: int,
    scale: float,
    weight: float,
) -> tuple[int, float, float]:
    """Point-to-plane terms. Also gives the share of the readings explained, and their mean distance."""
    pulls, sums = np.zeros(len(points), np.float32), np.zeros(len(points), np.float32)
    seen = explained = 0
    total = 0.0
    for t in range(0, len(targets.points), stride):
        x, y, z = targets.points[t, 0], targets.points[t, 1], targets.points[t, 2]
        row, column = _bin_of(x / z, y / z, targets.focal)
        best, best_cost = -1, np.float32(1.0)
        for reach in (1, 3):
            left, right = max(column - reach, 0), min(column + reach + 1, _BIN_COLUMNS)
            for r in range(max(row - reach, 0), min(row + reach + 1, _BIN_ROWS)):
                for s in range(grid.starts[r * _BIN_COLUMNS + left], grid.starts[r * _BIN_COLUMNS + right]):
                    dx, dy, dz = grid.places[s, 0] - x, grid.places[s, 1] - y, grid.places[s, 2] - z
                    cost = (
                        dx * dx
                        + dy * dy
                        + dz * dz
                        + np.float32(_WRONG_REGION) * (np.float32(1) - targets.regions[t, grid.regions[s]])
                    )
                    if cost < best_cost:
                        best, best_cost = s, cost
            if best_cost < 0.05**2:
                break
        seen += 1
        if best < 0:
            total += 0.1
            continue
        p = grid.indices[best]
        dx, dy, dz = points[p, 0] - x, points[p, 1] - y, points[p, 2] - z
        residual = normals[p, 0] * dx + normals[p, 1] * dy + normals[p, 2] * dz
        # Sideways, up to the points' spacing is no miss at all.
        miss_squared = max(residual * residual, dx * dx + dy * dy + dz * dz - 0.025**2)
        trust = _trust(miss_squared, scale * targets.roughness)
        pulls[p] += trust
        sums[p] += trust * residual
        explained += miss_squared < (_EXPLAINED * targets.roughness) ** 2
        total += min(np.sqrt(miss_squared), 0.1)
    for p in range(len(points)):  # readings that share a model point share one row of the Jacobian
        if pulls[p] > 0.01:
            at = _add(
                terms,
                at,
                p,
                normals[p, 0],
                normals[p, 1],
                normals[p, 2],
                sums[p] / pulls[p],
                pulls[p] * stride * weight,
            )
    return at, explained / max(seen, 1), total / max(seen, 1)


@fast_kernel
def outline_terms(
    terms: Terms,
    at: int,
    points: F32,
    normals: F32,
    grid: Grid,
    targets: Targets,
    swelling: float,
    scale: float,
    weight: float,
) -> int:
    """The line of sight along each piece of outline should graze the model."""
    for t in range(len(targets.outline)):
        x, y, z = targets.outline[t, 0], targets.outline[t, 1], targets.outline[t, 2]
        out_x, out_y = targets.outline[t, 3], targets.outline[t, 4]
        if out_x == 0 and out_y == 0:
            continue
        row, column = _bin_of(x, y, targets.focal)
        left, right = max(column - 2, 0), min(column + 3, _BIN_COLUMNS)
        best, best_score = -1, -1e6
        for r in range(max(row - 2, 0), min(row + 3, _BIN_ROWS)):
            for s in range(grid.starts[r * _BIN_COLUMNS + left], grid.starts[r * _BIN_COLUMNS + right]):
                p, depth = grid.indices[s], grid.places[s, 2]
                if normals[p, 0] * out_x + normals[p, 1] * out_y < 0.6:
                    continue
                dx, dy = grid.places[s, 0] - x * depth, grid.places[s, 1] - y * depth
                beyond, along = dx * out_x + dy * out_y, dx * out_y - dy * out_x
                apart = max(abs(depth - z - 0.03) - 0.07, 0.0)
                score = min(beyond, 0.06 - beyond) - 25 * along * along - 0.5 * apart
                score -= 0.02 * (1 - targets.outline_regions[t, grid.regions[s]])
                if score > best_score and apart < 0.12:
                    best, best_score = p, score
        if best >= 0:
            sight = (normals[best, 0] * x + normals[best, 1] * y + normals[best, 2]) / (x * x + y * y + 1)
            nx, ny, nz = normals[best, 0] - sight * x, normals[best, 1] - sight * y, normals[best, 2] - sight
            size = np.sqrt(nx * nx + ny * ny + nz * nz)
            residual = (nx * points[best, 0] + ny * points[best, 1] + nz * points[best, 2]) / size + swelling
            at = _add(
                terms,
                at,
                best,
                nx / size,
                ny / size,
                nz / size,
                residual,
                weight * _trust(residual**2, scale),
            )
            terms.on_outline[at - 1] = 1
    return at


@fast_kernel
def free_space_terms(
    terms: Terms, at: int, points: F32, count: int, targets: Targets, weight: float
) -> tuple[int, float]:
    """Pull in the model's first `count` points from where the sensor saw nothing. Also gives their share."""
    first = at
    for p in range(_FIRST_SKIN_POINT, count):
        z = max(points[p, 2], 0.1)
        x, y = points[p, 0] / z, points[p, 1] / z
        row, column = int(y * targets.focal + ROWS / 2), int(x * targets.focal + COLUMNS / 2)
        if not (0 < row < ROWS - 1 and 0 < column < COLUMNS - 1):
            continue
        nearest = 1e6
        for r in range(row - 1, row + 2):
            for c in range(column - 1, column + 2):
                if targets.depth[r, c] > 0:
                    nearest = min(nearest, targets.depth[r, c])
        if nearest < 1e6:
            if z < nearest - _IN_FRONT:
                miss = nearest - _IN_FRONT / 2 - z
                at = _add(terms, at, p, 0, 0, -1, miss, weight * _trust(miss**2, 0.04))
            continue
        best, gap = -1, 1e6
        for t in range(len(targets.outline)):
            here = (targets.outline[t, 0] - x) ** 2 + (targets.outline[t, 1] - y) ** 2
            if here < gap:
                best, gap = t, here
        if best >= 0 and (targets.outline[best, 3] != 0 or targets.outline[best, 4] != 0):
            gap = max(np.sqrt(gap), 1e-6)
            nx, ny = (x - targets.outline[best, 0]) / gap, (y - targets.outline[best, 1]) / gap
            at = _add(terms, at, p, nx, ny, -nx * x - ny * y, gap * z, weight * _trust((gap * z) ** 2, 0.04))
    return at, (at - first) / (count - _FIRST_SKIN_POINT)


@fast_kernel
def keypoint_terms(terms: Terms, at: int, points: F32, keypoints: F64, errors: F64, weight: float) -> int:
    for k in range(len(keypoints)):
        dx, dy, dz = (
            points[k, 0] - keypoints[k, 0],
            points[k, 1] - keypoints[k, 1],
            points[k, 2] - keypoints[k, 2],
        )
        pull = weight / (errors[k] ** 2 + (dx * dx + dy * dy + dz * dz) / 4)  # Cauchy's weight
        at = _add(terms, at, k, 1, 0, 0, dx, pull)
        at = _add(terms, at, k, 0, 1, 0, dy, pull)
        at = _add(terms, at, k, 0, 0, 1, dz, pull)
    return at


@fast_kernel
def floor_terms(
    terms: Terms, at: int, points: F32, up: F64, sensor_height: float, scale: float, weight: float
) -> int:
    """The lowest point rests on the floor, unless it is clearly off it."""
    lowest, height = 0, 1e6
    for p in range(len(points)):
        here = points[p, 0] * up[0] + points[p, 1] * up[1] + points[p, 2] * up[2] + sensor_height
        if here < height:
            lowest, height = p, here
    return _add(terms, at, lowest, up[0], up[1], up[2], height, weight * _trust(height**2, scale))
