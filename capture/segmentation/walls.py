"""Walls, ceilings, doors and desk tops: flat surfaces far larger than any on a body."""

import cv2
import numpy as np

from capture.compiled import helper, lean_kernel
from capture.segmentation.floor import Floor
from capture.segmentation.grid import Array, Grid, Image, Indices, Labels, Mask
from capture.segmentation.planes import find_patches

_PATCH_RADIUS_M = 0.14  # wider than the flat of a back
_MIN_AREA_M2 = 0.5
_THICKNESS_M = (0.025, 0.16)
_SIGMAS = 4.5  # sensors bend far walls more than their flattest patches show
_PROPOSALS = 24
_MAX_WALLS = 6
_MARGIN_M = 0.6  # how far a wall is taken to go on behind whatever hides it


def find_walls(z: Image, grid: Grid, floor: Floor | None) -> Image:
    """For each cell, the (2, rows, columns) nearest and farthest depth at which it shows a wall, or 0."""
    patches = find_patches(z, grid, _PATCH_RADIUS_M)
    if floor is not None:
        patches = patches.where(patches.points @ floor.up + floor.sensor_height > floor.band)
    slabs = np.zeros((2, *z.shape), np.float32)
    if patches.areas.sum() < _MIN_AREA_M2:
        return slabs
    planes, areas = patches.propose(_PROPOSALS, [])
    walls = 0
    for plane in planes[np.argsort(-areas, kind="stable")[: np.count_nonzero(areas > _MIN_AREA_M2)]]:
        on_plane = patches.on(plane)
        if patches.areas[on_plane].sum() < _MIN_AREA_M2:
            continue
        wall, patches = patches.where(on_plane), patches.where(~on_plane)
        thickness = float(np.clip(_SIGMAS * wall.scatter(plane), *_THICKNESS_M))
        margin = int(_MARGIN_M / np.median(wall.points[:, 2] * grid.pitch[tuple(wall.cells.T)]))
        (top, left), (bottom, right) = np.maximum(0, wall.cells.min(0) - margin), wall.cells.max(0) + margin
        window = np.array([top, min(bottom, z.shape[0]), left, min(right, z.shape[1])])
        near_plane = np.zeros(z.shape, bool)
        _mark_near(near_plane, z, grid.rays, plane, thickness, window)
        count, regions = cv2.connectedComponents(near_plane.view(np.uint8), connectivity=4)
        labels, backmost = np.asarray(regions, np.int32), np.zeros(count, np.int64)
        # The plane may run on through a person who stands clear of the wall: things then show behind them.
        _vote_backmost(backmost, z, grid.rays, plane, thickness, window, labels)
        is_wall = (backmost > 0) | (np.bincount(labels[tuple(wall.cells.T)], minlength=count) >= 3)
        is_wall[0] = False
        _add_slab(slabs, z, grid.rays, plane, thickness, window, labels, is_wall)
        if (walls := walls + 1) == _MAX_WALLS:
            break
    return slabs


@helper
def _slab(rays: Image, row: int, column: int, plane: Array, thickness: float) -> tuple[float, float]:
    depth = 1 / (plane[0] * rays[row, column, 0] + plane[1] * rays[row, column, 1] + plane[2])
    share = thickness * (plane[0] ** 2 + plane[1] ** 2 + plane[2] ** 2) ** 0.5
    return depth * (1 - share), depth * (1 + share)


@lean_kernel
def _mark_near(
    near_plane: Mask, z: Image, rays: Image, plane: Array, thickness: float, window: Indices
) -> None:
    for row in range(window[0], window[1]):
        for column in range(window[2], window[3]):
            near, far = _slab(rays, row, column, plane, thickness)
            near_plane[row, column] = near < z[row, column] < far


@lean_kernel
def _vote_backmost(
    balance: Indices, z: Image, rays: Image, plane: Array, thickness: float, window: Indices, regions: Labels
) -> None:
    """Positive where nearly all that borders a region is nearer, as for a wall seen between two legs."""
    for row in range(window[0], window[1]):
        for column in range(window[2] + 1, window[3] - 1):
            region = regions[row, column]
            for c in (column - 1, column + 1):
                if region and not regions[row, c]:
                    _, far = _slab(rays, row, c, plane, thickness)
                    balance[region] += -5 if z[row, c] >= far else 1


@lean_kernel
def _add_slab(
    slabs: Image,
    z: Image,
    rays: Image,
    plane: Array,
    thickness: float,
    window: Indices,
    regions: Labels,
    is_wall: Mask,
) -> None:
    for row in range(window[0], window[1]):
        for column in range(window[2], window[3]):
            near, far = _slab(rays, row, column, plane, thickness)
            is_hidden = z[row, column] < near and not 0 < slabs[0, row, column] < near
            if is_wall[regions[row, column]] or is_hidden:
                slabs[0, row, column], slabs[1, row, column] = near, far
