"""Files with one frame in each: a single one, a folder of them, or those that match a pattern."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from capture.errors import InputError
from capture.formats.geometry import read_geometry
from capture.formats.images import NOT_DEPTH, is_16_bit, read_image
from capture.formats.stacks import read_stack
from capture.sources.base import SourceOptions, reading
from capture.sources.clouds import holds_points, is_frame
from capture.sources.kinds import IMAGE_SUFFIXES, SCAN_SUFFIXES, files_of
from capture.sources.stills import StillsSource

# The first kind that a folder has is played, so that exports beside the frames do no harm.
_KINDS = IMAGE_SUFFIXES, (".tif", ".tiff"), (".npy", ".npz", ".mat"), (".pcd",), (".ply",)
_NUMBER = r"([0-9]+(?:\.[0-9]+)?)"


class FolderSource(StillsSource):
    def __init__(self, name: str, options: SourceOptions) -> None:
        super().__init__(name, options)
        self._is_one_file = Path(name).is_file()
        self._paths = [Path(name)] if self._is_one_file else self._depth_files(files_of(name))
        first = self._read(self._paths[0], is_first=True)
        if holds_points(first):
            self._use_points(first)
        elif first.ndim == 2:
            self._use_camera(self._paths[0].parent, [(first.shape[1], first.shape[0])])
        else:
            raise InputError(f"{self._paths[0].name} holds several frames. Give each file as a source.")
        self._set_length(len(self._paths))

    def _stills(self, indices: range) -> Iterator[NDArray[Any]]:
        for path in self._paths[indices.start : indices.stop]:
            still, lens = self._read(path), self._lens
            if not (
                still.shape[-1:] == (3,) if self._has_points else still.shape == (lens.height, lens.width)
            ):
                raise InputError(
                    f"{path.name} is {'x'.join(map(str, still.shape[::-1]))}, unlike the first frame's "
                    f"{lens.width}x{lens.height}. Keep one camera's frames in a folder."
                )
            yield still

    def _read(self, path: Path, is_first: bool = False) -> NDArray[Any]:
        if self._is_one_file:
            return _read_still(path, is_first)
        with reading(path.name):
            return _read_still(path, is_first)

    def _depth_files(self, files: list[Path]) -> list[Path]:
        shallow = set()
        for path in (each for each in files if each.suffix.lower() in IMAGE_SUFFIXES):
            with reading(path.name):
                shallow |= set() if is_16_bit(path) else {path}
        kinds = ([p for p in files if p.suffix.lower() in kind and p not in shallow] for kind in _KINDS)
        if not (paths := next(filter(None, kinds), None)):
            if shallow:
                raise InputError(f"its images are {NOT_DEPTH}")
            known = ", ".join(suffix for kind in _KINDS for suffix in kind)
            raise InputError(f"it holds no depth frames ({known}). Name a file, or their folder.")
        if shallow:
            self._warn(f"skipped {len(shallow)} 8-bit or colour image(s).")
        chosen = [path for path in paths if "depth" in path.stem.lower()] or paths
        if len(chosen) < len(paths):
            self._warn(f"skipped {len(paths) - len(chosen)} file(s) without `depth` in their names.")
        _require_one_series(chosen)
        return sorted(chosen, key=natural_order)


def _read_still(path: Path, is_first: bool) -> NDArray[Any]:
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return read_image(path)
    if path.suffix.lower() not in SCAN_SUFFIXES:
        return read_stack(path)
    found = read_geometry(path)
    if is_first and not is_frame(found):
        raise InputError(
            "a 3D scan has no frames. It suits enroll, identify, verify, fit, landmarks and evaluate."
        )
    return found.vertices.reshape(*found.grid or (-1,), 3)


def _require_one_series(paths: list[Path]) -> None:
    """User maps and infrared images are 16-bit too, and share their frame's number."""
    numbers = [tuple(re.findall(_NUMBER, path.stem)) for path in paths]
    if shared := next((each for each, count in Counter(numbers).items() if each and count > 1), None):
        one, other = [path for path, each in zip(paths, numbers, strict=True) if each == shared][:2]
        raise InputError(
            f"{one.name} and {other.name} seem to be of one frame. Say which files are the depth with a "
            f"pattern in quotes, such as '{one.parent / re.sub(_NUMBER, '*', one.name)}'."
        )


def natural_order(path: Path) -> tuple[list[Any], str]:
    """frame_9 before frame_10, and a time in seconds such as 7.25 before 7.5."""
    parts = re.split(_NUMBER, path.stem.casefold())
    keys = [
        (int(part.partition(".")[0]), part.partition(".")[2]) if i % 2 else part
        for i, part in enumerate(parts)
    ]
    return keys, path.name
