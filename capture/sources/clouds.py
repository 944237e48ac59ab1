"""Points that one camera saw, in its own axes, as a depth image again."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from capture.arrays import F32, F64
from capture.errors import InputError
from capture.formats.geometry import Geometry
from capture.lens import Lens
from capture.limits import MAX_SIDE_PIXELS, MIN_SIDE_PIXELS, size_problem

_LEAST_POINTS, _SAMPLE = 500, 2000
_WIDEST = 4.0  # of x/z and y/z: 76 degrees off the axis
_LEAST_HALF_VIEW, _MARGIN = 0.7, 1.1  # a cut-out body must not touch the border, wherever it goes
_NEIGHBOURS, _LAYER_GAP, _MOST_LAYERED = 6, 0.04, 0.4  # the gap is a share of the whole width or height
_MOST_PIXELS_OFF = 0.3
_REACH = 0.8  # of a pixel: beyond the corner of one, and short of the next point
_FARTHEST_M = 50


def is_frame(found: Geometry) -> bool:
    return bool(found.grid) or is_one_view(found.vertices)


def is_one_view(points: F64) -> bool:
    """A scan has a back as well as a front, so from anywhere its points lie behind each other."""
    rays, depths = _rays(points)
    if len(rays) < max(_LEAST_POINTS, 0.98 * np.count_nonzero(_are_readings(points))):
        return False
    nearest = _tree(rays).query(rays[:: 1 + len(rays) // _SAMPLE], _NEIGHBOURS)[1]
    layered = np.ptp(depths[nearest], axis=1) > _LAYER_GAP * np.ptp(rays, axis=0).max() * np.median(depths)
    return bool(layered.mean() < _MOST_LAYERED)


def holds_points(array: NDArray[Any]) -> bool:
    """Whether a last axis of three is x, y and z. In three frames of depth, only a marker is negative."""
    if array.ndim < 2 or array.shape[-1] != 3 or not array.size or array.dtype.kind == "u":
        return False
    first = np.asarray(array[0] if array.ndim == 4 else array)[..., :2]
    return array.ndim == 2 or len(np.unique(first[first < 0])) > MIN_SIDE_PIXELS


def lens_of(points: NDArray[Any]) -> Lens:
    """The camera's own, if (rows, columns, 3) points fit a pinhole. Otherwise one that is about as fine."""
    rays, _ = _rays(points)
    if len(rays) < _LEAST_POINTS:
        raise InputError("too few of its points lie before a camera that is at the origin and looks along z.")
    if points.ndim == 3 and (lens := _fitted_pinhole(points, rays)):
        return lens
    # The fourth neighbour in a grid is a pixel away, even if rows and columns are spaced differently.
    gaps = _tree(rays).query(rays[:: 1 + len(rays) // _SAMPLE], 5)[0][:, -1]
    half_view = np.maximum(_MARGIN * np.abs(rays).max(axis=0), _LEAST_HALF_VIEW)
    pitch = float(np.clip(np.median(gaps), 2.01 * half_view.max() / MAX_SIDE_PIXELS, 1 / MIN_SIDE_PIXELS))
    halves = np.ceil(half_view / pitch)
    cx, cy = (halves - rays[len(rays) // 2] / pitch % 1).tolist()  # so that a pinhole's grid falls on pixels
    return Lens(2 * int(halves[0]), 2 * int(halves[1]), 1 / pitch, 1 / pitch, cx, cy)


def depth_of(points: NDArray[Any], lens: Lens) -> F32:
    """In the points' own unit."""
    if points.shape[:-1] == (lens.height, lens.width):
        return np.asarray(np.abs(points[..., 2]), np.float32)
    (rays, depths), depth = _rays(points), np.zeros((lens.height, lens.width), np.float32)
    if len(pixels := rays * (lens.fx, lens.fy) + (lens.cx, lens.cy)):
        low, high = np.clip([pixels.min(axis=0), pixels.max(axis=0) + 2], 0, depth.shape[::-1]).astype(int)
        box = np.s_[low[1] : high[1], low[0] : high[0]]
        nearest = _tree(pixels).query(np.mgrid[box][::-1].transpose(1, 2, 0), distance_upper_bound=_REACH)[1]
        depth[box] = np.append(depths, 0)[nearest]
    return depth


def units_per_metre(points: NDArray[Any]) -> float:
    """Metres or millimetres, which no room confuses."""
    return 1000.0 if np.median(_rays(points)[1]) > _FARTHEST_M else 1.0


def _tree(places: F64) -> Any:
    from scipy.spatial import KDTree  # slow to import, and images need none

    return KDTree(places, balanced_tree=False)


def _are_readings(points: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(np.isfinite(points).all(axis=-1) & (points[..., 2] != 0))


def _rays(points: NDArray[Any]) -> tuple[F64, F64]:
    """Of the points in front. A camera that looks along -z has y up, as in OpenGL and RealSense's exports."""
    readings = points[_are_readings(points)].astype(np.float64)
    if len(readings) and np.median(readings[:, 2]) < 0:
        readings *= (1, -1, -1)
    readings = readings[np.abs(readings[:, :2]).max(axis=1) / _WIDEST < readings[:, 2]]
    return readings[:, :2] / readings[:, 2:], readings[:, 2]


def _fitted_pinhole(points: NDArray[Any], rays: F64) -> Lens | None:
    pixels, (height, width, _) = np.argwhere(_are_readings(points))[:, ::-1], points.shape
    if len(rays) != len(pixels) or size_problem(width, height) or not np.ptp(rays, axis=0).all():
        return None
    (fx, cx), (fy, cy) = (np.polyfit(rays[:, axis], pixels[:, axis], 1).tolist() for axis in (0, 1))
    miss = np.sqrt(np.square(rays * (fx, fy) + (cx, cy) - pixels).mean())
    return Lens(width, height, fx, fy, cx, cy) if min(fx, fy) >= 1 and miss < _MOST_PIXELS_OFF else None
