"""A cloud seen again by an ideal camera that looks straight at it, on a grid of fixed metric size.

Whatever the sensor, its lens or the distance, the network and the solver get the same kind of picture, and
averaging within a cell removes noise. The view shares the camera's centre, so nothing new is hidden.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from capture.arrays import F32, F64, Ints
from capture.cloud import BodyCloud
from capture.compiled import helper, kernel

ROWS, COLUMNS = 128, 96
CELL = 0.02  # metres, at the body's distance
_NOISE_LAG = 3  # cells; stereo noise is smooth over less, and a body is nearly straight downwards
_USUAL_BEND, _ROUGHEST = 0.017, 2.0
_SAME_SURFACE_MM = 60
_OCCLUDING_JUMP_MM = 110
# What `View.edges` sums for each cell, over the pixel borders in it where the body ends.
EDGE_COUNT, EDGE_X, EDGE_Y, EDGE_Z, EDGE_NORMAL_X, EDGE_NORMAL_Y, EDGE_UNSEEN = range(7)


@dataclass(frozen=True, eq=False)
class View:
    """`rotation` takes camera axes to the view's. `focal` is in cells; `points` has z = 0 in empty cells."""

    rotation: F64
    distance: float
    up: F64
    points: F32  # (ROWS, COLUMNS, 3)
    edges: F32  # (ROWS, COLUMNS, 7)
    sources: Ints  # a flat index into the cloud's crop for each cell
    guessed: NDArray[np.bool_]  # the cells of a hole, whose outline alone is true

    @property
    def focal(self) -> float:
        return self.distance / CELL

    @cached_property
    def filled(self) -> NDArray[np.bool_]:
        return self.points[..., 2] > 0

    @cached_property
    def roughness(self) -> float:
        """How much noisier the surface is than cloth before a good sensor: 1 or more."""
        z = self.points[..., 2]
        above, here, below = z[: -2 * _NOISE_LAG], z[_NOISE_LAG:-_NOISE_LAG], z[2 * _NOISE_LAG :]
        bends = np.abs(above - 2 * here + below)[above * here * below > 0]
        middle = np.partition(bends, len(bends) // 2)[len(bends) // 2] if len(bends) else 0.0
        return min(max(float(middle) / _USUAL_BEND, 1.0), _ROUGHEST)

    @property
    def level_forward(self) -> F64:
        """The horizontal direction away from the camera."""
        return np.array([0.0, self.up[2], -self.up[1]])

    def to_grid(self, points: F32 | F64) -> F64:
        """View points (n, 3) as column, row, and horizontal distance behind the body's centre."""
        cells = points[:, :2] / points[:, 2:] * self.focal + (COLUMNS / 2, ROWS / 2)
        return np.column_stack([cells, (points - (0, 0, self.distance)) @ self.level_forward])

    def from_grid(self, places: F32 | F64) -> F64:
        rays = np.column_stack([(places[:, :2] - (COLUMNS / 2, ROWS / 2)) / self.focal, np.ones(len(places))])
        reach = (places[:, 2] + self.distance * self.level_forward[2]) / (rays @ self.level_forward)
        return np.asarray(rays * reach[:, None])


def look_at(cloud: BodyCloud) -> View:
    """The cloud must hold at least one point."""
    rays = cloud.lens.rays()
    centre = _centroid(cloud.depth_mm, rays, *cloud.origin)
    distance = float(np.linalg.norm(centre))
    forward, up = centre / distance, np.array(cloud.up)
    down = forward * (up @ forward) - up
    down /= np.linalg.norm(down)
    right = down[[1, 2, 0]] * forward[[2, 0, 1]] - down[[2, 0, 1]] * forward[[1, 2, 0]]
    rotation = np.array([right, down, forward])
    pixel = distance / CELL / cloud.lens.fx  # a pixel's width in cells
    points, edges, sources = _resample(
        cloud.depth_mm, cloud.hidden, rays, *cloud.origin, rotation, distance / CELL, pixel
    )
    return View(
        rotation,
        distance,
        rotation @ up,
        points,
        edges,
        sources,
        cloud.hidden.take(sources) & (points[..., 2] > 0),
    )


@kernel
def _centroid(depth_mm: NDArray[np.uint16], rays: F32, left: int, top: int) -> F64:
    x = y = z = count = 0.0
    for row in range(depth_mm.shape[0]):
        depths, row_rays = depth_mm[row], rays[top + row, left:]
        for column in range(len(depths)):
            here = depths[column]
            if here > 0 and not np.isnan(row_rays[column, 0]):
                x += row_rays[column, 0] * here
                y += row_rays[column, 1] * here
                z += here
                count += 1000
    return np.array([x / count, y / count, z / count])


@helper
def _turn(rotation: F64, x: float, y: float) -> tuple[float, float, float]:
    """A camera ray's place on the view's image plane, and its view depth per unit of camera depth."""
    z = rotation[2, 0] * x + rotation[2, 1] * y + rotation[2, 2]
    return (
        (rotation[0, 0] * x + rotation[0, 1] * y + rotation[0, 2]) / z,
        (rotation[1, 0] * x + rotation[1, 1] * y + rotation[1, 2]) / z,
        z,
    )


@helper
def _add_reading(
    cells: tuple[F32, F32, Ints, Ints], at: int, here_mm: np.int32, source: int, x: float, y: float, z: float
) -> None:
    """A cell sums the readings of the nearest surface in it."""
    (points, counts, first_mm, sources), cell = cells, np.uint64(at)  # unsigned indices are not checked
    if counts[cell] == 0 or here_mm < first_mm[cell] - _SAME_SURFACE_MM:
        first_mm[cell], sources[cell], counts[cell] = here_mm, source, 0
        points[cell, 0] = points[cell, 1] = points[cell, 2] = 0
    if here_mm <= first_mm[cell] + _SAME_SURFACE_MM:
        counts[cell] += 1
        points[cell, 0] += x * z
        points[cell, 1] += y * z
        points[cell, 2] += z


@kernel
def _resample(
    depth_mm: NDArray[np.uint16],
    hidden: NDArray[np.bool_],
    rays: F32,
    left: int,
    top: int,
    rotation: F64,
    focal: float,
    pixel: float,
) -> tuple[F32, F32, Ints]:
    points, edges = np.zeros((ROWS * COLUMNS, 3), np.float32), np.zeros((ROWS, COLUMNS, 7), np.float32)
    counts, sources = np.zeros(ROWS * COLUMNS, np.float32), np.zeros(ROWS * COLUMNS, np.int32)
    cells = points, counts, np.zeros(ROWS * COLUMNS, np.int32), sources
    height, width = depth_mm.shape
    spread = 0.3 * pixel if pixel > 0.7 else 0.0  # a pixel as large as a cell must leave no gaps
    for row in range(height):
        depths, row_rays = depth_mm[row], rays[top + row, left:]
        above, below = depth_mm[max(row - 1, 0)], depth_mm[min(row + 1, height - 1)]
        for column in range(width):
            here = np.int32(depths[column])
            if here == 0:
                continue
            x, y, z = _turn(rotation, row_rays[column, 0], row_rays[column, 1])
            z *= here / 1000
            u, v = x * focal + COLUMNS / 2, y * focal + ROWS / 2
            if not (z > 0 and spread <= u < COLUMNS - spread and spread <= v < ROWS - spread):
                continue
            if spread == 0:  # the usual case, which is much faster without the loops
                _add_reading(cells, int(v) * COLUMNS + int(u), here, row * width + column, x, y, z)
            else:
                for i in range(int(v - spread), int(v + spread) + 1):
                    for j in range(int(u - spread), int(u + spread) + 1):
                        _add_reading(cells, i * COLUMNS + j, here, row * width + column, x, y, z)
            if 0 < row < height - 1 and 0 < column < width - 1:  # most pixels border on nothing
                left_mm, right_mm = depths[column - 1], depths[column + 1]
                above_mm, below_mm = above[column], below[column]
                if (
                    min(left_mm, right_mm, above_mm, below_mm) > 0
                    and max(left_mm, right_mm, above_mm, below_mm) < here + _OCCLUDING_JUMP_MM
                ):
                    continue
            for down, across in ((0, 1), (0, -1), (1, 0), (-1, 0)):
                r, c = row + down, column + across
                inside = 0 <= r < height and 0 <= c < width
                beside = np.int32(depth_mm[r, c]) if inside else 0
                if beside != 0 and beside < here + _OCCLUDING_JUMP_MM:
                    continue
                edge = edges[int(v), int(u)]
                seen = 0 <= top + r < rays.shape[0] and 0 <= left + c < rays.shape[1]
                if (
                    not seen
                    or (inside and hidden[r, c] and beside == 0)
                    or np.isnan(rays[top + r, left + c, 0])
                ):
                    edge[EDGE_UNSEEN] += 1
                    continue
                next_x, next_y, _ = _turn(rotation, rays[top + r, left + c, 0], rays[top + r, left + c, 1])
                edge[EDGE_COUNT] += 1
                edge[EDGE_X] += (x + next_x) / 2
                edge[EDGE_Y] += (y + next_y) / 2
                edge[EDGE_Z] += z
                edge[EDGE_NORMAL_X] += (next_x - x) * focal
                edge[EDGE_NORMAL_Y] += (next_y - y) * focal
    for cell in range(ROWS * COLUMNS):
        if counts[cell] > 0:
            for axis in range(3):
                points[cell, axis] /= counts[cell]
    return points.reshape(ROWS, COLUMNS, 3), edges, sources.reshape(ROWS, COLUMNS)
