"""The array of depth in a file that may hold many frames, and other things beside them."""

import math
import struct
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from capture.errors import InputError
from capture.formats.damage import parsing
from capture.limits import MIN_SIDE_PIXELS, require_loadable

_DAMAGED = (
    "the file is truncated or damaged, or holds something other than numbers ({}). "
    "Save the depth again as a plain numeric array."
)
_MAT_HEADER_BYTES, _MAT_COMPRESSED = 128, 15
_MOST_CELLS = 100_000


def read_stack(path: Path) -> NDArray[Any]:
    """Without axes of one. A .npy or .bin is mapped, not loaded."""
    with parsing(_DAMAGED):
        stack = _READERS[path.suffix.lower()](path)
    if stack.dtype.kind not in "iuf":
        raise InputError(f"the array holds {stack.dtype}, not depth. Save integer mm, or floats in metres.")
    if stack.dtype.itemsize == 1:
        raise InputError("the array is 8-bit, which cannot hold depth. Save 16-bit mm, or floats in metres.")
    return stack.squeeze()


def _read_npz(path: Path) -> NDArray[Any]:
    with ZipFile(path) as archive:
        shapes, item_bytes = {}, {}
        for name in archive.namelist():
            with archive.open(name) as member:
                is_first_version = npy.read_magic(member) == (1, 0)
                read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
                shapes[name], _, dtype = read_header(member)
                item_bytes[name] = dtype.itemsize
        name = _choose(shapes)
        require_loadable(math.prod(shapes[name]) * item_bytes[name], path.stat().st_size)
        with archive.open(name) as member:
            return npy.read_array(member, allow_pickle=False)


def _read_mat(path: Path) -> NDArray[Any]:
    from scipy.io import matlab

    with path.open("rb") as file:
        version = matlab.matfile_version(file)[0]
    stack = _read_hdf5(path) if version == 2 else _read_older_mat(path, version)
    # MATLAB's default type is double, and nobody measures in whole metres.
    if stack.dtype.kind == "f" and not any((each % 1 > 0).any() for each in stack):
        return np.asarray(np.nan_to_num(stack, copy=False, posinf=0, neginf=0), np.int32)
    return stack


def _read_older_mat(path: Path, version: int) -> NDArray[Any]:
    from scipy.io import loadmat, whosmat

    with path.open("rb") as file:
        require_loadable(size := path.stat().st_size, unpacked := size)
        for more in _unpacked_sizes(file) if version else ():
            require_loadable(unpacked := unpacked + more, size)
        require_loadable(sum(math.prod(shape) for _, shape, kind in whosmat(file) if kind != "sparse"), size)
        arrays = dict(_arrays_in(loadmat(file, simplify_cells=True)))
    return arrays[_choose({name: each.shape for name, each in arrays.items()})]


def _unpacked_sizes(file: BinaryIO) -> Iterator[int]:
    """scipy unpacks all that a variable holds, whatever shape it declares."""
    order = "<" if file.read(_MAT_HEADER_BYTES).endswith(b"IM") else ">"
    while len(tag := file.read(8)) == 8:
        kind, size = struct.unpack(f"{order}II", tag)
        stream, packed = zlib.decompressobj(), file.read(size)
        for at in range(0, len(packed), 2**14) if kind == _MAT_COMPRESSED else ():
            yield len(stream.decompress(packed[at : at + 2**14]))


def _arrays_in(value: Any, name: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """By dotted name. Cells or structs with a frame in each make one stack."""
    if isinstance(value, np.ndarray) and value.dtype != object:
        yield name, value
    elif isinstance(value, dict):
        for key, each in value.items():
            yield from _arrays_in(each, f"{name}.{key}".lstrip("."))
    elif isinstance(value, list | np.ndarray):
        found: dict[str, list[NDArray[Any]]] = {}
        for key, array in (pair for each in value for pair in _arrays_in(each, name)):
            found.setdefault(key, []).append(array)
        alike = {key: arrays for key, arrays in found.items() if len({each.shape for each in arrays}) == 1}
        yield from ((key, np.stack(arrays, axis=-1)) for key, arrays in alike.items())


def _read_hdf5(path: Path) -> NDArray[Any]:
    """MATLAB's -v7.3, whose axes are reversed, and whose cells are references."""
    import h5py

    with h5py.File(path, locking=False) as file:
        parts: dict[str, list[Any]] = {}

        def collect(name: str, each: Any) -> None:
            if isinstance(each, h5py.Dataset) and not name.startswith("#") and each.size:
                is_cell = h5py.check_ref_dtype(each.dtype) and each.size <= _MOST_CELLS
                parts[name] = [file[reference] for reference in each[()].flat] if is_cell else [each]

        file.visititems(collect)
        chosen = parts[_choose({name: getattr(each[0], "shape", ())[::-1] for name, each in parts.items()})]
        sizes = (max(each.size, math.prod(each.chunks or ())) * each.dtype.itemsize for each in chosen)
        require_loadable(sum(sizes), path.stat().st_size)
        if any(each.external or each.is_virtual for each in chosen):
            raise ValueError("its data is in another file")
        return np.asarray(chosen[0][()] if len(chosen) == 1 else [each[()] for each in chosen]).T


def _read_tiff(path: Path) -> NDArray[Any]:
    import tifffile

    from capture.formats.images import one_channel

    with tifffile.TiffFile(path) as file:
        first = file.series[0]
        alike = [each for each in file.series if (each.shape, each.dtype) == (first.shape, first.dtype)]
        tile_bytes = math.prod(first.keyframe.chunks) * first.dtype.itemsize
        require_loadable(max(sum(each.nbytes for each in alike), tile_bytes), path.stat().st_size)
        stack = np.array([each.asarray(maxworkers=1) for each in alike])
    has_channels = first.axes.endswith("S") and not (stack < 0).any()  # or else they are x, y and z
    return one_channel(stack) if has_channels else stack


def _read_msr(path: Path) -> NDArray[Any]:
    """Frames, columns and rows, then 32-bit depth. In MSR's later sets, labels of a byte follow each row."""
    frames, columns, rows = np.fromfile(path, "<i4", 3).tolist()
    for labels in (0, columns):
        if path.stat().st_size == 12 + frames * rows * (4 * columns + labels):
            row = np.dtype([("depth", "<i4", (columns,)), ("labels", "u1", (labels,))])
            return np.memmap(path, row, "r", 12, (frames, rows))["depth"]
    raise InputError("it is cut short, or is not in the .bin format of the MSR data sets.")


def _choose(shapes: Mapping[str, tuple[int, ...]]) -> str:
    """The one variable that holds the depth."""
    images = [name for name, shape in shapes.items() if sum(side >= MIN_SIDE_PIXELS for side in shape) >= 2]
    clouds = [name for name, shape in shapes.items() if shape[1:] == (3,) and shape[0] >= MIN_SIDE_PIXELS**2]
    named = [name for name in images if "depth" in name.lower()]
    exact = [name for name in named if name.lower().removesuffix(".npy") == "depth"]
    if len(chosen := exact or named or images or clouds) != 1:
        found = ", ".join(name.removesuffix(".npy") for name in chosen) or "none"
        raise InputError(f"expected one array of depth, and found: {found}. Name it `depth`.")
    return chosen[0]


_READERS: dict[str, Callable[[Path], NDArray[Any]]] = {
    ".npy": lambda path: npy.open_memmap(path, mode="r"),
    ".npz": _read_npz,
    ".mat": _read_mat,
    ".tif": _read_tiff,
    ".tiff": _read_tiff,
    ".bin": _read_msr,
}
