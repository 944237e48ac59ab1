"""Black hair and dark cloth give no reading. Such a hole is still body, and its outline is true."""

import cv2
import numpy as np

from capture.segmentation.grid import Grid, Image

_THICK = np.ones((5, 5), np.uint8)  # cells; the gap that a sensor leaves along any edge is thinner
_RIM = np.ones((3, 3), np.uint8)
_AREA_M2 = (0.004, 0.9)
_NEAR_SHARE, _SAME_BODY_M, _BEHIND_M = 0.04, 0.25, 0.5
_MOST_HOLES = 24
_HAIR_M, _RAGGED = 0.13, 0.86


def fill_holes(z: Image, grid: Grid) -> Image | None:
    """Depths for the holes that adjoin something near and lie before a background, and 0 elsewhere."""
    blank = ((z == 0) & (grid.pitch > 0)).view(np.uint8)
    if not (cores := cv2.erode(blank, _THICK)).any() or np.count_nonzero(blank) > blank.size / 2:
        return None
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(cv2.dilate(cores, _THICK))
    fills = None
    for hole in (1 + np.argsort(-boxes[1:, 4])[:_MOST_HOLES]).tolist():
        left, top, width, height, cells = boxes[hole].tolist()
        if min(left, top, z.shape[1] - left - width, z.shape[0] - top - height) < 2:
            continue
        window = np.s_[top - 2 : top + height + 2, left - 2 : left + width + 2]
        inside = (labels[window] == hole).view(np.uint8)
        around = np.sort(z[window][(cv2.dilate(inside, _THICK) > 0) & (z[window] > 0)])
        if not len(around) or not grid.pitch[window].all():
            continue
        depth = float(np.median(around[around < around[int(_NEAR_SHARE * len(around))] + _SAME_BODY_M]))
        area = cells * (depth * grid.pitch[top, left]) ** 2
        is_outlined = around[len(around) * 3 // 4] > depth + _BEHIND_M
        if _AREA_M2[0] < area < _AREA_M2[1] and is_outlined and not _is_gap(inside, z[window], depth):
            beside_background = cv2.dilate((z[window] > depth + _BEHIND_M).view(np.uint8), _RIM)
            fills = np.zeros_like(z) if fills is None else fills
            fills[window][(inside > 0) & (beside_background == 0)] = depth
    return fills


def _is_gap(inside: np.ndarray, z: Image, depth: float) -> bool:
    """Whether it is a dark thing seen between two bodies. A part of one has the rest above or below it."""

    def near_share(shift: int, axis: int) -> float:
        beyond = z[(np.roll(inside, shift, axis) > inside) & (z > 0)]
        return np.count_nonzero(beyond < depth + _SAME_BODY_M) / max(1, len(beyond))

    return min(near_share(-2, 1), near_share(2, 1)) > 0.5 > max(near_share(-2, 0), near_share(2, 0))


def mark_ragged_crown(depth_mm: np.ndarray, hidden: np.ndarray, focal: float) -> None:
    """With no background to outline it, dark hair shows only as a head that is eaten away at the top."""
    top = int(depth_mm.any(axis=1).argmax())
    if not (line := depth_mm[top]).any():
        return
    rows = round(_HAIR_M * focal * 1000 / int(line.max()))
    middle = int(line.argmax())
    window = np.s_[: top + rows, max(0, middle - 2 * rows) : middle + 2 * rows]
    head = (depth_mm[window] > 0).view(np.uint8)
    if np.count_nonzero(head) < _RAGGED * cv2.contourArea(cv2.convexHull(cv2.findNonZero(head))):
        hidden[window] |= head == 0
