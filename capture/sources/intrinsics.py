"""The camera of an image or an array: from the options, or from an intrinsics.json beside it."""

import json
import math
from pathlib import Path
from typing import Annotated

import msgspec

from capture.errors import InputError
from capture.lens import Lens
from capture.limits import MAX_JSON_BYTES, size_problem
from capture.sources.base import SourceOptions

_FILE_NAME = "intrinsics.json"
_LAYOUT = '{"width": W, "height": H, "intrinsic_matrix": [fx, 0, 0, 0, fy, 0, cx, cy, 1]}'
_MAX_OFF_CENTRE = 0.115  # of the image's side; an Azure Kinect's narrow modes reach 0.107
_FIELD_OF_VIEW_DEGREES = (20, 140)
_PIXEL_ASPECT = (0.8, 1.25)


class _PinholeFile(msgspec.Struct):
    width: int
    height: int
    intrinsic_matrix: Annotated[list[float], msgspec.Meta(min_length=9, max_length=9)]


def find_lens(folder: Path, sizes: list[tuple[int, int]], options: SourceOptions) -> Lens:
    """The lens for images of one of these (width, height) `sizes`; a stack can be read in two ways."""
    if options.intrinsics is not None:
        fx, fy, cx, cy = options.intrinsics
        size, origin = min(sizes, key=lambda size: _off_centre(size, cx, cy)), "--intrinsics"
    else:
        pinhole, origin = _read(folder), _FILE_NAME
        fx, _, _, _, fy, _, cx, cy, _ = pinhole.intrinsic_matrix
        size = pinhole.width, pinhole.height
        if size not in sizes:
            raise InputError(
                f"{origin} is for a resolution of {size[0]}x{size[1]}, but the depth is "
                f"{' or '.join(f'{w}x{h}' for w, h in sizes)}. Give the intrinsics of this resolution."
            )
    if problem := size_problem(*size):
        raise InputError(f"{problem}. Resize the depth, and scale its intrinsics alike.")
    try:
        lens = Lens(*size, float(fx), float(fy), float(cx), float(cy))
    except ValueError as error:
        raise InputError(f"{origin} is invalid: {error}.") from error
    _check_plausible(lens, origin)
    return lens


def _off_centre(size: tuple[int, int], cx: float, cy: float) -> float:
    return max(abs(cx / size[0] - 0.5), abs(cy / size[1] - 0.5))


def _read(folder: Path) -> _PinholeFile:
    path = folder / _FILE_NAME
    if not path.is_file():
        path = next(folder.glob("".join(f"[{c}{c.upper()}]" for c in _FILE_NAME)), path)
    if not path.is_file():
        raise InputError(
            f"the camera's intrinsics are missing. Put an {_FILE_NAME} in {folder}, "
            "or pass --intrinsics fx,fy,cx,cy."
        )
    if path.stat().st_size > MAX_JSON_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_JSON_BYTES >> 20} MiB. It should hold {_LAYOUT}.")
    try:
        pinhole = msgspec.convert(json.loads(path.read_bytes()), _PinholeFile, strict=False)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"{path} cannot be read: {error}. It should hold {_LAYOUT}.") from error
    if pinhole.intrinsic_matrix[2] or pinhole.intrinsic_matrix[5]:
        raise InputError(f"{path} lists its matrix row by row. List it column by column: {_LAYOUT}.")
    return pinhole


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
