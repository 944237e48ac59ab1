"""The figures and curves of a set of trials."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bodyprint.defaults import FALSE_MATCH_RATES
from bodyprint.evaluation import retrieval
from bodyprint.evaluation.bootstrap import Bootstrap, Statistic
from bodyprint.evaluation.trials import Trials
from capture.arrays import F64
from matching.metric.triplets import measurement_distances

RANKS = (1, 5, 10)


@dataclass(frozen=True, eq=False)
class Evaluation:
    trials: Trials
    figures: dict[str, Statistic]
    curves: dict[str, F64]


def figures_of(
    trials: Trials, seed: int, false_match_rates: Sequence[float] = FALSE_MATCH_RATES
) -> Evaluation:
    truth = np.array([entry.person for entry, _ in trials.probes])
    bootstrap = Bootstrap(truth, seed)
    curves = _ranking(trials, truth, bootstrap) | _one_to_many(trials, truth, bootstrap)
    curves |= _one_to_one(trials, bootstrap, false_match_rates) | _all_against_all(trials, truth, bootstrap)
    return Evaluation(trials, bootstrap.figures, curves)


def _ranking(trials: Trials, truth: NDArray[np.str_], bootstrap: Bootstrap) -> dict[str, F64]:
    enrolled = trials.genuine.any(axis=1)
    if not enrolled.any():
        return {}
    seen = np.isfinite(trials.scores[enrolled]).any(axis=1)
    hits = retrieval.ranked_hits(trials.scores, trials.genuine)[enrolled] & seen[:, None]
    for rank in RANKS:
        bootstrap.mean(f"rank_{rank}", hits[:, :rank].any(axis=1), enrolled)
    own = (truth[:, None] == [each.person for each in trials.enrolments]) & ~np.isnan(trials.by_enrolment)
    ranked = retrieval.ranked_hits(trials.by_enrolment, own)[enrolled]  # NaN sorts last
    bootstrap.mean("map", retrieval.average_precision(ranked) * seen, enrolled)
    return {"cmc": retrieval.cumulative_match(hits)}


def _one_to_many(trials: Trials, truth: NDArray[np.str_], bootstrap: Bootstrap) -> dict[str, F64]:
    named, enrolled = np.array([each.name or "" for each in trials.decisions]), trials.genuine.any(axis=1)
    bootstrap.share("missed", named != truth, enrolled)
    bootstrap.share("misnamed", (named != truth) & (named != ""), enrolled)
    passed, tried = np.transpose([(bool(each and each.name), bool(each)) for each in trials.as_strangers])
    bootstrap.share("strangers_named", passed, tried)
    if trials.genuine.all() or not enrolled.any():
        return {}
    curve = retrieval.TradeOff(trials.scores, trials.genuine).curve
    bootstrap.statistics(lambda weights: {"eer": retrieval.equal_error_rate(*curve(weights))}, len(truth))
    return {"det": np.array(curve(np.ones(len(truth))))}


def _one_to_one(trials: Trials, bootstrap: Bootstrap, rates: Sequence[float]) -> dict[str, F64]:
    genuine, passed = trials.genuine, trials.one_to_one >= trials.one_to_one_thresholds[:, None]
    bootstrap.share("fmr", (passed & ~genuine).sum(axis=1), (~genuine).sum(axis=1))
    bootstrap.share("fnmr", (~passed & genuine).sum(axis=1), genuine.sum(axis=1))
    if genuine.all() or not genuine.any():
        return {}
    curve = retrieval.TradeOff(trials.one_to_one, genuine).curve
    measurable = [rate for rate in rates if rate * np.count_nonzero(~genuine) >= 1]

    def error_rates(weights: F64) -> dict[str, float]:
        found = curve(weights)
        at_rates = {f"fnmr_at_fmr_{rate:g}": retrieval.rejections_at(*found, rate) for rate in measurable}
        return {"eer_one_to_one": retrieval.equal_error_rate(*found)} | at_rates

    bootstrap.statistics(error_rates, int(genuine.sum()))
    return {"det_one_to_one": np.array(curve(np.ones(len(genuine))))}


def _all_against_all(trials: Trials, truth: NDArray[np.str_], bootstrap: Bootstrap) -> dict[str, F64]:
    """The paper's protocol: each probe searches all the others."""
    probes, scores = trials.probes, trials.among_probes
    taped = np.array([bool(reading and entry.measurements) for entry, reading in probes])
    if taped.sum() > 2:
        measurements = np.array(
            [entry.measurements for (entry, _), use in zip(probes, taped, strict=True) if use]
        )
        pairs = (
            retrieval.without_self(square)
            for square in (scores[np.ix_(taped, taped)], measurement_distances(measurements))
        )
        for name, values in zip(
            ("kendall_tau", "spearman_rho"), retrieval.rank_correlations(*pairs), strict=True
        ):
            bootstrap.mean(name, values, taped)
    relevant = retrieval.without_self(truth[:, None] == truth)
    queries = relevant.sum(axis=1) > 0
    if not queries.any():
        return {}
    found = retrieval.retrieval(retrieval.ranked_hits(retrieval.without_self(scores), relevant)[queries])
    for name in ("nearest", "first_tier", "second_tier", "e_measure", "dcg"):
        bootstrap.mean(name, getattr(found, name), queries)
    return {"precision_recall": np.array([retrieval.RECALLS, found.precision.mean(axis=0)])}
