"""Stored depth values to millimetres, and the check that their unit was right."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from capture.errors import InputError
from capture.lens import Lens

# It names no value: 4000 and 5000 both look right, and the wrong one shrinks people by a fifth.
SCALE_ADVICE = "Look up the units per metre of the camera or the data set, and give them with --depth-scale."
_NO_READING = 65535
_ENOUGH_READINGS = 200
_NEAREST_USEFUL_M, _FARTHEST_USEFUL_M = 0.6, 6.0
_FIGURE_HEIGHT_M = (1.1, 2.75)  # up to a tall person's raised hands


def _readings(image: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray((image > 0) & np.isfinite(image) & (image != np.float32(_NO_READING)))


def usual_scale(image: NDArray[Any]) -> float:
    """Floats are metres, and integers millimetres."""
    return 1.0 if image.dtype.kind == "f" else 1000.0


def to_millimetres(image: NDArray[Any], units_per_metre: float) -> NDArray[np.uint16]:
    """NaN, infinity, negative values, 65535 and anything beyond 65 m all become 0: no reading."""
    if image.dtype == np.uint16 and units_per_metre == 1000:
        depth_mm = np.array(image, order="C")
        depth_mm[depth_mm == _NO_READING] = 0
        return depth_mm
    with np.errstate(all="ignore"):
        scaled = np.rint(image.astype(np.float32) * np.float32(1000 / units_per_metre))
    return np.where(_readings(image) & (scaled < _NO_READING), scaled, 0).astype(np.uint16, order="C")


def check_scale(image: NDArray[Any], units_per_metre: float, lens: Lens) -> bool:
    """Raises InputError if the unit cannot be right. Returns False if the image is too empty to tell."""
    step = max(1, image.shape[0] // 120)
    image = image[::step, ::step]
    rows, columns = np.nonzero(_readings(image))
    if len(rows) < _ENOUGH_READINGS:
        return False
    z = image[rows, columns].astype(np.float64) / units_per_metre
    near, middle, far = np.percentile(z, [5, 50, 95])
    if near > _FARTHEST_USEFUL_M or far < _NEAREST_USEFUL_M:
        raise InputError(
            f"the depth scale looks wrong: at {units_per_metre:g} units per metre, the scene lies between "
            f"{near:.3g} m and {far:.3g} m away. {SCALE_ADVICE}"
        )
    height = np.ptp(rows) * step / lens.fy * middle
    if _is_lone_figure(rows, columns, image.shape) and not _FIGURE_HEIGHT_M[0] < height < _FIGURE_HEIGHT_M[1]:
        raise InputError(
            f"the depth scale or the intrinsics look wrong: at {units_per_metre:g} units per metre and "
            f"fy={lens.fy:g}, the figure is {height:.2f} m tall. Check --depth-scale and the focal length."
        )
    return True


def _is_lone_figure(rows: NDArray[np.intp], columns: NDArray[np.intp], shape: tuple[int, ...]) -> bool:
    """Whether the readings are one cut-out, as slender as a standing person and not cut by the frame."""
    height = np.ptp(rows) + 1
    is_whole = rows.min() > 0 and rows.max() < shape[0] - 1
    is_slender = len(rows) < 0.26 * height**2 and columns.std() < 0.4 * rows.std()
    return bool(is_whole and is_slender and len(np.unique(rows)) > 0.95 * height)
