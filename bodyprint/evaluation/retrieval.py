"""Scores of a ranking, as the Princeton Shape Benchmark defines them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capture.arrays import F64

type Hits = NDArray[np.bool_]
RECALLS = np.linspace(0.05, 1, 20)
_E_MEASURE_RESULTS = 32


@dataclass(frozen=True)
class Retrieval:
    """One value for each query; `precision` has one for each of RECALLS."""

    nearest: F64
    first_tier: F64
    second_tier: F64
    e_measure: F64
    dcg: F64
    precision: F64


def ranked_hits(scores: F64, relevant: Hits) -> Hits:
    """Each row of `relevant`, best score first. Ties go against the query, so no result is ever lucky."""
    return np.take_along_axis(relevant, np.lexsort((relevant, -scores), axis=1), axis=1)


def without_self(square: NDArray[Any]) -> NDArray[Any]:
    """For all against all: drops the diagonal."""
    return square[~np.eye(len(square), dtype=bool)].reshape(len(square), -1)


def retrieval(hits: Hits) -> Retrieval:
    """`hits` is (queries, results) in ranked order, with at least one hit in each row."""
    found, queries, results = hits.cumsum(axis=1), np.arange(len(hits)), hits.shape[1]
    size = found[:, -1]
    shown = min(_E_MEASURE_RESULTS, results)
    gains = 1 / np.log2(np.maximum(np.arange(1, results + 1), 2))
    best_later = np.maximum.accumulate((found / np.arange(1, results + 1))[:, ::-1], axis=1)[:, ::-1]
    reached = np.transpose([(found >= (recall * size - 1e-9)[:, None]).argmax(axis=1) for recall in RECALLS])
    return Retrieval(
        nearest=hits[:, 0].astype(np.float64),
        first_tier=found[queries, size - 1] / size,
        second_tier=found[queries, np.minimum(2 * size, results) - 1] / size,
        e_measure=2 * found[:, shown - 1] / (shown + size),
        dcg=hits @ gains / gains.cumsum()[size - 1],
        precision=np.take_along_axis(best_later, reached, axis=1),
    )


def cumulative_match(hits: Hits) -> F64:
    """The CMC curve: the share of queries with a hit by each rank."""
    return np.asarray((hits.cumsum(axis=1) > 0).mean(axis=0))


def average_precision(hits: Hits) -> F64:
    """For each query, the mean of the precisions at its hits."""
    precisions = hits.cumsum(axis=1) / np.arange(1, hits.shape[1] + 1)
    return np.asarray((precisions * hits).sum(axis=1) / hits.sum(axis=1))


class TradeOff:
    """The DET curve of (probes, people) scores, sorted once for any weighting of the probes."""

    def __init__(self, scores: F64, genuine: Hits) -> None:
        order = np.argsort(-scores, axis=None, kind="stable")
        ranked = scores.ravel()[order]
        self._genuine, self._probes = genuine.ravel()[order], order // scores.shape[1]
        self._is_last_of_its_score = np.r_[ranked[1:] != ranked[:-1], True]

    def curve(self, weights: F64) -> tuple[F64, F64]:
        """False match and false rejection rates, from accepting nothing to everything."""
        wrong, right = (
            np.r_[0, np.cumsum(weights[self._probes] * kind)[self._is_last_of_its_score]]
            for kind in (~self._genuine, self._genuine)
        )
        with np.errstate(invalid="ignore"):  # a weighting may leave none of one kind
            return wrong / wrong[-1], 1 - right / right[-1]


def error_trade_off(scores: F64, genuine: Hits) -> tuple[F64, F64]:
    return TradeOff(scores.reshape(1, -1), genuine).curve(np.ones(1))


def equal_error_rate(false_matches: F64, false_rejections: F64) -> float:
    return float(np.interp(0, false_matches - false_rejections, false_matches))


def rejections_at(false_matches: F64, false_rejections: F64, rate: float) -> float:
    return float(false_rejections[~(false_matches > rate)].min())


def rank_correlations(scores: F64, true_distances: F64) -> tuple[F64, F64]:
    """Kendall's tau and Spearman's rho of each row's ranking against the true one."""
    from scipy import stats

    pairs = list(zip(scores, -true_distances, strict=True))
    taus, rhos = (
        np.array([test(*pair).statistic for pair in pairs]) for test in (stats.kendalltau, stats.spearmanr)
    )
    return taus, rhos
