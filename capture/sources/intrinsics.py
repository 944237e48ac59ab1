"""The camera of an image or an array: from the options, or from the one camera file beside it."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capture.errors import InputError
from capture.formats.cameras import CAMERA_SUFFIXES, Camera, read_camera
from capture.formats.kinect_calibration import DEPTH_MODES, Calibration
from capture.lens import Lens
from capture.limits import size_problem
from capture.sources.base import SourceOptions

_USUAL_NAME = "intrinsics.json"
_LIKELY_NAME = re.compile(r"intrinsic|calib|camera|cam_?k|^k\.", re.IGNORECASE)
_MOST_CANDIDATES = 32  # more than that are labels or poses, one for each frame
_MAX_OFF_CENTRE = 0.115  # of the image's side; an Azure Kinect's narrow modes reach 0.107
_FIELD_OF_VIEW_DEGREES = (20, 140)
_PIXEL_ASPECT = (0.8, 1.25)
_KINECT_MODES = {mode.size: name for name, mode in DEPTH_MODES.items()}


def find_lens(
    folder: Path, sizes: list[tuple[int, int]], options: SourceOptions
) -> tuple[Lens, float | None]:
    """For images of one of these (width, height) `sizes`, with the depth scale if one is stated."""
    origin, camera = (
        ("--intrinsics", Camera(options.intrinsics)) if options.intrinsics else _find_camera(folder)
    )
    return lens_from(origin, camera, sizes, options)


def lens_from(
    origin: str, camera: Camera | Calibration, sizes: list[tuple[int, int]], options: SourceOptions
) -> tuple[Lens, float | None]:
    """`origin` says where the camera came from, for errors."""
    found = " or ".join(f"{width}x{height}" for width, height in sizes)
    if isinstance(camera, Calibration):
        if not (modes := [_KINECT_MODES[size] for size in sizes if size in _KINECT_MODES]):
            raise InputError(
                f"{origin} is an Azure Kinect's, but {found} is none of its depth modes. Use the frames as "
                "the sensor gave them, not resized or aligned to colour."
            )
        return camera.lens(modes[0]), options.depth_scale
    fx, fy, cx, cy = map(float, camera.intrinsics)
    size = camera.size or min(sizes, key=lambda size: _off_centre(size, cx, cy))
    if size not in sizes:
        raise InputError(
            f"{origin} is for a resolution of {size[0]}x{size[1]}, but the depth is {found}. "
            "Give the intrinsics of this resolution."
        )
    if problem := size_problem(*size):
        raise InputError(f"{problem}. Resize the depth, and scale its intrinsics alike.")
    k1, k2, p1, p2, k3, k4, k5, k6 = camera.distortion
    try:
        lens = Lens(*size, fx, fy, cx, cy, (k1, k2, k3, k4, k5, k6), (p1, p2))
    except ValueError as error:
        raise InputError(f"{origin} is invalid: {error}.") from error
    _check_plausible(lens, origin)
    return lens, options.depth_scale or camera.depth_scale


def camera_files(folder: Path) -> list[Path]:
    """Those that may describe the camera, of the likeliest kind of name alone."""
    files = sorted(path for path in folder.iterdir() if path.suffix.lower() in CAMERA_SUFFIXES)
    files = [path for path in files if not path.name.startswith(".") and path.is_file()]
    usual = [path for path in files if path.name.lower() == _USUAL_NAME]
    likely = [path for path in files if _LIKELY_NAME.search(path.name)]
    of_depth = [path for path in likely if "depth" in path.name.lower()]
    return next((each for each in (usual, of_depth, likely, files) if 0 < len(each) <= _MOST_CANDIDATES), [])


def lacks_kinect_lens(lens: Lens, depth: NDArray[Any]) -> bool:
    """Whether a pinhole is given for an Azure Kinect's frame. A square one must have its round outline."""
    if any(lens.radial) or (lens.width, lens.height) not in _KINECT_MODES:
        return False
    ends = np.r_[: lens.width // 20, -(lens.width // 20) : 0]
    is_round = not depth[np.ix_(ends, ends)].any() and np.count_nonzero(depth) > 0.3 * depth.size
    return bool(lens.width != lens.height or is_round)


def _find_camera(folder: Path) -> tuple[str, Camera | Calibration]:
    cameras, errors = {}, []
    for path in camera_files(folder):
        try:
            cameras[path.name] = read_camera(path)
        except InputError as error:
            errors += [error] if _LIKELY_NAME.search(path.name) else []
    if len(set(cameras.values())) > 1:
        raise InputError(f"{' and '.join(cameras)} describe different cameras. Keep one in {folder}.")
    if cameras:
        return next(iter(cameras.items()))
    if errors:
        raise errors[0]
    raise InputError(
        f"the camera's intrinsics are missing. Put a camera file, such as an {_USUAL_NAME}, in {folder}, "
        "or pass --intrinsics fx,fy,cx,cy."
    )


def _off_centre(size: tuple[int, int], cx: float, cy: float) -> float:
    return max(abs(cx / size[0] - 0.5), abs(cy / size[1] - 0.5))


def _check_plausible(lens: Lens, origin: str) -> None:
    """A wrong focal length scales the body, so it must never pass quietly."""
    if _off_centre((lens.width, lens.height), lens.cx, lens.cy) > _MAX_OFF_CENTRE:
        raise InputError(
            f"{origin} puts the image centre at {lens.cx:g},{lens.cy:g}, which suits a resolution near "
            f"{2 * lens.cx:.0f}x{2 * lens.cy:.0f}, but the depth is {lens.width}x{lens.height}. "
            "Give the intrinsics of this resolution."
        )
    degrees = math.degrees(2 * math.atan(lens.width / 2 / lens.fx))
    is_camera = _FIELD_OF_VIEW_DEGREES[0] < degrees < _FIELD_OF_VIEW_DEGREES[1]
    if not (is_camera and _PIXEL_ASPECT[0] < lens.fx / lens.fy < _PIXEL_ASPECT[1]):
        raise InputError(
            f"{origin} gives focal lengths of {lens.fx:g} and {lens.fy:g}, which no depth camera of "
            f"{lens.width}x{lens.height} has. Give the intrinsics in pixels, for this resolution."
        )
