"""A 16-bit PNG or PGM, or a folder of them."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from capture.errors import InputError
from capture.limits import MAX_FRAME_BYTES
from capture.sources.base import SourceOptions
from capture.sources.intrinsics import find_lens
from capture.sources.stills import StillsSource

_PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_PNG_END = b"IEND\xaeB`\x82"
_PGM_HEADER = re.compile(rb"P[25]" + rb"(?:\s|#[^\n]*\n)+(\d{1,9})" * 3)
_NOT_DEPTH = "8-bit or colour, which cannot hold depth. Export the raw depth as a 16-bit, one-channel image."


class _Header(NamedTuple):
    size: tuple[int, int]
    is_depth: bool


class ImageSource(StillsSource):
    def __init__(self, name: str, options: SourceOptions, suffixes: tuple[str, ...]) -> None:
        path = Path(name)
        folder = path if path.is_dir() else path.parent
        images = _list_images(folder, suffixes) if path.is_dir() else [path]
        self._paths = [image for image in images if _read_header(image).is_depth]
        if not self._paths:
            raise InputError(f"{'its images are' if path.is_dir() else 'the image is'} {_NOT_DEPTH}")
        lens = find_lens(folder, [_read_header(self._paths[0]).size], options)
        super().__init__(name, options, lens, len(self._paths))
        if skipped := len(images) - len(self._paths):
            self._warn(f"skipped {skipped} 8-bit or colour image(s).")

    def _images(self, indices: range) -> Iterator[NDArray[Any]]:
        for path in self._paths[indices.start : indices.stop]:
            (width, height), lens = _read_header(path).size, self._lens
            if (width, height) != (lens.width, lens.height):
                raise InputError(
                    f"{path.name} is {width}x{height}, unlike the first frame's {lens.width}x{lens.height}. "
                    "Keep one camera's frames in a folder."
                )
            yield _decode(path)


def _list_images(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    paths = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in suffixes and not path.name.startswith(".") and path.is_file()
    ]
    if not paths:
        raise InputError(
            f"the folder holds no {' or '.join(suffixes)} depth images. Name a file, or their folder."
        )
    return sorted(paths, key=_natural_order)


def _natural_order(path: Path) -> tuple[list[Any], str]:
    """frame_9 before frame_10, and a time in seconds such as 7.25 before 7.5."""
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", path.stem.casefold())
    keys = [
        (int(part.partition(".")[0]), part.partition(".")[2]) if i % 2 else part
        for i, part in enumerate(parts)
    ]
    return keys, path.name


def _read_header(path: Path) -> _Header:
    """Sizes are checked from the header, because a tiny file can decode to gigabytes."""
    with path.open("rb") as file:
        start = file.read(1024)
    if start.startswith(_PNG_START) and len(start) >= 26:
        width, height, bits, colour_type = struct.unpack_from(">IIBB", start, len(_PNG_START))
        return _Header((width, height), bits == 16 and colour_type == 0)
    if match := _PGM_HEADER.match(start):
        width, height, maximum = map(int, match.groups())
        return _Header((width, height), maximum > 255)
    raise InputError(f"{path.name} is not a PNG or PGM image, or is truncated. Export it again.")


def _decode(path: Path) -> NDArray[Any]:
    if path.stat().st_size > MAX_FRAME_BYTES:
        raise InputError(f"{path.name} is over the limit of {MAX_FRAME_BYTES >> 20} MiB for one image.")
    data = path.read_bytes()
    is_cut_short = data.startswith(_PNG_START) and data.rfind(_PNG_END) < 0  # libpng would print to stderr
    image = None if is_cut_short else cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH)
    if image is None:
        raise InputError(f"{path.name} is truncated or damaged. Copy or export it again.")
    return image
