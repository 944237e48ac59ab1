"""From readings to the figures of an evaluation."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bodyprint.evaluation import retrieval
from bodyprint.evaluation.manifest import Entry
from bodyprint.evaluation.readings import Reading
from capture.arrays import F32, F64
from capture.errors import InputError
from fitting.body.model import COEFFICIENTS
from matching import verdict
from matching.decision import Decision
from matching.gallery.index import GalleryIndex
from matching.gallery.records import TrainingSet
from matching.metric.adaptation import adapt, adapt_in_turn
from matching.metric.scoring import Metric, load_metric
from matching.metric.triplets import measurement_distances

type Row = tuple[Entry, Reading | None]
_RESAMPLES = 400


@dataclass(frozen=True)
class Statistic:
    """`low` to `high` is a 95% interval from resampling people. `count` is the probes behind it."""

    value: float
    low: float
    high: float
    count: int


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`scores` and `genuine` are (probes, people). A probe that showed nobody scores minus infinity."""

    probes: list[Row]
    people: list[str]
    scores: F64
    genuine: retrieval.Hits
    decisions: list[Decision]
    figures: dict[str, Statistic]
    curves: dict[str, F64]


def chosen_metric(rows: list[Row], kind: str, seed: int) -> Metric:
    """Adapted to every row but the probes: in `batch`, `online` as enrolling does, or as `shipped`."""
    if kind == "shipped":
        return load_metric()
    known = [
        (entry.person, view)
        for entry, reading in rows
        if reading and entry.role != "probe"
        for view in reading.views
    ]
    training_set = TrainingSet(
        [person for person, _ in known], np.array([view for _, view in known]).reshape(-1, COEFFICIENTS)
    )
    if kind == "online":
        return load_metric().with_projection(adapt_in_turn(load_metric(), training_set, seed))
    return load_metric().with_projection(adapt(load_metric(), training_set, online=False, seed=seed))


def score(rows: list[Row], metric: Metric, stranger_rate: float, seed: int) -> Evaluation:
    gallery_index, probes = _gallery_index(rows, metric), [row for row in rows if row[0].role == "probe"]
    estimates = [reading.estimate if reading else None for _, reading in probes]
    ranked = [
        gallery_index.search(estimate, len(gallery_index.people)) if estimate else ()
        for estimate in estimates
    ]
    by_name = [{candidate.name: candidate.score for candidate in candidates} for candidates in ranked]
    scores = np.array([[found.get(name, -np.inf) for name in gallery_index.people] for found in by_name])
    truth = np.array([entry.person for entry, _ in probes])
    genuine = truth[:, None] == np.array(gallery_index.people)
    enrolled, names = genuine.any(axis=1), np.array(gallery_index.people)
    decisions = [verdict.identify(gallery_index, estimate, stranger_rate, 5) for estimate in estimates]
    named = np.array([decision.name or "" for decision in decisions])

    # Every probe is also tried as a stranger, with its own person taken out of the gallery.
    testable = np.array([any(names != person) for person in truth])
    as_strangers = np.array(
        [
            estimate is not None
            and bool(others := gallery_index.search(estimate, len(gallery_index.people), without=person))
            and verdict.judge(
                estimate, others, metric.naming_threshold(stranger_rate / len(others), estimate), 1
            ).name
            is not None
            for estimate, person in zip(estimates, truth, strict=True)
        ]
    )
    bootstrap, hits = _Bootstrap(truth, seed), retrieval.ranked_hits(scores, genuine)
    seen = np.isfinite(scores).any(axis=1)
    bootstrap.mean("rank_1", hits[enrolled, 0] & seen[enrolled], enrolled)
    bootstrap.mean("missed", (named != truth)[enrolled], enrolled)
    bootstrap.mean("misnamed", ((named != truth) & (named != ""))[enrolled], enrolled)
    bootstrap.mean("strangers_named", as_strangers[testable], testable)
    curves = (
        {"cmc": retrieval.cumulative_match(hits[enrolled] & seen[enrolled, None])} if enrolled.any() else {}
    )
    if genuine.any() and not genuine.all():
        curves["det"] = np.array(retrieval.error_trade_off(scores.ravel(), genuine.ravel()))
        bootstrap.statistic(
            "eer", lambda weights: _equal_error(scores, genuine, weights), np.ones_like(enrolled)
        )
    curves |= _all_against_all(probes, truth, metric, bootstrap)
    return Evaluation(probes, gallery_index.people, scores, genuine, decisions, bootstrap.figures, curves)


def _gallery_index(rows: list[Row], metric: Metric) -> GalleryIndex:
    names, templates, surface_residuals = [], [], defaultdict[str, list[F32]](list)
    for entry, reading in rows:
        if entry.role == "enroll":
            if reading is None or reading.estimate.hint:
                cause = reading.estimate.hint if reading else verdict.NOBODY
                raise InputError(f"{entry.source} cannot be enrolled ({cause})")
            names += [entry.person] * len(reading.templates)
            templates += list(reading.templates)
            surface_residuals[entry.person] += list(reading.heights)
    return GalleryIndex(names, np.array(templates), metric, surface_residuals.__getitem__)


def _equal_error(scores: F64, genuine: retrieval.Hits, weights: F64) -> float:
    if not (weights @ genuine).any() or not (weights @ ~genuine).any():
        return np.nan
    return retrieval.equal_error_rate(
        *retrieval.error_trade_off(scores.ravel(), genuine.ravel(), weights.repeat(scores.shape[1]))
    )


def _all_against_all(
    probes: list[Row], truth: NDArray[np.str_], metric: Metric, bootstrap: _Bootstrap
) -> dict[str, F64]:
    """The paper's protocol: each probe searches all the others."""
    seen = np.array([reading is not None for _, reading in probes])
    estimates = [reading.estimate for _, reading in probes if reading]
    templates = np.array([each.template for each in estimates])
    scores = np.full((len(probes),) * 2, -np.inf)
    scores[np.ix_(seen, seen)] = [metric.scores(each, templates) for each in estimates]
    taped = seen & [bool(entry.measurements) for entry, _ in probes]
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


class _Bootstrap:
    """Probes of one person are not independent, so the intervals resample whole people."""

    def __init__(self, truth: NDArray[np.str_], seed: int) -> None:
        self.figures: dict[str, Statistic] = {}
        people, person = np.unique(truth, return_inverse=True)
        draws = np.random.default_rng(seed).multinomial(
            len(people), np.full(len(people), 1 / len(people)), _RESAMPLES
        )
        self._weights = draws[:, person].astype(np.float64)

    def mean(self, name: str, values: NDArray[np.bool_] | F64, chosen: NDArray[np.bool_]) -> None:
        self.statistic(name, lambda weights: float(values @ weights / weights.sum()), chosen)

    def statistic(self, name: str, of_weights: Callable[[F64], float], chosen: NDArray[np.bool_]) -> None:
        if chosen.any() and np.isfinite(value := of_weights(np.ones(chosen.sum()))):
            resampled = [of_weights(weights) for weights in self._weights[:, chosen] if weights.any()]
            low, high = np.nanquantile(resampled, [0.025, 0.975]).tolist()
            self.figures[name] = Statistic(value, low, high, int(chosen.sum()))
