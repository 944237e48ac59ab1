"""Explains a room with nobody in it, when the cause is a wrong unit or focal length."""

from dataclasses import replace

import numpy as np

from capture.cloud import BodyCloud
from capture.frame import DepthFrame, level_axes
from capture.segmentation.framing import cut_off_parts
from capture.segmenter import Segmenter
from capture.sources.units import SCALE_ADVICE

_FACTORS = (0.5, 2.0, 0.25, 4.0, 0.2, 5.0)
_STATURE_M = (1.45, 2.0)
_SHOULDERS_M = (0.33, 0.7)


def scale_hint(frame: DepthFrame) -> str | None:
    """For a frame in which nobody was found: says so if a whole person appears once its depth is rescaled."""
    for factor in _FACTORS:
        depth_mm = frame.depth_mm * np.float32(factor)
        rescaled = replace(frame, depth_mm=np.where(depth_mm < 65535, depth_mm, 0).astype(np.uint16))
        for cloud in Segmenter().step(rescaled):
            if cloud.sensor_height is not None and (stature := standing_height(cloud)):
                return (
                    f"There seems to be a figure {stature / factor:.1f} m tall. If it is a person, the "
                    f"intrinsics or the depth scale are wrong. {SCALE_ADVICE}"
                )
    return None


def standing_height(cloud: BodyCloud) -> float | None:
    """The stature of a plain standing adult, head above shoulders; None for anything less certain."""
    if "head" in cut_off_parts(cloud):
        return None
    across, heights, _ = level_axes(cloud.up) @ cloud.points().T
    floor = float(heights.min()) if cloud.sensor_height is None else -cloud.sensor_height
    stature = float(heights.max()) - floor
    head, shoulders = (
        float(
            np.ptp(np.append(across[np.abs(heights.max() - drop - heights) < 0.03], across[heights.argmax()]))
        )
        for drop in (0.15, 0.35)
    )
    is_standing = _STATURE_M[0] < stature < _STATURE_M[1] and heights.min() - floor < 0.15
    has_shoulders = _SHOULDERS_M[0] < shoulders < _SHOULDERS_M[1] and head < 0.6 * shoulders
    return stature if is_standing and has_shoulders else None
