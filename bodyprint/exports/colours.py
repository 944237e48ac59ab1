"""The colours of exported meshes and pictures."""

from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray

from fitting.scans.regions import LABELS, template_labels

if TYPE_CHECKING:
    from fitting.scans.fit import ScanFit
    from fitting.scans.heat import Scale

type Colours = NDArray[np.uint8]  # red, green and blue


def label_colour(label: str) -> Colours:
    return np.asarray(_palette()[LABELS.index(label)])


def region_colours() -> Colours:
    """For each vertex of the body model, the colour of its landmark label."""
    return _palette()[template_labels()]


def heat_colours(fit: ScanFit, scale: Scale) -> Colours:
    """By rank, since the fingers hold far more heat than all the rest."""
    ranks = fit.heat.at(scale).argsort().argsort()
    levels = np.rint(40 + 215 * ranks / ranks.max()).astype(np.uint8)
    return np.asarray(cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS).reshape(-1, 3)[:, ::-1], np.uint8)


def _palette() -> Colours:
    """Hues a golden angle apart, so that labels which neighbour in the list differ most."""
    index = np.arange(len(LABELS))
    hsv = np.column_stack([index * 0.382 % 1 * 180, 200 - 70 * (index % 2), 255 - 25 * (index % 3)])
    hsv[LABELS.index("other"), 1] = 0
    return np.asarray(cv2.cvtColor(hsv[None].astype(np.uint8), cv2.COLOR_HSV2RGB)[0], np.uint8)
