"""One PNG or PGM image. Its size is checked before it is decoded, since a tiny file can hold gigabytes."""

import io
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ImageFile, PngImagePlugin, PpmImagePlugin

from capture.errors import InputError
from capture.formats.damage import parsing
from capture.limits import MAX_FRAME_BYTES, size_problem

NOT_DEPTH = "8-bit or colour, which cannot hold depth. Export the raw depth as a 16-bit, one-channel image."
_DAMAGED = "the image is truncated or damaged, or is not a PNG or PGM ({}). Copy or export it again."


def is_16_bit(path: Path) -> bool:
    with parsing(_DAMAGED), path.open("rb") as file:
        return _is_16_bit(_opened(file))


def read_image(path: Path) -> NDArray[Any]:
    if path.stat().st_size > MAX_FRAME_BYTES:
        raise InputError(f"it is over the limit of {MAX_FRAME_BYTES >> 20} MiB for one image.")
    with parsing(_DAMAGED):
        image = _opened(io.BytesIO(data := path.read_bytes()))
        if not _is_16_bit(image):
            raise InputError(f"the image is {NOT_DEPTH}")
        if problem := size_problem(*image.size):
            raise InputError(f"{problem}. Resize the depth, and scale its intrinsics alike.")
        if image.format == "PNG":
            image.load()  # only Pillow limits what a PNG's text unpacks to
            if image.mode == "I;16":
                return np.asarray(image)
        # Pillow stretches a PGM's values to its full range, and drops the low byte of 16-bit colour.
        values = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
        if values is None:
            raise ValueError("pixels are missing")
        return one_channel(np.atleast_3d(values))


def one_channel(images: NDArray[Any]) -> NDArray[Any]:
    """Channels are last. Some programs save depth as grey in three of them."""
    first, *others = np.moveaxis(images, -1, 0)[:3]
    if not all(np.array_equal(first, each, equal_nan=True) for each in others):
        raise InputError(f"the image is {NOT_DEPTH}")
    return np.asarray(first)


def _opened(file: BinaryIO) -> ImageFile.ImageFile:
    """Not by `Image.open`, whose own limit on size gives no advice."""
    is_png = file.read(1) == b"\x89"
    file.seek(0)
    return (PngImagePlugin.PngImageFile if is_png else PpmImagePlugin.PpmImageFile)(file)


def _is_16_bit(image: ImageFile.ImageFile) -> bool:
    return image.mode.startswith("I") or ";16" in str(image.tile[0].args)
