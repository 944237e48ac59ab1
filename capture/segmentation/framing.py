"""Whether the sensor sees all of a body."""

import numpy as np

from capture.cloud import BodyCloud
from capture.frame import level_axes

_BORDER = 0.012  # of the image's side: edge pixels are often blank
_MIN_PIXELS = 5
_END_M = 0.25
_SHOES_M, _LOWEST_M, _EDGE_PIXELS = 0.085, 0.08, 3


def cut_off_parts(cloud: BodyCloud) -> list[str]:
    """Which of "head", "feet" and "side" run out of the field of view."""
    lens, (left, top) = cloud.lens, cloud.origin
    rows, columns = np.nonzero(cloud.depth_mm)
    rows, columns = rows + top, columns + left
    border, rays = max(2, round(_BORDER * max(lens.width, lens.height))), lens.rays()[..., 0]
    at_edge = np.minimum(rows, lens.height - 1 - rows) < border
    at_edge |= np.minimum(columns, lens.width - 1 - columns) < border
    if cloud.hidden.any():  # a wide lens's view ends inside the image
        for row_step, column_step in ((-border, 0), (border, 0), (0, -border), (0, border)):
            beyond = (
                (rows + row_step).clip(0, lens.height - 1),
                (columns + column_step).clip(0, lens.width - 1),
            )
            at_edge |= np.isnan(rays[beyond])
    if np.count_nonzero(at_edge) < _MIN_PIXELS:
        return []
    heights = cloud.points() @ level_axes(cloud.up)[1]
    is_top, is_bottom = heights[at_edge] > heights.max() - _END_M, heights[at_edge] < heights.min() + _END_M
    parts = {"head": is_top, "feet": is_bottom, "side": ~is_top & ~is_bottom}
    return [part for part, is_cut in parts.items() if np.count_nonzero(is_cut) >= _MIN_PIXELS]


def has_covered_legs(cloud: BodyCloud) -> bool:
    """Whether the body ends, below, behind something nearer, such as a desk."""
    on_body = cloud.depth_mm > 0
    columns = np.flatnonzero(on_body.any(axis=0))
    rows = len(on_body) - 1 - on_body[::-1, columns].argmax(axis=0)
    depths = cloud.depth_mm[rows, columns] * 0.001
    heights = depths * (cloud.rays()[rows, columns] @ cloud.up[:2] + cloud.up[2])
    if cloud.sensor_height is not None and heights.min() + cloud.sensor_height < _SHOES_M:
        return False
    below = (rows[:, None] + np.arange(1, _EDGE_PIXELS + 1)).clip(max=len(on_body) - 1)
    is_covered = cloud.hidden[below, columns[:, None]].any(axis=1)
    return bool(is_covered[heights < heights.min() + _LOWEST_M].mean() > 0.5)
