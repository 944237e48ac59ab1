"""A frame or a stack of frames in a .npy, .npz or .mat file."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from capture.errors import InputError
from capture.limits import MAX_LOADED_BYTES, MIN_SIDE_PIXELS
from capture.sources.base import SourceOptions
from capture.sources.intrinsics import find_lens
from capture.sources.stills import StillsSource

_BLOCK_BYTES = 8 * 2**20
_MATLAB_ITEM_BYTES = {"uint16": 2, "int16": 2, "uint32": 4, "int32": 4, "single": 4}


class ArraySource(StillsSource):
    def __init__(self, name: str, options: SourceOptions) -> None:
        path = Path(name)
        with _parsing():
            self._open = _opener(path)
            stack = self._open()
        frame_axes = _frame_axes(stack, frames_last=path.suffix.lower() == ".mat")
        lens = find_lens(path.parent, list(frame_axes), options)
        self._frame_axis = frame_axes[lens.width, lens.height]
        super().__init__(name, options, lens, len(self._frames_first()))

    def _frames_first(self) -> NDArray[Any]:
        with _parsing():
            return np.moveaxis(np.atleast_3d(self._open().squeeze()), self._frame_axis, 0)

    def _images(self, indices: range) -> Iterator[NDArray[Any]]:
        block = max(1, _BLOCK_BYTES // self._frames_first()[:1].nbytes)
        for first in indices[::block]:
            # Mapping a .npy afresh for each block lets go of the pages already played.
            yield from np.array(self._frames_first()[first : min(first + block, indices.stop)], order="C")


@contextmanager
def _parsing() -> Iterator[None]:
    try:
        yield
    except InputError, PermissionError:
        raise
    except Exception as error:  # numpy, zipfile and scipy raise a dozen unrelated types for a damaged file
        raise InputError(
            f"the file is truncated or damaged, or holds something other than numbers ({error}). "
            "Save the depth again as a plain numeric array."
        ) from error


def _opener(path: Path) -> Callable[[], NDArray[Any]]:
    if path.suffix.lower() == ".npy":
        return partial(npy.open_memmap, path, mode="r")
    stack = _load_npz(path) if path.suffix.lower() == ".npz" else _load_mat(path)
    return lambda: stack


def _load_npz(path: Path) -> NDArray[Any]:
    with ZipFile(path) as archive:
        shapes, item_bytes = {}, {}
        for name in archive.namelist():
            with archive.open(name) as member:
                is_first_version = npy.read_magic(member) == (1, 0)
                read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
                shapes[name], _, dtype = read_header(member)
                item_bytes[name] = dtype.itemsize
        with archive.open(_choose(shapes, item_bytes)) as member:
            return npy.read_array(member, allow_pickle=False)


def _load_mat(path: Path) -> NDArray[Any]:
    from scipy.io import loadmat, matlab, whosmat

    with path.open("rb") as file:
        if matlab.matfile_version(file)[0] == 2:
            raise InputError("MATLAB's -v7.3 files are not supported. Save it again with -v7.")
        variables = [
            variable for variable in whosmat(file) if variable[2] not in ("cell", "struct", "sparse")
        ]
        name = _choose(
            {name: shape for name, shape, _ in variables},
            {name: _MATLAB_ITEM_BYTES.get(kind, 8) for name, _, kind in variables},
        )
        # MATLAB stores whole-numbered doubles as integers, so millimetres arrive as such.
        return np.asarray(loadmat(file, variable_names=[name])[name])


def _choose(shapes: dict[str, tuple[int, ...]], item_bytes: dict[str, int]) -> str:
    """The one variable that holds the depth."""
    images = [name for name, shape in shapes.items() if sum(side >= MIN_SIDE_PIXELS for side in shape) >= 2]
    chosen = [name for name in images if "depth" in name.lower()] or images
    if len(chosen) != 1:
        found = ", ".join(name.removesuffix(".npy") for name in chosen) or "none"
        raise InputError(f"expected one array of depth, and found: {found}. Name it `depth`.")
    if math.prod(shapes[chosen[0]]) * item_bytes[chosen[0]] > MAX_LOADED_BYTES:
        raise InputError(
            f"the array is over the limit of {MAX_LOADED_BYTES >> 30} GiB. Save it as .npy, which streams."
        )
    return chosen[0]


def _frame_axes(stack: NDArray[Any], frames_last: bool) -> dict[tuple[int, int], int]:
    """Each (width, height) that the frames could have, with the axis that would then count them."""
    if stack.dtype.kind not in "iuf":
        raise InputError(f"the array holds {stack.dtype}, not depth. Save integer mm, or floats in metres.")
    if stack.dtype.itemsize == 1:
        raise InputError("the array is 8-bit, which cannot hold depth. Save 16-bit mm, or floats in metres.")
    shape = stack.squeeze().shape
    if len(shape) not in (2, 3) or 0 in shape:
        raise InputError(
            f"the array's shape is {stack.shape}. Save (height, width), (frames, height, width) "
            "or (height, width, frames)."
        )
    axes = {(shape[1], shape[0]): 2}
    if len(shape) == 3:
        frames_first = {(shape[2], shape[1]): 0}
        axes = (
            frames_first | axes if frames_last else axes | frames_first
        )  # a cube follows its format's habit
    return axes
