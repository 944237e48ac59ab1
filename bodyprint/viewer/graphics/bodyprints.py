"""The BodyPrints of a gallery's people and of whoever is in view, as the chart shows them."""

import numpy as np

from capture.arrays import F32, F64
from fitting.body.model import COEFFICIENTS
from matching.gallery.store import Gallery
from matching.metric.scoring import load_metric

_SHOWN = 24


class Bodyprints:
    """The components in which people differ most, each in standard deviations of the population.

    In their own units, the first would dwarf the rest.
    """

    def __init__(self, gallery: Gallery) -> None:
        projection = load_metric().with_projection(gallery.metric()).space.bodyprint(np.eye(COEFFICIENTS))
        spreads = np.linalg.norm(projection, axis=0)
        strongest = np.argsort(-spreads)[:_SHOWN]
        self._projection = projection[:, strongest] / spreads[strongest]
        names, self._templates = gallery.templates()
        self._rows: dict[str, list[int]] = {}
        for row, name in enumerate(names):
            self._rows.setdefault(name, []).append(row)

    def of(self, coefficients: F32) -> F64:
        return np.asarray(coefficients @ self._projection)

    def enrolled(self, name: str) -> F64 | None:
        rows = self._rows.get(name)
        return self.of(self._templates[rows, :COEFFICIENTS].mean(axis=0)) if rows else None
