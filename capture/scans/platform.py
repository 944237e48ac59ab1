"""Cuts away the platform, floor or wall that a scanner caught with the body."""

import numpy as np

from capture.scan import Points
from capture.scans.samples import Samples

_TRIES = 300
_VOTERS = 5000
_FLATNESS = 0.005
_PARALLEL, _SLANTED = np.cos(np.radians([14, 35]))
_MOST_CURVING = 0.5
_SMALLEST_PLATFORM, _SMALLEST_WALL = 0.05, 0.5  # square metres
_THICKEST, _LOWEST_BODY = 0.35, 0.7
_MOST_PLANES = 6
_CLEARANCE = 0.008
_INSTEP = 0.03  # what is this near the platform shows where the soles are


def without_platform(samples: Samples) -> tuple[Samples, Samples | None]:
    """What stands on the platform, and the soles that it hid. With no platform, the same samples."""
    soles = None
    for _ in range(_MOST_PLANES):
        if (plane := _supporting_plane(samples)) is None:
            break
        up, level = plane
        samples = samples.where(samples.points @ up - level > _CLEARANCE)
        heights = samples.points @ up - level
        if len(low := np.flatnonzero(heights < _INSTEP)):
            soles = Samples(samples.points[low] - heights[low, None] * up, np.tile(-up, (len(low), 1)))
    return samples, soles


def _supporting_plane(samples: Samples) -> tuple[Points, float] | None:
    """The largest flat face with the body on one side: its normal towards the body, and its level."""
    chosen = np.random.default_rng(0).permutation(len(samples.points))[:_VOTERS]
    points, normals = samples.points[chosen], samples.fitted_normals(chosen)
    tried = normals[:_TRIES]
    heights = points @ tried.T - np.sum(points[:_TRIES] * tried, axis=1)
    flat = (np.abs(heights) < 2 * _FLATNESS) & (np.abs(normals @ tried.T) > _PARALLEL)
    for candidate in np.argsort(-flat.sum(axis=0), kind="stable")[:10]:
        inside = flat[:, candidate]
        for _ in range(3):
            if inside.sum() < 3:
                return None
            centre = points[inside].mean(axis=0)
            up = np.linalg.svd(points[inside] - centre, full_matrices=False)[2][2]
            above = (points - centre) @ up
            inside = (np.abs(above) < _FLATNESS) & (np.abs(normals @ up) > _PARALLEL)
        low, high = np.quantile(above, [0.02, 0.98])
        if -low > high:
            up, low, high = -up, -high, -low
        # A broad back or flank may be as flat, but it goes on to curve away.
        slant = np.abs(normals @ up)
        curving = (np.abs(above) < _INSTEP) & (slant < _PARALLEL) & (slant > _SLANTED)
        if curving.sum() > _MOST_CURVING * inside.sum():
            continue
        area = inside.mean() * samples.area
        if -low < _THICKEST and area > (_SMALLEST_PLATFORM if high > _LOWEST_BODY else _SMALLEST_WALL):
            return up, float(centre @ up)
    return None
