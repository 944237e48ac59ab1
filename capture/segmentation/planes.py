"""Finds flat surfaces. A plane is the vector `q` with `q . point = 1`, so 1/z is linear in the ray."""

import math
from dataclasses import dataclass

import numpy as np

from capture.compiled import helper, lean_kernel
from capture.segmentation.grid import Array, Grid, Image, Indices, Mask, sample

_SAMPLES = 3000
_AGREEMENT = math.cos(math.radians(35))
_MAX_OBLIQUITY = 5.0
_REFINEMENTS = (3.0, 1.5, 1.0, 1.0)  # of the tolerance: a patch's own normal is only roughly right


@dataclass(frozen=True, eq=False)
class Patches:
    """Small flat pieces of the scene: (n, 3) points, unit normals away from the sensor, m^2, and cells."""

    points: Array
    normals: Array
    areas: Array
    cells: Indices

    def __len__(self) -> int:
        return len(self.points)

    def where(self, chosen: Mask) -> Patches:
        return Patches(self.points[chosen], self.normals[chosen], self.areas[chosen], self.cells[chosen])

    def on(self, plane: Array) -> Mask:
        inliers = np.empty(len(self), bool)
        _mark_inliers(inliers, self.points, self.normals, plane)
        return inliers

    def propose(self, count: int, known: list[Array]) -> tuple[Array, Array]:
        """Planes grown from the `known` ones and from `count` evenly spread patches, with their areas."""
        seeds = np.linspace(0, len(self) - 1, min(count, len(self))).astype(int)
        normals = self.normals[seeds]
        guesses = normals / (normals * self.points[seeds]).sum(axis=1, keepdims=True)
        planes = np.vstack([*known, guesses])
        support = np.zeros(len(planes))
        _refine_all(planes, support, self.points, self.normals, self.areas)
        return planes, support

    def scatter(self, plane: Array) -> float:
        """The standard deviation of these patches about a plane, in metres."""
        return float(np.std(self.points @ plane) / np.linalg.norm(plane))


def find_patches(z: Image, grid: Grid, radius_m: float) -> Patches:
    """The places, on an even lattice, where the surface is flat for `radius_m` around."""
    spacing = max(1, round(math.sqrt(z.size / _SAMPLES)))
    found = np.empty(((z.shape[0] // spacing + 1) * (z.shape[1] // spacing + 1), 9))
    found = found[: _list_patches(found, z, grid.rays, grid.pitch, spacing, radius_m)]
    points, normals = np.ascontiguousarray(found[:, :3]), np.ascontiguousarray(found[:, 3:6])
    return Patches(points, normals, found[:, 6].copy(), found[:, 7:].astype(np.int64))


@helper
def _tolerance(z: float) -> float:
    return 0.02 + 0.003 * z * z


@lean_kernel
def _list_patches(found: Array, z: Image, rays: Image, pitch: Image, spacing: int, radius_m: float) -> int:
    count = 0
    for row in range(spacing // 2, z.shape[0], spacing):
        for column in range(spacing // 2, z.shape[1], spacing):
            depth = z[row, column]
            if depth <= 0:
                continue
            reach = max(2, int(radius_m / (depth * pitch[row, column])))
            left, right = sample(z, row, column - reach), sample(z, row, column + reach)
            above, below = sample(z, row - reach, column), sample(z, row + reach, column)
            if min(left, right, above, below) <= 0:
                continue
            sag = max(abs(2 / (1 / left + 1 / right) - depth), abs(2 / (1 / above + 1 / below) - depth))
            if sag > _tolerance(depth):
                continue
            x, y = rays[row, column, 0], rays[row, column, 1]
            a = (1 / right - 1 / left) / (rays[row, column + reach, 0] - rays[row, column - reach, 0])
            b = (1 / below - 1 / above) / (rays[row + reach, column, 1] - rays[row - reach, column, 1])
            c = 1 / depth - a * x - b * y
            length = math.sqrt(a * a + b * b + c * c)
            area = (depth * pitch[row, column] * spacing) ** 2 * min(_MAX_OBLIQUITY, length * depth)
            patch = found[count]  # assigning to slices would compile their error messages, for two seconds
            patch[0], patch[1], patch[2] = x * depth, y * depth, depth
            patch[3], patch[4], patch[5] = a / length, b / length, c / length
            patch[6], patch[7], patch[8] = area, row, column
            count += 1
    return count


@helper
def _fits(
    points: Array, normals: Array, i: int, a: float, b: float, c: float, length: float, slack: float
) -> bool:
    miss = points[i, 0] * a + points[i, 1] * b + points[i, 2] * c - 1
    agreement = normals[i, 0] * a + normals[i, 1] * b + normals[i, 2] * c
    # Noise lies along the ray, so it moves a grazing surface less than a facing one.
    tolerance = 0.015 * length + (_tolerance(points[i, 2]) - 0.015) / points[i, 2]
    return bool(abs(miss) < slack * tolerance and agreement > _AGREEMENT * length)


@lean_kernel
def _mark_inliers(inliers: Mask, points: Array, normals: Array, plane: Array) -> None:
    a, b, c = plane
    length = math.sqrt(a * a + b * b + c * c)
    for i in range(len(points)):
        inliers[i] = _fits(points, normals, i, a, b, c, length, 1.0)


@lean_kernel
def _refine_all(planes: Array, support: Array, points: Array, normals: Array, areas: Array) -> None:
    for k in range(len(planes)):
        for slack in _REFINEMENTS:
            support[k] = _refit(points, normals, areas, planes[k], slack)


@helper
def _refit(points: Array, normals: Array, areas: Array, plane: Array, slack: float) -> float:
    """Least squares of 1/z on the ray, over the plane's inliers, in place. Returns their area."""
    a, b, c = plane
    length = math.sqrt(a * a + b * b + c * c)
    n = area = sx = sy = sw = sxx = sxy = syy = sxw = syw = 0.0
    for i in range(len(points)):
        if _fits(points, normals, i, a, b, c, length, slack):
            w = 1 / points[i, 2]
            x, y = points[i, 0] * w, points[i, 1] * w
            n, area, sx, sy, sw = n + 1, area + areas[i], sx + x, sy + y, sw + w
            sxx, sxy, syy, sxw, syw = sxx + x * x, sxy + x * y, syy + y * y, sxw + x * w, syw + y * w
    if n < 8:
        return 0.0
    sxx, sxy, syy = sxx - sx * sx / n, sxy - sx * sy / n, syy - sy * sy / n
    sxw, syw, determinant = sxw - sx * sw / n, syw - sy * sw / n, sxx * syy - sxy * sxy
    if determinant < 1e-9:
        return 0.0
    plane[0], plane[1] = (sxw * syy - syw * sxy) / determinant, (syw * sxx - sxw * sxy) / determinant
    plane[2] = (sw - plane[0] * sx - plane[1] * sy) / n
    return area
