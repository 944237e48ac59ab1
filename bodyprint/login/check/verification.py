"""An attempt's evidence against one account's outfits."""

from collections.abc import Sequence

import numpy as np

from capture.arrays import F32
from matching import verdict
from matching.evidence import Estimate
from matching.gallery.index import GalleryIndex
from matching.metric.scoring import load_metric


def matches(estimate: Estimate, templates: Sequence[F32], stranger_rate: float) -> bool:
    """Under the shipped metric, never an adapted one: that is what the error rates were measured with."""
    gallery_index = GalleryIndex(["account"] * len(templates), np.array(templates), load_metric())
    return verdict.verify(gallery_index, "account", estimate, stranger_rate).decision == "match"
