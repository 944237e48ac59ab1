"""A frame or a stack of frames in one file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capture.errors import InputError
from capture.formats.stacks import read_stack
from capture.sources.base import SourceOptions
from capture.sources.clouds import holds_points
from capture.sources.stills import StillsSource

_BLOCK_BYTES = 8 * 2**20


class ArraySource(StillsSource):
    def __init__(self, name: str, options: SourceOptions) -> None:
        super().__init__(name, options)
        self._path = Path(name)
        stack = read_stack(self._path)
        self._loaded = None if isinstance(stack, np.memmap) else stack
        self._frame_axis: int | None = None
        if holds_points(stack):
            self._use_points(self._frames_first()[0])
        else:
            frame_axes = _frame_axes(stack.shape, frames_last=self._path.suffix.lower() == ".mat")
            self._use_camera(self._path.parent, list(frame_axes))
            self._frame_axis = frame_axes[self._lens.width, self._lens.height]
        self._set_length(len(self._frames_first()))

    def _frames_first(self) -> NDArray[Any]:
        """Mapping a file afresh lets go of the pages already played."""
        stack = read_stack(self._path) if self._loaded is None else self._loaded
        if self._frame_axis is None:
            return stack if stack.ndim == 4 else stack[None]
        return np.moveaxis(np.atleast_3d(stack), self._frame_axis, 0)

    def _stills(self, indices: range) -> Iterator[NDArray[Any]]:
        block = max(1, _BLOCK_BYTES // self._frames_first()[:1].nbytes)
        for first in indices[::block]:
            yield from np.array(self._frames_first()[first : min(first + block, indices.stop)], order="C")


def _frame_axes(shape: tuple[int, ...], frames_last: bool) -> dict[tuple[int, int], int]:
    """Each (width, height) that the frames could have, with the axis that would then count them."""
    if len(shape) not in (2, 3) or 0 in shape:
        raise InputError(
            f"the array's shape is {shape}. Save (height, width), (frames, height, width) "
            "or (height, width, frames)."
        )
    axes = {(shape[1], shape[0]): 2}
    if len(shape) == 3:
        frames_first = {(shape[2], shape[1]): 0}
        axes = (
            frames_first | axes if frames_last else axes | frames_first
        )  # a cube follows its format's habit
    return axes
