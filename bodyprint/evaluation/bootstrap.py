"""Figures with intervals."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from capture.arrays import F64

_RESAMPLES = 400


@dataclass(frozen=True)
class Statistic:
    """`low` to `high` is a 95% interval from resampling people. `count` is the trials behind it."""

    value: float
    low: float
    high: float
    count: int


class Bootstrap:
    """Probes of one person are not independent, so the intervals resample whole people."""

    def __init__(self, truth: NDArray[np.str_], seed: int) -> None:
        self.figures: dict[str, Statistic] = {}
        people, person = np.unique(truth, return_inverse=True)
        draws = np.random.default_rng(seed).multinomial(
            len(people), np.full(len(people), 1 / len(people)), _RESAMPLES
        )
        self._weights = np.vstack([np.ones(len(truth)), draws[:, person]])

    def share(
        self, name: str, amounts: NDArray[np.number | np.bool_], trials: NDArray[np.number | np.bool_]
    ) -> None:
        """Each probe has its amount, out of its number of trials."""
        with np.errstate(invalid="ignore"):
            self._add(
                name, self._weights @ (amounts * (trials > 0)) / (self._weights @ trials), int(trials.sum())
            )

    def mean(self, name: str, values: NDArray[np.bool_] | F64, chosen: NDArray[np.bool_]) -> None:
        """There is a value for each chosen probe."""
        amounts = np.zeros(len(chosen))
        amounts[chosen] = values
        self.share(name, amounts, chosen)

    def statistics(self, of_weights: Callable[[F64], dict[str, float]], count: int) -> None:
        found = [of_weights(weights) for weights in self._weights]
        for name in found[0]:
            self._add(name, np.array([each[name] for each in found]), count)

    def _add(self, name: str, values: F64, count: int) -> None:
        if np.isfinite(values[0]):
            low, high = np.nanquantile(values[1:], [0.025, 0.975]).tolist()
            self.figures[name] = Statistic(float(values[0]), low, high, count)
