"""Whether the sensor sees all of a body."""

import numpy as np

from capture.cloud import BodyCloud
from capture.frame import level_axes

_BORDER = 0.012  # of the image's side: edge pixels are often blank
_MIN_PIXELS = 5
_END_M = 0.25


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
