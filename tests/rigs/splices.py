"""Real people's clips, joined so that one takes another's place. The clips have no background."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from capture.frame import DepthFrame
from capture.lens import Lens
from capture.sources import open_source
from capture.storage.recording import RecordingWriter

_WALKING_RADIANS_PER_S = 0.4  # 1.1 m/s at the range where they stand
_PARTITION_MM, _PARTITION_FROM = 2000, 0.72

type Frames = list[DepthFrame]


@lru_cache(32)
def clip(path: Path) -> Frames:
    with open_source(str(path)) as source:
        return list(source)


def joined(*parts: Frames) -> Frames:
    """One source's frames, at the pace of the first part."""
    step_s = parts[0][1].time_s - parts[0][0].time_s
    frames = [frame for part in parts for frame in part]
    return [replace(frame, index=index, time_s=index * step_s) for index, frame in enumerate(frames)]


def emptied(frames: Frames) -> Frames:
    return [replace(frame, depth_mm=np.zeros_like(frame.depth_mm)) for frame in frames]


def panned(frame: DepthFrame, angle: float, lens: Lens | None = None) -> DepthFrame:
    """The person as that `lens` would see them after going so far right, on a circle about the sensor."""
    x, y = np.moveaxis((lens := lens or frame.lens).rays(), 2, 0)
    along = x * np.sin(angle) + np.cos(angle)
    rays = np.stack([x * np.cos(angle) - np.sin(angle), y, along], axis=2)
    pixels = frame.lens.project(rays.reshape(-1, 3)).reshape(*x.shape, 2).astype(np.float32)
    depth = cv2.remap(frame.depth_mm, pixels[..., 0], pixels[..., 1], cv2.INTER_NEAREST)
    return replace(frame, lens=lens, depth_mm=(depth / along).round().astype(np.uint16))


def behind_partition(frames: Frames) -> Frames:
    def covered(depth: NDArray[np.uint16]) -> NDArray[np.uint16]:
        depth = depth.copy()
        depth[:, int(_PARTITION_FROM * depth.shape[1]) :] = _PARTITION_MM
        return depth

    return [replace(frame, depth_mm=covered(frame.depth_mm)) for frame in frames]


def walk_out(frame: DepthFrame, step_s: float, partition: bool) -> Frames:
    """To the right, until nothing of them shows."""
    edge = int((_PARTITION_FROM if partition else 1) * frame.depth_mm.shape[1])
    frames = [frame]
    while frames[-1].depth_mm[:, :edge].any():
        frames.append(panned(frame, len(frames) * step_s * _WALKING_RADIANS_PER_S))
    return frames[1:]


def handover(first: Frames, second: Frames, way: int | str) -> tuple[Frames, float]:
    """The frames, and the time from which `second` shows.

    `way` is a number of empty frames between them, or "doorway" or "edge" for where they pass each other.
    """
    if isinstance(way, int):
        before, after = [*first, *emptied(first[:way])], second
    else:
        step_s, partition = first[1].time_s - first[0].time_s, way == "doorway"
        before = [*first, *walk_out(first[-1], step_s, partition)]
        after = [*walk_out(second[0], step_s, partition)[-2::-1], *second]
    frames = joined(before, after)
    return behind_partition(frames) if way == "doorway" else frames, frames[len(before)].time_s


def save(frames: Frames, path: Path) -> Path:
    with RecordingWriter(path) as recorder:
        for frame in frames:
            recorder.write(frame)
    return path
