"""Explains a room with nobody in it, when the cause is a wrong unit or focal length."""

from dataclasses import replace

import numpy as np

from capture.frame import DepthFrame
from capture.framing import cut_off_parts
from capture.segmenter import Segmenter

_FACTORS = (0.5, 2.0, 0.25, 4.0, 0.2, 5.0)
_STATURE_M = (1.45, 2.0)
_SLENDER = 0.3  # breadth over stature of a standing person, at most; few things in a room are so slim


def scale_hint(frame: DepthFrame) -> str | None:
    """For a frame in which nobody was found: says so if a whole person appears once its depth is rescaled."""
    for factor in _FACTORS:
        depth_mm = frame.depth_mm * np.float32(factor)
        rescaled = replace(frame, depth_mm=np.where(depth_mm < 65535, depth_mm, 0).astype(np.uint16))
        for cloud in Segmenter().step(rescaled):
            if cloud.sensor_height is None or cut_off_parts(cloud):
                continue
            points = cloud.points()
            heights = points @ cloud.up + cloud.sensor_height
            stature = float(heights.max())
            is_standing = _STATURE_M[0] < stature < _STATURE_M[1] and heights.min() < 0.15
            if is_standing and np.ptp(np.percentile(points[:, 0], [10, 90])) < _SLENDER * stature:
                return (
                    f"There seems to be a figure {stature / factor:.1f} m tall. If it is a person, the "
                    f"intrinsics or the depth scale are wrong: try {1 / factor:g} times this --depth-scale."
                )
    return None
