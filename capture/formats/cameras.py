"""Camera files: JSON from Open3D, RealSense and the Azure Kinect, YAML from OpenCV and ROS, and matrices."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from capture.errors import InputError
from capture.formats.damage import parsing
from capture.formats.kinect_calibration import Calibration
from capture.limits import MAX_CAMERA_BYTES

CAMERA_SUFFIXES = (".json", ".yaml", ".yml", ".txt")
_LAYOUT = '{"width": W, "height": H, "fx": FX, "fy": FY, "cx": CX, "cy": CY}'
# Each field's spellings, in lower case and without underscores.
_MATRIX = "intrinsicmatrix", "cameramatrix", "k", "camk", "intrinsics", "m", "mtx"
_DISTORTION = "distortioncoefficients", "distortioncoeffs", "distcoeffs", "coeffs", "distortion", "d", "dist"
_TERMS = "k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"
_BROWNS_MODELS = re.compile(r"brown|plumb|rational|radtan|pinhole|none|^[0124]?$", re.IGNORECASE)
_Row = Annotated[list[float], msgspec.Meta(max_length=16)]  # YAML's aliases could make any number of them
_Numbers = Annotated[list[float | _Row], msgspec.Meta(max_length=16)]


@dataclass(frozen=True)
class Camera:
    """`distortion` is in OpenCV's order. `depth_scale` is in units per metre."""

    intrinsics: tuple[float, float, float, float]
    size: tuple[int, int] | None = None
    distortion: tuple[float, ...] = (0.0,) * len(_TERMS)
    depth_scale: float | None = None


def read_camera(path: Path) -> Camera | Calibration:
    if path.stat().st_size > MAX_CAMERA_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_CAMERA_BYTES >> 20} MiB for a camera file.")
    try:
        with parsing("{}"):
            return _camera(path.read_bytes(), path.suffix.lower())
    except InputError as error:
        raise InputError(
            f"{path} cannot be read: {str(error).rstrip('.')}. JSON can say {_LAYOUT}."
        ) from error


def _camera(data: bytes, suffix: str) -> Camera | Calibration:
    if b'"CalibrationInformation"' in data:
        return Calibration(data)
    if suffix == ".txt":
        document = re.findall(r"[^\s,;\[\]]+", re.sub(r"#.*", "", data.decode("utf-8-sig")))
        return Camera(_intrinsics([float(each) for each in document]))
    document = json.loads(data) if suffix == ".json" else _yaml(data)
    if isinstance(document, list):
        return Camera(_intrinsics(_numbers(document)))
    return _from_fields(_fields(document))


def _yaml(data: bytes) -> Any:
    import yaml

    # OpenCV's first line is not valid YAML, and its tags say nothing. `rostopic echo` repeats the message.
    return next(yaml.safe_load_all(re.sub(rb"%YAML[: ]1\.\d|!!opencv-\w+", b"", data)), {})


def _fields(document: Mapping[Any, Any]) -> dict[str, Any]:
    """A file about several cameras has the depth camera's under a key of its own."""
    fields = {re.sub(r"[_\s-]", "", str(key).lower()): value for key, value in document.items()}
    for key in ("depth", "depthintrinsics", "depthcamera", "intrinsics", "camera"):
        if isinstance(inner := fields.get(key), dict) and "data" not in inner:
            del fields[key]
            return fields | _fields(inner)
    return fields


def _from_fields(fields: dict[str, Any]) -> Camera:
    def first(*names: str) -> Any:
        return next((fields[name] for name in names if fields.get(name) is not None), None)

    def number(*names: str) -> float:
        if (value := first(*names)) is None:
            raise ValueError(f"it has no {names[0]}")
        return msgspec.convert(value, float, strict=False)

    if (matrix := first(*_MATRIX)) is None:
        intrinsics = number("fx"), number("fy"), number("cx", "ppx"), number("cy", "ppy")
    else:
        intrinsics = _intrinsics(_numbers(matrix))
    widths, heights = ("width", "imagewidth", "w"), ("height", "imageheight", "h")
    size = (int(number(*widths)), int(number(*heights))) if first(*widths) else None
    terms = _numbers(first(*_DISTORTION) or [fields.get(name, 0) for name in _TERMS]) + [0.0] * len(_TERMS)
    model = msgspec.convert(first("distortionmodel", "model") or "", str | int)
    if any(terms[len(_TERMS) :]) or (any(terms) and not _BROWNS_MODELS.search(str(model))):
        raise ValueError("its lens is a fisheye, or has prism or tilt terms. Undistort the depth first")
    scale = None if first("depthscale") is None else number("depthscale")
    if scale is not None and not 1 <= scale <= 1e9:
        raise ValueError(f"depth_scale is {scale:g}, but must be units per metre: 1000 means millimetres")
    return Camera(intrinsics, size, tuple(terms[: len(_TERMS)]), scale)


def _numbers(value: Any) -> list[float]:
    numbers = msgspec.convert(value["data"] if isinstance(value, dict) else value, _Numbers, strict=False)
    return [float(each) for each in np.ravel(numbers)]


def _intrinsics(numbers: list[float]) -> tuple[float, float, float, float]:
    """Of a 3x3 or 4x4 matrix. Where its zeros are tells rows from columns."""
    side = {9: 3, 16: 4}.get(len(numbers))
    if side is None:
        raise ValueError(f"a camera matrix has 9 numbers, and this has {len(numbers)}")
    matrix = np.reshape(numbers, (side, side))[:3, :3]
    (fx, _, cx), (below, fy, cy), last = (matrix.T if matrix[2, 0] else matrix).tolist()
    if below or last != [0, 0, 1]:
        raise ValueError("its matrix is not a camera's, whose last row is 0 0 1")
    return fx, fy, cx, cy
