"""Learn the shipped metric and its thresholds in simulation: `python -m training.metric`."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np
from scipy.linalg import eigh

from capture.arrays import F64
from fitting.body.model import COEFFICIENTS
from fitting.fit import BodyFit
from matching.evidence import Estimate, Pool
from matching.metric import learning
from matching.metric.scorers import UNCERTAINTY_SHARE, OtherOutfit, SameOutfit
from matching.metric.scoring import MARGIN, Metric
from training.metric_fits import DayFits, PersonFits, metric_fits
from training.quantile_regression import quantile_regression

SEED = 40
_RATES = np.geomspace(3e-4, 0.5, 24)  # the lowest rests on about fifty comparisons
_TRIPLETS = 60_000
_HARDEST_OF = 8
_TAIL = 0.01
_RATE = 1.0
_ANCHORING = 1.0  # going far on simulated triplets cost real accuracy
_ACTING_SHARE = 0.2  # of the other-day variation; most people stand to be recognised


@dataclass(frozen=True, eq=False)
class Trials:
    """Probes against one team's templates; `owners` says which template is each probe's own."""

    templates: F64
    probes: list[Estimate]
    owners: list[int]

    def genuine(self) -> np.ndarray:
        return np.asarray(np.array(self.owners)[:, None] == np.arange(len(self.templates)))


def learn_metric(people: list[PersonFits]) -> Metric:
    """Strangers are made hard on purpose: of one sex, in one uniform, before one sensor."""
    rng = np.random.default_rng(SEED)
    people = [person for person in people if all(day.standing for day in (person.uniform, *person.days))]
    teams = [
        [person for person in people if person.team == team] for team in sorted({p.team for p in people})
    ]

    uniform = [_trials([person.uniform for person in team]) for team in teams]
    same_day = [_trials([person.days[day] for person in team]) for day in range(2) for team in teams]
    same_outfit, other_outfit = _learn_same_outfit(uniform + same_day, rng), _learn_other_outfit(people)
    same_outfit = replace(same_outfit, weights=_tail_weights(same_outfit, uniform))
    other_outfit = replace(other_outfit, weights=_tail_weights(other_outfit, uniform))
    metric = Metric(same_outfit, other_outfit, np.empty(0), np.log(_RATES), _strangers(same_outfit, teams))
    scores = np.concatenate(
        [
            np.array([metric.scores(probe, each.templates) for probe in each.probes])[~each.genuine()]
            for each in uniform
        ]
    )
    # Noise holds simulated strangers' single frames apart, and not real ones', so few frames earn nothing.
    for scorer in (same_outfit, other_outfit):
        scorer.weights[-1] = min(scorer.weights[-1], 0)
    return replace(metric, thresholds=np.quantile(scores, 1 - _RATES))


def _trials(days: list[DayFits]) -> Trials:
    probes = [(owner, probe) for owner, day in enumerate(days) for probe in _probes(day)]
    templates = np.array([Pool(day.standing).estimate().template for day in days])
    return Trials(templates, [probe for _, probe in probes], [owner for owner, _ in probes])


def _probes(day: DayFits) -> Iterator[Estimate]:
    if usable := _usable(day.acting):
        yield Pool(usable).estimate()
        yield from (Pool([fit]).estimate() for fit in usable)


def _usable(fits: list[BodyFit]) -> list[BodyFit]:
    return [fit for fit in fits if fit.hint is None]


def _coefficients(fits: list[BodyFit]) -> F64:
    return Pool(fits).estimate().coefficients


def _learn_other_outfit(people: list[PersonFits]) -> OtherOutfit:
    """The axes on which bodies and days are both uncorrelated."""
    standing, changes_standing, changes_acting = [], [], []
    for person in people:
        days = [(_coefficients(day.standing), _usable(day.acting)) for day in (*person.days, person.uniform)]
        standing += [template for template, _ in days[:-1]]
        for (template, _), (other, acting) in permutations(days, 2):
            changes_standing.append(other - template)
            changes_acting += [_coefficients(acting) - template] if acting else []
    within = np.cov(changes_standing, rowvar=False)
    between = 2 * np.cov(standing, rowvar=False) - within
    ratios, axes = eigh(between, within + _ACTING_SHARE * (np.cov(changes_acting, rowvar=False) - within))
    ratios = np.maximum(ratios[::-1], 0)
    return OtherOutfit(np.ascontiguousarray(axes.T[::-1]), ratios / (1 + ratios), np.empty(0))


def _learn_same_outfit(genuine: list[Trials], rng: np.random.Generator) -> SameOutfit:
    probes = [probe for each in genuine for probe in each.probes]
    own = np.concatenate([each.templates[each.owners, :COEFFICIENTS] for each in genuine])
    variation = _robust_covariance(own - [probe.coefficients for probe in probes])
    values, vectors = np.linalg.eigh(
        variation + UNCERTAINTY_SHARE * np.mean([probe.covariance for probe in probes], axis=0)
    )
    whitening = vectors / np.sqrt(values) @ vectors.T
    scorer = SameOutfit(whitening, whitening @ variation @ whitening.T, np.eye(COEFFICIENTS), np.empty(0))
    return replace(scorer, projection=learning.projection(_triplet_metric(scorer, genuine, rng)))


def _robust_covariance(differences: F64, freedom: float = 3.0) -> F64:
    """Student's scatter, which a few wild fits do not swell."""
    scatter = differences.T @ differences / len(differences)
    for _ in range(15):
        weights = 1 / (freedom + np.sum(differences @ np.linalg.inv(scatter) * differences, axis=1))
        scatter = differences.T * weights @ differences / weights.sum()
    return scatter


def _triplet_metric(scorer: SameOutfit, group: list[Trials], rng: np.random.Generator) -> F64:
    """Algorithm 1, on each probe's own template and one of the nearest others."""
    alike, unlike = [], []
    for each in group:
        for probe, owner in zip(each.probes, each.owners, strict=True):
            differences = scorer.whitened(probe, each.templates)
            nearest = np.square(differences).sum(axis=1).argsort()
            rivals = nearest[nearest != owner][:_HARDEST_OF]
            alike += [differences[owner]] * len(rivals)
            unlike += list(differences[rivals])
    chosen = rng.permutation(len(alike))[:_TRIPLETS]
    near, far = (np.array(rows)[chosen] / MARGIN**0.5 for rows in (alike, unlike))
    return learning.learn_batch(near, far, rng, rate=_RATE, anchoring=_ANCHORING)


def _tail_weights(scorer: SameOutfit | OtherOutfit, group: list[Trials]) -> F64:
    """Weights under which a score is minus the logarithm of the chance that a stranger does as well."""
    tables = [np.array([scorer.features(probe, each.templates) for probe in each.probes]) for each in group]
    features = np.concatenate([table[~each.genuine()] for table, each in zip(tables, group, strict=True)])
    distances, context = features[:, 0], features[:, 1:]
    shift = quantile_regression(context, distances, _TAIL)  # how near strangers come, for each kind of probe
    misses = distances - context @ shift
    slope = -1 / misses[misses < 0].mean()  # of an exponential tail
    return np.append(-slope, slope * shift - (np.log(_TAIL), 0, 0))


def _strangers(scorer: SameOutfit, teams: list[list[PersonFits]]) -> np.ndarray:
    days = [[person.uniform for person in team if person.uniform.acting] for team in teams]
    size = min(map(len, days))
    visits = [
        [[_coefficients(visit) for visit in (day.acting, day.standing)] for day in team[:size]]
        for team in days
    ]
    return np.asarray(np.moveaxis(np.array(visits), 2, 0) @ scorer.whitening.T, np.float32)


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    learn_metric(metric_fits()).save()
